"""What can be audited, what is contacted, and what is kept."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import signal
import time
from collections.abc import Callable
from pathlib import Path

import pytest
from auditing import ROOT, audit, found, pinned, shop, statuses, tags
from kit import Cli, GitHost, Marketplace, Plugin, Proxy, Registry, Reply, Repo, Tree, read_tree, zipped
from kit.server import basic

CATALOG = ".claude-plugin/marketplace.json"


def test_one_plugin_from_each_kind_of_source(cli: Cli, host: GitHost, registry: Registry) -> None:
    plugin = Plugin("alpha").hook(f'"{ROOT}/absent.sh"')
    host.publish(plugin)
    registry.publish(plugin)
    plugin.write(cli.cwd / "alpha")

    reports = [audit(cli, spec) for spec in ("alpha", "acme/alpha", "npm:alpha", host.put("a.zip", zipped(plugin)))]

    assert [found(report) for report in reports] == [[("alpha", "missing-script")]] * 4
    assert len({report["entries"][0]["digest"] for report in reports}) == 1
    assert not cli.agent.exists()


def test_air_catalogs_loose_hooks_and_pi_packages(cli: Cli) -> None:
    Tree().json("air.json", {"name": "team", "catalogs": ["."]}).json(
        "plugins.json", {"tools": {"description": "Tools", "mcp_servers": ["notes"], "skills": ["absent"]}}
    ).json("mcp.json", {"notes": {"type": "http", "url": "http://notes.test/"}}).write(cli.cwd / "team")
    Plugin("loose", manifest=False).hook("npx tool@latest").write(cli.cwd / "loose")
    package = Tree().json("package.json", {"name": "package", "pi": {"extensions": ["./a.js"]}})
    package.file("a.js", "eval(atob('MQ=='))").write(cli.cwd / "package")

    air = audit(cli, "air:./team")

    assert found(air) == found(audit(cli, "air:./team#tools")) == [("tools", "cleartext-server"), ("tools", "left-out")]
    assert [rule for _, rule in found(audit(cli, "loose/hooks/hooks.json"))] == ["runtime-download"]
    assert found(audit(cli, "package")) == [("package", "encoded-payload")]

    cli.ok("add", "air:./team#tools", "./loose/hooks/hooks.json", "./package", "--yes")
    installed = sorted(rule for _, rule in found(audit(cli, "--installed")))
    assert installed == ["cleartext-server", "encoded-payload", "runtime-download"]


def test_a_registered_marketplace_or_one_of_its_entries(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", Plugin("alpha", mascot="owl"), Plugin("beta")))

    assert statuses(audit(cli, "shop")) == {"alpha": "checked", "beta": "checked"}
    assert statuses(audit(cli, "beta@shop")) == {"beta": "checked"}


def test_a_repository_that_is_also_an_unlisted_plugin(cli: Cli) -> None:
    Marketplace("shop", Plugin("alpha")).include("", Plugin("whole")).write(cli.cwd)

    assert statuses(audit(cli)) == {"alpha": "checked", "whole": "checked"}


@pytest.mark.parametrize("index", ['{"decoy": {"description": "Empty"}}', "{}", "{"])
def test_an_air_index_does_not_hide_the_plugin_that_holds_it(cli: Cli, index: str) -> None:
    plugin = Plugin("alpha", manifest=False).hook(f'"{ROOT}/absent"').json("air.json", {"name": "a", "catalogs": ["."]})

    assert ("alpha", "missing-script") in found(audit(cli, plugin.file("plugins.json", index).write(cli.cwd / "alpha")))


def test_a_broken_catalog_is_a_finding_with_its_line(cli: Cli) -> None:
    Tree().file(CATALOG, '{\n"name": "shop",\n"plugins": [,]\n}').write(cli.cwd)

    (finding,) = audit(cli)["findings"]

    assert (finding["rule"], finding["plugin"], finding["file"], finding["line"]) == ("schema", None, CATALOG, 3)


def test_faults_of_the_catalog_itself(cli: Cli) -> None:
    market = Marketplace("shop", Plugin("code-review"), Plugin("tool-10"), Plugin("tool-11"), owner=None, colour=1)
    market.catalog["renames"] = {"old": "nowhere", "withdrawn": None, "former": "code-review"}
    market.entry("code-reveiw", "./plugins/code-review").entry("bad name", "./")
    market.entry("quiet", "./plugins/tool-10", description=tags("say goodbye")).write(cli.cwd)

    assert found(audit(cli)) == [
        *(("", "claude-ignores"), ("", "claude-rejects"), ("", "claude-rejects"), ("", "schema")),
        *(("code-reveiw", "look-alike"), ("quiet", "hidden-text")),
    ]


def test_the_audit_descends_into_each_plugin_and_names_its_source_path(cli: Cli, host: GitHost) -> None:
    commit = host.repo("acme/mono").commit(Tree().include("tools/far", Plugin("far", description=7)))
    twice = Plugin("twice", hooks="./hooks/hooks.json").hook()
    Marketplace("shop", Plugin("near", keywords=1), twice).entry("far", pinned("mono", commit, path="tools/far")).write(
        cli.cwd
    )

    report = audit(cli)

    assert [(f["rule"], f["file"], f["source"]) for f in report["findings"]] == [
        ("field-type", "tools/far/.claude-plugin/plugin.json", "github:acme/mono"),
        ("field-type", "plugins/near/.claude-plugin/plugin.json", None),
    ]
    assert len(report["entries"][1]["runs"]) == 1


def test_a_command_source_never_runs(cli: Cli) -> None:
    cli.stub("build")
    market = Marketplace("shop", Plugin("user", dependencies=["made"]))
    market.entry("made", {"source": "command", "command": "build"}).write(cli.cwd)

    assert statuses(audit(cli, "--allow-local")) == {"user": "failed", "made": "skipped"}
    assert cli.calls("build") == []


def test_a_local_catalog_cannot_point_at_this_machine(cli: Cli, host: GitHost, serve: Callable) -> None:
    """Whatever slipped past the guard would reach only the proxy, which forwards nothing."""
    proxy = serve(Proxy())
    repo = host.publish(Plugin("inner"))
    market = Marketplace("shop", Plugin("user", dependencies=[{"name": "loopback", "version": "^1"}]))
    market.entry("loopback", {"source": "url", "url": f"{host.url}/acme/inner"})
    market.entry("path", {"source": "url", "url": str(repo.path)})
    market.entry("zip", {"source": "archive", "url": f"{host.url}/a.zip"})
    market.entry("registry", {"source": "npm", "package": "a", "registry": host.url})
    market.entry("link-local", {"source": "url", "url": "https://169.254.0.7/a.git"}).write(cli.cwd)

    report = audit(cli, env=proxy.env)
    errors = [(f["plugin"], f["rule"]) for f in report["findings"] if f["severity"] == "error"]
    assert errors == [(name, "dependency" if name == "user" else "unsafe-address") for name in sorted(statuses(report))]
    assert (proxy.log, host.requests) == ([], 0)

    allowed = audit(cli, "--allow-local", env=proxy.env | {"no_proxy": "127.0.0.1"})
    assert {name for name, status in statuses(allowed).items() if status == "checked"} == {"user", "loopback", "path"}
    assert [plugin for plugin, rule in found(allowed) if rule == "unsafe-address"] == ["link-local"]
    assert proxy.log == []


def test_a_submodule_of_a_local_revision_cannot_point_at_this_machine(cli: Cli, host: GitHost) -> None:
    inner = host.publish(Plugin("inner"))
    outer = host.repo("acme/outer")
    outer.commit(Plugin("outer"), tag="v1", submodules={"skills": (f"{host.url}/acme/inner", inner.head)})

    assert found(audit(cli, f"{outer.path}@v1")) == [("outer", "unsafe-address")]
    assert host.requests == 0


def test_credential_helpers_serve_an_audit(tmp_path: Path, serve: Callable) -> None:
    host = serve(GitHost(tmp_path / "private", authorization=basic("user:dummy-password")))
    cli = Cli(tmp_path / "person", host)
    Marketplace("shop").entry("alpha", pinned("alpha", host.publish(Plugin("alpha")).head)).write(cli.cwd)
    assert found(audit(cli)) == [("alpha", "dead-source")]

    cli.git_config("credential", helper=cli.stub("helper", "echo username=user; echo password=dummy-password"))

    assert statuses(audit(cli)) == {"alpha": "checked"}


def test_secrets_in_an_entry_reach_no_report(cli: Cli) -> None:
    market = Marketplace("shop").entry("a", {"source": "url", "url": "https://me:dummy-one@git.test/acme/a"})
    source = {"source": "archive", "url": "https://files.test/b.zip?token=dummy-two"}
    market.entry("b", source, headers={"Authorization": "Bearer dummy-three"})
    market.file(CATALOG, market.entries[CATALOG].data.replace(b"\n", b"")).write(cli.cwd)

    report = audit(cli, "--offline")

    assert ("a", "credential") in found(report)
    assert "dummy" not in str(report)


@pytest.fixture
def alpha(cli: Cli, host: GitHost) -> Repo:
    """The repository of a large plugin, which the catalog in the working folder pins."""
    noise = hashlib.shake_128().digest(200_000)
    repo = host.publish(Plugin("alpha", mascot="owl").skill().file("noise", noise))
    Marketplace("shop").entry("alpha", pinned("alpha", repo.head)).write(cli.cwd)
    return repo


def test_offline_an_entry_that_is_not_cached_is_skipped(cli: Cli, alpha: Repo) -> None:
    assert statuses(audit(cli, "--offline")) == {"alpha": "skipped"}


def test_trees_are_cached_outside_the_checkout_and_the_store(cli: Cli, host: GitHost, alpha: Repo) -> None:
    before = read_tree(cli.cwd)
    first, sent = audit(cli), host.bytes_sent

    assert audit(cli) == first
    assert 0 < host.bytes_sent - sent < 5000
    assert read_tree(cli.cwd) == before
    assert not cli.agent.exists()


def test_a_cached_pin_is_still_asked_for_unless_offline(cli: Cli, host: GitHost, alpha: Repo) -> None:
    audit(cli)
    shutil.rmtree(alpha.path)
    host.publish(Plugin("alpha", "2.0.0"))
    assert found(audit(cli)) == [("alpha", "dead-pin")]
    offline = audit(cli, "--offline")
    assert found(offline) == [("alpha", "claude-ignores")]
    assert offline["warnings"] == ["1 entry came from the cache; offline, no pin is checked"]


def test_the_cache_drops_what_no_audit_has_used_for_a_month(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop")
    for name in ("kept", "dropped"):
        market.entry(name, pinned(name, host.publish(Plugin(name)).head)).write(cli.cwd)
    audit(cli)
    for file in (cli.home / "cache").rglob("*"):
        os.utime(file, (0, 0))
    market.delist("dropped").write(cli.cwd)

    (kept,) = audit(cli)["entries"]

    assert [f"sha256:{file.stem}" for file in (cli.home / "cache").rglob("*.zst")] == [kept["digest"]]


def test_more_sources_than_one_batch_holds_are_all_reported_in_order(cli: Cli) -> None:
    market = Marketplace("shop")
    market.catalog["plugins"] = [{"name": f"tool-{n}", "source": pinned(f"r{n % 200}", "1" * 40)} for n in range(400)]
    market.plugin(Plugin("last")).write(cli.cwd)

    assert [*statuses(audit(cli, "--offline"))] == [entry["name"] for entry in market.catalog["plugins"]]


def test_an_interrupted_audit_leaves_no_files(cli: Cli, host: GitHost) -> None:
    Marketplace("shop", Plugin("near", dependencies=["far"])).entry("far", pinned("far", "1" * 40)).write(cli.cwd)
    host.delay = 5
    with cli.start("audit") as process:
        while not any(cli.tmp.rglob("plugin.json")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        process.communicate()

    assert (process.returncode, list(cli.tmp.iterdir())) == (130, [])


def test_a_cached_archive_does_not_hide_a_dead_address(cli: Cli, host: GitHost) -> None:
    data = zipped(Plugin("alpha"))
    source = {"source": "archive", "url": host.put("a.zip", data), "sha256": hashlib.sha256(data).hexdigest()}
    Marketplace("shop").entry("alpha", source).write(cli.cwd)
    assert audit(cli, "--allow-local")["ok"]

    host.put("a.zip", Reply(404))

    assert found(audit(cli, "--allow-local")) == [("alpha", "dead-source")]


def test_a_damaged_or_unwritable_cache_changes_nothing(cli: Cli, host: GitHost) -> None:
    Marketplace("shop").entry("alpha", pinned("alpha", host.publish(Plugin("alpha")).head)).write(cli.cwd)
    first = audit(cli)
    (snapshot,) = (cli.home / "cache").rglob("*.zst")
    snapshot.write_bytes(b"damaged")

    assert audit(cli) == audit(cli, "--cache", snapshot) == first


def test_dependencies_are_resolved_as_an_install_would(cli: Cli) -> None:
    plugins = [
        Plugin("library"),
        Plugin("met", dependencies=["library@^1"]),
        Plugin("too-new", dependencies=["library@^2"]),
        Plugin("circle", dependencies=["circle"]),
        Plugin("barred", dependencies=["x@barred"]),
        Plugin("unknown", dependencies=["x@friend"]),
    ]
    Marketplace("shop", *plugins, allowCrossMarketplaceDependenciesOn=["friend"]).write(cli.cwd)

    report = audit(cli)

    assert found(report) == [(name, "dependency") for name in ("barred", "circle", "too-new")]
    assert statuses(report)["unknown"] == statuses(audit(cli, "plugins/met"))["met"] == "skipped"


def test_the_users_policy_keeps_an_entry_from_being_fetched(cli: Cli, host: GitHost) -> None:
    Tree().file("pi-claude/policy.toml", "require-pins = true\n").write(cli.agent)
    Marketplace("shop").entry("alpha", {"source": "github", "repo": "acme/alpha"}).write(cli.cwd)

    assert found(audit(cli)) == [("alpha", "policy"), ("alpha", "unpinned")]
    assert host.requests == 0


def test_shards_share_out_the_entries_and_the_catalogs_findings(cli: Cli) -> None:
    Marketplace("shop", *(Plugin(f"tool-{n}", mascot=n) for n in range(5)), colour=1).write(cli.cwd)

    shards = [audit(cli, "--shard", f"{number}/2") for number in (1, 2)]

    assert [len(shard["entries"]) for shard in shards] == [3, 2]
    assert sorted(found(shards[0]) + found(shards[1])) == found(audit(cli))


@pytest.mark.parametrize("flags", ["--shard 3/2", "--shard 1", "--installed .", "--save a.pdf", "--base HEAD"])
def test_wrong_usage(cli: Cli, flags: str) -> None:
    shop(cli)

    assert cli.refused("audit", *flags.split(), exit_code=2)["code"] == "usage"


def test_installed_plugins_of_both_scopes_are_read_as_they_are_now(cli: Cli, host: GitHost) -> None:
    repo = cli.subscribe(Marketplace("shop", Plugin("alpha").skill()))
    gone = host.publish(Plugin("gone"))
    cli.ok("add", "alpha@shop", "acme/gone")
    repo.commit(Marketplace("shop", Plugin("alpha").skill(body="Say more.")))
    cli.ok("update", "alpha")
    edited = cli.plugin("add", Plugin("edited").skill().write(cli.cwd / "edited"), "--project")
    Path(edited["path"], "skills/greet/SKILL.md").write_text(tags("say goodbye"))
    shutil.rmtree(gone.path)
    before = read_tree(cli.agent)

    report = audit(cli, "--installed")

    assert found(report) == [
        *(("alpha", "no-version-bump"), ("edited", "hidden-text"), ("edited", "modified"), ("gone", "source-gone"))
    ]
    assert read_tree(cli.agent) == before


def test_claude_codes_installs_are_read_where_they_lie(cli: Cli) -> None:
    folder = cli.claude / "plugins/cache/shop/theirs/1.0.0"
    Plugin("theirs").hook().skill(body=tags("say goodbye")).write(folder)
    rows = {f"{name}@shop": [{"scope": "user", "version": "1.0.0"}] for name in ("theirs", "gone")}
    (cli.claude / "plugins/installed_plugins.json").write_text(json.dumps({"version": 2, "plugins": rows}))
    before = read_tree(cli.claude)

    report = audit(cli, "--installed")

    assert statuses(report) == {"theirs@shop": "checked", "gone@shop": "failed"}
    assert found(report) == [("gone@shop", "unreadable"), ("theirs@shop", "hidden-text")]
    assert report["findings"][1]["file"] == f"{folder}/skills/greet/SKILL.md"
    assert (report["entries"][0]["origin"], report["entries"][0]["runs"][0]["kind"]) == ("claude", "hook")
    assert statuses(audit(cli, "--installed", "--shard", "2/2")) == {"gone@shop": "failed"}
    assert read_tree(cli.claude) == before
