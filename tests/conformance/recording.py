"""Rewrites one side of the tables. The script `record` runs this."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from kit.pi_model import Json

from conformance.claude_session import ClaudeSession, require_isolation
from conformance.pi_session import PiSession, obstacle
from conformance.scenarios import SCENARIOS
from conformance.session import Session
from conformance.table import Difference, Row, Table, canonical, differences


def version_of(program: Path) -> str:
    require_isolation()
    with tempfile.TemporaryDirectory() as home:
        return subprocess.check_output([program, "--version"], env={"HOME": home}, text=True).split()[0]


def observe(scenario: str, open_session: Callable[[Path], Session]) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        return open_session(Path(folder)).play(SCENARIOS[scenario])


def record_claude(table: Table, program: Path) -> None:
    before, table.rows, table.version = table.rows, {}, version_of(program)
    for case, value in observe(table.scenario, partial(ClaudeSession, program=program)).items():
        row = before.get(case)
        if row and row.claude != value:
            print(f"changed: {case}\n  was {canonical(row.claude)}\n  now {canonical(value)}")
        table.rows[case] = Row(value, row.kept if row else None)


def record_pi(table: Table) -> None:
    values = observe(table.scenario, PiSession)
    for case, row in table.rows.items():
        value = values[case]
        if why := obstacle(table.scenario, case):
            print(f"skipped: {why}")
        elif value == row.claude:
            if row.kept:
                print(f"now the same: {case}")
            row.kept = None
        elif not row.kept:
            print(f"new difference: {case}\n  Claude Code {canonical(row.claude)}\n  pi {canonical(value)}")
            row.kept = Difference(value)
        elif value != row.kept.pi:
            print(f"changed, so check its reason: {case}\n  was {canonical(row.kept.pi)}\n  now {canonical(value)}")
            row.kept.pi = value


def main() -> int:
    parser = argparse.ArgumentParser(prog="record", description="Rewrites one side of the tables.")
    sides = parser.add_subparsers(dest="side", required=True)
    claude = sides.add_parser("claude", help="record what Claude Code does")
    claude.add_argument("program", type=Path, help="the `claude` program from npm")
    pi = sides.add_parser("pi", help="record where pi differs")
    for side in (claude, pi):
        side.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"default: {', '.join(SCENARIOS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is named {', '.join(sorted(unknown))}; choose from {', '.join(SCENARIOS)}")

    for scenario in arguments.scenarios or SCENARIOS:
        print(f"{scenario}:", flush=True)
        table = Table.read(scenario)
        if arguments.side == "claude":
            record_claude(table, arguments.program.resolve())
        else:
            record_pi(table)
        table.write()

    tables = [Table.read(scenario) for scenario in SCENARIOS]
    kept = differences(tables)
    print(f"{len(kept)} of {sum(len(table.rows) for table in tables)} cases differ")
    unexplained = [case for case, row in kept.items() if not row.kept.reason]
    for case in unexplained:
        print(f"fix piplug, or give a kind and a reason in its table: {case}", file=sys.stderr)
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
