"""Whether `piplug.toml` and `piplug.lock` say the same."""

from __future__ import annotations

from collections.abc import Iterable

from piplug.catalog.marketplaces import starter, well_known
from piplug.errors import PiplugError
from piplug.model.names import STARTER
from piplug.model.records import Locked, Marketplace
from piplug.project.lock import lock_table
from piplug.project.manifest import Wanted
from piplug.project.root import LOCK_FILE, PROJECT_FILE, Project


def usable_marketplaces(wanted: Wanted) -> dict[str, Marketplace]:
    return {STARTER: starter(), **well_known(), **wanted.marketplaces}


def mismatches(wanted: Wanted, locked: dict[str, Locked]) -> dict[str, str]:
    """Each plugin on which the two files disagree, and how."""
    marketplaces = usable_marketplaces(wanted)
    found = {
        name: "is no longer wanted" for name, row in locked.items() if not row["auto"] and name not in wanted.plugins
    }
    for name, requirement in wanted.plugins.items():
        if not (row := locked.get(name)) or row["auto"]:
            found[name] = "is not locked"
        elif not requirement.met_by(row, marketplaces):
            found[name] = "is locked to another source or version"
        elif requirement.holds(row) != row["held"]:
            found[name] = "is pinned differently"
        elif (requirement.enabled is not False, requirement.off) != (row["enabled"], row["off"]):
            found[name] = "is switched differently"
    return found


def tables(project: Project, rows: Iterable[Locked]) -> dict[str, object]:
    return {row["name"]: lock_table(project, row) for row in rows}


def require_match(wanted: Wanted, locked: dict[str, Locked], hint: str) -> None:
    if found := mismatches(wanted, locked):
        reasons = "; ".join(f"`{name}` {reason}" for name, reason in list(found.items())[:5])
        raise PiplugError("lock-outdated", f"`{LOCK_FILE}` does not match `{PROJECT_FILE}`: {reasons}", hint)
