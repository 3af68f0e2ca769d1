"""Which of a lock's packages this machine gets, and the name of that set."""

import functools
import os
import shutil
import sys
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.model.package_pins import NESTING, PackagePin, Platform, read_pins
from piplug.model.records import Record, package_lock
from piplug.store.layout import set_of
from piplug.util import processes
from piplug.util.documents import fingerprint

_CPUS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "i686": "ia32", "armv7l": "arm", "ppc64le": "ppc64"}


@functools.cache
def this_platform() -> Platform:
    libc = ""
    if sys.platform == "linux":
        libc = "musl"
        with suppress(OSError, ValueError):
            libc = "glibc" if os.confstr("CS_GNU_LIBC_VERSION") else libc
    return Platform(sys.platform.rstrip("0123456789"), _cpu(), libc)


def _cpu() -> str:
    """On a Mac, Python and Node are often built for different processors, and it is Node that loads a package."""
    if sys.platform == "darwin" and (node := shutil.which("node")):
        answer = processes.finish(processes.start([node, "-p", "process.arch"], "/"), seconds=30, limit=100)
        if answer.code == 0:
            return answer.stdout.decode().strip()
    machine = os.uname().machine
    return _CPUS.get(machine, machine)


def _allows(names: str, own: str) -> bool:
    listed = names.split(",")
    return f"!{own}" not in listed and (own in listed or all(name.startswith("!") for name in listed))


def for_this_machine(pins: list[PackagePin]) -> list[PackagePin]:
    """`pins` are sorted by place. A package for another platform takes those nested in it along."""
    chosen: dict[str, PackagePin] = {}
    for pin in pins:
        parent = pin.place.rpartition(NESTING)[0]
        suits = all(_allows(names, this_platform()[at]) for at, names in enumerate(pin.platform) if names)
        if suits and (not parent or parent in chosen):
            chosen[pin.place] = pin
    return list(chosen.values())


def set_name(chosen: list[PackagePin]) -> str:
    return fingerprint([(pin.place, pin.label, pin.integrity) for pin in chosen])[:32]


def installed_pins(record: Record) -> list[PackagePin]:
    """Those in the set that its folder is named for. Raises if the store has come from another platform."""
    chosen = for_this_machine(read_pins(package_lock(record)))
    if set_name(chosen) != set_of(record["folder"]):
        hint = f"Run `piplug update {record['name']} --packages`"
        raise PiplugError("damaged", "Its Node packages were installed for another platform", hint)
    return chosen
