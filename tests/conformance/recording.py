"""Rewrites one side of `table.json`. The script `record` runs this."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance.claude_session import ClaudeSession, require_isolation
from conformance.pi_session import PiSession, obstacle
from conformance.scenarios import SCENARIOS, play
from conformance.table import Difference, Row, Table, canonical, scenario_of


def version_of(program: Path) -> str:
    require_isolation()
    with tempfile.TemporaryDirectory() as home:
        return subprocess.check_output([program, "--version"], env={"HOME": home}, text=True).split()[0]


def record_claude(table: Table, scenario: str, program: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        values = play(scenario, ClaudeSession(Path(folder), program))
    before = {case: table.rows.pop(case) for case in table.of(scenario)}
    for case, value in values.items():
        row = before.get(case)
        if row and row.claude != value:
            print(f"changed: {case}\n  was {canonical(row.claude)}\n  now {canonical(value)}")
        table.rows[case] = Row(value, row.kept if row else None)
    order = list(SCENARIOS)
    table.rows = dict(sorted(table.rows.items(), key=lambda item: order.index(scenario_of(item[0]))))


def record_pi(table: Table, scenario: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        values = play(scenario, PiSession(Path(folder)))
    for case, row in table.of(scenario).items():
        value = values[case]
        if why := obstacle(case):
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
    parser = argparse.ArgumentParser(prog="record", description="Rewrites one side of table.json.")
    sides = parser.add_subparsers(dest="side", required=True)
    claude = sides.add_parser("claude", help="record what Claude Code does")
    claude.add_argument("program", type=Path, help="the `claude` program from npm")
    pi = sides.add_parser("pi", help="record where pi differs")
    for side in (claude, pi):
        side.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"default: {', '.join(SCENARIOS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario is named {', '.join(sorted(unknown))}; choose from {', '.join(SCENARIOS)}")

    table = Table.read()
    if arguments.side == "claude":
        version = version_of(arguments.program)
        if arguments.scenarios and version != table.version:
            parser.error(f"the table is of Claude Code {table.version}, not {version}; record every scenario")
        table.version = version
    for scenario in arguments.scenarios or SCENARIOS:
        if arguments.side == "claude":
            record_claude(table, scenario, arguments.program.resolve())
        else:
            record_pi(table, scenario)
    table.write()

    kept = {case: row.kept for case, row in table.rows.items() if row.kept}
    print(f"{len(kept)} of {len(table.rows)} cases differ")
    unexplained = [case for case, difference in kept.items() if not difference.reason]
    for case in unexplained:
        print(f"fix piplug, or give a kind and a reason in table.json: {case}", file=sys.stderr)
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
