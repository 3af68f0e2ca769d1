"""The plugins that a project's settings declare."""

from __future__ import annotations

import tomllib

import pytest
from kit import Cli, Marketplace, Plugin, stable
from kit.claude import ClaudeCode
from kit.configuration import write_settings
from kit.githost import GitHost
from kit.pi import Pi

NOTICE = "`work/.claude/settings.json` enables `notes@shop`, which pi lacks; `{} import --project` installs it"


def declare(cli: Cli, source: dict[str, str], name: str = "shop") -> None:
    enabled = {f"notes@{name}": True, f"idle@{name}": False}
    write_settings(cli.cwd / ".claude", enabledPlugins=enabled, extraKnownMarketplaces={name: {"source": source}})


@pytest.fixture
def clone(cli: Cli, host: GitHost) -> None:
    host.publish(Marketplace("shop", Plugin("notes").skill(), Plugin("idle").skill()))
    declare(cli, {"source": "github", "repo": "acme/shop"})


def test_they_are_named_with_the_command_that_installs_them(cli: Cli, clone: None) -> None:
    for command in ("list", "import", "trust"):
        assert NOTICE.format("piplug") in cli.json(command)["warnings"]
    assert cli.refused("import", "notes")["hint"] == "Run `piplug import --project notes`"


def test_pi_names_them_once(cli: Cli, clone: None) -> None:
    cli.ok("setup")
    for notices in ([f"piplug: {NOTICE.format('/plugin')}"], []):
        with Pi(cli) as pi:
            assert pi.notices == notices


def test_import_makes_them_the_projects_own_and_leaves_the_users_out(cli: Cli, clone: None) -> None:
    ClaudeCode(cli).install(Plugin("personal").skill(), "mine")

    assert cli.statuses("import", "--project") == {"notes": "added"}

    manifest = tomllib.loads((cli.cwd / "piplug.toml").read_text())
    assert (list(manifest["marketplaces"]), list(manifest["plugins"])) == (["shop"], ["notes"])
    assert cli.another().statuses("sync", "--frozen", cwd=cli.cwd) == {"notes": "added"}
    assert cli.statuses("import", "--project") == {"notes": "current"}
    assert NOTICE.format("piplug") not in cli.json("list")["warnings"]


def test_a_marketplace_may_lie_in_the_project(cli: Cli) -> None:
    Marketplace("shop", Plugin("notes").skill()).write(cli.cwd / "tools")
    declare(cli, {"source": "directory", "path": "./tools"})

    assert cli.statuses("import", "--project") == {"notes": "added"}
    assert cli.statuses("sync", "--frozen") == {"notes": "current"}


def test_a_marketplace_may_neither_leave_the_project_nor_borrow_a_name(cli: Cli, host: GitHost) -> None:
    Marketplace("shop", Plugin("notes").skill()).write(cli.root / "outside")
    declare(cli, {"source": "directory", "path": "../outside"})
    assert cli.refused("import", "--project")["code"] == "unsafe-address"

    declare(cli, {"source": "git", "url": f"{host.url}/acme/shop"})
    assert cli.refused("import", "--project")["code"] == "unsafe-address"

    declare(cli, {"source": "github", "repo": "acme/shop"}, "claude-plugins-official")
    assert stable(cli.refused("import", "--project")["message"]) == (
        "Claude Code's settings call `github:acme/shop` `claude-plugins-official`, "
        "but that name belongs to `github:anthropics/claude-plugins-official`"
    )


def test_what_claude_code_installed_for_a_project_counts_once_that_is_trusted(cli: Cli) -> None:
    claude = ClaudeCode(cli)
    claude.install(Plugin("notes").hook(), project=cli.cwd)
    claude.enabled.clear()
    claude.save()
    write_settings(cli.cwd / ".claude", "settings.local.json", enabledPlugins={"notes@shop": True})
    assert cli.listed() == {}

    warnings = cli.json("trust", "--yes")["warnings"]

    assert warnings == ["New or changed code in Claude Code's `notes` waits for your yes; run `piplug setup`"]
    assert cli.statuses("setup", "--yes") == {"notes": "enabled"}


def test_one_that_its_marketplace_has_dropped_is_passed_over_and_then_no_longer_named(cli: Cli, clone: None) -> None:
    known = {"shop": {"source": {"source": "github", "repo": "acme/shop"}}}
    enabled = {"notes@shop": True, "gone@shop": True}
    write_settings(cli.cwd / ".claude", enabledPlugins=enabled, extraKnownMarketplaces=known)

    result = cli.json("import", "--project")

    assert [row["name"] for row in result["plugins"]] == ["notes"]
    assert result["warnings"] == ["`gone@shop` is left out: The marketplace `shop` has no plugin `gone`"]
    assert cli.json("list")["warnings"] == []


def test_one_from_an_unknown_marketplace_is_named_with_the_steps_that_install_it(cli: Cli, host: GitHost) -> None:
    host.publish(Marketplace("shop", Plugin("notes").skill()))
    write_settings(cli.cwd / ".claude", enabledPlugins={"notes@shop": True})

    assert cli.json("list")["warnings"] == [
        "`work/.claude/settings.json` enables `notes@shop`, whose marketplace is not known here; "
        "run `piplug marketplace add --project SOURCE`, then `piplug import --project`"
    ]
    cli.ok("marketplace", "add", "--project", "acme/shop")
    assert cli.json("list")["warnings"] == [NOTICE.format("piplug")]
    assert cli.statuses("import", "--project") == {"notes": "added"}


def test_one_that_the_person_has_turned_off_is_not_named(cli: Cli, clone: None) -> None:
    write_settings(cli.cwd / ".claude", "settings.local.json", enabledPlugins={"notes@shop": False})

    assert cli.json("list")["warnings"] == []
