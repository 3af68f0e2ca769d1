"""Running a plugin's process for pi, which can cancel it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from piplug.pi.channel import Host, Refused

if TYPE_CHECKING:
    from subprocess import Popen

MAX_OUTPUT = 8 << 20
LINGER_SECONDS = 0.5  # as in Claude Code
_running: set[Popen[bytes]] = set()


class Finished(NamedTuple):
    code: int | None  # `None` if it was stopped
    stdout: str
    stderr: str
    overflowed: bool  # some of the output was dropped

    def ending(self, seconds: float) -> str:
        if self.code is None:
            return f"did not finish in {seconds:g} s"
        return f"was ended by signal {-self.code}" if self.code < 0 else f"exited with status {self.code}"


def bash() -> str:
    import shutil

    return shutil.which("bash") or "/bin/sh"


def run(
    host: Host,
    command: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    seconds: float,
    stdin: bytes = b"",
    linger: float = LINGER_SECONDS,
) -> Finished:
    """Raises `Refused` if the process cannot start. `processes.finish` explains `linger`."""
    from piplug.util import processes

    try:
        process = processes.start(command, cwd, env)
    except OSError as error:
        raise Refused(f"cannot use `{error.filename}`: {error.strerror}") from error
    except ValueError as error:
        raise Refused("its command or environment holds a character that a process cannot be given") from error
    _running.add(process)
    try:
        output = processes.finish(
            process, seconds=seconds, limit=MAX_OUTPUT, stdin=stdin, linger=linger, stop_when=lambda _: host.cancelled
        )
    finally:
        _running.discard(process)
    stdout, stderr = output.stdout.decode(errors="replace"), output.stderr.decode(errors="replace")
    return Finished(output.code, stdout, stderr, output.overflowed)


def end_all() -> None:
    for process in list(_running):
        from piplug.util.processes import end_group

        with suppress(OSError):
            end_group(process)
