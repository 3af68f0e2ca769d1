"""A plugin's Node packages, in the consent question, `show` and `diff`."""

from __future__ import annotations

from collections.abc import Iterator

from piplug.cli.behaviours import MARKS
from piplug.cli.lines import Line, styled
from piplug.model.records import PackageChanges
from piplug.util import text

LABEL = "npm"


def package_title(changes: PackageChanges | None) -> str:
    if not changes:
        return ""
    if not (changes["moved"] or changes["removed"] or changes["kept"]):
        return f"It brings {text.count(len(changes['added']), 'Node package')}, whose install scripts do not run:"
    if package_rows(changes):
        return "Its Node packages have changed:"
    return f"Its Node packages are unchanged ({len(changes['kept']):,})."


def package_rows(changes: PackageChanges | None) -> list[tuple[str, list[str]]]:
    """Each mark, with the packages that it applies to."""
    rows = [("+", changes["added"]), ("~", changes["moved"]), ("-", changes["removed"])] if changes else []
    return [(mark, names) for mark, names in rows if names]


def package_lines(changes: PackageChanges | None) -> Iterator[Line]:
    """In full."""
    if changes:
        yield styled(package_title(changes), "bold")
    for mark, names in package_rows(changes):
        yield [styled(f"  {mark} ", MARKS[mark]), styled(f"{LABEL:<7} ", "cyan"), ", ".join(names)]
