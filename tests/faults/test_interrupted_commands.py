"""A kill, a full disk or Ctrl-C at a file-system step of each changing command.

A seeded sample of the steps runs by default. `PIPLUG_TEST_STEPS=all` runs every one; add `-n0 -s` to see the counts.
"""

from __future__ import annotations

import os
import random
import re
import shutil
import signal
from pathlib import Path

import kit
import pytest
from changing_commands import COMMANDS, EDIT
from kit import Cli, GitHost, Reply, Result, read_tree
from kit.plugin import File
from kit.server import Request

STEPS = Path(kit.__file__).with_name("steps.py").read_text()
EXIT_CODES = {"kill": {-signal.SIGKILL}, "full": {0, 1}, "ctrl-c": {0, 130}}
# These cannot be replaced in one step. The index goes last, and `sync` settles whatever lies between.
TOGETHER = ("index.json", "piplug.toml", "piplug.lock")
# These record one answer for Claude Code's folder and one for its plugins, and may be stopped between the two.
TWO_ANSWERS = ("setup_with_a_folder", "setup_without_claude")


def remember_answers(host: GitHost) -> None:
    """The repositories no longer change, so git need not be started for the same request twice."""
    honest, known = host.answer, {}

    def answer(request: Request) -> Reply:
        if (key := (request.path, request.body)) not in known:
            known[key] = honest(request)
        return known[key]

    host.answer = answer


class Trial:
    """One command, run again and again from the same start."""

    def __init__(self, cli: Cli, name: str) -> None:
        self.cli = cli
        self.command = COMMANDS[name](cli).split()
        self.has_two_answers = name in TWO_ANSWERS
        self.halfway: bytes | None = None
        self.recovered: list[object] = []
        remember_answers(cli.host)
        self.save("start")
        self.old, self.had_edit, self.was_whole = self.state(), self.has_edit(), not cli.run("verify").exit_code
        self.old_plugins = self.plugins() if self.was_whole else None
        result, self.steps = self.run(None, 0)
        assert result.exit_code == 0, result.output
        self.new, self.new_plugins = self.state(), self.plugins()
        assert self.new != self.old or not self.was_whole
        cli.ok("gc")
        self.tidy = self.files()

    def save(self, name: str) -> None:
        shutil.rmtree(self.cli.root / name, ignore_errors=True)
        for folder in (self.cli.home, self.cli.cwd, self.cli.tmp):
            shutil.copytree(folder, self.cli.root / name / folder.name, symlinks=True)

    def restore(self, name: str) -> None:
        for folder in (self.cli.home, self.cli.cwd, self.cli.tmp):
            shutil.rmtree(folder)
            shutil.copytree(self.cli.root / name / folder.name, folder, symlinks=True)

    def run(self, fault: str | None, step: int) -> tuple[Result, list[str]]:
        self.restore("start")
        log = self.cli.root / "steps"
        self.cli.inject(f"{STEPS}\ninstall({str(log)!r}, {fault!r}, {step})")
        try:
            return self.cli.run(*self.command), log.read_text().splitlines()
        finally:
            self.cli.inject("")

    def state(self) -> dict[str, bytes]:
        """Every file that says what is installed, or that a person asked for, less the times in it."""
        cli = self.cli
        paths = [cli.index, cli.agent / "extensions/piplug.js", *cli.store.parent.glob("options/*.json")]
        paths += [cli.cwd / name for name in ("piplug.toml", "piplug.lock", "all.tar.zst")]
        paths += [cli.cwd / name for name in (".claude-plugin/marketplace.json", "piplug-audit-baseline.json")]
        paths += [path for path in (cli.cwd / "new").rglob("*.*") if path.suffix in (".json", ".py")]
        return {path.name: re.sub(rb'"updated": \d+', b"", path.read_bytes()) for path in paths if path.exists()}

    def plugins(self) -> dict[str, object]:
        return {name: (row.get("digest"), row["enabled"]) for name, row in self.cli.listed().items()}

    def files(self) -> set[str]:
        paths = [*read_tree(self.cli.agent), *read_tree(self.cli.cwd)]
        return {path for path in paths if not re.search(r"^pi-claude/(set-aside/|.*\.lock$)", path)}

    def has_edit(self) -> bool:
        return any(isinstance(entry, File) and entry.data == EDIT for entry in read_tree(self.cli.agent).values())

    def check(self, fault: str, step: int) -> None:
        cli = self.cli
        result, taken = self.run(fault, step)
        # Threads that race to make one folder can shift the count, so that the last step is never reached.
        assert result.exit_code in (EXIT_CODES[fault] if len(taken) > step else {0}), result.output
        now = self.state()
        if self.has_two_answers and now.get("index.json") not in (self.old.get("index.json"), self.new["index.json"]):
            self.halfway = self.halfway or now["index.json"]
            assert now["index.json"] == self.halfway and result.exit_code != 0
            self.recover(between=False)
            return
        for name in {*now, *self.old, *self.new}:
            assert now.get(name) in (self.old.get(name), self.new.get(name)), f"{name} is neither old nor new"
        together, old, new = ([state.get(name) for name in TOGETHER] for state in (now, self.old, self.new))
        if result.exit_code == 0:
            assert together == new, "it claimed success"
        if result.exit_code == 1:
            assert "space" in result.stderr, result.output
        # Ctrl-C may also fall on the cleaning up itself, which then leaves the rest to `gc`.
        if fault == "full" or (fault == "ctrl-c" and not re.match(r"- os\.(remove|rmdir)", self.steps[step])):
            assert not list(cli.tmp.glob("piplug*"))
            assert not [path for path in self.files() if path.endswith(".tmp") or "/staging/" in path]
        assert together == new or together[0] == old[0], "the index is ahead of the project's files"
        # Many faults leave the very same files, and recovering from those once is enough.
        if (disk := self.disk()) not in self.recovered:
            self.recover(between=together not in (old, new))
            self.recovered.append(disk)

    def disk(self) -> object:
        return [(sorted(folder.rglob("*")), read_tree(folder)) for folder in (self.cli.agent, self.cli.cwd)]

    def recover(self, *, between: bool) -> None:
        cli = self.cli
        if self.was_whole:
            cli.ok("verify")
        if between:
            self.save("between")
            cli.ok("sync", "--yes")
            assert self.plugins() in (self.old_plugins, self.new_plugins)
            self.restore("between")

        cli.ok(*self.command)
        assert self.state() == self.new, "a retry reached another state"
        cli.ok("gc")
        assert not cli.json("verify")["warnings"]
        assert self.has_edit() == self.had_edit
        assert not (litter := self.files() - self.tidy), f"{litter} outlived a retry and gc"


@pytest.mark.parametrize("name", COMMANDS)
def test_an_interrupted_command_leaves_the_old_state_or_the_new_and_a_retry_finishes_it(cli: Cli, name: str) -> None:
    trial = Trial(cli, name)
    cases = [
        (fault, step)
        for fault in EXIT_CODES
        for step, line in enumerate(trial.steps)
        if fault != "full" or line.startswith("+")
    ]
    if os.environ.get("PIPLUG_TEST_STEPS") != "all":
        # A command that only deletes has no step at which a disk can fill.
        by_fault = {fault: [case for case in cases if case[0] == fault] for fault, _ in cases}
        cases = [random.Random(name + fault).choice(own) for fault, own in by_fault.items()]

    failures = []
    for fault, step in cases:
        try:
            trial.check(fault, step)
        except AssertionError as error:
            failures.append(f"{fault} at step {step} ({trial.steps[step]}): {error}")

    counts = {fault: sum(case[0] == fault for case in cases) for fault in EXIT_CODES}
    print(f"\n{name}: {len(trial.steps)} steps, {counts}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
