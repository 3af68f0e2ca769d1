"""A scripted model on loopback. It speaks Anthropic's Messages protocol, which both Claude Code and pi know."""

import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from kit.pi_model import Call, Json
from kit.server import Reply, Request, Server

MODELS = ["claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"]
# A scenario puts these words in the prompts of agents and of prompt hooks, so that their requests can be told apart.
SUBTASK, JUDGE = "SUBTASK", "JUDGE"

Asker = Literal["main", "agent", "judge"]
Step = str | Call | Reply


def json_reply(value: object, status: int = 200) -> Reply:
    return Reply(status, json.dumps(value).encode(), {"Content-Type": "application/json"})


FAILURE = json_reply({"type": "error", "error": {"type": "invalid_request_error", "message": "scripted failure"}}, 400)


def text_of(content: list | Json | str | None) -> str:
    """The text in messages or blocks, however deeply they are nested."""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content"))
    return content or ""


@dataclass
class ModelRequest:
    body: Json

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def asker(self) -> Asker:
        messages = self.body["messages"]
        if JUDGE in text_of(messages) and "bash" not in map(str.lower, self.tools):
            return "judge"
        return "agent" if SUBTASK in text_of(messages[0]) else "main"

    @property
    def family(self) -> str:
        """`opus`, `sonnet` or `haiku`."""
        return self.body["model"].split("-")[1]

    @property
    def system(self) -> str:
        return text_of(self.body.get("system"))

    @property
    def text(self) -> str:
        """All that the model is told, without what it said itself."""
        return text_of([self.system, *(message for message in self.body["messages"] if message["role"] != "assistant")])

    @property
    def tool_results(self) -> list[Json]:
        contents = [message["content"] for message in self.body["messages"] if isinstance(message["content"], list)]
        return [block for content in contents for block in content if block["type"] == "tool_result"]


class Model(Server):
    """Answers each asker with the next step of its script, and with "done" when that has run out."""

    def __init__(self, translate: Callable[[Call], Call]) -> None:
        super().__init__()
        self.translate = translate
        self.scripts: dict[Asker, list[Step]] = {}
        self.seen: list[ModelRequest] = []
        self.ids = itertools.count(1)

    def answer(self, request: Request) -> Reply:
        if not request.path.partition("?")[0].endswith("/messages"):
            return json_reply({"input_tokens": 1})
        asked = ModelRequest(json.loads(request.body))
        self.seen.append(asked)
        script = self.scripts.get(asked.asker)
        step = script.pop(0) if script else "done"
        if isinstance(step, Reply):
            return step
        message = self.message(asked.body["model"], step)
        if not asked.body.get("stream"):
            return json_reply(message)
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(message))
        return Reply(body=stream.encode(), headers={"Content-Type": "text/event-stream"})

    def message(self, model: str, step: str | Call) -> Json:
        number = next(self.ids)
        if isinstance(step, str):
            block = {"type": "text", "text": step}
        else:
            call = self.translate(step)
            block = {"type": "tool_use", "id": f"toolu_{number:03}", "name": call.name, "input": call.arguments}
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [block],
            "stop_reason": "end_turn" if isinstance(step, str) else "tool_use",
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }


def events(message: Json) -> Iterator[Json]:
    (block,) = message["content"]
    if block["type"] == "text":
        start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": start}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}
