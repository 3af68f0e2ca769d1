"""A scratch home in which commands run, and which can be put back to a saved state."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

Command = list[str]

STOPWATCH = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
TIME_LIMIT_SECONDS = 300


class Failure(Exception):
    """A command failed, or did not do the work that it was timed for."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int  # Of the largest single process.
    stdout: str


class Machine:
    """`https://git.test/` and GitHub both lead to the host at `host_url`."""

    def __init__(self, root: Path, host_url: str) -> None:
        self.home = root / "home"
        self.saved = root / "saved"
        self.used = root / "used"
        self.project = self.home / "project"
        self.agent = self.home / ".pi" / "agent"
        self.store = self.agent / "pi-claude" / "plugins"
        self.claude = self.home / ".claude"
        self.project.mkdir(parents=True)
        self.connect(host_url)
        self.env = {
            "PATH": os.pathsep.join([str(Path(shutil.which("git") or "").parent), os.defpath]),
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "PEER_HOME": str(self.home),
            "PI_CODING_AGENT_DIR": str(self.agent),
            "CLAUDE_CONFIG_DIR": str(self.claude),
        }

    def connect(self, host_url: str, authorities: Path | None = None) -> None:
        aliases = ("https://git.test/", "https://github.com/", "git@github.com:")
        lines = [f'[url "{host_url}/"]', *(f"\tinsteadOf = {alias}" for alias in aliases)]
        if authorities:
            lines += ["[http]", f"\tsslCAInfo = {authorities}"]
        (self.home / ".gitconfig").write_text("\n".join(lines) + "\n")

    def run(self, *commands: Command, at_once: int = 1) -> Run:
        """Run the commands in the project folder. Each must exit 0."""
        with tempfile.TemporaryDirectory(dir=self.home.parent) as logs:
            batch = {"commands": commands, "at_once": at_once, "logs": logs, "time_limit": TIME_LIMIT_SECONDS}
            done = subprocess.run(
                STOPWATCH, input=json.dumps(batch), cwd=self.project, env=self.env, capture_output=True, text=True
            )
            expect(done.returncode == 0, f"could not run `{commands[0][0]}`: {done.stderr[-200:]}")
            report = json.loads(done.stdout)
            expect(not report["late"], f"stopped after {TIME_LIMIT_SECONDS} s")

            def log(index: int, stream: str) -> str:
                return Path(logs, f"{index}.{stream}").read_text(errors="replace")

            for index, (command, code) in enumerate(zip(commands, report["exit_codes"], strict=True)):
                name = " ".join([Path(command[0]).name, *command[1:3]])
                expect(code == 0, f"`{name}` exited {code}: {(log(index, 'out') + log(index, 'err'))[-400:]}")
            stdout = "".join(log(index, "out") for index in range(len(commands)))
        return Run(report["seconds"], report["peak_bytes"], stdout)

    def save(self) -> None:
        shutil.copytree(self.home, self.saved, symlinks=True)

    def restore(self) -> None:
        """Go back to the saved state, at the same path, since some tools record absolute paths."""
        # The old home is deleted later, since some file systems are slow to create files just after a deletion.
        self.used.mkdir(exist_ok=True)
        self.home.rename(tempfile.mkdtemp(dir=self.used))
        shutil.copytree(self.saved, self.home, symlinks=True)

    def delete_used_homes(self) -> None:
        if self.used.exists():
            shutil.rmtree(self.used)
