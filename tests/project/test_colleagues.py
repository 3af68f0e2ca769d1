"""Nobody's change is undone, and nothing of one's own is replaced, by someone else's files."""

import pytest
from kit import Cli, GitHost, Marketplace, Plugin
from kit.project import clone, locked, project_files, pull, want, write_lock


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [
        (["update"], ["disable", "notes:greet"]),
        (["update", "notes@v1.0.0"], ["update"]),
        (["remove", "notes"], ["update"]),
    ],
)
def test_a_pulled_change_is_not_undone_before_it_is_synced(cli: Cli, host: GitHost, theirs: list, mine: list) -> None:
    repo = host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    other = clone(cli)
    other.ok("sync")
    repo.release(Plugin("notes", "2.0.0").skill())
    cli.ok(*theirs, "--project")
    pull(other, cli)

    assert other.refused(*mine, "--project")["code"] == "lock-outdated"
    assert project_files(other) == project_files(cli)


def test_a_plugin_that_was_edited_without_locking_can_be_locked_afresh(cli: Cli) -> None:
    Plugin("local").skill().write(cli.cwd / "local")
    cli.ok("add", "./local", "--project")
    Plugin("local").skill(body="Edited.").write(cli.cwd / "local")
    other = clone(cli)

    assert other.refused("sync")["hint"] == (
        "The source or the record was changed; find out which. `piplug sync --relock local` takes what the source has"
    )
    assert other.statuses("sync", "--relock", "local") == {"local": "added"}
    assert clone(other, "third").statuses("sync", "--frozen") == {"local": "added"}


def test_a_project_that_is_its_own_plugin_does_not_hash_its_own_lock(cli: Cli) -> None:
    Plugin("self").skill().write(cli.cwd)
    cli.ok("add", "./", "--project")

    assert cli.statuses("update", "--project") == {"self": "current"}
    assert clone(cli).statuses("sync", "--frozen") == {"self": "added"}


def test_a_bundle_replaces_only_a_bundle_and_a_home_is_no_project(cli: Cli) -> None:
    cli.ok("add", "git-workflow@starter", "--project")
    before = project_files(cli)

    assert cli.refused("bundle", "piplug.toml")["code"] == "conflict"
    assert project_files(cli) == before
    assert cli.json("bundle", "b.tar.zst")["bytes"] == cli.json("bundle", "b.tar.zst")["bytes"]
    assert cli.refused("add", "git-workflow@starter", "--project", cwd=cli.home, exit_code=2)["code"] == "usage"


def test_taking_the_prefix_of_a_user_plugin_needs_consent(cli: Cli) -> None:
    cli.ok("add", "git-workflow@starter")
    Plugin("git-workflow").command("commit").write(cli.cwd / "other")
    want(cli, plugins={"other": "./other"})

    assert cli.asked("sync")["other"]["notes"] == ["In this project it hides your own `git-workflow`"]


def test_turning_off_part_of_a_plugin_that_hides_ones_own_asks_again(cli: Cli) -> None:
    cli.ok("add", "guardrails@starter", "--yes")
    cli.ok("add", "guardrails@starter", "--project", "--yes")
    want(cli, plugins={"guardrails": {"source": "guardrails@starter", "off": ["hooks"]}})

    assert "The project turns off its `hooks`" in cli.asked("sync")["guardrails"]["notes"]


def test_a_hook_that_only_the_lock_adds_is_shown_as_unverified(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop").plugin(Plugin("notes").skill()))
    cli.ok("add", "notes@shop", "--project")
    rows = locked(cli)
    rows["notes"]["entry"] = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}'
    write_lock(cli, rows)

    assert cli.asked("sync")["notes"]["notes"] == [
        "That `shop` lists it with these components is unverified: only the project's lock says so"
    ]
    del rows["notes"]["pin"]
    write_lock(cli, rows)
    assert cli.refused("sync")["code"] == "bad-config"


def test_a_lost_plugins_folder_is_not_an_empty_store(cli: Cli) -> None:
    cli.ok("add", Plugin("notes").skill().write(cli.cwd / "notes"))
    (cli.agent / "pi-claude" / "plugins").rename(cli.cwd / "lost")

    assert cli.refused("gc")["code"] == "index-damaged"
    cli.ok("verify", "--repair", "--offline")
    assert cli.statuses("verify") == {"notes": "current"}
