"""The conversation as the JSON lines that hooks expect at `transcript_path`, which are Claude Code's."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable

from piplug.pi.channel import Host
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import as_written, text_of
from piplug.util.documents import Json


def compact_json(value: object) -> str:
    """Scripts search hook input and transcripts with `grep`, so the spelling matters."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def last_answer(entries: Iterable[Json]) -> Json | None:
    messages = (entry["message"] for entry in entries if entry["type"] == "message")
    return next(reversed([message for message in messages if message["role"] == "assistant"]), None)


class Transcript:
    def __init__(self, session: PiSession) -> None:
        self._session = session
        self._guard = threading.Lock()
        self._after: str | None = None
        self.path = os.path.join(session.lease.folder, "transcript.jsonl")
        self.answer: Json = {"content": []}  # the model's latest

    def refresh(self, host: Host) -> None:
        """Only what is new is fetched and written."""
        with self._guard:
            history = host.ask("history", after=self._after if os.path.exists(self.path) else None)
            if entries := history["entries"]:
                self._after = entries[-1]["id"]
                self.answer = last_answer(entries) or self.answer
            if entries or history["whole"]:
                self.write("transcript.jsonl", entries, append=not history["whole"])

    def write(self, name: str, entries: list[Json], *, append: bool = False) -> str:
        lines = "".join(f"{compact_json(line)}\n" for line in map(self._line, entries) if line)
        try:
            return self._session.lease.write(name, lines, append=append)
        except OSError:  # on a full disk, guards must still be asked
            return ""

    def _line(self, entry: Json) -> Json | None:
        message = {"role": "user", "content": entry.get("content")} if entry["type"] == "custom_message" else {}
        message = entry.get("message", message)
        role, content = message.get("role"), message.get("content")
        if role == "assistant":
            content = [block for block in map(self._block, content) if block]
        elif role == "toolResult":
            result = {"tool_use_id": message["toolCallId"], "content": text_of(content), "is_error": message["isError"]}
            role, content = "user", [{"type": "tool_result", **result}]
        elif role == "user":
            content = text_of(content)
        else:
            return None
        return {
            "type": role,
            "uuid": entry["id"],
            "parentUuid": entry["parentId"],
            "sessionId": self._session.id,
            "cwd": self._session.cwd,
            "timestamp": entry["timestamp"],
            "isMeta": entry["type"] == "custom_message",
            "message": {"role": role, "content": content},
        }

    def _block(self, block: Json) -> Json | None:
        if block["type"] != "toolCall":
            return {"type": kind, kind: block[kind]} if (kind := block["type"]) in ("text", "thinking") else None
        call = as_written(block, self._session.cwd)
        return {"type": "tool_use", "id": block["id"], "name": call.name, "input": call.input}
