"""The rows of the index and of a project's lock.

The index takes a row that lacks a required field for damaged, so a field that is added later must be `NotRequired`.
"""

from typing import Literal, NotRequired, TypedDict

from piplug.model.plugins import Hook, Inventory
from piplug.model.sources import Origin, Pin, Source
from piplug.util.documents import Json

Status = Literal["added", "updated", "current", "pinned", "enabled", "disabled", "rolled-back", "removed", "failed"]
PackageLock = dict[str, str]  # each place below `node_modules`, and the line of `package_pins` that pins it


class PackageChanges(TypedDict):
    """How a plugin's Node packages differ from those that it had."""

    added: list[str]
    moved: list[str]
    removed: list[str]
    kept: list[str]


class Release(TypedDict):
    """One version of an installed plugin: enough to put it back without a catalog."""

    source: Source
    pin: Pin
    digest: str
    folder: str  # `<name>/<sha>`, relative to the index
    version: str | None
    marketplace: Origin | None
    entry: Json | None
    verified: bool  # the source itself supplied these bytes, not a bundle or another program
    packages: NotRequired[PackageLock | Literal[False]]  # `False` if a person chose to leave them out


class Locked(Release):
    """A release with the choices made about it: what a project's lock holds."""

    name: str
    enabled: bool
    auto: bool  # installed only because another plugin needs it
    held: Literal["ref", "commit", "rollback"] | None  # why a bare `update` leaves it alone
    off: list[str]  # components that were turned off


class Earlier(Release):
    needs: list[Locked]  # its dependencies, as they were then


class Record(Locked):
    consent: str | None
    command_consent: NotRequired[str]  # to the text of a command source
    rank: NotRequired[int]  # among the scope's plugins with this prefix; the lowest, or none, came first
    precedes: NotRequired[list[str]]  # of a project's plugin: the user's plugins that took its name or prefix later
    guards: NotRequired[list[Hook]]  # of a linked folder, as pi last loaded them, once they differ from `inventory`'s
    inventory: Inventory
    previous: list[Earlier]  # newest first


class Marketplace(TypedDict):
    name: str
    source: Source
    ref: str | None
    pin: Pin
    file: str | None  # the stored catalog; a folder's is read in place
    updated: int


def with_last_guards(record: Record) -> Record:
    """A linked folder's record with the guards that pi last loaded as its hooks. Any other stays as it is."""
    if "guards" not in record:
        return record
    return {**record, "inventory": {**record["inventory"], "hooks": record["guards"]}}


def package_lock(release: Release) -> PackageLock:
    return release.get("packages") or {}
