"""One exact Node package, and the line that stands for it in the index and in `piplug.lock`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.records import PackageChanges, PackageLock
from piplug.util.documents import fingerprint

MAX_PACKAGES = 3_000
NAME = r"(?:@[A-Za-z0-9_~-][A-Za-z0-9_.~-]*/)?[A-Za-z0-9_~-][A-Za-z0-9_.~-]*"
NESTING = "/node_modules/"
_PLACE = rf"{NAME}(?:{NESTING}{NAME})*"
_LINE = (
    rf"(?P<name>{NAME})@(?P<version>[0-9][0-9A-Za-z.+-]*) (?P<integrity>sha(?:1|256|384|512)-[A-Za-z0-9+/]+=*)"
    r"(?P<marks>(?: (?:direct|script|(?:os|cpu|libc)=[A-Za-z0-9_!,-]+))*)"
)


class Platform(NamedTuple):
    """In Node's words. For a package, each is a list with commas, in which `!` excludes; empty allows all."""

    os: str = ""
    cpu: str = ""
    libc: str = ""


class PackagePin(NamedTuple):
    place: str  # below `node_modules`, such as `a` or `a/node_modules/b`; an alias has a place unlike its name
    name: str
    version: str
    integrity: str
    direct: bool = False  # the plugin itself names it
    script: bool = False  # it has an install script
    platform: Platform = Platform()

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def archive(self) -> str:
        """Its tarball's name in the store. With the label in it, one package's bytes cannot pass for another's."""
        return f"{fingerprint(self.label, self.integrity)}.tgz"

    @property
    def line(self) -> str:
        marks = [mark for mark, is_set in (("direct", self.direct), ("script", self.script)) if is_set]
        marks += [f"{key}={value}" for key, value in self.platform._asdict().items() if value]
        return " ".join([self.label, self.integrity, *marks])


def parse_pin(place: str, line: str) -> PackagePin:
    if not (re.fullmatch(_PLACE, place) and (found := re.fullmatch(_LINE, " ".join(line.split())))):
        hint = "Resolve the plugin's packages again with `piplug update NAME --packages`"
        raise PiplugError("bad-config", f"The package `{place}` has no valid name, version and hash", hint)
    marks = dict(mark.partition("=")[::2] for mark in found["marks"].split())
    platform = Platform(*(marks.get(key, "") for key in Platform._fields))
    name, version, integrity = found.group("name", "version", "integrity")
    return PackagePin(place, name, version, integrity, "direct" in marks, "script" in marks, platform)


def read_pins(lock: PackageLock) -> list[PackagePin]:
    """Sorted by place, so a package comes before those nested in it."""
    check_count(len(lock))
    return [parse_pin(place, lock[place]) for place in sorted(lock)]


def as_lock(pins: Iterable[PackagePin]) -> PackageLock:
    return {pin.place: pin.line for pin in sorted(pins)}


def check_count(packages: int) -> None:
    if packages > MAX_PACKAGES:
        message = f"It needs more Node packages than the limit of {MAX_PACKAGES:,}"
        raise PiplugError("too-large", message, "Ask its author to bundle them")


def compare_pins(old: list[PackagePin], new: list[PackagePin]) -> PackageChanges:
    """By name, with those that the plugin itself names first. Other bytes under the same version have moved too."""

    def by_name(pins: list[PackagePin]) -> dict[str, set[tuple[str, str]]]:
        releases: dict[str, set[tuple[str, str]]] = {}
        for pin in sorted(pins, key=lambda pin: (not pin.direct, pin.name)):
            releases.setdefault(pin.name, set()).add((pin.version, pin.integrity))
        return releases

    def versions(releases: set[tuple[str, str]]) -> str:
        return "/".join(sorted({version for version, _ in releases}))

    before, after = by_name(old), by_name(new)
    changes: PackageChanges = {"added": [], "moved": [], "removed": [], "kept": []}
    for name in after | before:
        was, now = versions(before.get(name, set())), versions(after.get(name, set()))
        if not was:
            changes["added"].append(f"{name}@{now}")
        elif not now:
            changes["removed"].append(f"{name}@{was}")
        elif before[name] == after[name]:
            changes["kept"].append(f"{name}@{now}")
        else:
            changes["moved"].append(f"{name} {was} → {now if now != was else 'other bytes'}")
    return changes
