"""Walking a repository or folder: links are kept, copied or refused, and submodules chosen."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from piplug.errors import MissingPath
from piplug.model.plugins import Problem
from piplug.sources.base import Reading
from piplug.store.entries import Entry, check_caps, in_order
from piplug.store.links import MAX_TARGET, Landing, follow, refuse_link
from piplug.util import text
from piplug.util.documents import gather
from piplug.util.paths import check_path, join, refuse, within

FOLDERS = ("folder", "submodule")


class View(Protocol):
    """Paths are relative to the top of the source and pass through no link."""

    def list(self, folder: str) -> Mapping[str, str]:
        """Each name's kind: `file`, `exec`, `link`, `folder`, `submodule` or `special`."""

    def entry(self, path: str) -> Entry: ...

    def prefetch(self, paths: Sequence[str]) -> None:
        """These files and folders are about to be read."""


def locate(view: View, path: str, home: str = "") -> Landing:
    def kind_of(step: str) -> str | None:
        folder, _, name = step.rpartition("/")
        return view.list(folder).get(name)

    def target_of(step: str) -> str:
        entry = view.entry(step)
        return b"".join(entry.chunks()).decode(errors="surrogateescape") if entry.size <= MAX_TARGET else ""

    return follow(path, home, kind_of, target_of)


def read_document(view: View, path: str) -> bytes | None:
    landing = locate(view, path)
    return gather(view.entry(landing.path).chunks(), path) if landing.kind in ("file", "exec") else None


def find_folder(view: View, path: str) -> str:
    landing = locate(view, path)
    if landing.kind not in FOLDERS:
        parent = locate(view, path.rpartition("/")[0])
        siblings = view.list(parent.path) if parent.kind in FOLDERS else {}
        choices = [join(parent.path, name) for name, kind in siblings.items() if kind in FOLDERS]
        hint = text.suggest(path, choices, "Check the path, and the version that it is looked for in")
        raise MissingPath(f"The source has no folder `{path}`", hint, path)
    return landing.path


def collect(view: View, path: str, reading: Reading) -> list[Entry]:
    """The entries of the plugin in the folder `path`."""
    root = find_folder(view, path)
    view.prefetch([root])
    return in_order(_Walk(view, root, reading).entries())


class _Walk:
    def __init__(self, view: View, root: str, reading: Reading) -> None:
        self.view = view
        self.root = root
        self.reading = reading
        self.folders = self.names = 0
        self.linked: list[str] = []
        self.submodules: list[tuple[str, str, str, tuple[str, ...]]] = []

    def entries(self) -> Iterator[Entry]:
        yield from self.folder(self.root, "", self.root, ())
        # Submodules come last, when it is known where the plugin's links lead.
        while self.submodules:
            path, place, home, trail = self.submodules.pop()
            if any(within(place, other) or within(other, place) for other in self.components) or any(
                within(target, path) for target in self.linked
            ):
                self.view.prefetch([path])
                yield from self.folder(path, place, home, trail)
            else:
                self.note("submodule-skipped", place, "this submodule holds no component, so it is not fetched")

    @cached_property
    def components(self) -> list[str]:
        return self.reading.components(lambda path: read_document(self.view, join(self.root, path)))

    def note(self, rule: str, place: str, message: str) -> None:
        self.reading.problems.append(Problem(rule, place, message))

    def folder(self, folder: str, place: str, home: str, trail: tuple[str, ...]) -> Iterator[Entry]:
        """`home` is the plugin, or the copied folder that this one is in; `trail` the links that led there."""
        check_caps(self.folders, what="folders")
        self.folders += 1
        for name, kind in self.view.list(folder).items():
            path, target = join(folder, name), join(place, name)
            # Counted here too, since a submodule or a dangling link reaches no writer.
            self.names += kind != "folder"
            check_caps(self.names // 2)
            if kind == "link":
                yield from self.link(path, target, home, trail)
            elif kind == "submodule":
                self.submodules.append((path, target, home, trail))
            elif kind == "folder":
                check_path(target)
                yield from self.folder(path, target, home, trail)
            else:
                yield self.file(path, target, kind)

    def file(self, path: str, place: str, kind: str) -> Entry:
        if kind == "special":
            raise refuse(place, "is a socket, pipe or device")
        entry = self.view.entry(path)
        return entry if path == place else Entry(place, entry.kind, entry.size, entry.chunks)

    def link(self, path: str, place: str, home: str, trail: tuple[str, ...]) -> Iterator[Entry]:
        landing = locate(self.view, path, home)
        if not landing.strayed:
            self.linked.append(landing.path)
            yield self.file(path, place, "link")
        elif landing.kind is None:
            self.note("dangling-link", place, "this link's target is missing or ignored by git, so it is left out")
        elif landing.kind in FOLDERS:
            if any(within(link, landing.path) for link in (*trail, path)):
                raise refuse_link(path, "leads to a folder that holds it, so a copy would never end")
            check_path(place)
            self.view.prefetch([landing.path])
            yield from self.folder(landing.path, place, landing.path, (*trail, path))
        else:
            yield self.file(landing.path, place, landing.kind)
