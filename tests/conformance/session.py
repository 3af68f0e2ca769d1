"""One conversation in a scratch home, and what can be observed of it. Its subclasses start the two programs."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from kit import Cli, Server, Tree
from kit.pi import PATIENCE
from kit.pi_model import Call, Json

from conformance.model import Asker, Model, ModelRequest, Step, text_of

Cases = Iterator[tuple[str, Any]]
Scenario = Callable[["Session"], Cases]
ServerT = TypeVar("ServerT", bound=Server)


@dataclass
class Record:
    """What one run of `programs/record_hook.py` saw."""

    input: Json
    args: list[str]
    env: dict[str, str]
    cwd: str
    transcript: list[Json]


class Session(ABC):
    """A scenario calls `start`, then `say` for each turn. The observations are those of the latest turn."""

    root: Path  # Where the plugin runs from.

    def __init__(self, folder: Path) -> None:
        self.cli = Cli(folder.resolve() / "machine")
        self.home = self.cli.home
        self.project = self.home / "project"
        self.source = self.home / "plugin"
        self.cleanup = ExitStack()
        self.model = self.serve(Model(self.translate))
        self._records = self.cli.root / "records"
        self._marks = self.cli.root / "marks"
        self._events: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self._turns = 0
        self.is_configured = False
        self._records.mkdir()
        self._marks.touch()
        (self.cli.bin / "python3").symlink_to(os.path.realpath(sys.executable))
        self.env = self.cli.env | {"SHELL": "/bin/bash", "SET": "set", "EMPTY": ""}
        self.env |= {"RECORDS": str(self._records), "MARKS": str(self._marks)}
        Tree().file("a.txt", "one\ntwo\nSAID-file\n").file("sub/b.ts", "b\n").write(self.project)

    @abstractmethod
    def prepare(self, options: Json) -> list[str]:
        """Install the plugin in `source` with these options, and return the command that starts the program."""

    @abstractmethod
    def encode(self, line: str) -> Json:
        """The message that stands for typing a line."""

    @abstractmethod
    def ends_turn(self, event: Json) -> bool: ...

    def translate(self, call: Call) -> Call:
        """The call that a model would make here. Scenarios write Claude Code's."""
        return call

    def play(self, scenario: Scenario) -> Json:
        """The value of each case, without this run's paths."""
        with self.cleanup:
            return {case: self._portable(value) for case, value in scenario(self)}

    def serve(self, server: ServerT) -> ServerT:
        self.cleanup.callback(server.start().stop)
        return server

    def configure(self, *, user: Tree | None = None, project: Tree | None = None) -> None:
        """Before `start`, add files to Claude Code's folder and to the project. The person accepts them all."""
        self.is_configured = True
        (user or Tree()).write(self.cli.claude)
        (project or Tree()).write(self.project)

    def start(self, plugin: Tree, options: Json | None = None) -> None:
        plugin.write(self.source)
        command = self.prepare(options or {})
        self._process = subprocess.Popen(
            command, env=self.env, cwd=self.project, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.cleanup.callback(self._stop)
        threading.Thread(target=self._read, daemon=True).start()

    def say(self, line: str, *steps: Step, agent: Sequence[Step] = (), judge: Sequence[Step] = ()) -> None:
        """Type a line, and wait for the turn's end. The steps are the answers of the model, an agent and a judge."""
        self._begin_turn()
        self.model.scripts = {"main": list(steps), "agent": list(agent), "judge": list(judge)}
        self.send(self.encode(line))
        while event := self._events.get(timeout=PATIENCE):
            if self.ends_turn(event):
                return
        raise AssertionError(f"The program ended during `{line}`")

    def quit(self) -> None:
        self._begin_turn()
        self._stop()

    def send(self, message: Json) -> None:
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def wait(self, condition: Callable[[], object]) -> bool:
        """Whether something happens in the background. Only a failing case should have to wait in vain."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        return True

    def requests(self, asker: Asker = "main") -> list[ModelRequest]:
        return [request for request in self.model.seen if request.asker == asker]

    def told(self, asker: Asker = "main") -> str:
        """The text of the last request, which holds the whole conversation."""
        requests = self.requests(asker)
        return requests[-1].text if requests else ""

    def tool_result(self) -> str:
        return text_of(self.requests()[-1].tool_results[-1]).partition("<system-reminder>")[0].strip()

    def records(self, event: str | None = None) -> list[Record]:
        """What the `record` hooks saw, oldest first."""
        records = [Record(**json.loads(path.read_text())) for path in sorted(self._records.glob("*.json"))]
        return [record for record in records if event in (None, record.input["hook_event_name"])]

    def marks(self) -> list[str]:
        """The labels of the `mark` hooks that ran."""
        return sorted(self._marks.read_text().splitlines())

    def made(self, name: str) -> bool:
        return (self.project / name).exists()

    def _begin_turn(self) -> None:
        # What hooks do at the start belongs to the first turn.
        if self._turns:
            self.model.seen.clear()
            self._marks.write_text("")
            for path in self._records.glob("*.json"):
                path.unlink()
        self._turns += 1

    def _read(self) -> None:
        with self._process.stdout as lines:
            for line in lines:
                self._events.put(json.loads(line))
        self._events.put(None)

    def _stop(self) -> None:
        self._process.stdin.close()
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()

    def _portable(self, value: object) -> Any:
        text = json.dumps(value).replace(str(self.root), "<root>").replace(str(self.project), "<project>")
        text = re.sub(rf"{re.escape(str(self.home))}/[\w./-]*/data/[\w./@-]+", "<data>", text)
        return json.loads(text.replace(str(self.home), "<home>").replace(str(self.cli.root), "<machine>"))
