"""Talking to `upload-pack` over one connection: the user's SSH command, or `git://`."""

import os
import queue
import re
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
from piplug.git.stream import CutShort, Rejected, Stream
from piplug.net.addresses import Address, parse_address
from piplug.net.http import StallWatchdog, stall_seconds, unreachable
from piplug.net.pacing import MAX_REFUSALS, HostError, Pacer
from piplug.net.routes import Route
from piplug.net.trials import Trial
from piplug.util import text
from piplug.util.processes import end_group
from piplug.util.threads import Task

T = TypeVar("T")

# An SSH server drops connections when more than ten are logging in at once.
_LOGGING_IN = threading.Semaphore(8)
# ssh exits with 255 whatever went wrong, so only its words tell these apart.
_LOGIN_REFUSED = r"Permission denied \(|Too many authentication failures|Host key verification failed"
_TURNED_AWAY = r"(kex|ssh)_exchange_identification|Exceeded MaxStartups"
_CLOSED = r"Connection (closed|reset) by \S+ port"  # which can also be how a login is refused
_DROPPED = (CutShort, ConnectionResetError, BrokenPipeError)
_HUNG_UP = "it hangs up"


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


class SharedHost:
    """What the connections to one host, under one user name and SSH command, have in common."""

    def __init__(self, pacer: Pacer) -> None:
        self.pacer = pacer
        self.trial = Trial()
        self.refusal: HostError | None = None
        self.connections: list[SshOrDaemonConnection] = []

    def close_idle(self) -> None:
        for connection in self.connections:
            connection.rest()


class _TurnedAway(Exception):
    """The host hung up before its first word, as one does that has too many connections."""


class SshOrDaemonConnection:
    """Version 2 takes many requests on one connection; version 0 hangs up after one."""

    stateless = False

    def __init__(self, url: str, config: Config, host: SharedHost, cleanup: ExitStack, *, may_prompt: bool) -> None:
        self._url = url
        self._address = parse_address(url)
        self._config = config
        self._host = host
        self._may_prompt = may_prompt
        self._guard = threading.RLock()
        self._open = ExitStack()
        self._stream: Stream | None = None
        self._send: Callable[[bytes], object]
        self._complaint: Callable[[], str] = str
        cleanup.callback(self._close)
        host.connections.append(self)
        if self._address.scheme != "ssh":
            host.trial.abandon()  # `git://` has no login to try

    def advertise(self, consume: Callable[[Stream], T]) -> T:
        host = self._host
        with self._guard, host.trial.turn():
            try:
                for _ in range(2 * MAX_REFUSALS):
                    with _LOGGING_IN, host.pacer.turn() as its_round:
                        if host.refusal:
                            raise host.refusal
                        try:
                            return self._connect(consume)
                        except _TurnedAway:
                            host.close_idle()
                            host.pacer.refused(its_round, _HUNG_UP)
                raise host.pacer.failure(_HUNG_UP)
            finally:
                host.trial.abandon()

    def _connect(self, consume: Callable[[Stream], T]) -> T:
        self._close()
        is_ssh = self._address.scheme == "ssh"
        try:
            self._stream = Stream(StallWatchdog().watch(self._ssh() if is_ssh else self._daemon(self._address)))
            result = consume(self._stream)
        except (Rejected, OSError) as error:
            said = self._complaint() if isinstance(error, Rejected) else ""
            self._close()
            is_full = re.search(_TURNED_AWAY, said) or (self._host.trial.accepted and re.search(_CLOSED, said))
            if is_full or (not is_ssh and isinstance(error, _DROPPED)):
                raise _TurnedAway from error
            if isinstance(error, OSError):
                raise unreachable(self._url, error, Route()) from error
            refusal = self._refusal(said or str(error))
            if re.search(_LOGIN_REFUSED, said) and not self._host.trial.accepted:
                message = f"Cannot log in to `{self._address.authority}`: {said}"
                self._host.refusal = refusal = HostError(refusal.code, message, refusal.hint)
            raise refusal from error
        self._host.trial.settle(True)
        self._host.pacer.served()
        return result

    def exchange(self, body: bytes, version: int, consume: Callable[[Stream], T]) -> T:
        with self._guard:
            # A full `git daemon` makes room by ending a connection that it had accepted.
            for _ in range(3):
                with suppress(*_DROPPED):
                    return self._exchange(body, version, consume)
                self._host.close_idle()
            try:
                return self._exchange(body, version, consume)
            except ConnectionError as error:
                raise unreachable(self._url, error, Route()) from error

    def _exchange(self, body: bytes, version: int, consume: Callable[[Stream], T]) -> T:
        if not self._stream:
            self.advertise(read_abilities)
        assert self._stream
        reusable = False
        try:
            self._send(body)
            result = consume(self._stream)
            reusable = version == 2
            return result
        except TimeoutError as error:
            raise unreachable(self._url, error, Route()) from error
        finally:
            if not reusable:
                self._close()

    def rest(self) -> None:
        """Hang up, unless a request is under way."""
        if self._guard.acquire(blocking=False):
            try:
                self._close()
            finally:
                self._guard.release()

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
