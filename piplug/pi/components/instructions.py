"""Instruction files for the model: some in the system prompt, and the others once it touches a file of theirs."""

import html
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from piplug.claude.configuration import Configuration
from piplug.claude.instruction_text import without_comments
from piplug.claude.instructions import MAX_FILE, Instruction
from piplug.errors import PiplugError
from piplug.pi.channel import Host, explain
from piplug.pi.components.instruction_files import InstructionFiles
from piplug.pi.components.touched import attached_files, touched_files
from piplug.pi.hooks.bounds import bounded
from piplug.pi.hooks.calls import Calls
from piplug.pi.messages import Entry, ResultChanges, ToolResult, text_of, with_note
from piplug.plugin.frontmatter import parse_markdown
from piplug.util import text
from piplug.util.documents import read_file

MAX_BATCH = MAX_FILE  # in the system prompt, and for one touched file
_AT_START = (
    "Follow these instruction files too. Where instructions disagree, the project's win over the user's, "
    "and local ones win over both."
)
_ON_DEMAND = "These instructions apply to the file that you have just touched. Follow them."
_TAG = r'<instructions path="[^"\n]*"'


class Instructions:
    def __init__(self, calls: Calls, configurations: Sequence[Configuration]) -> None:
        """`configurations` are strongest first."""
        self._calls, self._session = calls, calls.session
        self._configurations = configurations
        self._lock = threading.RLock()
        self._is_off = False
        self._of_pi: list[str] = []  # the files that pi itself has put in the system prompt
        self._texts_of_pi: set[str] = set()
        self._found: InstructionFiles | None = None
        self._section: str | None = None
        self._reason = "session_start"
        self._sent: dict[str | None, set[str]] = {}  # the tags in each agent's conversation, and in the main one

    def section(self, host: Host, of_pi: list[str], *, is_off: bool) -> str:
        """For the system prompt. It stays the same until a compaction, so that the provider's cache holds."""
        with self._lock:
            self._is_off = is_off
            if is_off:
                return ""
            if self._section is None or of_pi != self._of_pi:
                self._of_pi, self._texts_of_pi = of_pi, set(_texts(of_pi))
                general = self._files(host).at_start
                self._section = self._deliver(host, _AT_START, general, set(), partial(self._announce_start, host))
            return self._section

    def for_agent(self, host: Host) -> str:
        """pi gives an agent the same files of its own as the main session."""
        return self.section(host, self._of_pi, is_off=self._is_off)

    def compacted(self) -> None:
        """The files are read again for the next prompt, and what left the conversation may come again."""
        with self._lock:
            self._found, self._section, self._reason = None, None, "compact"
            self.forget_sent()

    def forget_sent(self) -> None:
        """The main conversation is no longer what it was."""
        self._sent.pop(None, None)

    def after_tool(self, host: Host, event: ToolResult, changes: ResultChanges | None) -> ResultChanges | None:
        """Adds to the `changes` that hooks have made to a result."""
        parent = event.get("parentToolCallId")
        agent_id = parent if parent in self._session.run.agents else None
        is_nested = parent != agent_id  # Its result goes to a script or a job, and not to a model.
        if is_nested and bounded(self._session).around(parent):
            return changes
        try:
            note = self._after_touching(host, touched_files(event, self._session.folder_of(agent_id)), agent_id)
        except Exception as error:  # pi would drop the hooks' changes too, and one may have hidden a secret
            self._session.warn(host, f"A result went without its instructions: {explain(error)}")
            return changes
        if note and is_nested:
            self._session.add_context(host, [note])
        return with_note(event, changes, note) if note and not is_nested else changes

    def after_expansion(self, host: Host, expanded: str) -> str:
        """The instructions for the files that a typed skill has attached."""
        return self._after_touching(host, attached_files(expanded, self._session.cwd), None)

    def _after_touching(self, host: Host, paths: Iterable[str], agent_id: str | None) -> str:
        """The instructions for these files that this conversation does not have yet."""
        with self._lock:
            batches = []
            for path in () if self._is_off else paths:
                if files := self._files(host).for_file(host, path, agent_id):
                    announce = partial(self._announce_touch, host, path)
                    batches.append(self._deliver(host, _ON_DEMAND, files, self._tags(host, agent_id), announce))
            return "\n\n".join(filter(None, batches))

    def _files(self, host: Host) -> InstructionFiles:
        self._found = self._found or InstructionFiles(host, self._calls, self._configurations)
        return self._found

    def _tags(self, host: Host, agent_id: str | None) -> set[str]:
        """A conversation that was resumed, reloaded or compacted may have some instructions already."""
        if agent_id not in self._sent:
            entries = [] if agent_id else _in_context(host.ask("history")["entries"])
            contents = (entry.get("content") or entry.get("message", {}).get("content") or "" for entry in entries)
            self._sent[agent_id] = {tag for content in contents for tag in re.findall(_TAG, text_of(content))}
        return self._sent[agent_id]

    def _deliver(
        self, host: Host, lead: str, files: list[Instruction], sent: set[str], announce: Callable[[Instruction], None]
    ) -> str:
        """The text of the files that are new and that fit, which are added to `sent`."""
        parts, room = [], MAX_BATCH
        for file in files:
            tag = f'<instructions path="{html.escape(text.visible(os.path.realpath(file.path)))}"'
            if tag in sent or file.body.strip() in self._texts_of_pi:
                continue
            body = without_comments(file.body).strip()
            if (size := len(body.encode())) > room:
                reason = f"only {text.size(MAX_BATCH)} of instructions are sent at once"
                self._session.warn(host, f"The instructions in `{file.path}` are left out, since {reason}")
            elif body:
                room -= size
                sent.add(tag)
                parts.append(f'{tag} scope="{file.scope}">\n{body}\n</instructions>')
                announce(file)
        return "\n\n".join([lead, *parts]) if parts else ""

    def _announce_start(self, host: Host, file: Instruction) -> None:
        if self._reason == "compact" or self._session.remember(host, "instructions", file.path):
            self._announce(host, file, self._reason, {})

    def _announce_touch(self, host: Host, path: str, file: Instruction) -> None:
        reason = "path_glob_match" if file.patterns else "nested_traversal"
        self._announce(host, file, reason, {"trigger_file_path": path})

    def _announce(self, host: Host, file: Instruction, reason: str, more: dict[str, object]) -> None:
        fields = {"file_path": file.path, "memory_type": file.scope.title(), "load_reason": reason, **more}
        if file.patterns:
            fields["globs"] = file.patterns
        if file.parent:
            fields |= {"load_reason": "include", "parent_file_path": file.parent}
        if self._calls.hooks.has("InstructionsLoaded"):
            self._calls.hooks.fire(host, "InstructionsLoaded", fields)


def _texts(paths: list[str]) -> Iterator[str]:
    """By text, since a `CLAUDE.md` is often a copy of `AGENTS.md`."""
    for path in paths:
        with suppress(OSError, PiplugError):
            yield parse_markdown(read_file(path)).body.strip()


def _in_context(entries: list[Entry]) -> list[Entry]:
    """Those that the model still sees."""
    compactions = [entry for entry in entries if entry["type"] == "compaction"]
    if not compactions:
        return entries
    starts = (compactions[-1]["id"], compactions[-1].get("firstKeptEntryId"))
    return entries[next(index for index, entry in enumerate(entries) if entry["id"] in starts) :]
