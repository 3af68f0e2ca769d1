"""One language server's life: started when a file needs it, started again after a crash, and stopped."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from piplug.model.plugins import Server
from piplug.pi.channel import Host, Refused, background, explain
from piplug.pi.lsp.files import SourceFile
from piplug.pi.lsp.process import ServerProcess, how_to_get
from piplug.pi.lsp.settings import Settings, read_settings
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession
from piplug.plugin.language_servers import language_of
from piplug.util import text

if TYPE_CHECKING:
    from piplug.pi.lsp.workspace import Workspace

# The longest that an edit waits for diagnostics, and the longest that the one that starts the server does.
EDIT_SECONDS, FIRST_EDIT_SECONDS = 1, 3
_TICK = 0.05


class LanguageServer:
    def __init__(self, session: PiSession, plugin: Plugin, server: Server) -> None:
        self.plugin = plugin
        self.label = f"`{plugin.name}`'s language server `{server['name']}`"
        self.workspace: Workspace | None = None  # while it is ready
        self.problem = ""  # why it last failed, as a sentence
        self._session, self._server = session, server
        self._changed = threading.Condition()
        self._settings: Settings | None = None
        self._process: ServerProcess | None = None
        self._waiting: dict[str, SourceFile] = {}  # to be shown to it once it is ready
        self._starts = 0
        self._given_up = False
        self._patient_until = 0.0

    @property
    def gives_diagnostics(self) -> bool:
        return bool(self._settings and self._settings.diagnostics)

    def start(self, host: Host) -> bool:
        """Whether it now runs, ready or not. A missing program is looked for each time, so it can be installed."""
        with self._changed:
            if not self._process and not self._given_up:
                self._launch(host.detached())
            return bool(self._process)

    def _launch(self, host: Host) -> None:
        def mistyped(message: str) -> None:
            self._session.warn(host, f"In {self.label}, {message}, so it is left out")

        try:
            settings = self._settings = read_settings(self._session, self.plugin, self._server, mistyped)
            self._process = ServerProcess(settings)
        except FileNotFoundError as error:
            hint = how_to_get(error.filename, self.plugin.root) or "Install it, and put it on `PATH`"
            self._complain(host, f"does not start: `{error.filename}` is missing. {hint}")
        except (Refused, OSError) as error:
            self._complain(host, f"does not start: {explain(error)}")
        else:
            self._starts += 1
            if self._starts == 1:
                self._patient_until = time.monotonic() + FIRST_EDIT_SECONDS
            background(self._attend, host, self._process, settings)

    def _attend(self, host: Host, process: ServerProcess, settings: Settings) -> None:
        """Runs for as long as the process does."""
        refusal = ""
        try:
            self._converse(process, settings)
        except Exception as error:  # whatever it is, calls are waiting to hear of it
            refusal = explain(error)
        process.end()
        self._ended(host, process, settings, refusal)

    def _converse(self, process: ServerProcess, settings: Settings) -> None:
        """If no read has loaded pygls, it loads here, while the server itself is starting."""
        from piplug.pi.lsp.connection import Closed
        from piplug.pi.lsp.workspace import Workspace

        workspace = Workspace(process, settings, lambda path: language_of(self._server, path))
        try:
            workspace.connection.initialize()
        except Closed:
            return
        with self._changed:
            while self._waiting:
                workspace.show(self._waiting.popitem()[1])
            self.workspace = workspace
            self._changed.notify_all()
        workspace.connection.closed.result()

    def _ended(self, host: Host, process: ServerProcess, settings: Settings, refusal: str) -> None:
        said = self.quoted(refusal or process.last_words())
        with self._changed:
            if not self._given_up:
                self._given_up = bool(refusal) or self._starts > settings.max_restarts
                what = "did not start" if refusal else process.ending()
                then = "`/reload` starts it again" if self._given_up else "It starts again when a file needs it"
                if not self.workspace:
                    off = f"`/plugin disable {self.plugin.name}:{self._server['name']}` turns it off"
                    hint = how_to_get(settings.command[0], self.plugin.root)
                    then = f"{hint}, and `/reload` then starts it; {off}" if hint else off
                self._complain(host, f"{what}: {said}. {then}" if said else f"{what}. {then}")
            self._process = self.workspace = None
            self._changed.notify_all()

    def quoted(self, words: str) -> str:
        return text.visible(text.shorten(self.plugin.hide_secrets(words), 300)).rstrip(".")

    def _complain(self, host: Host, what: str) -> None:
        self.problem = f"{self.label} {self.plugin.hide_secrets(what)}"
        self._session.warn(host, self.problem, cause=self.label)

    def check(self, file: SourceFile) -> None:
        """Show it a file that was just changed, and wait a moment for what it finds."""
        with self._changed:
            if self.workspace:
                self.workspace.show(file)
            else:
                self._waiting[file.path] = file
            if not self.gives_diagnostics:
                return
            # Only the edit that starts it waits for it to be ready. A slow start costs the next ones nothing.
            patience = self._patient_until - time.monotonic()
            deadline = time.monotonic() + max(patience, EDIT_SECONDS)
            self._changed.wait_for(lambda: self.workspace or not self._process, max(patience, 0))
            workspace = self.workspace
        if workspace:
            workspace.wait_for_check(file.path, deadline - time.monotonic(), certain=patience > 0)
        self._patient_until = 0

    def ready(self, host: Host) -> Workspace:
        """Wait until it can answer. Raises `Refused` if it fails first."""
        with self._changed:
            while not self.workspace:
                if not self._process or host.cancelled:
                    raise Refused(self.problem or f"{self.label} was stopped")
                self._changed.wait(_TICK)
            self._patient_until = 0
            return self.workspace

    def stop(self) -> None:
        with self._changed:
            self._given_up = True
            process, workspace = self._process, self.workspace
        if workspace:
            workspace.connection.shut_down()
        if process:
            process.end()
