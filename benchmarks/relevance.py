"""Print how often `search` has a wanted plugin among its first three, for the queries of `queries.toml`."""

from __future__ import annotations

import argparse
import tempfile
import tomllib
from pathlib import Path

from piplug import Piplug

FIRST = 3


def main() -> None:
    sets = tomllib.loads(Path(__file__).with_name("queries.toml").read_text())
    parser = argparse.ArgumentParser(prog="python -m benchmarks.relevance", description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of anthropics/claude-plugins-official")
    parser.add_argument("--only", choices=sets, help="one set of queries")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="piplug-relevance-") as scratch:
        piplug = Piplug(agent=scratch, cwd=scratch)
        piplug.marketplace_add(str(args.checkout.absolute()), name="measured")
        for name in [args.only] if args.only else sets:
            hits = 0
            for query, wanted in sets[name].items():
                found = [row["name"] for row in piplug.search(query, marketplace="measured")["plugins"]]
                place = next((at for at, plugin in enumerate(found, 1) if plugin in wanted), None)
                if place and place <= FIRST:
                    hits += 1
                print(f"{query:26} {place or '-':>3} of {len(found):<4} {', '.join(found[:FIRST])}")
            print(f"{name}: {hits} of {len(sets[name])} in the first {FIRST}\n")


if __name__ == "__main__":
    main()
