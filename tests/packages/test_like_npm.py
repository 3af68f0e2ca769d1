"""Real `npm ci` is the control: from one lockfile, piplug gives the same files, modes and links."""

import sys
from pathlib import Path

import pytest
from kit import Cli, Plugin, Registry, read_tree
from kit.packages import library, needing, publish, run_npm, sets, with_npm


@pytest.fixture
def plugin(cli: Cli, registry: Registry, serve) -> Plugin:
    private = serve(Registry(authorization="Bearer dummy-token"))
    login = f"{private.url.removeprefix('http:')}/:_authToken=dummy-token"
    cli.npmrc(f"registry={registry.url}/", f"@acme:registry={private.url}/", login)
    publish(
        private,
        library("@acme/cli", bin="index.js", dependencies={"shared": "^1"}).file("index.js", "#!/bin/sh\r\ntrue\r\n"),
    )
    native = {"native-here": "*", "native-there": "*", "native-not-here": "*"}
    bundler = library("bundler", dependencies={"inner": "*"}, bundleDependencies=["inner"])
    publish(
        registry,
        library("shared", bin={"shared": "./index.js"}),
        library("shared", "2.0.0", bin={"shared": "index.js", "absent": "absent.js"}).script("run.sh"),
        library("wrapper", optionalDependencies=native, peerDependencies={"peer": "*"}),
        library("native-here", os=[sys.platform]),
        library("native-there", os=["aix"], cpu=["ppc64"]),
        library("native-not-here", os=[f"!{sys.platform}"]),
        library("peer"),
        library("tester"),
        bundler.include("node_modules/inner", library("inner")),
    )
    dependencies = {"@acme/cli": "*", "shared": "^2", "wrapper": "*", "bundler": "*", "alias": "npm:peer@1"}
    return needing(dependencies, devDependencies={"tester": "*"})


def by_npm(cli: Cli, plugin: Plugin, version: int) -> tuple[Path, dict]:
    """The plugin's folder with the lockfile that npm writes, and what `npm ci` makes of that."""
    folder = plugin.write(cli.cwd / "kit")
    run_npm(cli, folder, "install", "--package-lock-only", f"--lockfile-version={version}")
    control = plugin.file("package-lock.json", (folder / "package-lock.json").read_bytes()).write(cli.cwd / "control")
    run_npm(cli, control, "ci", "--ignore-scripts", "--omit=dev")
    files = read_tree(control / "node_modules")
    del files[".package-lock.json"]
    return folder, files


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_lockfile_gives_what_npm_ci_gives(cli: Cli, plugin: Plugin, version: int) -> None:
    folder, expected = by_npm(cli, plugin, version)

    cli.ok("add", folder, "--yes")

    assert read_tree(sets(cli)[0] / "node_modules") == expected
    assert {".bin/cli", "@acme/cli/node_modules/.bin/shared", "bundler/node_modules/inner/index.js"} < expected.keys()
    assert "native-here/index.js" in expected and "native-there/index.js" not in expected


def test_without_a_lockfile_npm_resolves_to_the_same(cli: Cli, plugin: Plugin) -> None:
    folder, expected = by_npm(cli, plugin, 3)
    (folder / "package-lock.json").unlink()

    cli.ok("add", folder, "--yes")

    assert read_tree(sets(cli)[0] / "node_modules") == expected
    assert "127.0.0.1" not in cli.index.read_text()


def test_two_homes_and_a_bundle_get_the_same_packages_after_newer_ones_are_published(cli: Cli, verdaccio) -> None:
    settings = f"registry={verdaccio.url}/", f"{verdaccio.url.removeprefix('http:')}/:_authToken={verdaccio.token}"
    cli.npmrc(*settings)
    verdaccio.publish(library("inner"))
    verdaccio.publish(library("outer", dependencies={"inner": "^1"}))
    cli.host.publish(needing({"outer": "^1"}))
    cli.ok("add", "acme/kit", "--project", "--yes")
    verdaccio.publish(library("inner", "1.1.0"))
    verdaccio.publish(library("outer", "1.1.0", dependencies={"inner": "^1"}))
    second, third = with_npm(cli.another("second"), *settings), cli.another("third")

    second.ok("sync", "--frozen", "--yes", cwd=cli.cwd)
    second.ok("bundle", third.cwd / "all.tar.zst", "--offline", cwd=cli.cwd)
    third.ok("sync", "--from", "all.tar.zst", "--offline", "--yes", env={"PATH": "/nonexistent"})

    first, *others = [read_tree(sets(machine)[0]) for machine in (cli, second, third)]
    assert others == [first, first] and first["node_modules/inner/index.js"].data.endswith(b'"inner@1.0.0";\n')
    assert "127.0.0.1" not in (cli.cwd / "piplug.lock").read_text() and second.calls("npm") == []
