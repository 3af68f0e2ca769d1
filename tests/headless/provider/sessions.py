"""Real pi with `claude-provider`."""

import os
import re
import subprocess
import sys
from pathlib import Path

from kit import Cli, Tree
from kit.pi import Pi
from kit.pi_model import Json

MODEL = "claude-opus-4-5"
TOY = Path(__file__).with_name("toy_claude.py")


def write_toy(folder: Path) -> Path:
    return Tree().script("claude", f'exec {sys.executable} -I -S {TOY} "$@"').write(folder) / "claude"


def process_facts(pid: int) -> list[str]:
    """Its state and its parent's id, or nothing if it is gone."""
    return subprocess.run(["ps", "-o", "stat=,ppid=", "-p", str(pid)], capture_output=True, text=True).stdout.split()


def is_running(pid: int) -> bool:
    return bool(facts := process_facts(pid)) and not facts[0].startswith("Z")


class ClaudePi(Pi):
    def __init__(self, cli: Cli, *args: str, **env: str) -> None:
        folders = cli.env["PATH"].split(os.pathsep)
        assert not any(Path(folder, "claude").exists() for folder in folders), "These tests name their own CLI"
        cli.ok("add", "claude-provider@starter", "--yes")
        super().__init__(cli, "--model", f"claude/{MODEL}", *args, env=env)

    def answer(self, line: str) -> Json:
        """The model's last message."""
        self.prompt(line)
        return self.last_message()

    def last_message(self) -> Json:
        return self.rpc("get_messages")["data"]["messages"][-1]

    def say(self, line: str) -> str:
        """The text of the answer, or its error."""
        answer = self.answer(line)
        return answer.get("errorMessage") or "".join(block.get("text", "") for block in answer["content"])

    def processes(self) -> list[int]:
        return [int(pid) for pid in re.findall(r"Process (\d+):", self.prompt("/claude status").shown)]
