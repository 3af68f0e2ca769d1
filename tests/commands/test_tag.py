"""`tag`: only committed work that agrees with its catalog gets a release tag."""

import codecs
import subprocess
from pathlib import Path

import pytest
from kit import Cli, Marketplace, Plugin, Tree, stable

MANIFEST = ".claude-plugin/plugin.json"


def git(cli: Cli, *arguments: str | Path) -> str:
    return subprocess.run(
        ["git", *arguments], cwd=cli.cwd, env=cli.env, check=True, capture_output=True
    ).stdout.decode()


def commit(cli: Cli, tree: Tree) -> None:
    cli.git_config("user", name="Tester", email="tester@example.test")
    tree.write(cli.cwd)
    git(cli, "init")
    git(cli, "add", ".")
    git(cli, "commit", "--message", "Work")


def shop(plugin: Plugin, name: str = "lib", **entry: str) -> Tree:
    return Marketplace("shop").entry(name, "./plugins/lib", **entry).include("plugins/lib", plugin)


def test_it_makes_an_annotated_tag_and_pushes_nothing(cli: Cli) -> None:
    commit(cli, Plugin("lib", "1.2.0"))
    git(cli, "init", "--bare", cli.root / "remote")
    git(cli, "remote", "add", "origin", cli.root / "remote")
    assert cli.ok("tag").stdout.splitlines() == [
        f"tagged  lib--v1.2.0  {git(cli, 'rev-parse', 'HEAD')[:7]}",
        "To publish it, run `git push origin HEAD lib--v1.2.0`",
    ]
    assert git(cli, "cat-file", "-t", "lib--v1.2.0") == "tag\n"
    assert git(cli, "ls-remote", "origin") == ""


def test_a_range_finds_the_tag(cli: Cli) -> None:
    app = Plugin("app", dependencies=[{"name": "lib", "version": "^1.0.0"}])
    for version in ("1.2.0", "2.0.0"):
        commit(cli, Marketplace("shop", app, Plugin("lib", version)))
        cli.ok("tag", "plugins/lib")
    cli.ok("marketplace", "add", f"file://{cli.cwd}")
    cli.ok("add", "app@shop")
    assert cli.listed()["lib"]["ref"] == "lib--v1.2.0"


def test_a_dry_run_makes_no_tag(cli: Cli) -> None:
    commit(cli, Plugin("lib"))
    assert cli.json("tag", "--dry-run")["tag"] == "lib--v1.0.0"
    assert git(cli, "tag") == ""


def test_a_manifest_from_windows_reads_the_same(cli: Cli) -> None:
    commit(cli, Tree().file(MANIFEST, codecs.BOM_UTF8 + b'{\r\n"name": "lib",\r\n"version": "1.0.0"}\r\n'))
    assert cli.json("tag", MANIFEST)["tag"] == "lib--v1.0.0"


def test_a_tag_never_moves(cli: Cli) -> None:
    commit(cli, shop(Plugin("lib")))
    tagged = cli.json("tag", "plugins/lib")["commit"]
    commit(cli, Tree().file("unrelated.txt"))
    again = cli.json("tag", "plugins/lib")
    assert (again["status"], again["commit"]) == ("current", tagged)
    commit(cli, Tree().file("plugins/lib/new.txt"))
    message = "The tag `lib--v1.0.0` exists, and the plugin has changed since"
    assert cli.refused("tag", "plugins/lib")["message"] == message


def test_a_version_below_the_latest_gets_a_warning(cli: Cli) -> None:
    commit(cli, Plugin("lib", "2.0.0"))
    assert cli.json("tag")["warnings"] == []
    commit(cli, Plugin("lib", "1.0.1"))
    assert cli.json("tag")["warnings"] == ["`add` and `update` will still choose `lib--v2.0.0`"]


@pytest.mark.parametrize(
    "path", ["plugins/lib/new file.md", f"plugins/lib/{MANIFEST}", ".claude-plugin/marketplace.json"]
)
def test_uncommitted_work_in_the_plugin_or_its_catalog_stops_it(cli: Cli, path: str) -> None:
    commit(cli, shop(Plugin("lib")))
    Tree().file("unrelated.txt").write(cli.cwd)
    with (cli.cwd / path).open("a") as file:
        file.write("\n")
    assert cli.refused("tag", "plugins/lib")["message"] == f"The tag would lack the uncommitted changes to `{path}`"
    assert git(cli, "tag") == ""


def alone(tree: Tree) -> Tree:
    return Tree().include("plugins/lib", tree)


REFUSALS = {
    "<catalog> has `lib` at version `0.9.0`, but its manifest says `1.0.0`": shop(Plugin("lib"), version="0.9.0"),
    "<catalog> calls the plugin `other`, but its manifest says `lib`": shop(Plugin("lib"), "other"),
    "<catalog> has `lib` in `./old`, which is not this folder": (
        Marketplace("shop").entry("lib", "./old").include("plugins/lib", Plugin("lib"))
    ),
    "<manifest> has no `version`": alone(Tree().json(MANIFEST, {"name": "lib"})),
    "<manifest> has the version `v1.0`, which no range can match": alone(Plugin("lib", "v1.0")),
    "<manifest> has no usable `name`": alone(Plugin("--force")),
    "There is no <manifest> in `<tmp>/machine/work/plugins/lib`": alone(Tree().file("README.md")),
    "The tag would lack <manifest>, which git ignores": alone(Plugin("lib")).file(".gitignore", "plugin.json\n"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_released_gets_no_tag(cli: Cli, message: str) -> None:
    commit(cli, REFUSALS[message])
    catalog = "`<tmp>/machine/work/.claude-plugin/marketplace.json`"
    expected = message.replace("<catalog>", catalog).replace("<manifest>", f"`{MANIFEST}`")
    assert stable(cli.refused("tag", "plugins/lib")["message"]) == expected
    assert git(cli, "tag") == ""


def test_a_folder_outside_git_is_told_so(cli: Cli) -> None:
    Plugin("lib").write(cli.cwd)
    assert stable(cli.refused("tag")["message"]) == "`<tmp>/machine/work` is not in a git checkout"


@pytest.mark.parametrize("limit", ["trap '' XFSZ; ulimit -f 0", "ulimit -f 0"], ids=["full disk", "kill"])
def test_if_git_cannot_write_there_is_no_tag_and_a_retry_makes_it(cli: Cli, limit: str) -> None:
    commit(cli, Plugin("lib"))
    stub = cli.stub("git", f'{limit}; PATH=${{PATH#*:}} exec git "$@"')
    error = cli.refused("tag")
    assert error["message"].startswith("`git tag` failed: ")
    stub.unlink()
    assert git(cli, "tag") == ""
    assert cli.json("tag")["status"] == "added"


def test_what_would_not_load_from_the_release_is_named(cli: Cli) -> None:
    commit(cli, Plugin("lib").hook(matcher="Bsh").file(".gitignore", "drafts\n").file("drafts/SKILL.md"))
    assert cli.json("tag")["warnings"] == [
        "lib: hooks/hooks.json: its `PreToolUse` guard never fires for `Bsh`: no tool has that name. "
        "Did you mean `Bash`?"
    ]


def test_a_release_that_could_not_be_installed_is_named(cli: Cli) -> None:
    commit(cli, Plugin("lib").link("tool", "/opt/tool"))
    assert cli.json("tag")["warnings"] == [
        "piplug would refuse to install `lib`: The link `tool` leaves its source, for `/opt/tool`"
    ]


def test_the_version_is_no_argument(cli: Cli) -> None:
    assert cli.refused("tag", "v1.2.0", exit_code=2)["message"] == "`tag` takes a folder, not a version"
