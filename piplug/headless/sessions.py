"""Where conversations are kept: pi's own file, for resuming, and a transcript in Claude Code's format."""

import os
import re
from contextlib import ExitStack
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.headless.options import Options
from piplug.store.layout import Layout
from piplug.util.documents import fingerprint

FOLDER = "headless"
_LONGEST_NAME = 200


class Session(NamedTuple):
    id: str
    pi_arguments: list[str]
    transcript: str | None  # `None` if nothing is saved


def choose_session(options: Options, layout: Layout, cwd: str, cleanup: ExitStack) -> Session:
    folder = layout.path(FOLDER, _folder_name(cwd))
    pi_folder = os.path.join(folder, "pi")
    saved = _saved_sessions(pi_folder)
    if options.session_id in saved:
        raise PiplugError("conflict", f"The session id {options.session_id} is in use", "Add to it with `--resume`")
    if options.resume and options.resume not in saved:
        message = f"No conversation found with session ID: {options.resume}"  # Callers look for these words.
        raise PiplugError("not-found", message, "Resume it in the folder where it began")
    earlier = options.resume
    if options.continues and not earlier:
        earlier = max(saved, key=lambda known: os.path.getmtime(saved[known]), default=None)

    session_id = earlier if earlier and not options.fork_session else options.session_id or wire.new_id()
    if options.no_session_persistence:
        source = ["--session-dir", _scratch(cleanup), "--fork", saved[earlier]] if earlier else ["--no-session"]
        return Session(session_id, [*source, "--session-id", session_id], None)
    try:
        os.makedirs(layout.path(FOLDER), mode=0o700, exist_ok=True)
        os.makedirs(pi_folder, exist_ok=True)
    except OSError as error:
        message = f"Cannot save the conversation in `{folder}`: {error.strerror}"
        raise PiplugError("read-only", message, "Make it writable, or add `--no-session-persistence`") from error
    if earlier == session_id:
        source = ["--session", saved[session_id]]
    else:
        source = [*(["--fork", saved[earlier]] if earlier else []), "--session-id", session_id]
    return Session(session_id, ["--session-dir", pi_folder, *source], os.path.join(folder, f"{session_id}.jsonl"))


def _scratch(cleanup: ExitStack) -> str:
    from tempfile import TemporaryDirectory

    return cleanup.enter_context(TemporaryDirectory(prefix="piplug-"))


def _folder_name(cwd: str) -> str:
    """Claude Code's spelling, and a hash, since `a/b` and `a-b` must not continue each other's conversations."""
    return f"{re.sub('[^A-Za-z0-9]', '-', cwd)[-_LONGEST_NAME:]}-{fingerprint(cwd)[:8]}"


def _saved_sessions(pi_folder: str) -> dict[str, str]:
    """Each one's file, by id. pi names them `TIME_ID.jsonl`."""
    names = os.listdir(pi_folder) if os.path.isdir(pi_folder) else []
    files = (name for name in names if name.endswith(".jsonl"))
    return {name.removesuffix(".jsonl").rpartition("_")[2]: os.path.join(pi_folder, name) for name in files}
