"""Other commands, and failures, between the plan and the commit."""

import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
from kit import Cli, Marketplace, Plugin, Registry, Reply
from kit.packages import library, loaded, needing, publish, sets, with_lockfile
from kit.pi import Pi, bash, eventually

from piplug.store.layout import Layout
from piplug.store.locking import locked


@pytest.fixture
def plugin(cli: Cli, registry: Registry) -> Callable[..., Path]:
    publish(registry, library("dep"))

    def write(name: str = "kit", version: str = "1.0.0") -> Path:
        return with_lockfile(needing({"dep": "*"}, version, name=name), registry, "dep").write(cli.cwd / name)

    return write


def store_lock(cli: Cli):
    return locked(Layout(str(cli.agent)), print)


def staged_sets(cli: Cli) -> int:
    return len(list(cli.store.parent.glob("staging/*/*/contents.json")))


def test_two_adds_that_each_staged_one_set_share_it(cli: Cli, plugin) -> None:
    with store_lock(cli):
        adds = [cli.start("add", plugin(name), "--yes") for name in ("kit", "twin")]
        eventually(lambda: staged_sets(cli) == 2)

    assert [(add.communicate() and add.returncode) for add in adds] == [0, 0]
    assert (loaded(cli), loaded(cli, "twin"), len(sets(cli))) == (["dep@1.0.0"], ["dep@1.0.0"], 1)
    assert cli.json("verify")["warnings"] == []


def test_an_add_keeps_a_stored_tarball_that_is_collected_before_its_commit(cli: Cli, registry, plugin) -> None:
    cli.ok("add", plugin(), "--yes")
    cli.ok("remove", "kit")
    shutil.rmtree(sets(cli)[0])

    with store_lock(cli):
        add = cli.start("add", plugin(), "--yes")
        eventually(lambda: staged_sets(cli) == 1)
        shutil.rmtree(cli.store.parent / "tarballs")  # as `gc` does, while it holds the lock
    add.communicate()

    assert (loaded(cli), cli.json("verify")["warnings"], registry.requests) == (["dep@1.0.0"], [], 1)


def test_the_set_of_a_running_pi_keeps_its_tarballs_for_the_next_add(cli: Cli, plugin) -> None:
    cli.ok("add", plugin(), "--yes")
    with Pi(cli):
        cli.ok("remove", "kit")
        cli.ok("gc")

    cli.ok("add", plugin(), "--yes")

    assert cli.json("verify")["warnings"] == []


def test_a_failed_download_is_neither_tried_nor_asked_about_again(cli: Cli, registry, plugin) -> None:
    cli.ok("add", plugin(), Plugin("plain").write(cli.cwd / "plain"), "--yes")
    publish(registry, library("dep", "1.1.0"))
    registry.put("dep/-/dep-1.1.0.tgz", Reply(400))
    plugin(version="2.0.0")
    Plugin("plain", "2.0.0").hook("true").write(cli.cwd / "plain")

    screen = cli.terminal("update", answers=["y", "y"]).stdout

    assert (screen.count("Allow `kit`"), screen.count("Allow `plain`")) == (1, 1)
    assert [request.path for request in registry.log].count("/dep/-/dep-1.1.0.tgz") == 1
    assert {name: row["version"] for name, row in cli.listed().items()} == {"kit": "1.0.0", "plain": "2.0.0"}


def test_a_new_dependency_whose_packages_fail_holds_back_only_what_needs_it(cli: Cli, registry, plugin) -> None:
    repo = cli.subscribe(Marketplace("shop", Plugin("app"), Plugin("plain")))
    cli.ok("add", "app@shop", "plain@shop")
    needed = with_lockfile(needing({"dep": "*"}), registry, "dep")
    repo.commit(Marketplace("shop", Plugin("app", "2.0.0", dependencies=["kit"]), Plugin("plain", "2.0.0"), needed))
    registry.put("dep/-/dep-1.0.0.tgz", Reply(400))

    assert cli.statuses("update", "--yes", exit_code=1) == {"app": "failed", "plain": "updated"}


def test_a_running_pi_keeps_its_packages_through_an_update_and_gc(cli: Cli, registry, plugin) -> None:
    def release(version: str) -> Path:
        guard = "node -e \"console.error(require('${CLAUDE_PLUGIN_ROOT}/node_modules/dep')); process.exit(2)\""
        return with_lockfile(needing({"dep": "*"}, version).hook(guard), registry, "dep").write(cli.cwd / "kit")

    cli.ok("add", release("1.0.0"), "--yes")
    with Pi(cli) as pi:
        publish(registry, library("dep", "1.1.0"))
        release("2.0.0")
        cli.ok("update", "--yes")
        cli.ok("gc")

        assert (pi.tool(bash("true")), loaded(cli)) == ("dep@1.0.0", ["dep@1.1.0"])
