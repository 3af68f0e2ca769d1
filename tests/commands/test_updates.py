"""`update`, `outdated` and `diff`: change means other content or another entry, never a label."""

import subprocess
from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin, Reply, Tree, read_tree, stable


def test_changed_content_under_the_same_version_is_picked_up_from_a_fresh_catalog(cli: Cli) -> None:
    shop = Marketplace("shop", Plugin("alpha").skill(), Plugin("beta").skill())
    repo = cli.subscribe(shop)
    before = {row["name"]: row["path"] for row in cli.json("add", "alpha", "beta")["plugins"]}
    changed = Plugin("alpha").skill(body="Changed.")
    repo.commit(shop.plugin(changed))

    rows = {row["name"]: row for row in cli.json("update")["plugins"]}

    assert (rows["alpha"]["status"], read_tree(rows["alpha"]["path"])) == ("updated", changed.entries)
    assert (rows["beta"]["status"], rows["beta"]["path"]) == ("current", before["beta"])


def test_a_changed_entry_is_an_update_though_the_files_are_the_same(cli: Cli) -> None:
    shop = Marketplace("shop").include("", Plugin("x", manifest=False).skill("a").skill("b"))
    repo = cli.subscribe(shop.entry("docs", "./", strict=False, skills=["./skills/a"]))
    cli.ok("add", "docs")
    repo.commit(shop.entry("docs", "./", strict=False, skills=["./skills/b"]))

    assert cli.statuses("update") == {"docs": "updated"}
    assert cli.plugin("show", "docs")["provides"]["skills"] == ["docs:b"]


def test_one_failure_is_reported_and_the_other_updates_are_kept(cli: Cli, host: GitHost) -> None:
    repos = {name: host.publish(Plugin(name).skill()) for name in ("alpha", "beta", "gamma")}
    cli.ok("add", "acme/alpha", "acme/beta", "acme/gamma")
    repos["alpha"].release(Plugin("alpha", "1.1.0").skill())
    host.fail(Reply(404), "/beta")

    assert cli.run("outdated").exit_code == 1
    assert cli.statuses("update", exit_code=1) == {"alpha": "updated", "beta": "failed", "gamma": "current"}
    versions = {name: row["version"] for name, row in cli.listed().items()}
    assert versions == {"alpha": "1.1.0", "beta": "1.0.0", "gamma": "1.0.0"}


def test_an_unreachable_catalog_is_never_reported_as_up_to_date(cli: Cli, host: GitHost) -> None:
    cli.subscribe(Marketplace("shop", Plugin("alpha").skill()))
    cli.ok("add", "alpha")
    host.fail(Reply(404))

    result = cli.run("update")

    assert result.exit_code == 1
    assert stable(result.stderr) == (
        "error: `alpha`: Cannot refresh `shop`; the stored catalog is from less than a minute ago. "
        "`http://127.0.0.1:<port>/acme/shop.git` answered HTTP 404: not found\n"
        "hint: Check the spelling, and that you have access\n"
    )


def test_a_plugin_outlives_changes_to_its_entry(cli: Cli) -> None:
    shop = Marketplace("shop", Plugin("alpha").skill())
    repo = cli.subscribe(shop)
    cli.ok("add", "alpha")
    repo.commit(shop.delist("alpha"))
    cli.ok("marketplace", "update")

    assert cli.plugin("show", "alpha")["provides"]["skills"] == ["alpha:greet"]
    assert cli.statuses("update", exit_code=1) == {"alpha": "failed"}
    assert cli.statuses("remove", "alpha@shop") == {"alpha": "removed"}


def test_outdated_and_diff_describe_an_update_without_making_it(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("guard").hook("echo old").script("run.sh").file("gone.txt"))
    host.publish(Plugin("quiet").skill())
    cli.ok("add", "acme/guard", "acme/quiet", "--yes")
    repo.release(Plugin("guard", "2.0.0").hook("echo new").script("run.sh", "false").file("new.txt"))
    before = cli.picture()

    outdated = cli.json("outdated")["plugins"]
    diff = cli.plugin("diff", "guard")
    same = cli.plugin("diff", "guard", "acme/guard@v1.0.0")

    assert [row["name"] for row in outdated] == ["guard"]
    assert [run["detail"] for run in diff["added"] if run["kind"] == "hook"] == ["echo new"]
    assert [run["detail"] for run in diff["removed"] if run["kind"] == "hook"] == ["echo old"]
    assert diff["files"] == [".claude-plugin/plugin.json", "gone.txt", "hooks/hooks.json", "new.txt", "run.sh"]
    assert (same["added"], same["removed"], same["files"]) == ([], [], [])
    assert cli.picture() == before


def test_an_update_leaves_a_disabled_plugin_disabled(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--disabled")
    repo.release(Plugin("notes", "2.0.0").skill())

    row = cli.plugin("update")

    assert (row["version"], row["enabled"]) == ("2.0.0", False)


def test_data_outlives_updates_and_removal_but_passes_to_no_other_source(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    host.repo("rival/notes").release(Plugin("notes").skill())
    cli.ok("add", "acme/notes")
    data = Tree().file("state.txt").write(Path(cli.plugin("show", "notes")["data"]))
    repo.release(Plugin("notes", "2.0.0").skill())
    cli.ok("update")
    cli.ok("remove", "notes")

    cli.ok("add", "rival/notes")
    assert cli.plugin("show", "notes")["data"] != str(data)
    cli.ok("remove", "notes", "--purge")

    cli.ok("add", "https://github.com/acme/notes.git@v2.0.0")
    assert (cli.plugin("show", "notes")["data"], list(read_tree(data))) == (str(data), ["state.txt"])
    cli.ok("remove", "notes", "--purge")
    assert not data.exists()


def test_adding_again_restores_a_damaged_tree_and_sets_edits_aside(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("notes").skill().command("go")
    host.publish(plugin)
    folder = Path(cli.plugin("add", "acme/notes")["path"])
    (folder / "commands/go.md").unlink()
    Tree().file("skills/greet/SKILL.md", "my edit").file("mine.txt", "my file").write(folder)

    assert read_tree(cli.plugin("add", "acme/notes")["path"]) == plugin.entries

    kept = {getattr(entry, "data", None) for entry in read_tree(cli.agent).values()}
    assert {b"my edit", b"my file"} <= kept


def test_a_chosen_prerelease_is_not_updated_to_an_older_release(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    repo.release(Plugin("notes", "2.0.0-rc.1").skill())
    cli.ok("add", "acme/notes@v2.0.0-rc.1")

    assert cli.json("outdated")["plugins"] == []
    assert cli.statuses("update", "notes") == {"notes": "current"}
    repo.release(Plugin("notes", "2.0.0").skill())
    assert cli.plugin("update", "notes")["ref"] == "v2.0.0"


def test_a_checkouts_working_files_install_as_a_folder_and_a_home_does_not(cli: Cli) -> None:
    folder = Plugin("notes").skill().write(cli.cwd / "notes")
    subprocess.run(["git", "init", "-q", folder], check=True)
    cli.ok("add", "folder:./notes")
    Plugin("notes", "2.0.0").skill().write(folder)

    assert cli.plugin("update")["version"] == "2.0.0"
    assert cli.refused("add", "~")["code"] == "unsafe-path"
