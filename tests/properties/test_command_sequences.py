"""Seeded random sequences of commands, against a model of what should then be installed.

`PIPLUG_TEST_SEQUENCES` sets how many sequences run.
"""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from kit import Marketplace, Plugin, read_tree

from piplug import Piplug, PiplugError

NAMES = ("notes", "guard", "app", "lib")  # `guard` runs something, and `app` needs `lib`
KEPT = 3
names, flags = st.sampled_from(NAMES), st.booleans()
outcomes: Counter[str] = Counter()


def plugin(name: str, version: int) -> Plugin:
    made = Plugin(name, f"{version}.0.0", userConfig={"colour": {"type": "string"}}).file("notes.md", str(version))
    return made.hook() if name == "guard" else made.fields(dependencies=["lib"]) if name == "app" else made


@dataclass
class Installed:
    version: int
    enabled: bool = True
    auto: bool = False
    consented: bool = False
    held: bool = False
    earlier: list[int] = field(default_factory=list)


Scope = dict[str, Installed]


class Refusal(Exception):
    """The error code that the model expects."""


def need(scope: Scope, name: str) -> Installed:
    if name not in scope:
        raise Refusal("not-installed")
    return scope[name]


def settle(scope: Scope, *, yes: bool) -> None:
    """What follows from any change: `lib` goes along with `app`, and an active `guard` has consent."""
    app, lib, guard = scope.get("app"), scope.get("lib"), scope.get("guard")
    if lib and lib.auto and not app:
        del scope["lib"]
    if guard and guard.enabled and not guard.consented:
        if not yes:
            raise Refusal("consent-needed")
        guard.consented = True


class Commands(RuleBasedStateMachine):
    def __init__(self) -> None:
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name).resolve()
        self.published = dict.fromkeys(NAMES, 1)
        self.scopes: dict[bool, Scope] = {False: {}, True: {}}  # by `project`
        self.colours: dict[tuple[bool, str], str] = {}
        self.project = False
        self.publish("notes", 1)
        (self.root / "work/piplug.toml").touch()
        self.piplug = Piplug(str(self.root / "agent"), str(self.root / "work"))
        for project in self.scopes:
            self.piplug.marketplace_add("./shop", project=project)

    def teardown(self) -> None:
        outcomes["sequences"] += 1
        self.scratch.cleanup()

    def expect(self, change: Callable[[Scope], object], call: Callable, *args: object, **options: object) -> bool:
        """Apply a command to the model and to piplug. Both must refuse it alike, or both do it."""
        scope, expected, found = deepcopy(self.scopes[self.project]), None, None
        try:
            change(scope)
            # The model covers the question for a new plugin that hides the user's, and answers the later ones.
            if self.project and scope.keys() & self.scopes[False].keys():
                options["yes"] = True
            settle(scope, yes=bool(options.get("yes") or options.get("dry_run")))
        except Refusal as refusal:
            expected = str(refusal)
        try:
            assert call(*args, project=self.project, **options)["ok"]
        except PiplugError as error:
            found = error.code
        assert found == expected
        outcomes[f"{call.__name__} {found or 'done'}"] += 1
        if done := not expected and not options.get("dry_run"):
            self.scopes[self.project] = scope
        return done

    def some(self, name: str) -> str:
        """Mostly one that is installed."""
        present = sorted(self.scopes[self.project])
        return name if name in present or name == "notes" or not present else present[len(name) % len(present)]

    @initialize(project=flags, first=st.sets(names, min_size=1))
    def start(self, project: bool, first: set[str]) -> None:
        self.project = project
        self.add(first, yes=True, dry_run=False)

    @rule()
    def change_scope(self) -> None:
        self.project = not self.project

    @rule(name=names, version=st.integers(1, 5))
    def publish(self, name: str, version: int) -> None:
        self.published[name] = version
        Marketplace("shop", *(plugin(*pair) for pair in self.published.items())).write(self.root / "work/shop")

    @rule(chosen=st.sets(names, min_size=1), yes=flags, dry_run=st.sampled_from([False, False, True]))
    def add(self, chosen: set[str], yes: bool, dry_run: bool) -> None:
        def change(scope: Scope) -> None:
            for name in chosen:
                scope[name] = Installed(self.published[name])
                hides = self.project and name in self.scopes[False] and self.scopes[False][name].enabled
                if hides and not (yes or dry_run):
                    raise Refusal("consent-needed")
            if "app" in chosen:
                scope.setdefault("lib", Installed(self.published["lib"], auto=True)).enabled = True

        if chosen := {n for n in chosen if n not in self.scopes[self.project]}:
            self.expect(change, self.piplug.add, [f"{name}@shop" for name in sorted(chosen)], yes=yes, dry_run=dry_run)

    @rule(name=st.none() | names, version=st.integers(1, 5), yes=flags)
    def update(self, name: str | None, version: int, yes: bool) -> None:
        name = name and self.some(name)
        self.publish(name or "notes", version)

        def change(scope: Scope) -> None:
            for each in [name] if name else [each for each in scope if not scope[each].held]:
                record = need(scope, each)
                record.held = False
                if (new := self.published[each]) != record.version:
                    record.earlier = [record.version, *(old for old in record.earlier if old != new)][:KEPT]
                    record.version, record.consented = new, False

        self.expect(change, self.piplug.update, [name] if name else [], yes=yes)

    @rule(name=st.sampled_from(["notes", "guard"]), yes=flags)
    def rollback(self, name: str, yes: bool) -> None:
        def change(scope: Scope) -> None:
            record = need(scope, name)
            if record.earlier:
                record.version, record.consented, record.held = record.earlier.pop(0), False, True
            elif not record.held:
                raise Refusal("not-found")

        self.expect(change, self.piplug.rollback, name, yes=yes)

    @rule(name=names, purge=flags)
    def remove(self, name: str, purge: bool) -> None:
        def change(scope: Scope) -> None:
            if name == "lib" and "app" in scope:
                raise Refusal("needed")
            scope.pop(name, None)

        before = set(self.scopes[self.project])
        if self.expect(change, self.piplug.remove, [name], purge=purge) and purge:
            for gone in {name} | before - set(self.scopes[self.project]):
                self.colours.pop((self.project, gone), None)

    @rule(name=names, on=flags, yes=flags)
    def switch(self, name: str, on: bool, yes: bool) -> None:
        name = self.some(name)

        def change(scope: Scope) -> None:
            need(scope, name).enabled = on
            if name == "lib" and not on and "app" in scope and scope["app"].enabled:
                raise Refusal("needed")
            if name == "app" and on:
                scope["lib"].enabled = True

        self.expect(change, self.piplug.enable if on else self.piplug.disable, [name], yes=yes)

    @rule(name=names, colour=st.sampled_from(["red", "blue"]))
    def config(self, name: str, colour: str) -> None:
        name = self.some(name)
        if self.expect(lambda scope: need(scope, name), self.piplug.config, name, {"colour": colour}):
            self.colours[self.project, name] = colour

    @rule()
    def gc(self) -> None:
        self.piplug.gc()
        used = {Path(row["path"]) for project in self.scopes for row in self.rows(project).values()}
        assert set(self.root.glob("agent/pi-claude/plugins/*/*")) == used
        outcomes["gc done"] += 1

    @precondition(lambda self: self.scopes[self.project])
    @rule(delete=flags)
    def damage_and_repair(self, delete: bool) -> None:
        file = Path(min(row["path"] for row in self.rows(self.project).values()), "notes.md")
        file.unlink() if delete else file.write_text("Edited.")
        assert not self.piplug.verify()["ok"]
        assert self.piplug.verify(repair=True)["ok"]
        outcomes["repair done"] += 1

    @precondition(lambda self: self.scopes[True])
    @rule()
    def a_new_machine_gets_the_same_from_a_bundle(self) -> None:
        self.piplug.bundle("all.tar.zst")
        with tempfile.TemporaryDirectory() as agent:
            other = Piplug(agent, self.piplug.cwd)
            other.sync(frozen=True, place="all.tar.zst", offline=True, yes=True)
            self.compare(other.list_plugins(project=True)["plugins"], self.scopes[True])
        outcomes["sync done"] += 1

    def rows(self, project: bool) -> dict[str, dict]:
        label = "project" if project else "user"
        return {row["name"]: row for row in self.piplug.list_plugins()["plugins"] if row["scope"] == label}

    def compare(self, rows: list[dict], scope: Scope) -> None:
        assert {row["name"]: (row["enabled"], row["auto"], read_tree(row["path"])) for row in rows} == {
            name: (record.enabled, record.auto, plugin(name, record.version).entries) for name, record in scope.items()
        }

    @invariant()
    def piplug_matches_the_model(self) -> None:
        for project, scope in self.scopes.items():
            self.compare(list(self.rows(project).values()), scope)
            for name in scope:
                (option,) = self.piplug.config(name, project=project)["options"]
                assert option["value"] == self.colours.get((project, name))
        assert not list(self.root.glob("agent/pi-claude/staging/*"))


def test_random_commands_do_what_the_model_says(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for variable in (
        "HOME",
        "PI_CODING_AGENT_DIR",
        "CLAUDE_CONFIG_DIR",
        "PIPLUG_CACHE_DIR",
        "HYPOTHESIS_STORAGE_DIRECTORY",
    ):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    run_state_machine_as_test(
        Commands,
        settings=settings(
            max_examples=int(os.environ.get("PIPLUG_TEST_SEQUENCES", 12)),
            stateful_step_count=30,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(f"\n{dict(sorted(outcomes.items()))}")
