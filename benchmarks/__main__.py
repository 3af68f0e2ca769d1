"""Time piplug beside its peers, on the same inputs in one run, and print a Markdown report."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from kit import GitHost

from benchmarks import report
from benchmarks.groups import GROUPS, NEED_REPOS
from benchmarks.harness import Harness
from benchmarks.inputs import Inputs
from benchmarks.machine import Failure, Machine
from benchmarks.network import SecureHost
from benchmarks.scenario import Group, Result
from benchmarks.tools import Tools
from benchmarks.wheel import install_piplug


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def parse_arguments() -> tuple[argparse.Namespace, list[Group]]:
    names = "; ".join(f"{group.name}: {', '.join(s.name for s in group.scenarios)}" for group in GROUPS)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__, epilog=f"Scenarios. {names}.")
    add = parser.add_argument
    add("--peers", type=existing, metavar="FOLDER", help="where benchmarks/peers.sh installed the other tools")
    add("--only", nargs="+", default=["*"], metavar="NAME", help="groups or scenarios; * is a wildcard")
    add("--delay-ms", nargs="+", type=float, default=[0, 30], metavar="MS", help="network delays (default: 0 30)")
    add("--runs", type=int, default=5, metavar="N", help="timed runs of each job (default: 5)")
    add("--piplug", type=existing, metavar="PATH", help="time this program instead of building the wheel")
    add("--repos", type=existing, metavar="FOLDER", help="where benchmarks.repos fetched the real plugins")
    add("--json", type=Path, metavar="FILE", help="also write every sample here")
    args = parser.parse_args()

    if args.runs < 1 or min(args.delay_ms) < 0:
        parser.error("--runs must be at least 1, and --delay-ms at least 0")
    if args.peers and not (args.peers / "bin").is_dir():
        parser.error(f"{args.peers} has no bin folder; fill it with benchmarks/peers.sh")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"{args.json.parent} is not a folder")
    for pattern in args.only:
        if not select([pattern]):
            parser.error(f"no group or scenario is named {pattern}; --help lists them")
    groups = select(args.only)
    if args.only == ["*"] and not args.repos:
        groups = [group for group in groups if group not in NEED_REPOS]
    return args, groups


def select(patterns: list[str]) -> list[Group]:
    def wanted(*names: str) -> bool:
        return any(fnmatch(name, pattern) for name in names for pattern in patterns)

    groups = [replace(g, scenarios=[s for s in g.scenarios if wanted(g.name, s.name)]) for g in GROUPS]
    return [group for group in groups if group.scenarios]


def run_group(harness: Harness, group: Group, delays_ms: list[float]) -> list[Result]:
    results = []
    for scenario in group.scenarios:
        for result in harness.results(scenario, delays_ms):
            times = (f"{r.label} {'failed' if r.failure else format(r.median('seconds'), '.3f')}" for r in result.rows)
            print(f"{scenario.name} at {result.delay_ms:g} ms: {', '.join(times)}", file=sys.stderr)
            results.append(result)
    return results


def main() -> int:
    args, groups = parse_arguments()
    facts = {"Hardware": report.hardware(), "Timed runs of each job": f"{args.runs}, or a multiple for short work"}
    with tempfile.TemporaryDirectory(prefix="piplug-benchmarks-") as folder:
        scratch = Path(folder)
        piplug = args.piplug or install_piplug(scratch / "piplug")
        host = GitHost(scratch / "host").start()
        secure_host = SecureHost(host.root, scratch / "certificates").start()
        try:
            tools = Tools(Inputs(host, args.repos), secure_host, piplug, args.peers)
            facts |= tools.versions(Machine(scratch / "versions", host.url))
            facts["piplug"] += ", as given by --piplug" if args.piplug else ", installed from its wheel"
            harness = Harness(scratch / "machines", tools, args.runs)
            results = [(group, run_group(harness, group, args.delay_ms)) for group in groups]
        except Failure as failure:
            sys.exit(f"A tool does not start: {failure}")
        finally:
            host.stop()
            secure_host.stop()
    print(report.markdown(facts, results, tools.inputs.notes))
    if args.json:
        args.json.write_text(json.dumps(report.document(facts, results, tools.inputs.notes), indent=2) + "\n")
    return int(any(row.failure for _, some in results for result in some for row in result.rows))


if __name__ == "__main__":
    sys.exit(main())
