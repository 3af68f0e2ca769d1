"""What one running server has been told of the files, and what it has found in them."""

import itertools
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from lsprotocol import types as lsp

from piplug.pi.channel import Refused, background
from piplug.pi.lsp.connection import Connection, uri_of
from piplug.pi.lsp.diagnostics import Diagnostic
from piplug.pi.lsp.files import SourceFile, Stamp, scan, stamp_of
from piplug.pi.lsp.process import ServerProcess
from piplug.pi.lsp.settings import Settings
from piplug.util.paths import is_inside

MAX_OPEN = 64
_LOADING_SECONDS = 3
_REST_FACTOR = 9  # so that scanning a large project takes at most a tenth of the time


@dataclass
class _Document:
    file: SourceFile
    version: int
    checked: bool = False  # the server has spoken of it since it last changed
    certain: bool = False  # and that was no empty list without a version, which some send before they have looked


class Workspace:
    def __init__(self, process: ServerProcess, settings: Settings, language_of: Callable[[str], str | None]) -> None:
        self._settings, self._language_of = settings, language_of
        self._changed = threading.Condition()
        self._versions = itertools.count(1)
        self._open: dict[str, _Document] = {}  # the one that was used last is last
        self._pushed: dict[str, list[Diagnostic]] = {}
        self._pulled: dict[str, list[Diagnostic]] = {}
        self._unreported: set[str] = set()
        self._on_disk: dict[str, Stamp] | None = None
        self._scan_due = threading.Event()
        self.connection = Connection(process, settings, self._published)
        self.connection.closed.add_done_callback(lambda _: self._wake())
        self._scan_due.set()
        background(self._keep_scanning)

    def _wake(self) -> None:
        self._scan_due.set()
        with self._changed:
            self._changed.notify_all()

    def show(self, file: SourceFile) -> None:
        """Have the server check this text, after whatever has happened to the other open files."""
        with self._changed:
            self._refresh(skip=file.path)
            if file.path not in self._open and file.path not in (self._on_disk or ()):
                self._announce({file.path: lsp.FileChangeType.Created})
            self._send(file)
            if len(self._open) > MAX_OPEN:
                self._close(next(iter(self._open)))

    def prepare(self, file: SourceFile) -> None:
        """Show a file that is about to be asked of. A server that is still loading the project gives half answers."""
        is_new = file.path not in self._open
        self.show(file)
        self.wait_for_check(file.path, _LOADING_SECONDS if is_new else 0)

    def catch_up(self) -> None:
        """Pass on what a command or the person may have changed. The unopened files are looked at in the background."""
        with self._changed:
            self._refresh()
        self._scan_due.set()

    def wait_for_check(self, path: str, seconds: float, *, certain: bool = False) -> None:
        def is_done() -> bool:
            document = self._open.get(path)
            return not document or self.connection.closed.done() or (document.certain if certain else document.checked)

        with self._changed:
            self._changed.wait_for(is_done, seconds)

    def take_findings(self, is_wanted: Callable[[str], bool]) -> list[tuple[SourceFile, list[Diagnostic]]]:
        """All that is wrong in each wanted file of which the server has spoken since it was last taken."""
        findings = []
        with self._changed:
            for path in sorted(filter(is_wanted, self._unreported)):
                self._unreported.remove(path)
                with suppress(Refused):
                    file = self._open[path].file if path in self._open else SourceFile(path)
                    findings.append((file, [*self._pushed.get(path, ()), *self._pulled.get(path, ())]))
        return findings

    def _refresh(self, skip: str = "") -> None:
        for path, document in list(self._open.items()):
            if path != skip and stamp_of(path) != document.file.stamp:
                try:
                    self._send(SourceFile(path))
                except Refused:
                    self._close(path)

    def _send(self, file: SourceFile) -> None:
        path, notify = file.path, self.connection.notify
        before = self._open.pop(path, None)
        if before and before.file.text == file.text:
            before.file = file
            self._open[path] = before
            return
        document = self._open[path] = _Document(file, next(self._versions))
        self._unreported.discard(path)
        self._pushed.pop(path, None)
        self._pulled.pop(path, None)
        name = {"uri": uri_of(path), "version": document.version}
        if before:
            notify(lsp.TEXT_DOCUMENT_DID_CHANGE, {"textDocument": name, "contentChanges": [{"text": file.text}]})
        else:
            item = {**name, "languageId": self._language_of(path), "text": file.text}
            notify(lsp.TEXT_DOCUMENT_DID_OPEN, {"textDocument": item})
        sync = self.connection.capabilities.get("textDocumentSync")
        if isinstance(sync, dict) and (save := sync.get("save", False)) not in (False, None):
            content = {"text": file.text} if isinstance(save, dict) and save.get("includeText") else {}
            notify(lsp.TEXT_DOCUMENT_DID_SAVE, {"textDocument": {"uri": name["uri"]}, **content})
        if self._settings.diagnostics and self.connection.capabilities.get("diagnosticProvider") not in (None, False):
            background(self._pull, document)

    def _close(self, path: str) -> None:
        del self._open[path]
        self._unreported.discard(path)
        self._pulled.pop(path, None)
        self.connection.notify(lsp.TEXT_DOCUMENT_DID_CLOSE, {"textDocument": {"uri": uri_of(path)}})

    def _published(self, path: str, version: int | None, diagnostics: list[Diagnostic]) -> None:
        with self._changed:
            if document := self._open.get(path):
                if version not in (None, 0, document.version):
                    return
                document.checked = True
                document.certain |= bool(version or diagnostics)
            elif is_inside(path, self._settings.folder):
                # Of a file that nobody has touched, only what is broken is worth the model's attention.
                diagnostics = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
                if not diagnostics and not self._pushed.get(path):
                    return
            else:
                return
            self._pushed[path] = diagnostics
            self._unreported.add(path)
            self._changed.notify_all()

    def _pull(self, document: _Document) -> None:
        """Some servers give diagnostics only when they are asked."""
        path = document.file.path
        with suppress(Refused):
            diagnostics = self.connection.pull_diagnostics(path)
            with self._changed:
                if self._open.get(path) is document:
                    document.checked = document.certain = True
                    self._pulled[path] = diagnostics
                    self._unreported.add(path)
                    self._changed.notify_all()

    def _keep_scanning(self) -> None:
        """Many servers watch no files themselves, and would go on believing in what they once read."""
        while self._scan_due.wait() and not self.connection.closed.done():
            self._scan_due.clear()
            began = time.monotonic()
            before, now = self._on_disk, scan(self._settings.folder, self._language_of)
            self._on_disk = now
            if before is not None:
                changes = {path: lsp.FileChangeType.Changed for path in now if before.get(path) != now[path]}
                changes |= dict.fromkeys(now.keys() - before.keys(), lsp.FileChangeType.Created)
                gone = (path for path in before.keys() - now.keys() if not os.path.exists(path))
                self._announce(changes | dict.fromkeys(gone, lsp.FileChangeType.Deleted))
            time.sleep((time.monotonic() - began) * _REST_FACTOR)

    def _announce(self, changes: dict[str, lsp.FileChangeType]) -> None:
        if events := [{"uri": uri_of(path), "type": kind} for path, kind in changes.items()]:
            self.connection.notify(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, {"changes": events})
