"""Commands that write beside the plugins' records, run by several processes in one store.

`PIPLUG_TEST_WRITERS` sets how many run at once.
"""

from __future__ import annotations

import copy
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from changing_commands import locking, marketplace_bump, search_the_well_known
from kit import Cli, GitHost, Plugin
from kit.configuration import write_settings

from piplug.catalog.marketplaces import well_known

WRITERS = range(int(os.environ.get("PIPLUG_TEST_WRITERS", 4)))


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
