"""32 processes add, update, remove and clean up in one store, while others read it.

`PIPLUG_TEST_ROUNDS` sets how many commands each process runs.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from kit import Cli, Plugin, read_tree
from kit.cli import PIPLUG

WRITERS, READERS = 32, 4
ROUNDS = int(os.environ.get("PIPLUG_TEST_ROUNDS", 6))

# Each writer has a plugin of its own, whose state it therefore knows, and all of them fight over `shared`.
PROGRAM = """
import json, os, random, sys, traceback
from piplug import Piplug, PiplugError

writers, readers, rounds = map(int, sys.argv[1:])
piplug = Piplug()


def write(number):
    choose, name, version, done = random.Random(number), f"own-{number}", None, []
    for turn in range(rounds):
        action = choose.choice(["update", "update", "remove", "gc", "shared", "shared"]) if version else "add"
        if action == "shared":
            action = choose.choice(["add", "update", "remove"])
            try:
                assert getattr(piplug, action)(["./shared" if action == "add" else "shared"])["ok"]
            except PiplugError as error:
                assert (action, error.code) == ("update", "not-installed"), error
        elif action == "gc":
            piplug.gc()
        elif action == "remove":
            piplug.remove([name])
            version = None
        else:
            # Writers share content, and so snapshots, which one's gc must not take from another.
            with open(f"{name}/notes.md", "w") as file:
                file.write(version := str(choose.randrange(3)))
            assert getattr(piplug, action)([f"./{name}" if action == "add" else name])["ok"]
        paths = [row["path"] for row in piplug.list_plugins()["plugins"] if row["name"] == name]
        assert [open(f"{path}/notes.md").read() for path in paths] == ([version] if version else [])
        done.append(action)
    return {"done": done, "installed": {name: version} if version else {}}


def read(number):
    for turn in range(rounds * 5):
        result = piplug.verify() if number % 2 else piplug.list_plugins()
        assert result["ok"] and not result["warnings"], (result.get("error"), result["warnings"])
        assert "kept" in [row["name"] for row in result["plugins"]]
    return {"done": ["read"] * (turn + 1), "installed": {}}


piplug.add(["./kept"])
piplug.gc()
gate, opener = os.pipe()
for number in range(writers + readers):
    if not os.fork():
        os.close(opener)
        os.read(gate, 1)
        try:
            report = write(number) if number < writers else read(number)
        except BaseException:
            report = {"failure": traceback.format_exc()}
        with open(f"report-{number}.json", "w") as file:
            json.dump(report, file)
        os._exit(0)
os.close(opener)
for _ in range(writers + readers):
    os.wait()
"""


def test_no_change_is_lost_and_no_reader_sees_damage(cli: Cli) -> None:
    for name in ("kept", "shared", *(f"own-{number}" for number in range(WRITERS))):
        Plugin(name, manifest=False).skill().write(cli.cwd / name)

    command = [sys.executable, "-c", PROGRAM, *map(str, (WRITERS, READERS, ROUNDS))]
    subprocess.run(command, cwd=cli.cwd, env=cli.env, check=True, timeout=600)

    reports = [json.loads(path.read_text()) for path in cli.cwd.glob("report-*.json")]
    assert not (failures := [report["failure"] for report in reports if "failure" in report]), "\n".join(failures)
    assert len(reports) == WRITERS + READERS
    print(f"\n{Counter(action for report in reports for action in report['done'])}")
    rows = cli.listed()
    assert {
        name: read_tree(row["path"])["notes.md"].data.decode() for name, row in rows.items() if name.startswith("own")
    } == {name: version for report in reports for name, version in report["installed"].items()}
    cli.ok("gc")
    assert not cli.json("verify")["warnings"]
    assert {str(path) for path in cli.store.glob("*/*")} == {row["path"] for row in rows.values()}
    assert not list(cli.store.parent.glob("set-aside/*"))


@pytest.mark.parametrize("moment", ["os.scandir", "open"])
def test_verify_reports_no_damage_in_a_plugin_that_is_collected_under_it(cli: Cli, moment: str) -> None:
    folder = cli.plugin("add", Plugin("notes").write(cli.cwd / "notes"))["path"]
    cli.inject(f"""
        import subprocess, sys
        pending = [["gc"], ["remove", "notes"]]
        def watch(event, args):
            while pending and event == {moment!r} and str(args[0]).startswith({folder!r}):
                subprocess.run([{PIPLUG!r}, *pending.pop()], capture_output=True, check=True)
        sys.addaudithook(watch)
    """)

    assert not cli.json("verify")["warnings"]
    assert not os.path.exists(folder)
