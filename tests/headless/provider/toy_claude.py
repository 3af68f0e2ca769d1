"""Stands in for Claude Code where a test needs it to misbehave, or a benchmark needs it to take no time.

It answers each prompt with "ok", unless the prompt's last word is one of those in `main`.
"""

import json
import signal
import sys
import time

MESSAGE = {"id": "msg_1", "model": "claude-opus-4-5", "usage": {"input_tokens": 1, "output_tokens": 1}}
EVENTS = [
    {"type": "message_start", "message": MESSAGE},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "ok"}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    {"type": "message_stop"},
]


def stream(events: list[dict]) -> None:
    for event in events:
        print(json.dumps({"type": "stream_event", "event": event}))
    sys.stdout.flush()


def main() -> None:
    if "--version" in sys.argv:
        print("2.1.358 (Claude Code)")
        return
    for line in sys.stdin:
        if (message := json.loads(line))["type"] != "user":
            continue
        match message["message"]["content"][-1]["text"].split()[-1]:
            case "die":
                stream(EVENTS[:3])
                sys.exit("out of luck")
            case "babble":
                print("not JSON", flush=True)
                time.sleep(600)
            case "hang":
                stream(EVENTS[:3])
                time.sleep(600)
            case "refuse":
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                stream([*EVENTS[:4], {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, EVENTS[-1]])
                time.sleep(1.5)
                open("asked-again", "w").close()
            case "restart":
                stream(EVENTS[:3])
        stream(EVENTS)
        print(json.dumps({"type": "result", "subtype": "success", "is_error": False}), flush=True)


if __name__ == "__main__":
    main()
