"""`add` and `audit` name a matcher or an `if` that can never fit, and no other."""

import itertools
import random

import pytest
from kit import Cli, Marketplace, Plugin

from piplug.pi.hooks.matching import fits
from piplug.pi.tools.mapping import to_claude
from piplug.pi.tools.registry import BY_NAME
from piplug.plugin.dead_hooks import find_dead_hooks
from piplug.plugin.triggers import trigger_of

GUARD = "`PreToolUse` guard never fires"
# An event, a matcher and an `if`; then what is said of them, and the fix.
DEAD = {
    ("PreToolUse", "Bsh", ""): (f"{GUARD} for `Bsh`: no tool has that name", "Did you mean `Bash`?"),
    ("PreToolUse", "BASH", ""): (f"{GUARD} for `BASH`: no tool has that name", "Did you mean `Bash`?"),
    ("PreToolUse", "Edit|Wirte", ""): (f"{GUARD} for `Wirte`: no tool has that name", "Did you mean `Write`?"),
    ("PreToolUse", "^(Red|Edit)$", ""): (f"{GUARD} for `Red`: no tool has that name", "Did you mean `Read`?"),
    ("PreToolUse", "Bash(git push*)", ""): (
        f"{GUARD} for `Bash(git push*)`: a matcher sees only the tool's name",
        "Use the matcher `Bash`, and put `Bash(git push*)` in the hook's `if`",
    ),
    ("PreToolUse", "Bash", "echo *"): (
        f"{GUARD}: its `if`, `echo *`, is not a rule for a tool",
        "Write it like `Bash(echo *)`",
    ),
    ("PreToolUse", "", "Bsh(git *)"): (
        f"{GUARD}: its `if` names `Bsh`, and no tool has that name",
        "Did you mean `Bash`?",
    ),
    ("PreToolUse", "Edit", "Bash(git *)"): (
        f"{GUARD}: its `if` is for `Bash`, which the matcher `Edit` leaves out",
        "Add `Bash` to the matcher",
    ),
    ("PreToolUse", "Bash", "Bash(git *)|Bash(ls *)"): (
        f"{GUARD} as meant: its `if`, `Bash(git *)|Bash(ls *)`, is read as one rule",
        "Give each rule a hook of its own",
    ),
    ("Stop", "", "Bash(git *)"): (
        "`Stop` hook never fires: it has an `if`, which only a tool call can fit",
        "Remove the `if`",
    ),
    ("PreCompact", "Auto", ""): (
        "`PreCompact` hook never fires: the matcher `Auto` fits no occasion of that event",
        "Use one of `manual`, `auto`, or none",
    ),
}
SOUND = [
    *(("PreToolUse", matcher, "") for matcher in ("Bash", "bash", "*", ".*", "Edit, Write", "Task", "Ba.*", "^Bash$")),
    *(("PreToolUse", matcher, "") for matcher in ("Task(Create|Update)", "Bash(.*)", "mcp__db__.*", "mcp__db__query")),
    *(("PreToolUse", matcher, "") for matcher in ("web_search", "tasks", "Frobnicate", "^(?!Bash)", "NotebookEdit")),
    *(("PreToolUse", "Bash", rule) for rule in ("Bash(git push *)", "Bash", "Bash(echo $(date) | sort)", "*")),
    ("PreToolUse", "Write", "Edit(*.ts)"),
    ("PreToolUse", "", "mcp__db__*"),
    ("SessionStart", "startup|resume|later", ""),
    ("Stop", "Bsh", ""),
    ("SubagentStop", "Bsh", ""),
]


def with_hooks(cases) -> Plugin:
    plugin = Plugin("kit")
    for event, matcher, rule in cases:
        plugin.hook("true", event, matcher, **({"if": rule} if rule else {}))
    return plugin


def hook(matcher: str, rule: str = "") -> dict:
    handler = {"type": "command", "command": "true", "if": rule}
    return {"event": "PreToolUse", "matcher": matcher, "handler": handler, "file": "hooks/hooks.json"}


def test_add_names_each_hook_that_never_fires(cli: Cli) -> None:
    warnings = cli.json("add", with_hooks(DEAD).write(cli.cwd / "kit"), "--yes")["warnings"]

    assert warnings == [f"kit: hooks/hooks.json: its {message}. {fix}" for message, fix in DEAD.values()]


def test_the_audit_names_each_on_its_line(cli: Cli) -> None:
    findings = cli.json("audit", with_hooks(DEAD).write(cli.cwd / "kit"))["findings"]

    assert [(f["rule"], f["message"], f["fix"], f["evidence"].strip(" ,")) for f in findings] == [
        ("never-fires", f"A {message}", fix, f'"if": "{rule}"' if rule else f'"matcher": "{matcher}"')
        for (_, matcher, rule), (message, fix) in DEAD.items()
    ]
    assert len({finding["line"] for finding in findings}) == len(DEAD)


def test_hooks_that_can_fire_get_no_warning(cli: Cli) -> None:
    folder = with_hooks(SOUND).write(cli.cwd / "kit")

    assert cli.json("add", folder, "--yes")["warnings"] == []
    assert cli.json("audit", folder)["findings"] == []


def test_hooks_in_a_skill_and_in_an_entry_are_read_too(cli: Cli) -> None:
    hooks = {"PreToolUse": [{"matcher": "Bsh", "hooks": [{"type": "command", "command": "true"}]}]}
    market = Marketplace("shop", Plugin("skilled").skill(hooks=hooks)).plugin(Plugin("listed"), hooks=hooks)

    findings = cli.json("audit", market.write(cli.cwd))["findings"]

    assert [(f["rule"], f["file"], "Bsh" in f["evidence"]) for f in findings] == [
        ("never-fires", ".claude-plugin/marketplace.json", True),
        ("never-fires", "plugins/skilled/skills/greet/SKILL.md", True),
    ]


def test_a_rule_that_is_no_regular_expression_is_one_finding(cli: Cli) -> None:
    findings = cli.json("audit", Plugin("kit").hook(matcher="Write(*.py)").write(cli.cwd / "kit"))["findings"]

    assert [finding["message"] for finding in findings] == [
        f"A {GUARD} for `Write(*.py)`: a matcher sees only the tool's name"
    ]


def test_no_tool_of_piplugs_own_is_taken_for_a_mistake() -> None:
    assert [dead.written for dead in find_dead_hooks(map(hook, BY_NAME))] == []


@pytest.mark.parametrize("seed", range(3))
def test_what_is_named_never_fires_in_the_engine(seed: int) -> None:
    chance = random.Random(seed)
    names = ["bash", "read", "write", "grep", "find", "ls", *BY_NAME]
    calls = [to_claude(name, {"command": "git push", "path": "a.ts"}, "/project", ()) for name in names]

    def mistyped() -> str:
        name = chance.choice(calls).name
        at = chance.randrange(len(name))
        return chance.choice([name, name.upper(), name[:at] + name[at + 1 :], name[:at] + "e" + name[at:]])

    hooks = [hook(mistyped() + chance.choice(["", "(git *)", "(s)", "(.*)"])) for _ in range(150)]
    hooks += [hook(chance.choice(calls).name, mistyped() + chance.choice(["", "(*)", " *"])) for _ in range(150)]
    named = [dead.hook for dead in find_dead_hooks(hooks)]

    assert len(named) > 100
    for dead, call in itertools.product(named, calls):
        assert not fits(trigger_of(dead), "PreToolUse", {}, call, "/project"), (dead, call.name)
