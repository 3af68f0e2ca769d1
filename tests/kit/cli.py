"""Runs the real `piplug` command in a scratch home."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kit.githost import GitHost
from kit.marketplace import Marketplace
from kit.nursery import FIXED, PATIENCE, shared_nursery, suits_a_fork
from kit.plugin import Entries, Tree, read_tree
from kit.repo import Repo
from kit.terminal import Answer, converse

PIPLUG = str(Path(sys.executable).with_name("piplug"))
Arg = str | Path
Json = dict[str, Any]


@dataclass
class Result:
    exit_code: int
    stdout: str
    stderr: str

    def __post_init__(self) -> None:
        assert "Traceback (most recent call last)" not in self.output, self.output

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


class Cli:
    """One person's machine. `https://github.com/` and `https://git.test/` lead to `host`; nothing leads outside."""

    def __init__(self, root: Path, host: GitHost | None = None, *, program: Arg = PIPLUG) -> None:
        self.program = str(program)
        # Forks share one order of sets, so it is off where two runs must give the same bytes, as on `another`.
        self.forks = self.program == PIPLUG
        self.root = root
        self.host = host
        self.home, self.cwd, self.tmp, self.bin = (root / name for name in ("home", "work", "tmp", "bin"))
        for folder in (self.home, self.cwd, self.tmp, self.bin):
            folder.mkdir(parents=True)
        self.agent = self.home / "agent"
        self.claude = self.home / "claude"
        self.store = self.agent / "pi-claude" / "plugins"
        self.index = self.store / "index.json"
        self.env = {
            "PATH": os.pathsep.join([str(self.bin), str(Path(shutil.which("git") or "").parent), "/usr/bin", "/bin"]),
            "HOME": str(self.home),
            "PI_CODING_AGENT_DIR": str(self.agent),
            "CLAUDE_CONFIG_DIR": str(self.claude),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "TMPDIR": str(self.tmp),
            "GIT_CONFIG_NOSYSTEM": "1",
            **FIXED,
        }
        self.stub("ssh", "exit 255")
        if host:
            for base in ("https://github.com/", "https://git.test/"):
                self.git_config(f'url "{host.url}/"', insteadOf=base)

    def another(self, name: str = "other") -> Cli:
        """A second machine, with an empty store and the same git host."""
        other = Cli(self.root.with_name(f"{self.root.name}-{name}"), self.host)
        other.forks = False
        return other

    def git_config(self, section: str, **values: object) -> None:
        with (self.home / ".gitconfig").open("a") as config:
            config.write(f"[{section}]\n" + "".join(f"\t{key} = {value}\n" for key, value in values.items()))

    def npmrc(self, *lines: str) -> None:
        (self.home / ".npmrc").write_text("".join(f"{line}\n" for line in lines))

    def stub(self, name: str, body: str = "") -> Path:
        """Put a shell script on PATH. `calls(name)` gives its arguments, one line for each call."""
        Tree().script(name, f'echo "$*" >> "$0.calls"\n{body}').write(self.bin)
        return self.bin / name

    def calls(self, name: str) -> list[str]:
        log = self.bin / f"{name}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def inject(self, code: str) -> None:
        """Run this Python at the start of each later command, in place of any earlier code."""
        self.env["KIT_INJECT"] = textwrap.dedent(code)

    def at_exit(self, code: str) -> None:
        """Run this Python as each later command ends. piplug leaves through `os._exit`, which skips `atexit`."""
        self.inject(f"""
            import os
            def leave(status, really=os._exit):
                exec({textwrap.dedent(code)!r}, {{}})
                really(status)
            os._exit = leave
        """)

    def start(self, *args: Arg, env: dict[str, str] | None = None, cwd: Path | None = None) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.program, *map(str, args)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd or self.cwd,
            env=self.env | (env or {}),
            encoding="utf-8",
            start_new_session=True,
        )

    def fork(self, *args: Arg, env: dict[str, str] | None = None, cwd: Path | None = None) -> Result:
        """Run in a fork, where injected code comes after piplug's imports."""
        return Result(*shared_nursery().run([self.program, *map(str, args)], self.env | (env or {}), cwd or self.cwd))

    def _may_fork(self, env: dict[str, str]) -> bool:
        """Injected code expects to come before piplug's imports, and commands from two threads must overlap."""
        return self.forks and suits_a_fork(env) and not env.get("KIT_INJECT") and not shared_nursery().busy.locked()

    def run(self, *args: Arg, env: dict[str, str] | None = None, cwd: Path | None = None) -> Result:
        """Run with no terminal. Any exit code is allowed, but never a traceback."""
        if self._may_fork(self.env | (env or {})):
            return self.fork(*args, env=env, cwd=cwd)
        with self.start(*args, env=env, cwd=cwd) as process:
            try:
                stdout, stderr = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        return Result(process.returncode, stdout, stderr)

    def ok(self, *args: Arg, **options: Any) -> Result:
        result = self.run(*args, **options)
        assert result.exit_code == 0, result.output
        return result

    def json(self, *args: Arg, exit_code: int = 0, **options: Any) -> Json:
        result = self.run(*args, "--json", **options)
        assert result.exit_code == exit_code, result.output
        document = json.loads(result.stdout)
        assert document["ok"] is (exit_code == 0)
        return document

    def plugin(self, *args: Arg, **options: Any) -> Json:
        """The only plugin row of a command that succeeds."""
        (row,) = self.json(*args, **options)["plugins"]
        return row

    def statuses(self, *args: Arg, **options: Any) -> dict[str, str]:
        return {row["name"]: row["status"] for row in self.json(*args, **options)["plugins"]}

    def refused(self, *args: Arg, exit_code: int = 1, **options: Any) -> Json:
        """The error of a command that must fail, change nothing and leave nothing behind."""
        before = self.picture()
        document = self.json(*args, exit_code=exit_code, **options)
        assert self.picture() == before
        assert not list(self.tmp.iterdir())
        assert document["error"]["hint"]
        return document["error"]

    def asked(self, *args: Arg, **options: Any) -> dict[str, Json]:
        """The consent items, by name, of a command that must exit 3 and change nothing."""
        before = self.picture()
        document = self.json(*args, exit_code=3, **options)
        assert self.picture() == before
        return {item["name"]: item for item in document["consent"]}

    def terminal(self, *args: Arg, answers: Sequence[Answer] = ()) -> Result:
        """Run on a terminal, answering each `[y/N]` in turn. `stdout` is the whole screen."""
        env = self.env | {"TERM": "xterm", "NO_COLOR": "1"}
        return Result(*converse([self.program, *map(str, args)], answers, cwd=self.cwd, env=env), "")

    def subscribe(self, marketplace: Marketplace) -> Repo:
        """Publish a marketplace on the git host, and add it."""
        assert self.host
        repo = self.host.publish(marketplace)
        self.ok("marketplace", "add", f"acme/{marketplace.name}")
        return repo

    def installed(self) -> list[str]:
        """The names in the user's index."""
        return sorted(json.loads(self.index.read_text())["plugins"]) if self.index.exists() else []

    def listed(self) -> dict[str, Json]:
        """The rows of `list` by name, less those that another plugin of that name hides."""
        return {row["name"]: row for row in self.json("list")["plugins"] if not row.get("hidden")}

    def picture(self) -> Entries:
        """Every file in piplug's folder but its locks, to compare before and after."""
        return {path: entry for path, entry in read_tree(self.store.parent).items() if not path.endswith("lock")}
