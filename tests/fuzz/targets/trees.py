"""Everything that ends in the tree writer: entries, the link walker, zips, tarballs and snapshots."""

from __future__ import annotations

import gzip
import io
import os
import stat
import tarfile
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path

import zstandard
from kit.archives import zip_member
from kit.plugin import Entries, File, Link, read_tree

from piplug.sources import archive
from piplug.sources.base import Fetcher, Reading
from piplug.sources.requests import SourceRequest
from piplug.sources.tarball import read_tarball
from piplug.sources.view import collect
from piplug.store.entries import Entry, entry_of, in_order
from piplug.store.snapshot import disk_paths, read_snapshot, survey_disk
from piplug.store.tree import Tree, write_tree
from targets.choices import AWKWARD, Choices, encoded, refusable, scratch

ODD_PARTS = ("..", ".", "", "A", ".git", ".GIT ", "git~1", "é", "e\u0301", "C:", "a\\b", "a b", *AWKWARD)
# Deeper than any generated path can climb, so that even a broken writer stays in the scratch folder.
CELLAR = "1/2/3/4/5/6"


def path(choose: Choices, folder: Path) -> str:
    parts = [choose.pick(ODD_PARTS) if choose.rarely(24) else choose.pick("abcd") for _ in range(1 + choose.below(3))]
    name = "/".join(parts)
    return f"{folder}/{name}" if name.startswith("/") else name


def target(choose: Choices, folder: Path) -> str:
    return "/".join(choose.pick(["a", "b", "c", "..", "..", "."]) for _ in range(choose.below(4))) or path(
        choose, folder
    )


def entries(choose: Choices, folder: Path, kinds: Iterable[str] = ("file", "exec", "link")) -> list[Entry]:
    def entry() -> Entry:
        kind = choose.pick(list(kinds))
        return entry_of(
            path(choose, folder), encoded(target(choose, folder)) if kind == "link" else choose.raw(4), kind
        )

    return [entry(), *choose.some(entry, 4)]


def as_written(given: Iterable[Entry]) -> Entries:
    contents = ((entry, b"".join(entry.chunks())) for entry in given)
    return {e.path: Link(data.decode()) if e.kind == "link" else File(data, e.kind == "exec") for e, data in contents}


def write_checked(given: Iterable[Entry], folder: Path) -> Tree | None:
    """Nothing may land or lead outside the root, and the digest must survive the disk and the snapshot."""
    (cellar := folder / CELLAR).mkdir(parents=True)
    root, tree = cellar / "root", None
    with refusable():
        tree = write_tree(given, str(root), f"{root}.zst")
    for place in (folder, *(folder / CELLAR[:end] for end in range(1, len(CELLAR), 2))):
        assert len([name for name in os.listdir(place) if name != "input"]) == 1
    assert set(os.listdir(cellar)) <= {"root", "root.zst"}
    for name in disk_paths(str(root)):
        assert ".git" not in name.lower().split("/")
        assert Path(os.path.realpath(root / name)).is_relative_to(root) or not os.path.exists(root / name)
    if tree:
        assert survey_disk(tree.root, disk_paths(tree.root))[0] == tree.digest
        with open(tree.snapshot, "rb") as file:
            again = write_tree(read_snapshot(file, tree.digest), f"{cellar}/again", f"{cellar}/again.zst")
        assert (again.digest, read_tree(again.root)) == (tree.digest, read_tree(root))
    return tree


def tree_writer(choose: Choices) -> None:
    with scratch() as folder:
        given = entries(choose, folder)
        if tree := write_checked(given if choose.rarely() else in_order(given), folder):
            assert read_tree(tree.root) == as_written(given)
            assert len(tree.files) == len(given)


class DiskView:
    """A source with no checks of its own, so that the system can say where each link leads."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def list(self, folder: str) -> dict[str, str]:
        return {p.name: "link" if p.is_symlink() else "folder" if p.is_dir() else "file" for p in self.within(folder)}

    def within(self, folder: str) -> Iterable[Path]:
        assert os.path.realpath(self.top / folder) == str(self.top / folder)
        return sorted((self.top / folder).iterdir())

    def entry(self, path: str) -> Entry:
        file = self.top / path
        return (
            entry_of(path, os.fsencode(os.readlink(file)), "link")
            if file.is_symlink()
            else entry_of(path, file.read_bytes())
        )

    def prefetch(self, paths: object) -> None:
        pass


def link_walker(choose: Choices) -> None:
    """Each path of the installed plugin reads as it did in the source, and never as a file outside the source."""
    with scratch() as folder:
        top = folder / "input" / "b"
        for name in ("a/a", "a/b", "b/a"):
            (top / name).mkdir(parents=True)
        for file in (top.with_name("c"), top / "c", top / "a/a/c", top / "b/a/c"):
            file.write_text(str(file))
        for name in ("a/c", "a/a/a", "a/a/b", "a/b/a", "a/b/c", "b/b", "b/c", "b/a/a"):
            if choose.rarely(3):
                parts = (choose.pick(["..", "..", "a", "b", "c", "."]) for _ in range(1 + choose.below(4)))
                (top / name).symlink_to("/".join(parts))
        with refusable():
            found = collect(DiskView(top), "a", Reading(lambda read: [], []))
            if tree := write_checked(found, folder):
                probes = [""]
                for probe in probes:
                    theirs, ours = top / "a" / probe, Path(tree.root, probe)
                    if os.path.isfile(theirs):
                        assert ours.read_text() == theirs.read_text() != str(top.with_name("c"))
                    elif os.path.isdir(theirs) and probe.count("/") < 4:
                        probes += [f"{probe}{name}/" for name in "abc"]


def zip_reader(choose: Choices) -> None:
    with scratch() as folder, warnings.catch_warnings(action="ignore"):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as writer:
            writer.writestr(zip_member("top"), b"So that no folder is taken for a wrapper.")
            for entry in entries(choose, folder, ["file", "exec"] * 5 + ["link"]):
                mode = {"file": stat.S_IFREG | 0o644, "exec": 0o755, "link": stat.S_IFLNK}[entry.kind]
                member = zip_member(encoded(entry.path).decode(errors="replace") or "x", mode, choose.pick([0, 8]))
                member.create_system = choose.pick([3, 0])
                with writer.open(member, "w", force_zip64=choose.rarely()) as file:
                    file.writelines(entry.chunks())
        (file := folder / "input").write_bytes(
            choose.damaged(buffer.getvalue()) if choose.rarely(2) else buffer.getvalue()
        )
        fetcher, want = (
            Fetcher(offline=True, on_wait=lambda: None),
            SourceRequest({"kind": "zip", "location": str(file)}),
        )
        with fetcher.cleanup:
            found = archive.read(want, archive.resolve(want, fetcher), fetcher, Reading(lambda read: [], []))
            if tree := write_checked(found, folder):
                assert all(facts.kind != "link" for facts in tree.files.values())


def tarball(choose: Choices, folder: Path, *more: Entry) -> bytes:
    buffer = io.BytesIO()
    style = choose.pick([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
    with tarfile.open(fileobj=buffer, mode="w", format=style) as writer:
        for entry in (*entries(choose, folder, ["file", "exec"]), *more):
            member = tarfile.TarInfo("package/" + encoded(entry.path).decode(errors="surrogateescape"))
            member.size, member.mode = entry.size, 0o755 if entry.kind == "exec" else 0o644
            member.type = choose.pick([bytes([code]) for code in b"1235SLKxg7\0"]) if choose.rarely() else b"0"
            if choose.rarely():
                key = choose.pick(["size", "path", "mtime", "uid", "GNU.sparse.size", "GNU.sparse.map", "hdrcharset"])
                member.pax_headers = {key: ascii(choose.text(["1", "-", "9" * 20, ",", "..", "a/x", "nan"], 3))[1:-1]}
            writer.addfile(member, io.BytesIO(b"".join(entry.chunks())))
    plain = buffer.getvalue().rstrip(b"\0")
    if choose.rarely(3):
        header = bytearray(choose.damaged(plain[:512]).ljust(512, b"\0")[:512])
        header[148:156] = b"%06o\0 " % (sum(header[:148] + header[156:]) + 256)
        plain = header + plain[512:]
    packed = gzip.compress(plain + bytes(2048), 1, mtime=0)
    return choose.damaged(packed) if choose.rarely() else packed


def tar_reader(choose: Choices) -> None:
    with scratch() as folder:
        if tree := write_checked(read_tarball(io.BytesIO(tarball(choose, folder)), "package"), folder):
            assert all(facts.kind != "link" for facts in tree.files.values())


def snapshot_reader(choose: Choices) -> None:
    """One digest has one snapshot: whatever is accepted is written back byte for byte."""
    with scratch() as folder:
        given = in_order(entries(choose, folder))
        plain = b"".join(encoded(f"{e.kind} {e.size} {e.path}\0") + b"".join(e.chunks()) for e in given)
        # No path may become absolute: a broken writer would then write outside the scratch folder.
        plain = choose.damaged(plain).replace(b" /", b" _") if choose.rarely(3) else plain
        packed = zstandard.ZstdCompressor(write_checksum=True).compress(plain)
        broken = choose.rarely(4)
        tree = write_checked(
            read_snapshot(io.BytesIO(choose.damaged(packed) if broken else packed), "sha256:0"), folder
        )
        if tree and not broken:
            assert zstandard.ZstdDecompressor().decompressobj().decompress(Path(tree.snapshot).read_bytes()) == plain
