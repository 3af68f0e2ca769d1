"""Where packages may come from, and what a bad one does."""

import io
import random
import tarfile

import pytest
from kit import Cli, Marketplace, Plugin, Registry, Reply, Server, Tree, stable, tarball
from kit.archives import tar_member
from kit.packages import edit_lockfile, library, loaded, locked, needing, publish, sets, with_lockfile

from piplug.errors import PiplugError
from piplug.model.package_pins import parse_pin
from piplug.packages.lockfile import read_lockfile
from piplug.plugin.needs import Needs
from piplug.sources.npmrc import ask_registry

WAY_OUT = (
    "Ask the plugin's author to lock packages from a registry. "
    "To go without packages, pass `--no-packages` to `add` or `update`"
)


@pytest.fixture
def plugin(registry: Registry) -> Plugin:
    publish(registry, library("dep"))
    return with_lockfile(needing({"dep": "^1"}), registry, "dep")


def add(cli: Cli, plugin: Plugin) -> tuple:
    return "add", plugin.write(cli.cwd / "kit"), "--yes"


@pytest.mark.parametrize("address", ["git+https://git.test/acme/dep.git#abc", "file:../dep", "{other}/dep-1.0.0.tgz"])
def test_a_lockfile_that_points_elsewhere_is_refused_by_name(cli: Cli, registry, serve, plugin, address) -> None:
    other = serve(Server())
    edit_lockfile(plugin, "dep", resolved=(address := address.format(other=other.url)))
    message = f"`package-lock.json` takes `dep` from `{address}`, which is not one of your npm registries"

    error = cli.refused(*add(cli, plugin))

    assert (error["message"], error["hint"]) == (f"`kit`: {message}", WAY_OUT)
    assert (other.requests, registry.requests) == (0, 0)


def test_show_warns_of_what_add_would_refuse(cli: Cli, plugin: Plugin) -> None:
    edit_lockfile(plugin, "dep", integrity=None)

    warnings = cli.json("show", plugin.write(cli.cwd / "kit"))["warnings"]

    assert warnings == ["kit: `package-lock.json` has no integrity hash for `dep`"]
    assert cli.refused(*add(cli, plugin))["code"] == "integrity"


def test_npms_default_registry_stands_for_the_users(cli: Cli, plugin: Plugin, monkeypatch) -> None:
    monkeypatch.setenv("PATH", cli.env["PATH"])
    edit_lockfile(plugin, "dep", resolved=f"{ask_registry(default=True)}dep/-/dep-1.0.0.tgz")

    cli.ok(*add(cli, plugin))

    assert loaded(cli) == ["dep@1.0.0"]


def test_what_only_development_needs_is_neither_judged_nor_fetched(cli: Cli, registry, plugin: Plugin) -> None:
    lock = plugin.read_json("package-lock.json", {})
    lock["packages"]["node_modules/tester"] = {"resolved": "git+https://git.test/acme/tester.git", "dev": True}

    cli.ok(*add(cli, plugin.json("package-lock.json", lock)))

    assert ([request.path for request in registry.log], cli.calls("npm")) == (["/dep/-/dep-1.0.0.tgz"], [])


def test_a_lockfile_that_lacks_a_dependency_is_set_aside_for_a_fresh_resolution(cli: Cli, registry, plugin) -> None:
    publish(registry, library("dep", "2.0.0"))

    warnings = cli.json(*add(cli, plugin.include("", needing({"dep": "^2"}))))["warnings"]

    assert warnings == [
        "kit: `package-lock.json` does not hold the `dep` that is asked for, so that file is not followed"
    ]
    assert loaded(cli) == ["dep@2.0.0"]


@pytest.mark.parametrize("origin", ["git+{other}/far.git", "{other}/far.tgz"])
def test_resolving_follows_no_dependency_to_git_or_another_host(cli: Cli, registry, serve, origin: str) -> None:
    other = serve(Server())
    origin = origin.format(other=other.url)
    publish(registry, library("dep", dependencies={"far": origin}))
    cli.stub("git")

    error = cli.refused(*add(cli, needing({"dep": "^1"})))

    assert (
        error["message"] == f"`kit`: `dep@1.0.0` takes `far` from `{origin}`, which is not one of your npm registries"
    )
    assert (other.requests, cli.calls("git")) == (0, [])


def test_an_optional_dependency_from_elsewhere_is_passed_over(cli: Cli, registry, serve) -> None:
    other = serve(Server())
    publish(registry, library("dep", optionalDependencies={"far": f"{other.url}/far.tgz"}))

    cli.ok(*add(cli, needing({"dep": "^1"})))

    assert (locked(cli), other.requests) == ({"dep": "dep@1.0.0"}, 0)


@pytest.mark.parametrize("fields", [{"optionalDependencies": {"far": "acme/far"}}, {"overrides": {"far": "acme/far"}}])
def test_a_plugins_own_dependency_from_git_never_reaches_npm(cli: Cli, registry, fields: dict) -> None:
    error = cli.refused(*add(cli, needing({"dep": "^1"}, **fields)))

    assert (
        error["message"] == "`kit`: `package.json` takes `far` from `acme/far`, which is not one of your npm registries"
    )
    assert cli.calls("npm") == []


def test_a_package_that_the_registry_lacks_is_named(cli: Cli, registry) -> None:
    assert cli.refused(*add(cli, needing({"@acme/gone": "^1"})))["message"] == (
        "`kit`: The registry has no package `@acme/gone`"
    )


def test_resolving_offline_makes_no_request(cli: Cli, registry) -> None:
    assert (cli.refused(*add(cli, needing({"dep": "^1"})), "--offline")["code"], registry.requests) == ("offline", 0)


def test_npms_release_age_holds_for_packages(cli: Cli, registry) -> None:
    publish(registry, library("dep"), library("dep", "1.1.0"))
    registry.packages["dep"]["time"] = {"1.0.0": "2020-01-01T00:00:00Z", "1.1.0": "2999-01-01T00:00:00Z"}
    cli.npmrc(f"registry={registry.url}/", "min-release-age=7")

    cli.ok(*add(cli, needing({"dep": "latest"})))

    assert locked(cli) == {"dep": "dep@1.0.0"}


def test_a_registry_that_keeps_tarballs_elsewhere_is_asked_where(cli: Cli, registry, plugin: Plugin) -> None:
    moved = registry.put("download/1234", registry.files.pop("/dep/-/dep-1.0.0.tgz"))
    registry.packages["dep"]["versions"]["1.0.0"]["dist"]["tarball"] = moved

    cli.ok(*add(cli, plugin))

    assert loaded(cli) == ["dep@1.0.0"]


@pytest.mark.parametrize("reply", [Reply(400), Reply(body=tarball(library("other")))], ids=["dead", "wrong hash"])
def test_a_failed_download_leaves_the_old_version_and_holds_back_no_other_plugin(cli, registry, plugin, reply) -> None:
    cli.ok(*add(cli, plugin), Plugin("plain").write(cli.cwd / "plain"))
    publish(registry, library("dep", "1.1.0"))
    with_lockfile(needing({"dep": "^1"}, "2.0.0"), registry, "dep").write(cli.cwd / "kit")
    Plugin("plain", "2.0.0").write(cli.cwd / "plain")
    registry.put("dep/-/dep-1.1.0.tgz", reply)

    assert cli.statuses("update", "--yes", exit_code=1) == {"kit": "failed", "plain": "updated"}

    assert (loaded(cli), len(sets(cli))) == (["dep@1.0.0"], 1)
    cli.ok("verify")


def published_as(registry: Registry, data: bytes) -> Plugin:
    registry.publish(library("dep"), data=data)
    return with_lockfile(needing({"dep": "^1"}), registry, "dep")


def test_a_tarball_cannot_write_outside_its_package(cli: Cli, registry) -> None:
    plugin = published_as(registry, tarball(library("dep"), extra=[tar_member("package/../../escaped")]))

    assert cli.refused(*add(cli, plugin))["message"] == (
        "`kit`: The path `package/../../escaped` leaves the package `dep`, or is not portable"
    )


def test_links_in_a_tarball_and_programs_outside_it_are_passed_over(cli: Cli, registry) -> None:
    package = library("dep", bin={"out": "../../contents.json", "../up": "index.js"}).link("secret", str(cli.home))

    cli.ok(*add(cli, published_as(registry, tarball(package))))

    modules = sets(cli)[0] / "node_modules"
    names = sorted(str(path.relative_to(modules)) for path in modules.glob("*/*"))
    assert names == [".bin/up", "dep/index.js", "dep/package.json"]


def test_the_cap_holds_before_the_bytes_are_written(cli: Cli, registry) -> None:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.fileobj.write(tar_member("package/huge", size=3 << 30).tobuf())

    error = cli.refused(*add(cli, published_as(registry, packed.getvalue())))

    assert error["message"] == "`kit`: Its Node packages are over the limit of 2.0 GiB"


def test_a_policy_holds_for_each_package_also_after_the_install(cli: Cli, registry, plugin: Plugin) -> None:
    def allow(*sources: str) -> None:
        Tree().file("policy.toml", f"allowed_sources = {[str(cli.cwd / '*'), *sources]}").write(cli.store.parent)

    allow("npm:@acme/*")
    assert "does not allow `npm:dep`" in cli.refused(*add(cli, plugin))["message"]
    assert registry.requests == 0

    allow("npm:dep")
    cli.ok(*add(cli, plugin), "--disabled")
    allow()
    assert "does not allow `npm:dep`" in cli.refused("enable", "kit", "--yes")["message"]


def test_a_policy_that_requires_pins_wants_a_lockfile_of_a_marketplaces_plugin(cli: Cli, registry) -> None:
    cli.subscribe(Marketplace("shop", needing({"dep": "^1"})))
    Tree().file("policy.toml", "require_pins = true").write(cli.store.parent)

    assert stable(cli.refused("add", "kit@shop", "--yes")["message"]) == (
        "`kit`: The policy in `<tmp>/machine/home/agent/pi-claude/policy.toml` requires pins, "
        "and no npm lockfile pins its Node packages"
    )


def test_any_lockfile_gives_pins_that_stay_in_their_folder_or_a_clear_error(tmp_path) -> None:
    rng = random.Random(16)
    names = ["a", "b", "@s/c", "..", "a/../..", "", "a b", "node_modules", "é"]
    values = [None, True, 1, "1.0.0", "1.0.0 direct", "sha512-AA==", "../x", "http://[", [], ["linux"], [{}], {"a": 1}]
    keys = ["version", "integrity", "resolved", "name", "os", "link", "inBundle", "peerDependenciesMeta"]
    accepted = 0
    for _ in range(400):
        row = {"version": "1.0.0", "integrity": "sha512-AA==", "dependencies": {rng.choice(names): "*"}}
        rows = {name: row | {rng.choice(keys): rng.choice(values)} for name in names}
        modern = {"packages": {f"node_modules/{name}": row for name, row in rows.items()}}
        Tree().json("lock.json", rng.choice([modern, {"dependencies": rows}])).write(tmp_path)
        try:
            reading = read_lockfile(str(tmp_path), "lock.json", Needs({"a": "^1"}, {}, {}, False), lambda *_: True)
        except PiplugError:
            continue
        for pin in reading.pins:
            assert ".." not in pin.place.split("/") and parse_pin(pin.place, pin.line) == pin
            accepted += 1
    assert accepted > 100
