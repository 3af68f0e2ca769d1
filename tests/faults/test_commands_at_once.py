"""Commands that change something, run by several processes in one store, project or checkout.

`PIPLUG_TEST_WRITERS` sets how many run at once. `add`, `update` and `remove` meet in properties/test_many_processes.py.
"""

from __future__ import annotations

import copy
import json
import os
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from changing_commands import installed_by_claude_code, locking, marketplace_bump, search_the_well_known
from kit import Cli, GitHost, Marketplace, Plugin, Repo, tarball
from kit.cli import Json
from kit.configuration import write_settings
from kit.nursery import PATIENCE
from kit.packages import library, needing
from kit.registry import digests

from piplug.catalog.marketplaces import well_known

WRITERS = range(int(os.environ.get("PIPLUG_TEST_WRITERS", 4)))


def each(pattern: str) -> list[str]:
    return [pattern.format(number) for number in WRITERS]


def at_once(cli: Cli, commands: list[str]) -> list[Json]:
    processes = [cli.start(*command.split(), "--json") for command in commands]
    return [json.loads(process.communicate(timeout=PATIENCE)[0]) for process in processes]


def succeed_at_once(cli: Cli, commands: list[str]) -> None:
    assert not [result["error"] for result in at_once(cli, commands) if not result["ok"]]


def in_own_project(cli: Cli, number: int) -> Cli:
    writer = copy.copy(cli)
    writer.cwd = cli.root / f"project-{number}"
    write_settings(writer.cwd / ".claude", env={"TEAM": str(number)})
    return writer


def test_no_answer_link_catalog_or_package_is_lost(tmp_path: Path, host: GitHost) -> None:
    cli = Cli(tmp_path, host)
    cli.npmrc(f"registry={host.url}/")
    search, needy = search_the_well_known(cli), locking(cli, "1.0.0").write(cli.cwd / "needy")
    Plugin("loose", manifest=False).skill().write(cli.claude)
    writers = [in_own_project(cli, number) for number in WRITERS]

    def write(number: int) -> None:
        commands = [
            ["setup --yes"],
            ["trust --yes", "trust --revoke"] if number % 2 else ["trust --yes"],
            [f"init linked-{number}", f"link linked-{number} --yes"],
            [f"add {needy} --name needy-{number} --yes", "gc"],
            [search],
        ]
        # Each starts elsewhere, so that different commands meet.
        for turn in range(len(commands)):
            for command in commands[(number + turn) % len(commands)]:
                writers[number].ok(*command.split())

    with ThreadPoolExecutor(len(WRITERS)) as pool:
        list(pool.map(write, WRITERS))

    rows = cli.listed()
    assert {f"{kind}-{number}" for kind in ("linked", "needy") for number in WRITERS} <= rows.keys()
    assert all(Path(rows[f"needy-{number}"]["path"], "node_modules/tool/index.js").exists() for number in WRITERS)
    statuses = [writer.json("trust", "--dry-run")["folders"][0]["status"] for writer in writers]
    assert statuses == ["waiting" if number % 2 else "current" for number in WRITERS]
    assert cli.json("setup", "--dry-run")["folders"][0]["status"] == "current"
    assert set(well_known()) <= set(cli.json("search", "--offline")["searched"])
    assert not cli.json("verify")["warnings"]


def test_a_catalog_and_its_baseline_stay_whole(tmp_path: Path, host: GitHost) -> None:
    cli = Cli(tmp_path, host)
    bump = marketplace_bump(cli).split()

    def write(number: int) -> None:
        result = json.loads(cli.run(*(bump if number % 2 else ["audit", "--write-baseline"]), "--json").stdout)
        assert result["ok"] or (number % 2 and result["error"]["code"] == "conflict"), result

    with ThreadPoolExecutor(len(WRITERS)) as pool:
        list(pool.map(write, WRITERS))

    assert cli.statuses(*bump) == {"notes": "current"}
    cli.ok("audit")
    assert sorted(path.name for path in cli.cwd.rglob("*.*") if path.is_file()) == [
        "marketplace.json",
        "piplug-audit-baseline.json",
    ]


def test_no_switch_option_or_rollback_is_lost(cli: Cli) -> None:
    options = {key: {"type": "string", "title": key, "description": key} for key in each("key{}")}
    for version, command in (("1.0.0", ["add", *each("./own-{}")]), ("2.0.0", ["update", *each("own-{}")])):
        for name in each("own-{}"):
            Plugin(name, version, userConfig=options).write(cli.cwd / name)
        cli.ok(*command)

    succeed_at_once(cli, each("rollback own-{} --yes") + each("disable own-{}"))
    assert [(row["version"], row["enabled"]) for row in cli.listed().values()] == [("1.0.0", False) for _ in WRITERS]

    succeed_at_once(cli, each("enable own-{} --yes") + each("config own-0 key{0}=value{0}"))
    assert all(row["enabled"] for row in cli.listed().values())
    assert [option["value"] for option in cli.json("config", "own-0")["options"]] == each("value{}")


def test_no_import_or_change_of_a_marketplace_is_lost(cli: Cli) -> None:
    def marketplaces() -> dict[str, int]:
        return {row["name"]: row["plugins"] for row in cli.json("marketplace", "list")["marketplaces"]}

    installed_by_claude_code(cli, each("theirs-{}"))
    Plugin("loose", manifest=False).skill().write(cli.claude)
    kept = cli.subscribe(Marketplace("kept"))
    cli.subscribe(Marketplace("dropped"))
    kept.commit(Marketplace("kept", Plugin("new")))
    for name in each("added-{}"):
        Marketplace(name, Plugin("app")).write(cli.cwd / name)
    before = marketplaces()

    others = ["import --config --name mine --yes", "marketplace update kept", "marketplace remove dropped"]
    succeed_at_once(cli, each("import theirs-{} --yes") + each("marketplace add ./added-{}") + others)

    assert cli.installed() == sorted(["mine", *each("theirs-{}")])
    del before["dropped"]
    assert marketplaces() == before | {"kept": 1, "shop": len(WRITERS)} | dict.fromkeys(each("added-{}"), 1)


def test_a_project_keeps_every_import_and_its_bundle_stays_whole(cli: Cli) -> None:
    names = sorted(each("team-{}"))
    cli.host.publish(Marketplace("shop", *map(Plugin, names)))
    known = {"shop": {"source": {"source": "github", "repo": "acme/shop"}}}
    enabled = dict.fromkeys(each("team-{}@shop"), True)
    write_settings(cli.cwd / ".claude", enabledPlugins=enabled, extraKnownMarketplaces=known)

    succeed_at_once(cli, each("import --project team-{} --yes"))
    assert sorted(tomllib.loads((cli.cwd / "piplug.toml").read_text())["plugins"]) == sorted(cli.listed()) == names

    succeed_at_once(cli, each("bundle all.tar.zst"))
    colleague = cli.another()
    colleague.cwd = cli.cwd
    succeed_at_once(colleague, each("sync --frozen --offline --from all.tar.zst --yes"))
    assert sorted(colleague.listed()) == names
    assert not colleague.json("verify")["warnings"]


def test_no_build_is_lost_from_one_set_of_packages(cli: Cli) -> None:
    tools, rows = each("tool-{}"), {}
    for name in tools:
        data = tarball(library(name, scripts={"install": "true"}))
        address = cli.host.put(f"{name}/-/{name}-1.0.0.tgz", data)
        rows[f"node_modules/{name}"] = {"version": "1.0.0", "resolved": address, **digests(data)}
    cli.npmrc(f"registry={cli.host.url}/")
    plugin = needing(dict.fromkeys(tools, "1.0.0")).json("package-lock.json", {"packages": rows})
    root = Path(cli.plugin("add", plugin.write(cli.cwd / "kit"), "--yes")["path"])
    # Each build waits for the others and makes many files, so that their moves into the store overlap.
    build = f"""
        for package; do :; done
        cd "node_modules/$package" && echo built > index.js && for n in $(seq 100); do echo made > $n.node; done
        for _ in $(seq 2000); do [ "$(wc -l < "$0.calls")" -ge {len(WRITERS)} ] && exit; sleep 0.01; done
        exit 1
    """
    cli.stub("npm", build)

    succeed_at_once(cli, [*each("rebuild kit tool-{} --yes"), "verify --repair", "gc"])

    # A rewritten file that the set's record had lost would count as damage.
    assert not cli.json("verify")["warnings"]
    for name in tools:
        built = [(root / "node_modules" / name / file).read_text() for file in ("index.js", "100.node")]
        assert built == ["built\n", "made\n"]


def test_each_release_in_a_checkout_is_tagged_once(cli: Cli) -> None:
    names = sorted(["common", *each("own-{}")])
    repo = Repo(cli.cwd / "shop")
    repo.commit(Marketplace("shop", *map(Plugin, names)))
    cli.git_config("user", name="Tests", email="tests@example.test")

    results = at_once(cli, each("tag shop/plugins/common") + each("tag shop/plugins/own-{}"))

    releases = [f"{name}--v1.0.0" for name in names]
    assert sorted(result["tag"] for result in results if result.get("status") == "added") == releases
    tags = repo.git("for-each-ref", "--format=%(refname:strip=2) %(*objectname)", "refs/tags")
    assert sorted(tags.splitlines()) == [f"{release} {repo.head}" for release in releases]
    assert [result.get("status") for result in results].count("current") == len(WRITERS) - 1
