"""What a person writes in `piplug.toml` is what `sync` and `update` go by."""

import hashlib
import shutil
from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin, Registry, Tree, read_tree, zipped
from kit.project import clone, locked, project_files, want, wanted


def versions(cli: Cli) -> dict[str, str]:
    return {name: row["version"] for name, row in locked(cli).items()}


def test_a_ref_written_by_hand_holds_and_one_taken_out_no_longer_does(cli: Cli, host: GitHost) -> None:
    repos = [host.publish(Plugin(name).skill()) for name in ("held", "freed")]
    cli.ok("add", "acme/held", "acme/freed@v1.0.0", "--project")
    want(cli, plugins={"held": "acme/held@v1.0.0", "freed": "acme/freed"})
    cli.ok("sync")
    before = wanted(cli)
    for repo in repos:
        repo.release(Plugin(repo.path.name, "2.0.0"))

    assert cli.statuses("update", "--project") == {"freed": "updated", "held": "pinned"}
    assert wanted(cli) == before


def test_ranges_paths_commits_and_checksums_survive_the_files(cli: Cli, host: GitHost, registry: Registry) -> None:
    mono = host.repo("acme/mono")
    mono.commit(Tree().include("plugins/docs", Plugin("docs").skill()))
    registry.publish(Plugin("ranged").skill(), package="@acme/ranged")
    archive = Tree().file("vendor/x.zip", zipped(Plugin("packed").skill())).write(cli.cwd) / "vendor" / "x.zip"
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    cli.ok("add", "acme/mono", "--path", "plugins/docs", "--pin", "--project")
    cli.ok("add", archive, "--sha256", checksum, "--project")
    cli.ok("add", "npm:@acme/ranged@^1", "--project")
    commit = mono.commit(Tree().include("plugins/docs", Plugin("docs", "2.0.0")))
    for version in ("1.1.0", "2.0.0"):
        registry.publish(Plugin("ranged", version), package="@acme/ranged")
    other = clone(cli)
    other.npmrc(f"registry={registry.url}/")
    other.ok("sync", "--frozen")

    other.ok("update", "docs", "ranged", "--pin", "--project")

    assert versions(other) == {"docs": "2.0.0", "packed": "1.0.0", "ranged": "1.1.0"}
    assert wanted(other)["plugins"] == {
        "docs": {"source": f"github:acme/mono@{commit}", "path": "plugins/docs"},
        "packed": {"source": "./vendor/x.zip", "sha256": checksum},
        "ranged": "npm:@acme/ranged@^1",
    }
    want(other, plugins=wanted(other)["plugins"] | {"packed": {"source": "./vendor/x.zip", "sha256": "0" * 64}})
    assert other.refused("sync")["code"] == "integrity"


def test_moving_a_marketplace_to_another_ref_outdates_the_lock(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/shop")
    for version in ("1.0.0", "2.0.0"):
        repo.commit(Marketplace("shop", Plugin("notes", version).skill()), tag=f"v{version}")
    want(cli, plugins={"notes": "notes@shop"}, marketplaces={"shop": "acme/shop@v1.0.0"})
    cli.ok("sync")
    want(cli, plugins={"notes": "notes@shop"}, marketplaces={"shop": "acme/shop@v2.0.0"})

    assert cli.refused("sync", "--frozen")["code"] == "lock-outdated"
    cli.ok("sync")
    assert versions(cli) == {"notes": "2.0.0"}


def test_a_renamed_key_renames_the_plugin_and_a_misspelt_component_is_named(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill().hook())
    want(cli, plugins={"notes": "acme/notes"})
    cli.ok("sync", "--yes")

    for name in ("Notes", "memo"):
        want(cli, plugins={name: "acme/notes"})
        cli.ok("sync", "--yes")
        assert [key.lower() for key in (*cli.listed(), *locked(cli))] == [name.lower()] * 2
        cli.ok("sync", "--frozen")

    want(cli, plugins={"memo": {"source": "acme/notes", "off": ["hook"]}})
    assert cli.run("sync").stderr == "warning: `memo` has no `hook` to turn off. Did you mean `hooks`?\n"


def test_a_plugin_turned_on_in_the_file_needs_consent_and_gets_its_locked_bytes(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("guard").script("run.sh").hook("./run.sh")
    host.publish(plugin)
    want(cli, plugins={"guard": {"source": "acme/guard", "enabled": False}})
    path = Path(cli.plugin("sync")["path"])
    Tree().script("run.sh", "echo altered").write(path)
    want(cli, plugins={"guard": "acme/guard"})

    token = cli.asked("sync")["guard"]["token"]

    assert cli.statuses("sync", "--accept", token) == {"guard": "enabled"}
    assert read_tree(path) == plugin.entries


def test_a_cached_store_serves_a_checkout_at_another_path_with_no_request(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").hook())
    cli.subscribe(Marketplace("shop", Plugin("app", dependencies=["base"]), Plugin("base").skill()))
    Plugin("local").skill().write(cli.cwd / "local")
    want(cli, policy={"allowed-sources": ["github:acme/*", "./local"]})
    cli.ok("add", "acme/notes", "app@shop", "./local", "guardrails@starter", "--project", "--yes")
    runner = clone(cli)
    shutil.copytree(cli.store.parent, runner.store.parent)
    host.log.clear()

    assert set(runner.statuses("sync", "--frozen", "--yes").values()) == {"added"}
    assert (host.log, project_files(runner)) == ([], project_files(cli))


def test_a_dependency_that_a_person_removes_from_the_file_stays_while_it_is_needed(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", Plugin("app", dependencies=["base"]), Plugin("base").skill()))
    cli.ok("add", "app@shop", "base@shop", "--project")
    shop = wanted(cli)["marketplaces"]

    want(cli, marketplaces=shop, plugins={"app": "app@shop", "base": {"source": "base@shop", "enabled": False}})
    assert cli.refused("sync")["code"] == "needed"
    want(cli, marketplaces=shop, plugins={"app": "app@shop"})
    assert cli.statuses("sync", "--offline") == {"app": "current", "base": "current"}
    assert locked(cli)["base"]["dependency"]
    want(cli, marketplaces=shop)
    assert cli.statuses("sync", "--offline") == {"app": "removed", "base": "removed"}
