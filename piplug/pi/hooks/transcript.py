"""The conversation as the JSON lines that hooks expect at `transcript_path`, which are Claude Code's."""

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, cast

from piplug.pi.channel import Host
from piplug.pi.claude_messages import MessageFacts, transcript_line
from piplug.pi.hooks.surroundings import ModelFacts
from piplug.pi.messages import Block, Entry, Message
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import Call, McpTool, as_written
from piplug.util.ids import new_id

_MAIN = "transcript.jsonl"
# In characters: what a judge gets of a conversation, and of one tool call or result in it.
_MAX_RETOLD, _MAX_RETOLD_CALL = 100_000, 2_000


class _Prompt(NamedTuple):
    id: str
    milliseconds: int
    command: str = ""  # the line that names it, if it was a skill or a command


def compact_json(value: object) -> str:
    """Scripts search hook input and transcripts with `grep`, so the spelling matters."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def last_answer(entries: Iterable[Entry]) -> Message | None:
    messages = (entry["message"] for entry in entries if entry["type"] == "message")
    return next(reversed([message for message in messages if message["role"] == "assistant"]), None)


def retell(path: str) -> str:
    """A transcript as plain text for a judge. A long one keeps its start, which has the task, and its end."""
    said = []
    with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
        for message in (json.loads(line)["message"] for line in file):
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "text":
                    said.append(f"{message['role']}: {block['text']}")
                elif block["type"] == "tool_use":
                    said.append(f"tool call: {block['name']} {_ends(compact_json(block['input']), _MAX_RETOLD_CALL)}")
                elif block["type"] == "tool_result":
                    said.append(f"tool result: {_ends(block['content'], _MAX_RETOLD_CALL)}")
    return _ends("\n\n".join(said), _MAX_RETOLD)


def _ends(whole: str, limit: int) -> str:
    return whole if len(whole) <= limit else f"{whole[: limit // 4]}\n[…]\n{whole[-limit * 3 // 4 :]}"


class Transcript:
    def __init__(self, session: PiSession) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._after: str | None = None
        self.answer: Message = {"content": []}  # the model's latest
        self.model: ModelFacts = {}
        self.mcp_tools: dict[str, McpTool | None] = {}  # by pi's names; `None` where pi does not tell
        self._prompts: list[_Prompt] = []

    @property
    def prompt_id(self) -> str | None:
        return self._prompts[-1].id if self._prompts else None

    def spell(self, call: Call) -> Call:
        """With the name that Claude Code gives it, if it is of an MCP tool that has been called."""
        tool = self.mcp_tools.get(call.pi_name)
        return call._replace(name=tool.name) if tool else call

    def observe(self, event: str, fields: Mapping[str, object]) -> None:
        """pi's history has no ids for prompts, and holds only what a typed command became."""
        if event == "UserPromptSubmit":
            self._prompts.append(_Prompt(new_id(), int(time.time() * 1000)))
        elif event == "UserPromptExpansion" and self._prompts:
            name = fields["command_name"]
            tags = {"message": name, "name": f"/{name}", "args": fields["command_args"]}
            command = "\n".join(f"<command-{tag}>{value}</command-{tag}>" for tag, value in tags.items() if value)
            self._prompts[-1] = self._prompts[-1]._replace(command=command)

    @property
    def path(self) -> str:
        return os.path.join(self._session.lease.transcripts, _MAIN)

    def refresh(self, host: Host) -> None:
        """Only what is new is fetched and written."""
        with self._lock:
            history = host.ask("history", after=self._after if os.path.exists(self.path) else None)
            self.model = history.get("model", {})
            if entries := history["entries"]:
                self._after = entries[-1]["id"]
                self.answer = last_answer(entries) or self.answer
            if entries or history["whole"]:
                self.write(_MAIN, entries, append=not history["whole"])

    def write(self, name: str, entries: list[Entry], *, append: bool = False) -> str:
        lines = "".join(f"{compact_json(line)}\n" for entry in entries for line in self._lines(entry, name != _MAIN))
        try:
            return self._session.lease.write_transcript(name, lines, append=append)
        except OSError:  # on a full disk, guards must still be asked
            return ""

    def _lines(self, entry: Entry, is_agents: bool) -> Iterator[dict[str, object]]:
        if not (line := transcript_line(entry, self._session.id, self._session.cwd, self._read_call)):
            return
        line["isSidechain"], message = is_agents, entry.get("message", {})
        sent = cast(MessageFacts, message).get("timestamp", 0)
        prompt = next((prompt for prompt in reversed(self._prompts) if prompt.milliseconds <= sent), None)
        if prompt and line["type"] == "user":
            line["promptId"] = prompt.id
        if prompt and prompt.command and message.get("role") == "user" and not is_agents:
            typed_id = f"{entry['id']}-typed"
            yield {**line, "uuid": typed_id, "message": {"role": "user", "content": prompt.command}}
            line |= {"parentUuid": typed_id, "isMeta": True}
        yield line

    def _read_call(self, block: Block) -> Call:
        return self.spell(as_written(block, self._session.cwd))
