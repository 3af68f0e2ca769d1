"""Git's dumb protocol: a repository's own files on a static web host."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Protocol, TypeVar

from piplug.git.pack import MAX_UNPACKED, Spool, Stored, Unpacker, read_loose
from piplug.git.protocol import Refs, parse_refs
from piplug.git.stream import Stream
from piplug.util.documents import gather

T = TypeVar("T")


class NotSmart(Exception):
    """The host answered with a plain list of refs."""

    def __init__(self, listing: bytes, files: HostFiles) -> None:
        self.listing = listing
        self.files = files


class HostFiles(Protocol):
    def file(self, path: str, consume: Callable[[Stream], T]) -> T | None:
        """`None` if the host has no such file."""


def _text(stream: Stream) -> str:
    return gather(stream.rest(), "a git file").decode(errors="replace")


class DumbHost:
    def __init__(self, answer: NotSmart, spool: Spool) -> None:
        self._files = answer.files
        self._unpacker = partial(Unpacker, spool, MAX_UNPACKED)
        self._objects: dict[str, Stored] = {}
        self._guard = threading.Lock()
        self._packs = re.findall(r"pack-[0-9a-f]{40}\.pack", self._files.file("objects/info/packs", _text) or "")
        refs = parse_refs(answer.listing.decode(errors="replace").replace("\t", " ").splitlines())
        head = (self._files.file("HEAD", _text) or "").strip().removeprefix("ref: ")
        default = {"HEAD": refs.commits[head]} if head in refs.commits else {}
        self.refs = Refs(refs.commits | default, head.removeprefix("refs/heads/") if default else None, {})

    def find(self, name: str) -> Stored | None:
        """A loose object, or else whole packs until one has it."""
        with self._guard:
            if name not in self._objects and re.fullmatch(r"[0-9a-f]{40}", name):
                self._objects |= self._files.file(f"objects/{name[:2]}/{name[2:]}", self._loose) or {}
            while name not in self._objects and self._packs:
                pack = f"objects/pack/{self._packs.pop()}"
                self._objects |= self._files.file(pack, lambda stream: self._unpacker().unpack(stream)) or {}
            return self._objects.get(name)

    def _loose(self, stream: Stream) -> dict[str, Stored]:
        return dict([self._unpacker().keep(*read_loose(stream))])
