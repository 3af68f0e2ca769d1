"""The consent question, and shared prefixes, in real pi."""

from __future__ import annotations

from kit import Cli, Plugin
from kit.pi import ACCEPT, DECLINE, Pi

KEEPS = "`aaa` shares the prefix `deploy` with `deploy`; where names clash, `deploy` keeps them"


def test_each_plugin_is_answered_and_the_patch_comes_first(cli: Cli) -> None:
    for name in ("alpha", "beta"):
        cli.ok("add", Plugin(name).hook("true", "Stop").write(cli.cwd / name), "--yes")
        Plugin(name, "2.0.0").hook(f"echo {name}", "Stop").write(cli.cwd / name)
    with Pi(cli) as pi:
        turn = pi.prompt("/plugin update", answers=[DECLINE, "Show the patch", ACCEPT])
        patch = pi.prompt("/plugin diff alpha --patch").shown

    assert turn.dialogs[0]["options"] == ["No, change nothing", "Yes, allow", "Show the full text", "Show the patch"]
    assert '+            "command": "echo beta"' in turn.shown
    assert '+            "command": "echo alpha"' in patch
    assert [row["version"] for row in cli.listed().values()] == ["1.0.0", "2.0.0"]


def test_the_earlier_plugin_keeps_its_names(cli: Cli) -> None:
    cli.ok("add", Plugin("deploy").command("go", "The first.").write(cli.cwd / "first"))
    later = Plugin("deploy").command("go", "The second.").write(cli.cwd / "second")

    assert cli.json("add", later, "--name", "aaa")["warnings"] == [KEEPS]
    (later / "README.md").write_text("An update keeps the order.")
    cli.ok("update")
    with Pi(cli) as pi:
        assert "The first." in pi.prompt("/deploy:go", "Done.").prompt


def test_a_prefix_that_an_update_claims_stays_with_its_holder(cli: Cli) -> None:
    cli.ok("add", Plugin("aaa").command("go", "The second.").write(cli.cwd / "aaa"))
    cli.ok("add", Plugin("deploy").command("go", "The first.").write(cli.cwd / "deploy"))
    Plugin("deploy").command("go", "The second.").write(cli.cwd / "aaa")

    assert cli.json("update")["warnings"] == [KEEPS]
    with Pi(cli) as pi:
        assert "The first." in pi.prompt("/deploy:go", "Done.").prompt
