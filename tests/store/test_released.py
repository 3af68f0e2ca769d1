"""A store, a project and a bundle that the first release wrote all work, with nothing lost."""

import json

import pytest
from kit import Cli, GitHost, read_tree, released
from kit.pi import Pi, bash
from kit.project import clone, project_files

FENCE = "fence {}: eu, token of 12, kept by fence"
GATE = "gate 1.0.0: ap, token of 11, kept by gate"


@pytest.fixture(autouse=True)
def restored(cli: Cli) -> None:
    released.restore(cli)


def tokens(cli: Cli) -> dict[str, str]:
    index = json.loads(cli.index.read_text())
    records = index["plugins"] | index["projects"][str(cli.cwd)]["plugins"]
    return {name: record["consent"] for name, record in records.items() if record["consent"]}


def test_it_lists(cli: Cli) -> None:
    listing = cli.json("list")

    assert listing["warnings"] == []
    assert {row["name"]: (row["scope"], row["version"], row["enabled"]) for row in listing["plugins"]} == {
        "gate": ("project", "1.0.0", True),
        "base": ("user", "1.0.0", True),
        "fence": ("user", "2.0.0", True),
        "idle": ("user", "1.0.0", False),
        "writer": ("user", "1.0.0", True),
    }


def test_its_guards_block_in_pi_with_their_options_and_data(cli: Cli) -> None:
    with Pi(cli) as pi:
        assert pi.tool(bash("echo forbidden-fence")) == FENCE.format("2.0.0")
        assert pi.tool(bash("echo forbidden-gate")) == GATE
        assert pi.tool(bash("echo free")) == "free\n"
        assert pi.notices == []


def test_its_components_load_in_pi_as_they_were_switched(cli: Cli) -> None:
    with Pi(cli) as pi:
        assert {name for name in pi.commands() if ":" in name} == {"writer:draft", "base:outline"}
        pi.prompt("/output-style writer:terse")
        turn = pi.prompt("/writer:draft")

    assert "Draft it." in turn.prompt
    assert "Be terse." in turn.first.system
    assert "writer:editor" in json.dumps(turn.first.body)


def test_it_verifies_and_a_repair_drops_nothing(cli: Cli) -> None:
    before = cli.listed()

    assert cli.json("verify")["warnings"] == []
    cli.ok("verify", "--repair")

    assert cli.listed() == before


def test_its_snapshots_restore_a_tree_after_gc(cli: Cli) -> None:
    folder = cli.listed()["fence"]["path"]
    files = read_tree(folder)
    cli.ok("gc")
    (cli.store / folder / "check.sh").unlink()

    cli.ok("verify", "--repair", "--offline")

    assert read_tree(folder) == files


def test_its_project_is_in_sync(cli: Cli) -> None:
    before = project_files(cli)

    assert cli.statuses("sync", "--offline") == {"gate": "current"}
    assert project_files(cli) == before


def test_a_colleague_syncs_its_lock_from_the_source(cli: Cli, host: GitHost) -> None:
    released.publish(host)
    other = clone(cli)

    assert cli.listed()["gate"]["digest"] == other.plugin("sync", "--yes")["digest"]
    assert project_files(other) == project_files(cli)


def test_its_bundle_fills_an_empty_store_offline(cli: Cli) -> None:
    other = cli.another()

    row = other.plugin("sync", "--from", released.BUNDLE, "--offline", "--yes")

    assert read_tree(row["path"]) == read_tree(cli.listed()["gate"]["path"])


def test_it_rolls_back_with_its_options_and_data(cli: Cli) -> None:
    assert cli.statuses("rollback", "fence", "--yes") == {"fence": "rolled-back"}

    with Pi(cli) as pi:
        assert pi.tool(bash("echo forbidden-fence")) == FENCE.format("1.0.0")


def test_an_update_finds_everything_current_and_asks_nothing(cli: Cli, host: GitHost) -> None:
    released.publish(host)

    assert cli.statuses("update") == dict.fromkeys(("base", "fence", "idle", "writer"), "current")


def test_a_dependency_still_goes_with_its_plugin(cli: Cli) -> None:
    assert cli.statuses("remove", "writer") == {"writer": "removed", "base": "removed"}


def test_its_consent_tokens_are_still_the_ones_asked_for(cli: Cli, host: GitHost) -> None:
    released.publish(host)
    recorded = tokens(cli)
    empty = {"PI_CODING_AGENT_DIR": str(cli.root / "empty")}

    asked = cli.asked("add", "acme/fence", env=empty) | cli.asked("sync", env=empty)

    assert {name: item["token"] for name, item in asked.items()} == recorded
