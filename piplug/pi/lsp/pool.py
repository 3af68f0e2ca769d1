"""Which server takes a file, whose diagnostics go to whom, and the way of an `LSP` call."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

from piplug.model.plugins import Server
from piplug.pi.channel import Host, Refused, background
from piplug.pi.hooks.calls import Calls, Gate
from piplug.pi.lsp.diagnostics import MAX_FILES, News, Told, report
from piplug.pi.lsp.files import SourceFile, shown_path
from piplug.pi.lsp.questions import Question, check_position
from piplug.pi.lsp.reading import Reader, read_as_allowed
from piplug.pi.messages import ToolRequest, ToolResult
from piplug.pi.plugins import Plugin
from piplug.pi.tools.mapping import absolute_path
from piplug.pi.tools.protocol import Reply
from piplug.plugin.language_servers import language_of

if TYPE_CHECKING:
    from piplug.pi.lsp.server import LanguageServer


class _Edit(NamedTuple):
    agent_id: str | None  # `None` in the main conversation
    written: str | None  # the file's whole text, if the model gave it


class Pool:
    def __init__(self, calls: Calls, declared: list[tuple[Plugin, Server]], replaced: threading.Event) -> None:
        self._calls, self._session, self._declared, self._replaced = calls, calls.session, declared, replaced
        self._lock = threading.Lock()
        self._needed: dict[int, LanguageServer] = {}  # by position in `_declared`
        self._edits: dict[str, _Edit] = {}  # the last of each file; the latest of all is last
        self._told = Told()

    def _servers_for(self, path: str) -> Iterator[LanguageServer]:
        for number, (plugin, server) in enumerate(self._declared):
            if language_of(server, path) and not self._replaced.is_set():
                from piplug.pi.lsp.server import LanguageServer

                with self._lock:
                    if not self._needed:
                        background(self._stop_when_replaced)
                    if number not in self._needed:
                        self._needed[number] = LanguageServer(self._session, plugin, server)
                yield self._needed[number]

    def _running_for(self, host: Host, path: str) -> LanguageServer | None:
        """The first that takes this file and can run."""
        return next((server for server in self._servers_for(path) if server.start(host)), None)

    def _stop_when_replaced(self) -> None:
        self._replaced.wait()
        self.stop()

    def stop(self) -> None:
        for stopping in [background(server.stop) for server in list(self._needed.values())]:
            stopping.join()

    def diagnostics_after(self, host: Host, event: ToolResult) -> str | None:
        """Tell the servers what a call has changed. What is new to the model that made the call, if anything."""
        parent = event.get("parentToolCallId")
        agent_id = parent if parent in self._session.run.agents else None
        if event["toolName"] in ("write", "edit") and not event["isError"]:
            path = absolute_path(event["input"]["path"], self._session.cwd)
            self._check(host, path, _Edit(agent_id, event["input"].get("content")))
        else:
            if event["toolName"] == "read":
                self._expect_edit(str(event["input"].get("path")))
            for server in list(self._needed.values()):
                if workspace := server.workspace:
                    workspace.catch_up()
        # The result of a call that another tool has made goes to that tool, and no model reads it.
        return self._report(Gate(host, self._calls, agent_id)) if parent == agent_id else None

    def _expect_edit(self, path: str) -> None:
        """An edit follows a read, and pygls can load while the model thinks."""
        if not self._needed and any(language_of(server, path) for _, server in self._declared):
            background(import_module, "piplug.pi.lsp.workspace")

    def _check(self, host: Host, path: str, edit: _Edit) -> None:
        if server := self._running_for(host, path):
            with self._lock:
                self._edits.pop(path, None)
                self._edits[path] = edit
            with suppress(Refused):
                server.check(SourceFile(path))

    def _reader_of(self, path: str) -> str | None:
        """Who last changed the file, or else any file. An agent that has ended leaves that to the main conversation."""
        agent_id = (self._edits.get(path) or next(reversed(self._edits.values()))).agent_id
        return agent_id if agent_id in self._session.run.agents else None

    def _take_news(self, agent_id: str | None) -> list[News]:
        """The files that were changed last come first."""
        news = []
        with self._lock:
            for server in self._needed.values() if self._edits else ():
                if (workspace := server.workspace) and server.gives_diagnostics:
                    for file, found in workspace.take_findings(lambda path: self._reader_of(path) == agent_id):
                        hidden = [one._replace(message=server.plugin.hide_secrets(one.message)) for one in found]
                        news.append(self._told.news(agent_id, file, hidden))
            order = {path: position for position, path in enumerate(self._edits)} if news else {}
        return sorted((one for one in news if one.diagnostics), key=lambda one: -order.get(one.file.path, -1))

    def _report(self, gate: Gate) -> str | None:
        """A diagnostic may quote its file, so it takes leave to read that, unless the model wrote all of it."""
        news, reader = self._take_news(gate.agent_id), Reader(gate)
        shown = [
            one
            for one in news[:MAX_FILES]
            if self._edits.get(one.file.path) == _Edit(gate.agent_id, one.file.text) or reader.file(one.file.path)
        ]
        return report(shown, news[MAX_FILES:], self._session.cwd) if shown else None

    def answer(self, host: Host, call: ToolRequest) -> Reply:
        """The result of a call of the `LSP` tool. Raises `Refused`."""
        question, cwd = cast(Question, call["input"]), self._session.cwd
        # pi gives an agent's calls the id of the call that started it, and a number.
        caller = call["id"].rpartition("/")[0] or None
        path = absolute_path(question["filePath"], cwd)
        name, gate = shown_path(path, cwd), Gate(host, self._calls, caller)
        if not (candidates := list(self._servers_for(path))):
            raise Refused(f"No language server takes `{name}`")
        try:
            file = read_as_allowed(gate, path)
        except Refused as reason:
            raise Refused(f"Cannot read `{name}`: {reason}") from reason
        check_position(question, file.lines)
        server = self._running_for(host, path) or candidates[0]
        workspace = server.ready(host)
        from piplug.pi.lsp.operations import Inquiry

        workspace.prepare(file)
        try:
            answer = Inquiry(host, workspace.connection, Reader(gate, file), file, cwd).answer(question)
        except Refused as reason:
            raise Refused(f"{server.label} gave no result: {server.quoted(str(reason))}") from reason
        result = server.plugin.hide_secrets(answer.text)
        asked = {"operation": question["operation"], "filePath": question["filePath"]}
        return Reply(result, {**asked, "result": result, "resultCount": answer.results, "fileCount": answer.files})
