"""A repository whose highest tag is not its newest."""

import pytest
from kit import Cli, GitHost, Plugin, Repo


def history(host: GitHost, *versions: str, untagged_tip: bool = False) -> Repo:
    repo = host.repo("acme/notes")
    for version in versions:
        repo.release(Plugin("notes", version))
    if untagged_tip:
        repo.commit(Plugin("notes").skill())
    return repo


@pytest.mark.parametrize("untagged_tip", [False, True])
@pytest.mark.parametrize("local", [False, True])
def test_the_newer_tag_is_named(cli: Cli, host: GitHost, untagged_tip: bool, local: bool) -> None:
    repo = history(host, "0.1.0", "1.0.3", "0.6.8", "0.6.9", untagged_tip=untagged_tip)
    spec = str(repo.path) if local else "github:acme/notes"

    added = cli.json("add", spec)

    assert added["plugins"][0]["ref"] == "v1.0.3"
    assert added["warnings"] == [
        f"`v1.0.3` is the highest tag of `{spec}`, but `v0.6.9` is newer; for that one, run `piplug add {spec}@v0.6.9`"
    ]


def test_update_names_it_too(cli: Cli, host: GitHost) -> None:
    repo = history(host, "1.0.3")
    cli.ok("add", "acme/notes")
    repo.release(Plugin("notes", "0.6.9"))

    assert cli.json("update")["warnings"] == [
        "`v1.0.3` is the highest tag of `github:acme/notes`, but `v0.6.9` is newer; "
        "for that one, run `piplug update notes@v0.6.9`"
    ]


@pytest.mark.parametrize(("versions", "untagged_tip"), [(("0.9.0", "1.0.0"), False), (("1.0.0", "1.1.0"), True)])
def test_the_usual_history_costs_no_request(cli: Cli, host: GitHost, versions: tuple, untagged_tip: bool) -> None:
    history(host, *versions, untagged_tip=untagged_tip)

    assert (cli.json("add", "acme/notes")["warnings"], len(host.log)) == ([], 2)


def test_a_backport_is_not_newer(cli: Cli, host: GitHost) -> None:
    repo = history(host, "1.0.0", "2.0.0", untagged_tip=True)
    repo.tag("v1.0.1", repo.git("commit-tree", "-p", "v1.0.0", "-m", "Backport", "v1.0.0^{tree}"))

    assert cli.json("add", "acme/notes")["warnings"] == []


def test_a_release_ahead_of_the_default_branch_is_not_stale(cli: Cli, host: GitHost) -> None:
    history(host, "1.0.0", "2.0.0").branch("main", "v1.0.0")

    assert cli.json("add", "acme/notes")["warnings"] == []
