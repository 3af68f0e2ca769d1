"""The share of a marketplace's plugins that work whole in pi: `python -m benchmarks.census CHECKOUT...`."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.install.lacking import without_package_gap
from piplug.plugin.inventory import inspect, survey_folder
from piplug.plugin.locations import CATALOG
from piplug.plugin.strays import has_parts
from piplug.plugin.support import GAPS, gaps

UNREADABLE = "unreadable"


class Verdict(NamedTuple):
    name: str
    gaps: dict[str, list[str]]
    is_empty: bool = False  # nothing in it loads, in pi or in Claude Code


def judge(checkout: Path) -> Iterator[Verdict]:
    """The plugins that lie in the marketplace's own repository. An alias of one counts once."""
    seen = set()
    for entry in json.loads((checkout / CATALOG).read_bytes())["plugins"]:
        if not isinstance(entry["source"], str):
            continue
        root = (checkout / entry["source"]).resolve()
        if (identity := (root, str(entry.get("skills")))) in seen:
            continue
        seen.add(identity)
        try:
            inventory = inspect(str(root), survey_folder(str(root)), entry, entry["name"]).inventory
        except (PiplugError, OSError) as error:
            yield Verdict(entry["name"], {UNREADABLE: [str(error)]})
        else:
            yield Verdict(entry["name"], gaps(without_package_gap(inventory)), not has_parts(inventory))


def share(verdicts: Sequence[Verdict], granted: set[str]) -> str:
    whole = sum(verdict.gaps.keys() <= granted for verdict in verdicts)
    return f"{whole} ({whole / max(len(verdicts), 1):.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.census", description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path, metavar="CHECKOUT", help="a marketplace's working files")
    parser.add_argument("--grant", action="append", default=[], choices=GAPS, metavar="GAP", help="count it as closed")
    parser.add_argument("--each", action="store_true", help="list each plugin with its gaps")
    options = parser.parse_args()
    granted = set(options.grant)
    by_marketplace = {checkout.resolve().name: list(judge(checkout)) for checkout in options.checkouts}
    everything = [verdict for verdicts in by_marketplace.values() for verdict in verdicts]

    print("| Marketplace | Plugins | Whole |\n| --- | --- | --- |")
    for name, verdicts in (*by_marketplace.items(), ("Together", everything)):
        print(f"| {name} | {len(verdicts)} | {share(verdicts, granted)} |")
    print(f"\n{sum(verdict.is_empty for verdict in everything)} have no component, and so no gap.")
    print("\n| Gap | Plugins |\n| --- | --- |")
    for gap, count in Counter(gap for verdict in everything for gap in verdict.gaps).most_common():
        print(f"| {gap} | {count} |")
    if options.each:
        print("\n| Plugin | Gaps |\n| --- | --- |")
        for verdict in everything:
            lacks = [f"{gap} ({', '.join(places[:3])})" for gap, places in verdict.gaps.items() if gap not in granted]
            print(f"| {verdict.name} | {'; '.join(lacks)} |")


if __name__ == "__main__":
    main()
