"""Packages through add, update, rollback, sync, verify and gc."""

import shutil
import tomllib
from pathlib import Path

import pytest
from kit import Cli, Plugin, Registry, read_tree, stable
from kit.packages import library, loaded, locked, needing, publish, run_npm, sets, with_lockfile


def release(cli: Cli, registry: Registry, version: str, *packages: str, name: str = "kit") -> Path:
    """Write a version of a plugin that locks the newest of these packages."""
    plugin = needing(dict.fromkeys(packages, "*"), version, name=name)
    return with_lockfile(plugin, registry, *packages).write(cli.cwd / name)


@pytest.fixture
def kit(cli: Cli, registry: Registry) -> Path:
    publish(registry, library("dep"), library("@acme/old"))
    return release(cli, registry, "1.0.0", "dep", "@acme/old")


def move_on(cli: Cli, registry: Registry) -> None:
    publish(registry, library("dep", "1.1.0"), library("new"))
    release(cli, registry, "2.0.0", "dep", "new")


def test_the_question_names_the_packages_and_nothing_is_downloaded_before_a_yes(cli: Cli, registry, kit) -> None:
    screen = cli.terminal("add", kit, answers=["n"]).stdout

    title = "It brings 2 Node packages, whose install scripts do not run:"
    assert f"{title}\n  + npm     @acme/old@1.0.0, dep@1.0.0\n" in screen
    assert registry.requests == 0


def test_an_update_and_diff_tell_what_moved(cli: Cli, registry, kit) -> None:
    cli.ok("add", kit, "--yes")
    move_on(cli, registry)
    moved = {"added": ["new@1.0.0"], "moved": ["dep 1.0.0 → 1.1.0"], "removed": ["@acme/old@1.0.0"], "kept": []}

    assert cli.asked("update")["kit"]["packages"] == cli.plugin("diff", "kit")["package_changes"] == moved
    assert cli.ok("diff", "kit").stdout.endswith(
        "Its Node packages have changed:\n"
        "  + npm     new@1.0.0\n  ~ npm     dep 1.0.0 → 1.1.0\n  - npm     @acme/old@1.0.0\n"
    )


def test_a_token_does_not_cover_packages_that_have_moved_since(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    folder = needing({"dep": "^1"}).write(cli.cwd / "kit")
    token = cli.asked("add", folder)["kit"]["token"]
    publish(registry, library("dep", "1.1.0"))

    assert cli.asked("add", folder, "--accept", token)["kit"]["packages"]["added"] == ["dep@1.1.0"]


def test_versions_and_plugins_with_one_lock_share_one_set_and_make_no_request(cli: Cli, registry, kit) -> None:
    cli.ok("add", kit, "--yes")
    requests = registry.requests
    release(cli, registry, "2.0.0", "dep", "@acme/old")

    cli.ok("update", "--yes")
    cli.ok("add", release(cli, registry, "1.0.0", "@acme/old", "dep", name="twin"), "--yes")

    assert (len(sets(cli)), registry.requests) == (1, requests)
    assert loaded(cli) == loaded(cli, "twin")[::-1] == ["dep@1.0.0", "@acme/old@1.0.0"]
    assert [row["extra"] for row in cli.json("verify")["plugins"]] == [[], []]


def test_resolved_packages_stay_until_the_plugin_asks_for_others_or_a_person_does(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    cli.ok("add", needing({"dep": "^1"}).write(cli.cwd / "kit"), "--yes")
    publish(registry, library("dep", "1.1.0"))

    needing({"dep": "^1"}, "2.0.0").write(cli.cwd / "kit")
    cli.ok("update", "--yes")
    assert (locked(cli), len(cli.calls("npm"))) == ({"dep": "dep@1.0.0"}, 1)

    assert cli.statuses("update", "kit", "--packages", "--yes") == {"kit": "updated"}
    assert loaded(cli) == ["dep@1.1.0"]


def test_two_scopes_hold_one_tree_with_different_packages(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    cli.host.publish(needing({"dep": "^1"}))
    cli.ok("add", "acme/kit", "--yes")
    publish(registry, library("dep", "1.1.0"))

    cli.ok("add", "acme/kit", "--yes", "--project")
    cli.ok("gc")

    assert loaded(cli) == ["dep@1.1.0"]
    cli.ok("remove", "kit", "--project")
    assert loaded(cli) == ["dep@1.0.0"]


def test_a_bundled_package_stays_beside_the_installed_ones(cli: Cli, registry) -> None:
    publish(registry, library("@acme/dep"))
    plugin = needing({"@acme/dep": "*", "@acme/own": "*"}).include("node_modules/@acme/own", library("@acme/own"))
    cli.host.publish(with_lockfile(plugin, registry, "@acme/dep"))
    cli.ok("add", "acme/kit", "--yes")
    shutil.rmtree(cli.store.parent / "snapshots")

    cli.ok("verify", "--repair", "--offline")

    assert loaded(cli) == ["@acme/dep@1.0.0", "@acme/own@1.0.0"]


def test_a_plugins_own_npm_install_leaves_the_shared_set_alone(cli: Cli, registry, kit) -> None:
    tree = Path(cli.plugin("add", kit, "--yes")["path"])
    before = read_tree(sets(cli)[0])
    publish(registry, library("dep", "1.1.0"))

    run_npm(cli, tree, "install", "dep@1.1.0", "--no-save")

    assert (loaded(cli)[0], read_tree(sets(cli)[0])) == ("dep@1.1.0", before)


def test_opting_out_is_remembered_until_it_is_undone(cli: Cli, registry, kit) -> None:
    assert cli.json("add", kit, "--yes", "--no-packages")["warnings"] == []
    move_on(cli, registry)

    assert cli.json("update", "--yes")["warnings"] == cli.json("list")["warnings"] == []
    assert (sets(cli), registry.requests) == ([], 0)
    assert [gap.partition(":")[0] for gap in cli.plugin("show", "kit")["unsupported"]] == [
        "Node packages (`dep`, `new`)"
    ]

    cli.ok("update", "kit", "--packages", "--yes")
    assert loaded(cli) == ["dep@1.1.0", "new@1.0.0"]

    tree = Path(cli.plugin("update", "kit", "--no-packages", "--yes")["path"])
    assert not (tree / "node_modules").exists()


def test_a_rollback_needs_no_network_even_after_gc(cli: Cli, registry, kit) -> None:
    cli.ok("add", kit, "--yes")
    move_on(cli, registry)
    cli.ok("update", "--yes")

    assert sorted({item["kind"] for item in cli.json("gc")["garbage"]}) == ["cache", "packages", "tree"]
    cli.ok("rollback", "kit", "--yes", "--offline")

    assert loaded(cli) == ["dep@1.0.0", "@acme/old@1.0.0"]


def test_gc_takes_the_packages_of_a_removed_plugin(cli: Cli, kit) -> None:
    cli.ok("add", kit, "--yes")
    cli.ok("remove", "kit")

    cli.ok("gc")

    assert sorted(cli.picture()) == ["index.copy.json", "plugins/index.json", "setup-done"]


def test_verify_names_a_changed_package_and_repairs_it_offline_keeping_the_edit_and_any_build(cli: Cli, kit) -> None:
    modules = Path(cli.plugin("add", kit, "--yes")["path"], "node_modules")
    (modules / "dep/index.js").write_text("edited")
    (modules / "dep/built.node").write_text("built")
    (modules / "@acme/old").unlink()

    (row,) = cli.json("verify", exit_code=1)["plugins"]
    warnings = cli.json("verify", "--repair", "--offline")["warnings"]

    assert (row["changed"], row["missing"]) == (["node_modules/dep/index.js"], ["node_modules/@acme/old"])
    assert list(map(stable, warnings)) == [
        "Files that were edited in the packages of `kit` are kept in "
        "`<tmp>/machine/home/agent/pi-claude/set-aside/kit/<time>`"
    ]
    assert loaded(cli) == ["dep@1.0.0", "@acme/old@1.0.0"] and (modules / "dep/built.node").exists()


def test_a_lost_set_and_a_damaged_tarball_are_fetched_again(cli: Cli, kit) -> None:
    cli.ok("add", kit, "--yes")
    shutil.rmtree(sets(cli)[0])
    next(cli.store.parent.glob("tarballs/*")).write_bytes(b"short")

    assert cli.json("verify", exit_code=1)["plugins"][0]["missing"] == ["node_modules"]
    cli.ok("verify", "--repair")

    assert (loaded(cli), cli.json("verify")["warnings"]) == (["dep@1.0.0", "@acme/old@1.0.0"], [])


@pytest.mark.parametrize("part", ["", "packages"])
def test_the_store_or_its_packages_may_move_behind_a_link(cli: Cli, kit, part: str) -> None:
    cli.ok("add", kit, "--yes")
    folder = cli.store.parent / part

    folder.symlink_to(folder.rename(cli.root / "disk"))

    assert (cli.plugin("verify")["extra"], loaded(cli)) == ([], ["dep@1.0.0", "@acme/old@1.0.0"])


def lock_of(cli: Cli) -> dict:
    return tomllib.loads((cli.cwd / "piplug.lock").read_text())


def test_only_a_lock_with_packages_takes_the_new_format_version(cli: Cli, registry, kit) -> None:
    cli.ok("add", Plugin("plain").write(cli.cwd / "plain"), "--project")
    assert lock_of(cli)["version"] == 1

    cli.ok("add", kit, "--project", "--yes")

    integrity = registry.packages["dep"]["versions"]["1.0.0"]["dist"]["integrity"]
    assert (lock_of(cli)["version"], lock_of(cli)["plugins"]["kit"]["packages"]["dep"]) == (
        2,
        f"dep@1.0.0 {integrity} direct",
    )


def test_a_lock_from_before_packages_syncs_as_it_is_and_update_brings_them(cli: Cli, registry, kit) -> None:
    cli.ok("add", kit, "--project", "--yes", "--no-packages")
    lock = cli.cwd / "piplug.lock"
    lock.write_text(old := lock.read_text().replace("packages = false\n", "").replace("version = 2", "version = 1"))
    shutil.rmtree(cli.agent)

    assert cli.json("sync", "--frozen", "--yes")["warnings"] == [
        "kit: its Node packages (`@acme/old`, `dep`) are not installed; `piplug update kit --project` installs them"
    ]
    assert lock.read_text() == old
    assert cli.asked("update", "--project")["kit"]["packages"]["added"] == ["@acme/old@1.0.0", "dep@1.0.0"]


def test_a_plugin_that_is_held_at_a_version_gets_its_packages_too(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    cli.host.publish(needing({"dep": "^1"})).release(needing({"dep": "^1"}, "2.0.0"))
    cli.ok("add", "acme/kit@v1.0.0", "--yes", env={"PATH": "/nonexistent"})

    row = cli.plugin("update", "--yes")

    assert (row["version"], row["held"], loaded(cli)) == ("1.0.0", "ref", ["dep@1.0.0"])


def test_sync_locks_a_new_line_and_relock_resolves_it_again(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    cli.host.publish(needing({"dep": "^1"}))
    (cli.cwd / "piplug.toml").write_text('[plugins]\nkit = "github:acme/kit"\n')
    cli.ok("sync", "--yes")
    publish(registry, library("dep", "1.1.0"))
    shutil.rmtree(sets(cli)[0])

    cli.ok("sync", "--frozen", "--offline")
    assert loaded(cli) == ["dep@1.0.0"]

    cli.ok("sync", "--relock", "kit", "--yes")
    assert lock_of(cli)["plugins"]["kit"]["packages"]["dep"].startswith("dep@1.1.0 ")


def test_a_lock_cannot_place_a_package_outside_its_set(cli: Cli, kit) -> None:
    cli.ok("add", kit, "--project", "--yes")
    lock = cli.cwd / "piplug.lock"
    lock.write_text(lock.read_text().replace("\ndep = ", '\n"../dep" = '))

    assert cli.refused("sync", "--yes")["message"] == (
        "`kit` in `piplug.lock`: The package `../dep` has no valid name, version and hash"
    )


def test_a_bundle_holds_the_packages_of_other_platforms_or_says_that_it_does_not(cli: Cli, registry) -> None:
    publish(registry, library("dep", optionalDependencies={"far": "*"}), library("far", os=["aix"]))
    folder = with_lockfile(needing({"dep": "*"}), registry, "dep", "far").write(cli.cwd / "kit")
    assert cli.asked("add", folder, "--project")["kit"]["packages"]["added"] == ["dep@1.0.0"]
    cli.ok("add", folder, "--project", "--yes")

    partial, whole = cli.json("bundle", "a.tar.zst", "--offline"), cli.json("bundle", "b.tar.zst")

    assert [warning.partition(". ")[0] for warning in partial["warnings"]] == [
        "kit: the bundle lacks 1 Node package for other platforms"
    ]
    assert whole["warnings"] == [] and whole["bytes"] > partial["bytes"]


def test_a_bundles_packages_are_called_unverified_and_must_have_the_locked_hash(cli: Cli, kit) -> None:
    cli.ok("add", kit, "--project", "--yes")
    shutil.copytree(cli.store.parent, site := cli.root / "site")
    shutil.rmtree(cli.agent)
    next(site.glob("tarballs/*")).write_bytes(b"altered")
    sync = "sync", "--from", site, "--offline"

    notes = cli.asked(*sync)["kit"]["notes"]

    assert "Its Node packages are unverified: a bundle cannot prove that they are your registry's" in notes
    assert cli.refused(*sync, "--yes")["code"] == "integrity"
