"""What a command means to change in one scope."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from piplug.catalog.catalog import Catalog
from piplug.project.state import Writes
from piplug.resolve.changes import Change
from piplug.store.index import Scope


class Plan(NamedTuple):
    changes: Sequence[Change] = ()
    catalogs: Sequence[Catalog] = ()  # marketplaces to register or refresh
    forget: Sequence[str] = ()  # marketplaces to drop
    named: Collection[str] = ()  # plugins that a project's files must list, even if nothing else changes
    save: Callable[[Scope], Writes] | None = None  # the project's files, in place of the usual edit
    switches: bool = False  # nobody typed what it removes or turns off, so a guard lost that way needs consent
    indivisible: bool = False  # a no to one change is a no to all
    declined: Sequence[Change] = ()


class Outdated(Exception):
    """Another process changed what the plan was based on."""
