"""Reading npm's lockfile: the packages that a plugin needs at run time, each from a registry and with a hash."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.package_pins import NAME, NESTING, PackagePin, Platform, check_count, parse_pin
from piplug.model.plugins import Inventory
from piplug.net.addresses import parse_address
from piplug.net.http import shown
from piplug.plugin.needs import PACKAGE, Needs, ranges_in, required_peers, unbundled_needs
from piplug.sources.base import Fetcher
from piplug.sources.npm_specs import package_source, strongest_hash
from piplug.sources.npmrc import NpmMissing
from piplug.util.documents import parse_object, read_file
from piplug.util.versions import highest, is_range

LOCKFILES = ("npm-shrinkwrap.json", "package-lock.json")  # in npm's order
INSTALL_EVENTS = ("preinstall", "install", "postinstall")
_ASK = "Ask the plugin's author to lock packages from a registry"

Row = dict[str, object]  # one package in a lockfile


class StaleLockfile(PiplugError):
    """It does not hold what `package.json` asks for."""


class Refusal(NamedTuple):
    """Why a package will not be installed."""

    file: str
    package: str
    error: PiplugError


class Reading(NamedTuple):
    pins: list[PackagePin]
    refusals: list[Refusal]
    is_terse: bool  # npm 6 did not write down a package's platforms or install scripts


def lockfile_in(root: str) -> str | None:
    return next((name for name in LOCKFILES if os.path.isfile(f"{root}/{name}")), None)


def is_registry_spec(name: str, wanted: str) -> bool:
    """Whether a dependency is a version, range or tag, perhaps under an alias, and no address or path."""
    version = re.sub(rf"^npm:{NAME}(@|$)", "", wanted.strip())
    is_plain = re.fullmatch(r"(?!\.)[\w\s.^~<>=|*+-]*", version, re.ASCII)
    return bool(re.fullmatch(NAME, name) and is_plain and not re.search(r"(?i)\.(tgz|tar|gz)$", version))


def not_from_registry(subject: str, package: str, origin: str) -> PiplugError:
    place = shown(origin) if "://" in origin else origin
    message = f"{subject} takes `{package}` from `{place}`, which is not one of your npm registries"
    return PiplugError("unsafe-address", message, _ASK)


def refused_needs(needs: Needs) -> list[Refusal]:
    return [
        Refusal(PACKAGE, name, not_from_registry(f"`{PACKAGE}`", name, wanted))
        for name, wanted in needs.ranges.items()
        if not is_registry_spec(name, wanted)
    ]


def read_lockfile(root: str, file: str, needs: Needs, is_registry: Callable[[str, str], bool]) -> Reading:
    """`is_registry` is asked about a package's name and the address that the file gives for it."""
    document = parse_object(read_file(f"{root}/{file}", file), file, "bad-manifest")
    rows, reading = _rows(document), Reading([], [], "packages" not in document)
    for place in _reached(rows, file, needs):
        row = rows[place]
        if row.get("inBundle") and NESTING in place:
            continue  # It comes inside another's tarball.
        try:
            reading.pins.append(_pin(place, row, file, is_registry)._replace(direct=place in needs.ranges))
        except NpmMissing:
            raise
        except PiplugError as error:
            reading.refusals.append(Refusal(file, place.rpartition(NESTING)[2], error))
    return reading


def judge_packages(root: str, inventory: Inventory, fetcher: Fetcher) -> list[Refusal]:
    """What an install would refuse, as far as the plugin's own files tell. It makes no request."""
    from piplug.sources.npm import is_own_registry

    needs = unbundled_needs(root, inventory)
    if (refusals := refused_needs(needs)) or not (file := lockfile_in(root)):
        return refusals or _refused_by_policy(PACKAGE, needs.ranges, fetcher)
    try:
        reading = read_lockfile(root, file, needs, lambda name, url: is_own_registry(name, url, fetcher))
    except (StaleLockfile, NpmMissing):
        return []
    except PiplugError as error:
        return [Refusal(file, "", error)]
    return reading.refusals or _refused_by_policy(file, [pin.name for pin in reading.pins], fetcher)


def _refused_by_policy(file: str, names: Iterable[str], fetcher: Fetcher) -> list[Refusal]:
    """Only the first, since a policy that leaves out one package has mostly left out all."""
    for name in names:
        try:
            fetcher.vet(package_source(name))
        except PiplugError as error:
            return [Refusal(file, name, error)]
    return []


def _objects(table: object) -> dict[str, Row]:
    return {key: row for key, row in table.items() if isinstance(row, dict)} if isinstance(table, dict) else {}


def _rows(document: Row) -> dict[str, Row]:
    """By place. The plugin's own row has the empty one."""
    if "packages" not in document:
        return dict(_first_format(document, ""))
    return {path.removeprefix("node_modules/"): row for path, row in _objects(document["packages"]).items()}


def _first_format(parent: Row, prefix: str) -> Iterator[tuple[str, Row]]:
    """npm 6 nested its rows, and wrote an alias or an address in place of the version."""
    for name, old in _objects(parent.get("dependencies")).items():
        row = {**old, "dependencies": old.get("requires"), "inBundle": old.get("bundled")}
        version = str(old.get("version"))
        if alias := re.fullmatch(rf"npm:({NAME})@(.+)", version):
            row["name"], row["version"] = alias.groups()
        elif ":" in version:
            row["resolved"] = version
        yield prefix + name, row
        yield from _first_format(old, prefix + name + NESTING)


def _find(rows: dict[str, Row], name: str, user: str) -> str | None:
    """The place where Node finds `name` for the package in the place `user`."""
    while user:
        if (place := user + NESTING + name) in rows:
            return place
        user = user.rpartition(NESTING)[0]
    return name if name in rows else None


def _reached(rows: dict[str, Row], file: str, needs: Needs) -> list[str]:
    """The places that the plugin's needs lead to, which leaves out whatever only its development needs."""

    def stale(name: str) -> StaleLockfile:
        message = f"`{file}` does not hold the `{name}` that is asked for"
        return StaleLockfile("lock-outdated", message, "Ask the plugin's author to run `npm install`")

    locked_for = ranges_in(rows.get("", {}), "dependencies")
    for name, wanted in needs.required.items():
        if name not in rows or (locked_for.get(name) != wanted and not _fits(rows[name], wanted)):
            raise stale(name)
    pending = [name for name in needs.ranges if name in rows]
    if "" not in rows and not needs.runs_in_pi:  # The first format marks a peer, but not whose it is.
        pending += [place for place, row in rows.items() if row.get("peer") and not row.get("dev")]
    reached = set(pending)
    while pending:
        check_count(len(reached))
        row = rows[user := pending.pop()]
        optional, peers = ranges_in(row, "optionalDependencies"), required_peers(row)
        required = ranges_in(row, "dependencies").keys() - optional.keys()
        for name in sorted({*required, *optional, *peers}):
            if needs.is_lent(name, shared=name not in required):
                continue
            if not (place := _find(rows, name, user)) and name in required:
                raise stale(name)
            if place and place not in reached:
                reached.add(place)
                pending.append(place)
    return sorted(reached)


def _fits(row: Row, wanted: str) -> bool:
    """A tag or an alias says nothing that could be checked, and a link has no version."""
    return "version" not in row or not is_range(wanted) or bool(highest([str(row["version"])], [wanted]))


def _pin(place: str, row: Row, file: str, is_registry: Callable[[str, str], bool]) -> PackagePin:
    name = str(row.get("name") or place.rpartition(NESTING)[2])
    # npm can be set to leave a registry's addresses out.
    address = str(row.get("resolved") or "")
    is_web = re.match(r"https?://", address) and not parse_address(address).login
    if row.get("link") or (address and not (is_web and is_registry(name, address))):
        raise not_from_registry(f"`{file}`", name, address)
    if not (integrity := strongest_hash(str(row.get("integrity")))):
        raise PiplugError("integrity", f"`{file}` has no integrity hash for `{name}`", _ASK)
    pin = with_facts(PackagePin(place, name, str(row.get("version")), integrity), row)
    with suppress(PiplugError):
        if parse_pin(place, pin.line) == pin:
            return pin
    raise PiplugError("bad-manifest", f"`{file}` has no valid name and version for `{place}`", _ASK)


def with_facts(pin: PackagePin, row: Row) -> PackagePin:
    """`row` is from a lockfile, or from a registry."""
    platform = Platform(*(_names(row.get(key)) for key in Platform._fields))
    return pin._replace(script=has_install_script(row), platform=platform)


def has_install_script(row: Row) -> bool:
    return bool(row.get("hasInstallScript") or ranges_in(row, "scripts").keys() & INSTALL_EVENTS)


def _names(value: object) -> str:
    names = map(str, value) if isinstance(value, list) else [str(value or "")]
    return ",".join(name for name in names if name != "any" and re.fullmatch(r"!?[\w-]+", name, re.ASCII))
