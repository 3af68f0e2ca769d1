"""A conversation's transcript in Claude Code's format, which callers may read."""

import os

from piplug.headless import wire
from piplug.headless.output import warn
from piplug.headless.pi_process import PiProcess
from piplug.headless.sessions import Session
from piplug.pi.claude_messages import CallReader, transcript_line


class TranscriptFile:
    def __init__(self, pi: PiProcess, session: Session, cwd: str, read_call: CallReader) -> None:
        self._pi, self._session, self._cwd, self._read_call = pi, session, cwd, read_call
        self._path = session.transcript
        self._after: str | None = None
        self._last_line: object = None

    def catch_up(self) -> None:
        """The first time, all of pi's history is written, since an earlier run may have been killed."""
        if not self._path:
            return
        entries = self._pi.request("get_entries", **({"since": self._after} if self._after else {}))["entries"]
        lines = []
        for entry in entries:
            if line := transcript_line(entry, self._session.id, self._cwd, self._read_call):
                # Readers follow the parents, and some of pi's entries have no line.
                lines.append(wire.encode({**line, "parentUuid": self._last_line, "version": wire.VERSION}))
                self._last_line = line["uuid"]
        if not lines:
            return
        try:
            flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if self._after else os.O_TRUNC)
            with open(os.open(self._path, flags, 0o600), "wb") as file:
                file.writelines(lines)
        except OSError as error:
            warn(f"piplug-claude: Cannot write the transcript `{self._path}`: {error.strerror}")
            self._path = None
        self._after = entries[-1]["id"]
