"""`sync` and `bundle`: the same bytes on every machine."""

import random
import shutil
from collections.abc import Callable

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Proxy, Registry, Server, read_tree, stable, zipped
from kit.plugin import Entries
from kit.project import (
    LOCK,
    WANTED,
    clone,
    locked,
    project_files,
    pull,
    snapshot_path,
    unpack,
    want,
    wanted,
    write_lock,
)
from kit.tls import Authority


def trees(result: dict) -> dict[str, Entries]:
    return {row["name"]: read_tree(row["path"]) for row in result["plugins"]}


def test_every_kind_of_source_gives_the_same_trees_from_the_lock_and_from_a_bundle(
    cli: Cli, host: GitHost, registry: Registry, serve: Callable, authority: Authority
) -> None:
    plugins = {
        "git": Plugin("git").hook().script("run.sh").link("alias.sh", "run.sh").file("dos.txt", "a\r\nb\n"),
        "listed": Plugin("listed", dependencies=["needed"]).skill(),
        "needed": Plugin("needed").file("large.bin", random.Random(1).randbytes(2_500_000)),
        "npm": Plugin("npm").script("bin/tool"),
        "zip": Plugin("zip").skill().file("naïve name.txt"),
    }
    files = serve(Server(tls=authority.context))
    proxy = serve(Proxy({"files.test:443": files}))
    network = proxy.env | {"no_proxy": "127.0.0.1", "SSL_CERT_FILE": str(authority.file)}
    repo = host.publish(plugins["git"])
    repo.tag("v1.0.0", annotated=True)
    shop = cli.subscribe(Marketplace("shop", plugins["listed"], plugins["needed"]))
    registry.publish(plugins["npm"])
    files.put("zip.zip", zipped(plugins["zip"]))
    specs = ["acme/git", "listed@shop", "npm:npm", "https://files.test/zip.zip"]
    expected = {name: plugin.entries for name, plugin in plugins.items()}

    assert trees(cli.json("add", *specs, "--project", "--yes", env=network)) == expected
    first = project_files(cli)
    (cli.cwd / LOCK).unlink()
    cli.ok("sync", "--yes", env=network)
    assert project_files(cli) == first

    repo.commit(Plugin("git").skill("moved"), tag="v1.0.0")
    shop.commit(Marketplace("shop", Plugin("listed", "2.0.0")))
    registry.publish(Plugin("npm", "1.1.0"))
    second = clone(cli)
    second.npmrc(f"registry={registry.url}/")
    second.git_config("core", autocrlf="true")
    assert trees(second.json("sync", "--frozen", "--yes", env=network)) == expected
    assert project_files(second) == first

    bundle, again = cli.home / "plugins.tar.zst", second.home / "again.tar.zst"
    cli.ok("bundle", bundle, "--offline")
    second.ok("bundle", again, "--offline")
    assert bundle.read_bytes() == again.read_bytes()
    assert unpack(bundle).entries.keys() == {LOCK, *(snapshot_path(row["digest"]) for row in locked(cli).values())}

    for server in (host, registry, files, proxy):
        server.stop()
    third, bare = clone(cli, "third"), cli.another("bare")
    assert trees(third.json("sync", "--frozen", "--from", bundle, "--yes")) == expected
    assert trees(bare.json("sync", "--offline", "--from", bundle, "--yes")) == expected
    assert project_files(third) == first and project_files(bare)[LOCK] == first[LOCK]
    assert set(bare.statuses("sync", "--frozen", "--offline").values()) == {"current"}


@pytest.fixture
def fresh_clone(cli: Cli, host: GitHost) -> Cli:
    """A colleague's machine with a project of two plugins, before any `sync`."""
    host.publish(Plugin("notes").skill())
    host.publish(Plugin("guard").hook())
    cli.ok("add", "acme/notes", "acme/guard", "--project", "--yes")
    other = clone(cli)
    host.log.clear()
    return other


def test_a_clone_activates_and_fetches_nothing_before_sync(fresh_clone: Cli, host: GitHost) -> None:
    assert fresh_clone.listed() == {}
    assert fresh_clone.refused("sync", "--offline", "--yes")["code"] == "offline"
    assert host.log == []


def test_the_first_sync_asks_about_the_plugins_that_run_something(fresh_clone: Cli) -> None:
    assert fresh_clone.statuses("sync", "--dry-run") == {"guard": "added", "notes": "added"}
    consent = fresh_clone.asked("sync")
    assert list(consent) == ["guard"]
    fresh_clone.ok("sync", "--accept", consent["guard"]["token"])


def test_a_second_sync_changes_nothing_and_makes_no_request(fresh_clone: Cli, host: GitHost) -> None:
    fresh_clone.ok("sync", "--yes")
    host.log.clear()
    before = fresh_clone.picture()
    assert fresh_clone.statuses("sync") == {"guard": "current", "notes": "current"}
    assert fresh_clone.picture() == before
    assert host.log == []


def test_sync_restores_a_deleted_tree_with_no_request(cli: Cli, fresh_clone: Cli, host: GitHost) -> None:
    rows = fresh_clone.json("sync", "--yes")["plugins"]
    host.log.clear()
    shutil.rmtree(rows[0]["path"])
    assert trees(fresh_clone.json("sync")) == trees(cli.json("list"))
    assert host.log == []


def test_sync_adds_moves_switches_and_removes_in_one_transaction(cli: Cli, host: GitHost) -> None:
    repos = {name: host.publish(Plugin(name).skill()) for name in ("moved", "off", "gone", "new", "own")}
    cli.ok("add", "acme/moved", "acme/off", "acme/gone", "--project")
    other = clone(cli)
    other.ok("sync")
    other.ok("add", "acme/own")
    repos["moved"].release(Plugin("moved", "2.0.0").skill())
    repos["off"].release(Plugin("off", "2.0.0").skill())
    off = {"source": "acme/off", "enabled": False}
    want(cli, plugins={"moved": "acme/moved@v2.0.0", "off": off, "new": "acme/new"})
    before = project_files(cli)

    error = cli.refused("sync", "--frozen")
    assert error["code"] == "lock-outdated"
    assert error["message"] == (
        "`piplug.lock` does not match `piplug.toml`: `gone` is no longer wanted; `moved` is locked to "
        "another source or version; `new` is not locked; `off` is switched differently"
    )
    assert project_files(cli) == before
    statuses = {"moved": "updated", "off": "disabled", "gone": "removed", "new": "added"}
    assert cli.statuses("sync") == statuses
    assert locked(cli)["off"]["version"] == "1.0.0"

    pull(other, cli)
    hidden = repos["new"].path.rename(host.root / "hidden")
    other.refused("sync", "--frozen")
    hidden.rename(repos["new"].path)
    assert other.statuses("sync", "--frozen") == statuses
    assert other.installed() == ["own"]


def test_content_that_differs_from_its_locked_digest_is_refused(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    folder = Plugin("local").skill().write(cli.cwd / "local")
    cli.ok("add", "acme/notes", "./local", "--project")
    rows = locked(cli)

    (folder / "later.md").write_text("Not locked.")
    error = clone(cli).refused("sync", "--yes")
    assert error["code"] == "integrity"
    assert stable(error["message"]) == "`local`: Its source holds sha256:<digest>, but sha256:<digest> is recorded"

    # The store has a snapshot with this digest, which says nothing about what the commit holds.
    rows["notes"]["digest"] = rows["local"]["digest"]
    write_lock(cli, rows)
    assert cli.refused("sync", "--yes")["code"] == "integrity"


def test_frozen_needs_a_lock_with_exactly_the_dependencies_that_are_needed(cli: Cli, host: GitHost) -> None:
    cli.subscribe(Marketplace("shop", Plugin("app", dependencies=["base"]), Plugin("base").skill()))
    cli.ok("add", "app@shop", "--project")
    rows, other = locked(cli), clone(cli)

    (other.cwd / LOCK).unlink()
    assert other.refused("sync", "--frozen")["code"] == "lock-outdated"
    for changed in ({"app": rows["app"]}, rows | {"stowaway": rows["base"]}):
        write_lock(other, changed)
        assert other.refused("sync", "--frozen", "--yes")["code"] == "lock-outdated"

    other.ok("sync")
    assert list(other.listed()) == ["app", "base"]
    assert locked(other) == rows


def test_a_folder_or_a_static_host_serves_like_the_bundle(
    cli: Cli, host: GitHost, serve: Callable, authority: Authority
) -> None:
    plugin = Plugin("notes").skill()
    host.publish(plugin)
    cli.ok("add", "acme/notes", "--project")
    bundle = cli.home / "plugins.tar.zst"
    clone(cli, "never-synced").ok("bundle", bundle)
    files = serve(Server(tls=authority.context))
    for name, entry in unpack(bundle).entries.items():
        files.put(f"fleet/{name}", entry.data)
    places = [
        unpack(bundle).write(cli.home / "unpacked"),
        f"{files.url}/fleet/",
        files.put("plugins.tar.zst", bundle.read_bytes()),
    ]
    host.log.clear()

    for number, place in enumerate(places):
        other = cli.another(str(number))
        other.env["SSL_CERT_FILE"] = str(authority.file)
        assert trees(other.json("sync", "--from", place)) == {"notes": plugin.entries}
        assert wanted(other) == wanted(cli)
    assert host.log == []

    files.log.clear()
    empty = cli.another()
    assert empty.refused("sync", "--from", places[1], "--offline")["code"] == "offline"
    assert empty.refused("sync", "--from", "http://plain.test/fleet")["code"] == "unsafe-address"
    assert files.log == []


def test_a_lock_saved_with_windows_line_ends_is_left_as_it_is(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill().skill("other"))
    cli.ok("add", "acme/notes", "--project")
    cli.ok("disable", "notes:other", "--project")
    other = clone(cli)
    for name in (WANTED, LOCK):
        (other.cwd / name).write_bytes(project_files(cli)[name].replace(b"\n", b"\r\n"))
    before = project_files(other)

    assert other.statuses("sync", "--frozen") == {"notes": "added"}
    assert project_files(other) == before
    assert other.listed()["notes"]["disabled_components"] == ["other"]


def test_a_file_edited_while_the_question_waits_is_not_overwritten(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("guard").hook())
    host.publish(Plugin("notes").skill())
    want(cli, plugins={"guard": "acme/guard"})

    def edit_then_agree() -> str:
        want(cli, plugins={"guard": "acme/guard", "notes": "acme/notes"})
        return "y"

    assert cli.terminal("sync", answers=[edit_then_agree]).exit_code == 0
    assert list(wanted(cli)["plugins"]) == list(locked(cli)) == ["guard", "notes"]
