"""Node packages: npm's lockfiles, the lines that pin a package, and tarballs."""

from __future__ import annotations

import os
from typing import Any

from piplug.model.package_pins import PackagePin, as_lock, parse_pin, read_pins
from piplug.packages.lockfile import read_lockfile, refused_needs
from piplug.packages.platforms import set_name
from piplug.plugin.needs import unbundled_needs
from piplug.store.entries import entry_of
from piplug.store.migrations import empty_inventory
from piplug.store.unpacking import Unpacker
from targets.choices import Choices, assert_json, document, refusable, scratch
from targets.documents import keys_of
from targets.trees import path, tarball

REGISTRY = "https://npm.test/"
HASH = f"sha512-{'A' * 86}=="


def row(name: str, **fields: Any) -> dict[str, Any]:
    return {"version": "1.0.0", "resolved": f"{REGISTRY}{name}/-/{name}-1.0.0.tgz", "integrity": HASH, **fields}


PACKAGE = {"dependencies": {"a": "^1"}, "optionalDependencies": {"@x/b": "npm:c@1"}, "peerDependencies": {"c": "*"}}
ROWS = {
    "": PACKAGE,
    "node_modules/a": row("a", dependencies={"c": "1"}, hasInstallScript=True),
    "node_modules/a/node_modules/c": row("c", os=["linux", "!win32"], cpu="x64"),
    "node_modules/@x/b": row("c", peerDependencies={"a": "1"}) | {"name": "c"},
    "node_modules/c": row("c", peer=True),
}
NESTED = {"a": row("a", requires={"c": "1"}, dependencies={"c": row("c")}), "c": row("c", version="npm:a@1.0.0")}
KEYS = sorted({*keys_of([ROWS, NESTED]), "link", "inBundle", "bundled", "packages", "node_modules/..", "libc"})
WORDS = (
    *("a", "c", "@x/", "..", ".", "/", "/node_modules/", "npm:", "@", "1.0.0", "^1", "file:", REGISTRY, HASH, " "),
    *("https://", "user:x@", "[", "sha1-", "sha512-", "=", " direct", " script", " os=", "linux", ",", "!"),
)


def assert_plain(pin: PackagePin) -> None:
    assert not {"", ".", ".."} & {*pin.place.split("/"), *pin.name.split("/")}
    assert (pin.place + pin.line).isascii() and (pin.place + pin.line).isprintable()
    assert parse_pin(pin.place, pin.line) == pin


def npm_lockfile(choose: Choices) -> None:
    """A package is pinned in a form that reads back, or it is refused."""
    locked = choose.pick([{"packages": ROWS}, {"dependencies": NESTED}])
    with scratch() as folder, refusable():
        (folder / "package.json").write_bytes(document(choose.altered(PACKAGE, KEYS, WORDS, 32)))
        (folder / "lock.json").write_bytes(document(choose.altered(locked, KEYS, WORDS, 32)))
        needs = unbundled_needs(str(folder), empty_inventory())
        if refused_needs(needs):
            return
        reading = read_lockfile(str(folder), "lock.json", needs, lambda _, url: url.startswith(REGISTRY))
        for pin in reading.pins:
            assert_plain(pin)
        assert read_pins(as_lock(reading.pins)) == sorted(reading.pins)
        assert_json([set_name(reading.pins), [refusal.error.to_json() for refusal in reading.refusals]])


def pin_line(choose: Choices) -> None:
    parts = ["@x/a", "@", "1.0.0", " ", HASH, " direct", " os=linux"]
    line = "".join(choose.text(WORDS, 3) if choose.rarely(6) else part for part in parts)
    with refusable():
        assert_plain(parse_pin(choose.text(WORDS, 3) if choose.rarely(2) else "a", line))


def package_tarball(choose: Choices) -> None:
    """Nothing lands outside the set, and the only links are those of `.bin`, to files in it."""
    with scratch() as folder:
        programs = {path(choose, folder): choose.pick(["run.js", path(choose, folder)]) for _ in range(2)}
        declared = {"name": path(choose, folder), "bin": choose.pick([programs, "run.js"])}
        own = entry_of("package.json", document(declared)), entry_of("run.js", b"#!/bin/sh\r\n")
        (archive := folder / "package.tgz").write_bytes(tarball(choose, folder, *own))
        unpacker = Unpacker(str(folder / "set"))
        places = ["a", "a/node_modules/@x/b"]
        with refusable():
            for place in places:
                unpacker.unpack(place, str(archive))
            unpacker.link_programs(places)
        assert sorted(os.listdir(folder)) == ["package.tgz", "set"]
        assert set(os.listdir(unpacker.modules)) <= {"a", ".bin"}
        for link in filter(os.path.islink, folder.rglob("*")):
            assert link.parent.name == ".bin" and link.resolve().is_relative_to(unpacker.modules) and link.is_file()
