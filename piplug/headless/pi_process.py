"""The pi that answers: starting it with the gate, speaking RPC with it, and leaving nothing of it behind."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.headless.options import Options
from piplug.headless.sessions import Session
from piplug.pi.caller_protocol import DEPTH, LAUNCHER_FOLDER, MARK, VARIABLE, Limits
from piplug.util import text
from piplug.util.documents import Json

Event = Json  # a line from pi, whose shapes are in its `docs/rpc.md`
GATE = os.path.join(os.path.dirname(__file__), "gate.js")
MAX_DEPTH = 2
_EXIT_SECONDS = 10  # SessionEnd hooks run in this time
_DIALOGS = ("select", "confirm", "input", "editor")
_AWAITED = "awaited"


class PiProcess:
    """`deliver` gets each of pi's events in a thread of this class, and `None` once pi has ended."""

    def __init__(self, options: Options, session: Session, deliver: Callable[[Event | None], None]) -> None:
        self._deliver = deliver
        self._responses: SimpleQueue[Event | None] = SimpleQueue()
        self._writing = threading.Lock()
        self._complaints: list[str] = []
        env = _environment(options, run=wire.new_id())
        self._mark = os.fsencode(f"{VARIABLE}={env[VARIABLE]}")
        program = os.environ.get("PIPLUG_PI") or "pi"
        command = [program, "--mode", "rpc", "--extension", GATE, *session.pi_arguments, *_arguments(options)]
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
            )
        except OSError as error:
            message = f"Cannot run `{program}`: {error.strerror}"
            raise PiplugError("not-found", message, "Install pi, or name its program in `PIPLUG_PI`") from error
        self._error_reader = threading.Thread(target=self._read_errors, daemon=True)
        self._error_reader.start()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, command: str, /, **fields: object) -> None:
        """Its response, if it has one, is delivered among the events."""
        assert self._process.stdin
        with self._writing, suppress(OSError, ValueError):  # The reader tells of pi's end.
            self._process.stdin.write(wire.encode({"type": command, **fields}))
            self._process.stdin.flush()

    def request(self, command: str, /, **fields: object) -> Any:
        """The data of its response. Only for a command that asks nothing of this process meanwhile."""
        self.send(command, id=_AWAITED, **fields)
        if (response := self._responses.get()) is None:
            self._responses.put(None)
            raise self.failure()
        if not response["success"]:
            raise PiplugError("command-failed", f"pi says: {response['error']}", "Try the same in pi")
        return response.get("data")

    def failure(self) -> PiplugError:
        """Why pi has ended, once it has."""
        self.close()
        self._error_reader.join(1)
        code = self._process.returncode
        ending = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
        errors = [line for line in self._complaints if "error" in line.lower()] or self._complaints[-1:]
        cause = f": {text.shorten(errors[0], 300).rstrip('.')}" if errors and code > 0 else ""
        return PiplugError("command-failed", f"pi {ending}{cause}", "See whether `pi -p hello` works here")

    def close(self) -> None:
        """pi stops its own processes when its input ends."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        # `wait` with a timeout polls, and would add up to 50 ms to every run.
        deadline = threading.Timer(_EXIT_SECONDS, self._process.kill)
        deadline.start()
        code = self._process.wait()
        deadline.cancel()
        if code != 0:
            self._end_orphans()

    def _end_orphans(self) -> None:
        """pi's commands run in sessions of their own, so only this run's mark in their environment finds them."""
        for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
            with suppress(OSError, ValueError), open(f"/proc/{int(name)}/environ", "rb") as file:
                if self._mark in file.read().split(b"\0"):
                    os.kill(int(name), signal.SIGKILL)

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            try:
                event = json.loads(line)
                kind = event["type"]
            except (ValueError, TypeError, KeyError):  # A script that starts pi may print too.
                continue
            if kind == "response" and event.get("id") == _AWAITED:
                self._responses.put(event)
            elif kind == "extension_ui_request" and event["method"] in _DIALOGS and event.get("options") != [MARK]:
                self.send("extension_ui_response", id=event["id"], cancelled=True)  # Nobody is there to answer.
            else:
                self._deliver(event)
        self._responses.put(None)
        self._deliver(None)

    def _read_errors(self) -> None:
        assert self._process.stderr
        for line in self._process.stderr:
            if said := line.decode(errors="replace").strip():
                self._complaints = [*self._complaints[-20:], said]


def _arguments(options: Options) -> list[str]:
    # Without a shell that it may use, the model needs these to look around.
    arguments = ["--tools", "+grep,+find,+ls"]
    if level := options.thinking_level:
        arguments += ["--thinking", level]
    if options.strict_mcp_config:
        arguments.append("--no-mcp")
    if "project" not in options.setting_sources:
        arguments += ["--no-approve", "--no-context-files"]
    if options.disable_slash_commands or not options.setting_sources:
        arguments += ["--no-skills", "--no-prompt-templates"]
    return arguments


def _environment(options: Options, run: str) -> Mapping[str, str]:
    depth = int(written) if (written := os.environ.get(DEPTH, "")).isdecimal() else 0
    if depth >= MAX_DEPTH:
        message = f"piplug-claude is already running {MAX_DEPTH} deep, so a hook may be starting itself"
        raise PiplugError("conflict", message, 'Have the hook pass `--setting-sources ""`, which loads no plugins')
    limits: Limits = {
        "run": run,
        "user": "user" in options.setting_sources,
        "project": "project" in options.setting_sources,
        "folders": options.plugin_dir,
        "servers": not options.strict_mcp_config,
        "needsClient": options.strict_mcp_config and bool(options.mcp_config),
        "denied": options.disallowed_tools,
    }
    # An outer session's launcher would put the depth back to its own.
    path = [folder for folder in os.get_exec_path() if os.path.basename(folder) != LAUNCHER_FOLDER]
    return {**os.environ, "PATH": os.pathsep.join(path), DEPTH: str(depth + 1), VARIABLE: json.dumps(limits)}
