"""Which name a plugin gets, and which names it cannot have."""

from kit import Cli, GitHost, Marketplace, Plugin, Tree


def test_the_name_is_the_option_the_entry_the_manifest_or_the_place(cli: Cli, host: GitHost) -> None:
    host.repo("acme/repository").release(Plugin("manifest").skill())
    host.publish(Plugin("bare", manifest=False).skill())
    Plugin("x", manifest=False).skill().write(cli.cwd / "folder")
    cli.subscribe(Marketplace("shop").include("p", Plugin("inner").skill()).entry("entry", "./p"))

    cli.ok("add", "acme/repository", "https://git.test/acme/bare.git", "./folder/", "entry@shop")
    cli.ok("add", "acme/repository", "--name", "option")

    assert cli.installed() == ["bare", "entry", "folder", "manifest", "option"]
    assert cli.plugin("show", "entry")["provides"]["skills"] == ["inner:greet"]


def test_a_name_that_is_no_safe_folder_name_is_refused_with_a_way_out(cli: Cli) -> None:
    for name in ("../up", "a@b", "Index.json", "x" * 101):
        Plugin(name).skill().write(cli.cwd / "plugin")
        error = cli.refused("add", "./plugin")
        assert error["code"] == "invalid-name", name
        assert error["hint"] == (
            "Choose one with `--name`: up to 100 letters, digits, `.`, `_` and `-`, starting with a letter or digit"
        )

    assert cli.refused("add", "./plugin", "--name", "..")["code"] == "invalid-name"
    assert cli.statuses("add", "./plugin", "--name", "fine") == {"fine": "added"}


def test_another_source_cannot_take_a_name_in_any_case(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    host.repo("rival/notes").release(Plugin("notes").skill("other"))
    host.repo("rival/shouting").release(Plugin("NOTES").skill("other"))

    assert cli.refused("add", "acme/notes", "rival/notes")["code"] == "name-taken"
    cli.ok("add", "acme/notes")
    for spec in ("rival/notes", "rival/shouting"):
        error = cli.refused("add", spec, "--yes")
        assert error["code"] == "name-taken"
        assert error["message"] == "`notes` is already installed from `github:acme/notes`"
        assert error["hint"] == "Give this one another name with `--name`, or run `piplug remove notes` first"


def test_a_name_with_a_marketplace_must_match_both_parts(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", Plugin("notes").skill()))
    cli.ok("add", "notes")

    assert cli.refused("disable", "notes@elsewhere")["code"] == "not-installed"
    assert cli.statuses("disable", "notes@shop") == {"notes": "disabled"}


def test_two_subfolders_of_one_commit_never_share_a_folder(cli: Cli, host: GitHost) -> None:
    tree = Tree().include("a", Plugin("notes").skill("a")).include("b", Plugin("notes").skill("b"))
    commit = host.repo("acme/mono").commit(tree, tag="v1.0.0")
    shop = Marketplace("shop")
    source = {"source": "git-subdir", "url": "acme/mono", "sha": commit}
    repo = cli.subscribe(shop.entry("notes", source | {"path": "a"}))
    assert cli.plugin("add", "notes")["sha"] == commit

    repo.commit(shop.entry("notes", source | {"path": "b"}))
    row = cli.plugin("update")

    assert row["sha"] == f"{commit}-{row['digest'].removeprefix('sha256:')[:12]}"
