"""Talking to `upload-pack` over one connection: the user's SSH command, or `git://`."""

import os
import queue
import shlex
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import TypeVar
from urllib.parse import unquote

from dulwich.config import Config

from piplug.errors import PiplugError
from piplug.git.config import setting
from piplug.git.protocol import pkt_line, read_abilities
from piplug.git.stream import Rejected, Stream
from piplug.net.addresses import Address, parse_address
from piplug.net.http import StallWatchdog, stall_seconds, unreachable
from piplug.net.routes import Route
from piplug.util import text
from piplug.util.processes import end_group
from piplug.util.threads import Task

T = TypeVar("T")

# An SSH server drops connections when more than ten are logging in at once.
_LOGGING_IN = threading.Semaphore(8)


def ssh_command(url: str, config: Config) -> list[str]:
    address = parse_address(url)
    line = os.environ.get("GIT_SSH_COMMAND") or setting(config, "core", "sshCommand")
    program = os.environ.get("GIT_SSH") or "ssh"
    name = os.path.basename((line.split() or [""])[0].strip("'\"") if line else program).lower().removesuffix(".exe")
    variant = os.environ.get("GIT_SSH_VARIANT") or setting(config, "ssh", "variant") or name
    options = ["-o", "SendEnv=GIT_PROTOCOL"] if variant == "ssh" else []
    if address.port:
        options += ["-P" if "plink" in variant or variant == "putty" else "-p", str(address.port)]
    path = unquote(address.path) if "://" in url else address.path
    if (path := path[1:] if path.startswith("/~") else path).startswith("-"):
        raise PiplugError("invalid-spec", f"The path in `{url}` could be taken for an option", "Check the address")
    # Always quoted: restricted shells on git hosts accept nothing else.
    quoted = "'" + path.replace("'", "'\\''") + "'"
    host = f"{address.login}@{address.host}" if address.login else address.host
    arguments = [*options, host, f"git-upload-pack {quoted}"]
    return ["sh", "-c", f"{line} {shlex.join(arguments)}"] if line else [program, *arguments]


class SshOrDaemonConnection:
    """Version 2 takes many requests on one connection; version 0 hangs up after one."""

    stateless = False

    def __init__(self, url: str, config: Config, cleanup: ExitStack, *, may_prompt: bool) -> None:
        self._url = url
        self._config = config
        self._may_prompt = may_prompt
        self._guard = threading.RLock()
        self._open = ExitStack()
        self._stream: Stream | None = None
        self._send: Callable[[bytes], object]
        self._complaint: Callable[[], str] = str
        cleanup.callback(self._close)

    def advertise(self, consume: Callable[[Stream], T]) -> T:
        address = parse_address(self._url)
        with self._guard, _LOGGING_IN:
            self._close()
            try:
                self._stream = Stream(
                    StallWatchdog().watch(self._ssh() if address.scheme == "ssh" else self._daemon(address))
                )
                return consume(self._stream)
            except Rejected as error:
                raise self._refusal(self._complaint() or str(error)) from error
            except OSError as error:
                raise unreachable(self._url, error, Route()) from error

    def exchange(self, body: bytes, version: int, consume: Callable[[Stream], T]) -> T:
        with self._guard:
            if not self._stream:
                self.advertise(read_abilities)
            assert self._stream
            reusable = False
            try:
                self._send(body)
                result = consume(self._stream)
                reusable = version == 2
                return result
            except (TimeoutError, ConnectionError) as error:
                raise unreachable(self._url, error, Route()) from error
            finally:
                if not reusable:
                    self._close()

    def _refusal(self, said: str) -> PiplugError:
        hint = f"Check that `git ls-remote {self._url}` works; piplug uses the same SSH command and keys"
        return PiplugError(
            "auth" if "denied" in said.lower() else "network", f"Cannot read `{self._url}`: {said}", hint
        )

    def _close(self) -> None:
        self._stream = None
        self._open.close()

    def _daemon(self, address: Address) -> Iterator[bytes]:
        connection = socket.create_connection((address.host, address.port or 9418), stall_seconds())
        self._open.callback(connection.close)
        self._send = connection.sendall
        self._send(pkt_line(f"git-upload-pack {address.path}\0host={address.host}\0\0version=2\0".encode()))
        return iter(lambda: connection.recv(1 << 16), b"")

    def _ssh(self) -> Iterator[bytes]:
        errors = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            ssh_command(self._url, self._config),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, "GIT_PROTOCOL": "version=2"},
            start_new_session=not self._may_prompt,  # no terminal, so ssh cannot wait at a prompt
        )
        requests, answers = process.stdin, process.stdout
        assert requests and answers
        arrived: queue.Queue[bytes] = queue.Queue(16)

        def send(data: bytes) -> None:
            requests.write(data)
            requests.flush()

        def pump() -> None:
            with answers, suppress(queue.Full):
                while chunk := os.read(answers.fileno(), 1 << 16):
                    arrived.put(chunk, timeout=stall_seconds())
                arrived.put(b"", timeout=stall_seconds())

        def receive() -> bytes:
            try:
                return arrived.get(timeout=stall_seconds())
            except queue.Empty:
                raise TimeoutError from None

        def complaint() -> str:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            errors.seek(0)
            return text.shorten(errors.read(2000).decode(errors="replace"), 300)

        def hang_up() -> None:
            with suppress(OSError):
                requests.close()
            end_group(process)

        self._open.callback(hang_up)
        self._send, self._complaint = send, complaint
        Task(pump)
        return iter(receive, b"")
