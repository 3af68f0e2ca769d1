"""A folder on this machine: its files, less `.git`, what git ignores and Python's virtual environments."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from piplug.errors import PiplugError
from piplug.model.sources import Pin
from piplug.net.addresses import AddressScope, check_scope
from piplug.plugin.locations import CATALOG
from piplug.sources.base import Fetcher, Reading
from piplug.sources.registry import is_linked
from piplug.sources.requests import SourceRequest
from piplug.sources.view import collect
from piplug.store.entries import Entry
from piplug.store.layout import is_home_or_above, shipped
from piplug.store.snapshot import disk_entry, is_generated
from piplug.util.paths import join

if TYPE_CHECKING:
    from dulwich.ignore import IgnoreFilterManager


class FolderView:
    def __init__(self, top: str, ignored: Callable[[str, bool], bool] | None = None) -> None:
        self.top = top
        self._ignored = ignored
        self._lists: dict[str, dict[str, str]] = {}

    def list(self, folder: str) -> Mapping[str, str]:
        if folder not in self._lists:
            with os.scandir(os.path.join(self.top, folder)) as items:
                kinds = {item.name: _kind(item) for item in items if item.name != ".git"}
            self._lists[folder] = {
                name: kind
                for name, kind in sorted(kinds.items())
                if not (self._ignored and self._ignored(join(folder, name), kind == "folder"))
            }
        return self._lists[folder]

    def entry(self, path: str) -> Entry:
        return disk_entry(f"{self.top}/{path}", path)

    def prefetch(self, paths: Sequence[str]) -> None:
        """The files are already here."""


def _kind(item: os.DirEntry[str]) -> str:
    return "link" if item.is_symlink() else "folder" if item.is_dir() else "file" if item.is_file() else "special"


class _Ignores:
    """Git's rules for the files below `top`, including those of a checkout around it."""

    def __init__(self, top: str, own: Collection[str], *, linked: bool = False) -> None:
        """`own` are piplug's files, which may lie in a plugin's folder and are no part of it.

        A `linked` folder is read at each start of pi, and its code finds its Node packages where they lie.
        """
        self.linked = linked
        self.own = {_relative(path, top) for path in own}
        self.checkout = _enclosing(top, (".git",)) or top
        self.prefix = _relative(top, self.checkout)
        # A folder that its checkout ignores, such as a build's output, was named on purpose.
        if self.prefix and self.rules.is_ignored(self.prefix + "/"):
            self.checkout, self.prefix = top, ""
            del self.rules

    @cached_property
    def rules(self) -> IgnoreFilterManager:
        from dulwich.ignore import IgnoreFilter, IgnoreFilterManager, default_user_ignore_filter_path

        from piplug.git.config import load_config

        paths = [default_user_ignore_filter_path(load_config()), f"{self.checkout}/.git/info/exclude"]
        files = [path for path in map(os.path.expanduser, paths) if os.path.isfile(path)]
        return IgnoreFilterManager(self.checkout, [IgnoreFilter.from_path(path) for path in files], False)

    @cached_property
    def tracked(self) -> set[str]:
        """Git ignores no file that it tracks, nor the folders above one."""
        from piplug.git.local import tracked_files

        paths = tracked_files(self.checkout) if os.path.exists(f"{self.checkout}/.git") else []
        return {"/".join(parts[:end]) for parts in (path.split("/") for path in paths) for end in range(len(parts) + 1)}

    def __call__(self, path: str, is_folder: bool) -> bool:
        if path in self.own:
            return True
        path = join(self.prefix, path)
        is_ignored = self.rules.is_ignored(f"{path}/" if is_folder else path)
        is_local = (self.linked and is_generated(path)) or (is_folder and _is_venv(f"{self.checkout}/{path}"))
        return bool(is_ignored or is_local) and path not in self.tracked


def _is_venv(folder: str) -> bool:
    """Its links to this machine's Python would get the plugin refused. Python 3.13 and uv have git ignore theirs."""
    return os.path.isfile(f"{folder}/pyvenv.cfg") and os.path.islink(f"{folder}/bin/python")


def _relative(path: str, top: str) -> str:
    return "" if path == top else os.path.relpath(path, top).replace(os.sep, "/")


def _enclosing(folder: str, marks: Sequence[str]) -> str | None:
    """The nearest folder that holds one of `marks`. A home that is kept in git is nobody's source."""
    while not is_home_or_above(folder):
        if any(os.path.exists(os.path.join(folder, mark)) for mark in marks):
            return folder
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            break
    return None


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    if request.source["kind"] != "starter":
        check_scope(request.source["location"], request.max_scope)
        if not os.path.isdir(request.source["location"]):
            hint = "Check the path; if it has moved, leave a link to it there, or remove the plugin and add it again"
            raise PiplugError("not-found", f"There is no folder `{request.source['location']}`", hint)
    return {}


def view(request: SourceRequest, pin: Pin, fetcher: Fetcher) -> FolderView:
    if request.source["kind"] == "starter":
        # Installers byte-compile the scripts that a wheel ships.
        return FolderView(shipped(request.source["location"]), lambda path, _: path.endswith("__pycache__"))
    top = os.path.realpath(request.source["location"])
    return fetcher.memo.get(("folder", top), lambda: FolderView(top, _Ignores(top, fetcher.own_files)))


def enclosing_view(folder: str, own: Collection[str] = (), *, linked: bool = False) -> tuple[FolderView, str]:
    """The repository or marketplace around `folder`, which its links may point into, and its path there."""
    top = _enclosing(folder, (".git", CATALOG)) or folder
    ignored = _Ignores(top, own, linked=linked)
    if top != folder and ignored(_relative(folder, top), True):
        return FolderView(folder, _Ignores(folder, own, linked=linked)), ""
    return FolderView(top, ignored), _relative(folder, top)


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    resolve(request, fetcher)
    plugin = os.path.realpath(os.path.join(request.source["location"], request.source.get("path", "")))
    if request.source["kind"] == "folder" and is_home_or_above(plugin):
        message = f"`{plugin}` holds your home folder, and a copy would hold your private files"
        raise PiplugError("unsafe-path", message, "Name the plugin's own folder")
    # Only a folder that a person named is looked at from outside; a catalog's own folder is its limit.
    if request.max_scope == AddressScope.ANY:
        folder = os.path.realpath(request.source["location"])
        files, inner = enclosing_view(folder, fetcher.own_files, linked=is_linked(request.source))
    else:
        files, inner = view(request, pin, fetcher), ""
    return collect(files, join(inner, request.source.get("path", "")), reading)
