"""Real pi over RPC, on a `Cli`'s machine, with a scripted model.

cli.ok("add", "guardrails@starter", "--yes")
with Pi(cli) as pi:
    assert "blocked" in pi.tool(bash("git push --force origin main"))
    assert "guardrails:safe-shell" in pi.prompt("hello").first.system
    assert "disabled" in pi.prompt("/plugin disable guardrails").shown
"""

from __future__ import annotations

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kit.cli import Cli, Result
from kit.pi_cache import share_compiled_extensions
from kit.pi_model import Call, Json, Model, Seen, Step, bash, call, write_models
from kit.pi_program import CACHE, SEARCH_PROGRAMS, node, pi_package, quick_pi_command
from kit.plugin import Plugin, Tree
from kit.terminal import converse

__all__ = ["ACCEPT", "DECLINE", "Pi", "Turn", "bash", "call", "eventually", "install", "lend_python", "pi_package"]

PATIENCE = 60
# An answer to a dialog: a position in its list, the text that an option or a typed value has, or nothing to cancel.
Answer = int | str | None
DECLINE, ACCEPT = 0, 1


def eventually(condition: Callable[[], object]) -> None:
    """Wait for something that happens in the background."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.01)


def install(cli: Cli, *plugins: Plugin) -> None:
    """Add plugins from folders, accepting what they run."""
    cli.ok("add", *(plugin.write(cli.root / "sources" / plugin.name) for plugin in plugins), "--yes")


def lend_python(cli: Cli, before: str = "") -> Path:
    """Have pi start its child through a script, which runs `before` first."""
    Tree().script("python", f'{before}\nexec {sys.executable} "$@"').write(cli.bin)
    stub = cli.agent / "extensions" / "piplug.js"
    stub.write_text(stub.read_text().replace(sys.executable, str(cli.bin / "python")))
    return cli.bin / "python"


@dataclass
class Turn:
    """All that followed from one line."""

    requests: list[Seen] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # of the tool calls, as the model got them
    notices: list[str] = field(default_factory=list)
    dialogs: list[Json] = field(default_factory=list)

    @property
    def first(self) -> Seen:
        return self.requests[0]

    @property
    def last(self) -> Seen:
        return self.requests[-1]

    @property
    def prompt(self) -> str:
        """What the model got after its previous answer: the line as it was expanded, and any added context."""
        messages = self.first.body["messages"]
        start = max((at for at, message in enumerate(messages) if message["role"] == "assistant"), default=0)
        return Seen({"messages": messages[start:]}).user

    @property
    def shown(self) -> str:
        return "\n".join(self.notices)


class Pi:
    """Starts on entering a `with` block. `notices` has every notice, those from the start included.

    The start is over by then, unless `prepared` lets pi use what an earlier start left, and go on without waiting.
    """

    def __init__(
        self,
        cli: Cli,
        *args: str,
        cwd: Path | None = None,
        env: dict[str, str] | None = None,
        launcher: Sequence[str] = (),
        prepared: bool = False,
    ) -> None:
        if not prepared:
            shutil.rmtree(cli.agent / "pi-claude" / "cache" / "starts", ignore_errors=True)
        self.cli = cli
        self.launcher = launcher
        self.cwd = cwd or cli.cwd
        self.args = ["--no-session", "--model", "mock/m1", *args]
        self.model = Model()
        self.notices: list[str] = []
        self._turn = Turn()
        self._answers: list[Answer] = []
        self._events: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        (scratch := cli.root / "pi-tmp").mkdir(exist_ok=True)
        share_compiled_extensions(cli.agent, scratch)
        self.env = cli.env | {
            "PATH": os.pathsep.join([str(SEARCH_PROGRAMS), cli.env["PATH"], str(node().parent)]),
            "TMPDIR": str(scratch),
            "PI_OFFLINE": "1",
            "NODE_COMPILE_CACHE": str(CACHE / "node"),
            **(env or {}),
        }
        if "KIT_INJECT" in self.env:
            lend_python(cli, 'shift 2; set -- -P "$@"')  # without `-E`, which would ignore the injected code
        write_models(cli.agent, self.model.url)
        if not (settings := cli.agent / "settings.json").exists():
            settings.write_text(json.dumps({"retry": {"enabled": False}, "compaction": {"keepRecentTokens": 1}}))

    def __enter__(self) -> Self:
        self.model.start()
        self._errors = self.cli.root / "pi-stderr"
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                [*self.launcher, *quick_pi_command("--mode", "rpc", *self.args)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self.cwd,
                env=self.env,
            )
        threading.Thread(target=self._read, daemon=True).start()
        try:
            self.commands()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.process.stdin.close()
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.model.stop()

    def _read(self) -> None:
        with self.process.stdout as lines:
            for line in lines:
                self._events.put(json.loads(line))
        self._events.put(None)

    def send(self, **message: Any) -> None:
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, wanted: Callable[[Json], object]) -> Json:
        """The first event that is `wanted`. Dialogs are answered on the way, and a handler that throws fails."""
        while True:
            event = self._events.get(timeout=PATIENCE)
            assert event, f"pi exited:\n{self._errors.read_text()}"
            assert event["type"] != "extension_error", event
            if event["type"] == "extension_ui_request":
                self._on_ui(event)
            elif event["type"] == "message_end" and event["message"]["role"] == "toolResult":
                self._turn.results.append("".join(part.get("text", "") for part in event["message"]["content"]))
            if wanted(event):
                return event

    def _on_ui(self, event: Json) -> None:
        if event["method"] == "notify":
            self.notices.append(event["message"])
            self._turn.notices.append(event["message"])
        elif event["method"] in ("select", "input", "confirm"):
            self._turn.dialogs.append(event)
            answer = self._answers.pop(0) if self._answers else None
            if answer is not None and (options := event.get("options")):
                fitting = [options[answer]] if isinstance(answer, int) else [o for o in options if answer in o]
                assert fitting, f"`{answer}` is not among {options}"
                answer = fitting[0]
            reply = {"cancelled": True} if answer is None else {"value": answer, "confirmed": bool(answer)}
            self.send(type="extension_ui_response", id=event["id"], **reply)

    def rpc(self, kind: str, **fields: Any) -> Json:
        """pi's response to one RPC command."""
        self.send(type=kind, **fields)
        return self.until(lambda event: event["type"] == "response" and event["command"] == kind)

    def commands(self) -> dict[str, Json]:
        """What `/` offers, by name."""
        return {command["name"]: command for command in self.rpc("get_commands")["data"]["commands"]}

    def prompt(self, line: str, *script: Step, answers: Sequence[Answer] = ()) -> Turn:
        """Type a line and wait until pi is idle. The model follows `script`, and dialogs get `answers` in turn."""
        self._turn = turn = Turn()
        self._answers, self.model.script = list(answers), list(script)
        before = len(self.model.seen)
        response = self.rpc("prompt", message=line)
        assert response["success"], response
        if response["data"]["disposition"] != "handled":
            self.until(lambda event: event["type"] == "agent_settled")
        turn.requests = self.model.seen[before:]
        return turn

    def tool(self, one: Call, answers: Sequence[Answer] = ()) -> str:
        """What the model gets back for one tool call."""
        (result,) = self.prompt("Go on.", one, answers=answers).results
        return result

    def terminal(self, line: str) -> Result:
        """Run pi on a terminal with `line` as its first input, which must make it quit. Not in a `with` block."""
        env = self.env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        return Result(*converse(quick_pi_command(*self.args, line), (), cwd=self.cwd, env=env), "")

    def print(self, line: str, *script: Step) -> Result:
        """Run `pi -p` to its end, outside a `with` block. `model.seen` has the requests."""
        self.model.script = list(script)
        self.model.start()
        try:
            done = subprocess.run(
                quick_pi_command("-p", line, *self.args),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                cwd=self.cwd,
                env=self.env,
                timeout=PATIENCE,
            )
        finally:
            self.model.stop()
        return Result(done.returncode, done.stdout, done.stderr)
