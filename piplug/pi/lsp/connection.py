"""The conversation with one running server, on pygls. Importing this takes about 0.2 s."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO, cast

from lsprotocol import converters
from lsprotocol import types as lsp
from pygls import io_, uris
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from piplug.pi.channel import Refused, background
from piplug.pi.lsp.diagnostics import Diagnostic
from piplug.pi.lsp.process import ServerProcess
from piplug.pi.lsp.settings import Settings
from piplug.version import __version__

logging.getLogger("pygls").addHandler(logging.NullHandler())

_numbers = itertools.count(1)
_TICK = 0.05
_SEVERITIES = {None: "error", lsp.DiagnosticSeverity.Error: "error", lsp.DiagnosticSeverity.Warning: "warning"}
_SYMBOL_KINDS = {"symbolKind": {"valueSet": list(lsp.SymbolKind)}}
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "workspace": {"configuration": True, "workspaceFolders": True, "symbol": _SYMBOL_KINDS},
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "definition": {"linkSupport": True},
        "implementation": {"linkSupport": True},
        "references": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True, **_SYMBOL_KINDS},
        "callHierarchy": {},
    },
}
# Requests that only need an answer. Any other, such as one to change a file, gets an error.
_ACKNOWLEDGED = (
    lsp.CLIENT_REGISTER_CAPABILITY,
    lsp.CLIENT_UNREGISTER_CAPABILITY,
    lsp.WINDOW_SHOW_MESSAGE_REQUEST,
    lsp.WINDOW_WORK_DONE_PROGRESS_CREATE,
)

# Gets a file's path, the version that was checked if the server names it, and what the server found.
Listener = Callable[[str, int | None, list[Diagnostic]], None]


class Closed(Refused):
    """The server went away before it answered."""


def uri_of(path: str) -> str:
    return Path(path).as_uri()


def path_of(uri: str) -> str | None:
    """`None` for what is no file, such as a class in a Java archive."""
    path = uris.to_fs_path(uri)
    return path and os.path.normpath(path)


class _Protocol(JsonRPCProtocol):
    """Most messages stay plain JSON, so that one odd field among those that piplug never reads loses nothing."""

    def get_message_type(self, method: str) -> type[Any] | None:
        typed = (lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, lsp.CANCEL_REQUEST, lsp.SHUTDOWN, lsp.EXIT)
        return lsp.METHOD_TO_TYPES[method][0] if method in typed else None


class _Outbox:
    """Writes from a thread of its own, so that a server that has stopped reading blocks nobody."""

    def __init__(self, process: ServerProcess) -> None:
        self._queue: SimpleQueue[bytes] = SimpleQueue()
        background(self._send, process)

    def write(self, data: bytes) -> None:
        self._queue.put(data)

    def close(self) -> None:
        self._queue.put(b"")

    def _send(self, process: ServerProcess) -> None:
        with suppress(OSError), process.input as stream:
            while data := self._queue.get():
                stream.write(data)
                stream.flush()


class Connection:
    def __init__(self, process: ServerProcess, settings: Settings, on_diagnostics: Listener) -> None:
        self.closed: Future[None] = Future()
        self.capabilities: Mapping[str, object] = {}
        self._settings = settings
        self._folders = [{"uri": uri_of(settings.folder), "name": os.path.basename(settings.folder)}]
        self._converter = converters.get_converter()
        client = JsonRPCClient(_Protocol, lambda: self._converter)
        self._protocol, self._outbox = client.protocol, _Outbox(process)
        self._protocol.set_writer(self._outbox)

        @client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params: lsp.PublishDiagnosticsParams) -> None:
            if path := path_of(params.uri):
                on_diagnostics(path, params.version, _problems(list(params.diagnostics)))

        client.feature(lsp.WORKSPACE_CONFIGURATION)(lambda params: list(map(self._section, params["items"])))
        client.feature(lsp.WORKSPACE_WORKSPACE_FOLDERS)(lambda _: self._folders)
        for method in _ACKNOWLEDGED:
            client.feature(method)(lambda _: None)
        background(self._read, process)

    def _read(self, process: ServerProcess) -> None:
        try:
            with process.output as stream:
                io_.run(threading.Event(), cast(BinaryIO, stream), self._protocol)
        finally:
            self._outbox.close()
            self.closed.set_result(None)

    def _section(self, item: Mapping[str, str]) -> object:
        """The part of the settings that a dotted name leads to."""
        value, name = self._settings.configuration, item.get("section")
        if isinstance(value, dict) and name in value:
            return value[name]
        for key in name.split(".") if name else ():
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def initialize(self) -> None:
        """Raises `Refused` unless the server is then ready."""
        settings = self._settings
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "piplug", "version": __version__},
            "rootPath": settings.folder,
            "rootUri": uri_of(settings.folder),
            "workspaceFolders": self._folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": settings.initialization_options or {},
        }
        answer = self._exchange(lsp.INITIALIZE, params, settings.startup_seconds)
        if isinstance(answer, dict) and isinstance(answer.get("capabilities"), dict):
            self.capabilities = answer["capabilities"]
        self.notify(lsp.INITIALIZED, {})
        # Some servers do nothing until they have been sent their settings, even if there are none.
        self.notify(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, {"settings": settings.configuration or {}})

    def shut_down(self) -> None:
        with suppress(Refused):
            self._exchange(lsp.SHUTDOWN, None, self._settings.shutdown_seconds)
            self.notify(lsp.EXIT, None)

    def notify(self, method: str, params: object) -> None:
        self._protocol.notify(method, params)

    def request(self, method: str, params: object, is_cancelled: Callable[[], bool] = lambda: False) -> Any:
        """The result, in lsprotocol's types. Raises `Refused` if there is none."""
        result = self._exchange(method, params, self._settings.request_seconds, is_cancelled)
        response_type: Any = lsp.METHOD_TO_TYPES[method][1]
        try:
            return self._converter.structure({"id": 0, "result": result}, response_type).result
        except Exception as error:  # lsprotocol lets through whatever its hooks raise
            raise Refused(f"its answer to `{method}` does not follow the protocol") from error

    def pull_diagnostics(self, path: str) -> list[Diagnostic]:
        report = self.request(lsp.TEXT_DOCUMENT_DIAGNOSTIC, {"textDocument": {"uri": uri_of(path)}})
        return _problems(getattr(report, "items", []))

    def _exchange(
        self, method: str, params: object, seconds: float, is_cancelled: Callable[[], bool] = lambda: False
    ) -> object:
        # Some servers take only a number for an id, and pygls would make it a text.
        number, deadline = next(_numbers), time.monotonic() + seconds
        answer = self._protocol.send_request(method, params, msg_id=number)
        while not wait([answer, self.closed], _TICK, "FIRST_COMPLETED").done:
            if is_cancelled() or time.monotonic() > deadline:
                self.notify(lsp.CANCEL_REQUEST, {"id": number})
                raise Refused(f"it did not answer in {seconds:g} s")
        if not answer.done():
            raise Closed("it stopped before it answered")
        try:
            return answer.result()
        except JsonRpcException as error:
            raise Refused(str(error.message)) from error


def _problems(diagnostics: list[lsp.Diagnostic]) -> list[Diagnostic]:
    """The errors and warnings. Hints are for an editor to draw."""
    return [
        Diagnostic(
            severity, one.range.start.line, one.range.start.character, one.message, str(one.code or one.source or "")
        )
        for one in diagnostics
        if (severity := _SEVERITIES.get(one.severity))
    ]
