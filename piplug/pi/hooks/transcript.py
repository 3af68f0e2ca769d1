"""The conversation as the JSON lines that hooks expect at `transcript_path`, which are Claude Code's."""

import json
import os
import threading
from collections.abc import Iterable

from piplug.pi.channel import Host
from piplug.pi.messages import Block, Entry, Message, text_of
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import as_written


def compact_json(value: object) -> str:
    """Scripts search hook input and transcripts with `grep`, so the spelling matters."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def last_answer(entries: Iterable[Entry]) -> Message | None:
    messages = (entry["message"] for entry in entries if entry["type"] == "message")
    return next(reversed([message for message in messages if message["role"] == "assistant"]), None)


class Transcript:
    def __init__(self, session: PiSession) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._after: str | None = None
        self.answer: Message = {"content": []}  # the model's latest

    @property
    def path(self) -> str:
        return os.path.join(self._session.lease.folder, "transcript.jsonl")

    def refresh(self, host: Host) -> None:
        """Only what is new is fetched and written."""
        with self._lock:
            history = host.ask("history", after=self._after if os.path.exists(self.path) else None)
            if entries := history["entries"]:
                self._after = entries[-1]["id"]
                self.answer = last_answer(entries) or self.answer
            if entries or history["whole"]:
                self.write("transcript.jsonl", entries, append=not history["whole"])

    def write(self, name: str, entries: list[Entry], *, append: bool = False) -> str:
        lines = "".join(f"{compact_json(line)}\n" for line in map(self._line, entries) if line)
        try:
            return self._session.lease.write(name, lines, append=append)
        except OSError:  # on a full disk, guards must still be asked
            return ""

    def _line(self, entry: Entry) -> dict[str, object] | None:
        is_added = entry["type"] == "custom_message"  # by a hook or an extension
        message: Message = {"role": "user", "content": entry["content"]} if is_added else entry.get("message", {})
        role = message.get("role")
        content: object
        if role == "assistant":
            content = [block for block in map(self._block, message["content"]) if block]
        elif role == "toolResult":
            result = {"type": "tool_result", "tool_use_id": message["toolCallId"]}
            role, content = "user", [{**result, "content": text_of(message["content"]), "is_error": message["isError"]}]
        elif role == "user":
            content = text_of(message["content"])
        else:
            return None
        return {
            "type": role,
            "uuid": entry["id"],
            "parentUuid": entry["parentId"],
            "sessionId": self._session.id,
            "cwd": self._session.cwd,
            "timestamp": entry["timestamp"],
            "isMeta": is_added,
            "message": {"role": role, "content": content},
        }

    def _block(self, block: Block) -> dict[str, object] | None:
        if block["type"] != "toolCall":
            return {"type": kind, kind: block.get(kind)} if (kind := block["type"]) in ("text", "thinking") else None
        call = as_written(block, self._session.cwd)
        return {"type": "tool_use", "id": block["id"], "name": call.name, "input": call.input}
