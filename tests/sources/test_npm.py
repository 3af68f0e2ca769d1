"""Plugins from an npm registry."""

import tarfile
from collections.abc import Callable

from kit import Cli, Marketplace, Plugin, Proxy, Registry, Server, read_tree, tarball
from kit.archives import tar_member
from kit.server import basic


def npm(package: str, **fields: str) -> dict[str, str]:
    return {"source": "npm", "package": package, **fields}


def test_a_package_is_unpacked_and_nothing_in_it_runs(cli: Cli, registry: Registry) -> None:
    spy = str(cli.stub("spy"))
    package = {"scripts": dict.fromkeys(["preinstall", "postinstall", "prepare"], spy), "dependencies": {"dep": "1"}}
    plugin = Plugin("notes").skill().script("hooks/run.sh").json("package.json", package)
    registry.publish(plugin, package="@acme/notes", data=tarball(plugin, top="any-name"))
    cli.stub("npm")

    row = cli.plugin("add", "npm:@acme/notes", "--yes")

    assert (row["name"], row["source"], row["digest"]) == ("notes", "npm:@acme/notes", f"sha256:{row['sha']}")
    assert read_tree(row["path"]) == plugin.entries
    assert cli.calls("spy") == cli.calls("npm") == []
    assert [request.path.lower() for request in registry.log] == ["/@acme%2fnotes", "/@acme/notes/-/notes-1.0.0.tgz"]


def test_versions_are_chosen_as_npm_chooses_them(cli: Cli, registry: Registry) -> None:
    tags = {"1.0.0": "", "1.2.0": "latest", "1.5.0": "", "2.0.0": "", "2.1.0": "", "3.0.0-rc.1": "next"}
    for version, tag in tags.items():
        registry.publish(Plugin("notes", version), tag=tag)
    registry.publish(Plugin("notes", "2.2.0"), tag="", deprecated="Do not use")
    wanted = {
        "*": "1.2.0",
        "^1.0.0": "1.2.0",
        "~1.5": "1.5.0",
        ">= 2.0.0": "2.1.0",
        "2.2.0": "2.2.0",
        "next": "3.0.0-rc.1",
        "^3.0.0-rc.0": "3.0.0-rc.1",
    }
    shop = Marketplace("shop").entry("inline", npm("notes@1.0.0"))
    for number, request in enumerate(wanted):
        shop.entry(f"p{number}", npm("notes", version=request))
    cli.subscribe(shop)

    rows = cli.json("add", "inline", *(f"p{number}" for number in range(len(wanted))))["plugins"]

    assert [row["version"] for row in rows] == ["1.0.0", *wanted.values()]
    for spec in ("npm:notes@^4", "npm:notes@nightly", "npm:absent"):
        assert cli.refused("add", spec)["code"] == "not-found"


def test_update_follows_latest_and_holds_an_exact_version(cli: Cli, registry: Registry) -> None:
    for name in ("free", "exact"):
        registry.publish(Plugin(name))
    cli.ok("add", "npm:free", "npm:exact@1.0.0")
    for name in ("free", "exact"):
        registry.publish(Plugin(name, "2.0.0"))

    assert cli.statuses("update") == {"free": "updated", "exact": "pinned"}
    assert cli.plugin("update", "exact@2.0.0")["version"] == "2.0.0"


def test_a_download_must_match_its_strongest_published_digest(cli: Cli, registry: Registry) -> None:
    other = registry.publish(Plugin("other"))["dist"]
    registry.publish(Plugin("strong"))["dist"]["integrity"] = other["integrity"]
    old = registry.publish(Plugin("old"))["dist"]
    honest = old["shasum"]
    del old["integrity"]
    old["shasum"] = other["shasum"]

    assert cli.refused("add", "npm:strong")["code"] == "integrity"
    assert cli.refused("add", "npm:old")["code"] == "integrity"
    old["shasum"] = honest
    assert cli.statuses("add", "npm:old") == {"old": "added"}


def test_a_bad_member_or_a_broken_stream_refuses_the_whole_tarball(cli: Cli, registry: Registry) -> None:
    plugin = Plugin("notes").skill()
    members = [
        ("unsafe-link", tar_member("package/link", type=tarfile.SYMTYPE, linkname="skills")),
        ("unsafe-link", tar_member("package/hard", type=tarfile.LNKTYPE, linkname="package/skills/greet/SKILL.md")),
        ("unsafe-path", tar_member("package/pipe", type=tarfile.FIFOTYPE)),
        ("unsafe-path", tar_member("package/../../planted")),
    ]
    cases = [(code, tarball(plugin, extra=[member])) for code, member in members]

    for code, data in [*cases, ("bad-archive", tarball(plugin)[:-12]), ("bad-archive", b"<html>")]:
        registry.publish(plugin, data=data)
        assert cli.refused("add", "npm:notes")["code"] == code


def test_packages_that_are_not_from_a_registry_are_refused_by_name(cli: Cli, host: Server, serve: Callable) -> None:
    # The proxy has no routes: it would record an attempt, and forward nothing.
    proxy = serve(Proxy())
    packages = {
        "alias": "notes@npm:other@1",
        "file": "file:../notes",
        "folder": "./notes",
        "git": "git+https://code.test/acme/notes.git",
        "shorthand": "acme/notes",
        "http": "http://files.test/notes.tgz",
        "login": "https://user:dummy-password@files.test/notes.tgz",
        "forge": "https://github.com/acme/notes/archive/v1.tar.gz",
    }
    shop = Marketplace("shop")
    for name, package in packages.items():
        shop.entry(name, npm(package))
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))
    cli.npmrc("registry=https://npm.test/")

    messages = [
        "`alias`: The npm package `notes@npm:other@1` is an alias",
        "`file`: The npm package `file:../notes` is a local path",
        "`folder`: The npm package `./notes` is a local path",
        "`git`: The npm package `git+https://code.test/acme/notes.git` is a git address",
        "`shorthand`: The npm package `acme/notes` is a git address",
        "`http`: The npm package `http://files.test/notes.tgz` is an unencrypted link",
        "`login`: The npm package `https://files.test/notes.tgz` is a link with a user name or password",
        ("`forge`: The npm package `https://github.com/acme/notes/archive/v1.tar.gz` is a tarball on a git host"),
    ]

    for name, message in zip(packages, messages, strict=True):
        error = cli.refused("add", f"{name}@shop", env=proxy.env)
        assert error["code"] == "invalid-spec"
        assert error["message"] == message and "dummy-password" not in str(error)
    assert proxy.log == host.log == []


def test_a_scope_uses_its_own_registry_and_only_that_sees_the_token(
    cli: Cli, registry: Registry, serve: Callable
) -> None:
    private = serve(Registry(authorization="Bearer dummy-token"))
    private.publish(Plugin("alpha"), package="@acme/alpha")
    registry.publish(Plugin("public"))
    scope = [f"registry={registry.url}", "; a comment", f"@acme:registry={private.url}/"]

    cli.npmrc(*scope)
    assert cli.refused("add", "npm:@acme/alpha")["code"] == "auth"
    cli.npmrc(*scope, f"//127.0.0.1:{private.port}/:_authToken=${{TEAM_TOKEN}}")
    cli.ok("add", "npm:@acme/alpha", "npm:public", env={"TEAM_TOKEN": "dummy-token"})

    assert registry.credentials_seen() == set()
    assert not [request for request in registry.log if "acme" in request.path]


def test_the_environment_beats_the_users_npmrc_and_a_projects_is_ignored(
    cli: Cli, registry: Registry, serve: Callable
) -> None:
    chosen = serve(Registry(authorization=basic("ci:dummy-password")))
    project = serve(Registry())
    chosen.publish(Plugin("notes"))
    registry.publish(Plugin("other"))
    (cli.cwd / ".npmrc").write_text(f"registry={project.url}\n")
    cli.npmrc(f"registry={registry.url}", f"//127.0.0.1:{chosen.port}/:_auth={basic('ci:dummy-password').split()[1]}")

    cli.ok("add", "npm:notes", env={"NPM_CONFIG_REGISTRY": chosen.url})
    cli.ok("add", "npm:other")

    assert project.log == []


def test_with_no_registry_set_npm_is_asked_and_without_npm_the_setting_is_named(cli: Cli, serve: Callable) -> None:
    registry = serve(Registry())
    registry.publish(Plugin("notes"))
    cli.env["PATH"] = str(cli.bin)

    assert (
        cli.refused("add", "npm:notes")["hint"]
        == "Put `registry=<address>` in `~/.npmrc`, or set `npm_config_registry`"
    )

    cli.stub("npm", f'[ "$PWD" = "{cli.cwd}" ] || echo {registry.url}/')
    cli.ok("add", "npm:notes")
    assert [call.split()[:3] for call in cli.calls("npm")] == [["config", "get", "registry"]]


def test_adding_a_range_again_keeps_the_version(cli: Cli, registry: Registry) -> None:
    registry.publish(Plugin("notes", "2.1.0"))
    cli.ok("add", "npm:notes@^2")
    registry.publish(Plugin("notes", "2.2.0"))

    assert cli.plugin("add", "npm:notes@^2")["version"] == "2.1.0"
    assert cli.plugin("update")["version"] == "2.2.0"
