"""The six rules that say which commit is installed, and when that changes."""

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree


def notes(version: str = "1.0.0") -> Plugin:
    return Plugin("notes", version).skill(body=f"This is {version}.")


def test_a_branch_or_short_id_is_refused_with_the_command_that_pins_it(cli: Cli, host: GitHost) -> None:
    commit = host.publish(notes()).head

    branch = cli.run("add", "acme/notes@main")
    short = cli.refused("add", f"acme/notes@{commit[:10]}")

    assert (branch.exit_code, branch.stdout, cli.installed()) == (1, "", [])
    assert branch.stderr == (
        f"error: `main` is a branch, which can move; it is now at {commit}\n"
        f"hint: Pin that commit with `piplug add github:acme/notes@{commit}`, or add `--pin`\n"
    )
    assert (short["code"], short["hint"]) == ("unpinned-ref", f"Run `piplug add github:acme/notes@{commit}`")
    assert cli.refused("add", "acme/notes@v9")["code"] == "not-found"
    assert cli.refused("add", f"acme/notes@{'1' * 40}")["code"] == "not-found"


def test_a_tag_wins_over_a_branch_of_the_same_name(cli: Cli, host: GitHost) -> None:
    repo = host.publish(notes())
    tagged = repo.head
    repo.branch("v1.0.0", repo.commit(notes("6.6.6")))

    assert cli.plugin("add", "acme/notes@v1.0.0")["commit"] == tagged


def test_the_latest_tag_is_chosen_by_version_then_by_series(cli: Cli, host: GitHost) -> None:
    cases = {
        "numeric": (["v1.9.0", "v1.10.0", "v1.2.0", "nightly"], "v1.10.0"),
        "stable": (["v1.0.0", "v2.0.0-rc.1", "v1.0.1-1"], "v1.0.0"),
        "early": (["v1.0.0-beta.2", "v1.0.0-beta.11"], "v1.0.0-beta.11"),
        "loose": (["1.2", "1.10", "2.0.0a2"], "1.10"),
        "own": (["v9.0.0", "own--v1.2.0", "own--v1.0.0", "other--v10.0.0"], "own--v1.2.0"),
        "dash": (["v9.0.0", "dash-v1.2.0"], "dash-v1.2.0"),
        "at": (["v9.0.0", "at@1.2.0"], "at@1.2.0"),
        "plain": (["v1.0.0", "cli-v3.0.0"], "v1.0.0"),
    }
    for name, (tags, _) in cases.items():
        repo = host.repo(f"acme/{name}")
        repo.commit(Plugin(name).skill())
        for tag in tags:
            repo.tag(tag)

    rows = cli.json("add", *(f"acme/{name}" for name in cases))["plugins"]

    assert {row["name"]: row["ref"] for row in rows} == {name: tag for name, (_, tag) in cases.items()}


def test_unrelated_tag_series_are_listed_not_guessed(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/notes")
    repo.commit(notes(), tag="cli-v1.0.0")
    repo.tag("server-v2.0.0")

    error = cli.refused("add", "acme/notes")

    assert error["code"] == "ambiguous"
    assert error["message"] == (
        "The repository has no plain tags and none named after the plugin; its series end in `cli-v1.0.0`, "
        "`server-v2.0.0`"
    )
    assert error["hint"] == "Name the tag after `@`, or use `--pin` for the current commit"


@pytest.mark.parametrize("v2", [True, False], ids=["v2", "v0"])
def test_an_annotated_tag_is_recorded_as_its_commit(cli: Cli, host: GitHost, v2: bool) -> None:
    host.v2 = v2
    repo = host.repo("acme/notes")
    commit = repo.commit(notes())
    repo.tag("v1.0.0", annotated=True)
    repo.commit(notes("2.0.0"))

    assert cli.plugin("add", "acme/notes")["sha"] == commit
    assert cli.statuses("update", "notes") == {"notes": "current"}


def test_a_repository_without_tags_is_pinned_only_on_request(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/notes")
    first = repo.commit(notes())

    error = cli.refused("add", "acme/notes")
    assert error["code"] == "no-tag"
    assert error["hint"] == f"Pin that commit with `piplug add github:acme/notes@{first}`, or add `--pin`"
    assert cli.plugin("add", "acme/notes", "--pin")["ref"] == first

    second = repo.commit(notes("2.0.0"))
    assert cli.statuses("update", "notes") == {"notes": "pinned"}
    assert cli.plugin("update", "notes", "--pin")["commit"] == second


def test_pin_takes_a_named_branch_and_update_takes_it_again(cli: Cli, host: GitHost) -> None:
    repo = host.publish(notes())
    first, second, _ = (repo.commit(notes(version)) for version in ("2.0.0", "3.0.0", "4.0.0"))
    repo.branch("release/next", first)

    assert cli.plugin("add", "acme/notes@release/next", "--pin")["commit"] == first
    repo.branch("release/next", second)
    assert cli.plugin("update", "notes", "--pin")["commit"] == second


def test_a_terminal_offers_to_pin_a_repository_without_tags(cli: Cli, host: GitHost) -> None:
    commit = host.repo("acme/notes").commit(notes())

    assert cli.terminal("add", "acme/notes", answers=["n"]).exit_code != 0
    assert cli.installed() == []
    assert cli.terminal("add", "acme/notes", answers=["y"]).exit_code == 0
    assert cli.listed()["notes"]["ref"] == commit


def test_entries_choose_their_commit_as_their_author_expects(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/mono")
    old, middle, head = (repo.commit(Tree().include("p", notes(f"{major}.0.0"))) for major in (1, 2, 3))
    repo.tag("v1.0.0", old)
    repo.branch("stable", middle)
    url = {"source": "url", "url": repo.url, "path": "p"}
    shop = Marketplace("shop")
    shop.entry("sha", url | {"ref": "gone", "sha": old})
    shop.entry("tag", {"source": "git-subdir", "url": "acme/mono", "path": "p", "ref": "v1.0.0"})
    shop.entry("branch", {"source": "github", "repo": "acme/mono", "path": "p", "ref": "stable"})
    shop.entry("id", url | {"ref": middle})
    shop.entry("bare", url)
    cli.subscribe(shop)

    result = cli.json("add", "sha", "tag", "branch", "id", "bare")

    commits = {row["name"]: row["commit"] for row in result["plugins"]}
    assert commits == {"sha": old, "tag": old, "branch": middle, "id": middle, "bare": head}
    assert all("skills/greet/SKILL.md" in read_tree(row["path"]) for row in result["plugins"])
    assert [warning for warning in result["warnings"] if "shares the prefix" not in warning] == [
        f"branch: its entry is unpinned, so it is recorded at {middle}",
        f"bare: its entry is unpinned, so it is recorded at {head}",
    ]


def test_only_update_moves_a_plugin_and_a_chosen_ref_moves_only_by_name(cli: Cli, host: GitHost) -> None:
    repos = {name: host.publish(Plugin(name).skill()) for name in ("free", "tag", "commit")}
    cli.ok("add", "acme/free", "acme/tag@v1.0.0", f"acme/commit@{repos['commit'].head}")
    for name, repo in repos.items():
        repo.release(Plugin(name, "2.0.0").skill())

    assert cli.plugin("add", "acme/free")["version"] == "1.0.0"
    assert cli.statuses("update") == {"free": "updated", "tag": "pinned", "commit": "pinned"}
    assert cli.statuses("update", "tag", "commit") == {"tag": "updated", "commit": "pinned"}
    assert cli.statuses("update", "commit@v2.0.0") == {"commit": "updated"}
    assert {row["version"] for row in cli.listed().values()} == {"2.0.0"}


def test_moving_a_pin_moves_files_index_and_listing_together(cli: Cli, host: GitHost) -> None:
    host.publish(notes()).release(notes("2.0.0"))
    old = cli.plugin("add", "acme/notes@v1.0.0")

    assert cli.statuses("add", "acme/notes@v2.0.0") == {"notes": "updated"}

    row = cli.listed()["notes"]
    assert (row["ref"], read_tree(row["path"])) == ("v2.0.0", notes("2.0.0").entries)
    assert read_tree(old["path"]) == notes().entries, "a running agent may still use the old folder"


def test_a_moved_tag_is_refused_until_its_new_commit_is_named(cli: Cli, host: GitHost) -> None:
    repo = host.publish(notes())
    old = cli.plugin("add", "acme/notes")["commit"]
    new = repo.commit(notes().skill("planted"), tag="v1.0.0")

    for command in (["add", "acme/notes@v1.0.0"], ["update", "notes"]):
        error = cli.refused(*command, "--yes")
        assert error["code"] == "tag-moved"
        assert error["message"] == f"`notes`: The tag `v1.0.0` was recorded as {old}, but now names {new}"
        assert error["hint"] == f"Find out why it moved; to accept the new commit, run `piplug update notes@{new}`"

    assert cli.plugin("update", f"notes@{new}")["commit"] == new
