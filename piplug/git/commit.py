"""One commit of a repository, seen as folders and files."""

from __future__ import annotations

import io
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from dulwich.config import ConfigFile, parse_submodules
from dulwich.errors import ObjectFormatException
from dulwich.objects import S_IFGITLINK, parse_tree

from piplug.errors import MissingRef, PiplugError
from piplug.git.remote import GitObject, Repository
from piplug.store.entries import Entry, Kind
from piplug.util.documents import gather
from piplug.util.paths import join, refuse
from piplug.util.threads import Memo

_MAX_TAG_DEPTH = 5
_KINDS = {stat.S_IFDIR: "folder", stat.S_IFLNK: "link", S_IFGITLINK: "submodule", stat.S_IFREG: "file"}


class _Folder(NamedTuple):
    owner: CommitView  # inside a submodule, the view of that repository
    path: str  # within the owner
    tree: str
    kinds: dict[str, str]
    ids: dict[str, str]


class CommitView:
    def __init__(
        self,
        repository: Repository,
        commit: str,
        expected: Callable[[], Sequence[str]],
        open_submodule: Callable[[str, str], CommitView],
    ) -> None:
        self._repository = repository
        self._expected = expected
        self._open_submodule = open_submodule
        self._folders = Memo()
        self.commit = commit
        found = repository.get(commit)
        for _ in range(_MAX_TAG_DEPTH):
            if found and found.kind == "tag":  # An annotated tag's own id stands for its commit, as in git.
                found = repository.get(gather(found.chunks(), commit)[7:47].decode(errors="replace"))
        if not found or found.kind != "commit":
            hint = "Check the id; a force-push may have removed the commit"
            raise MissingRef(f"The repository has no commit {commit}", hint, commit)
        self._root = gather(found.chunks(), commit)[5:45].decode(errors="replace")

    def _object(self, name: str, kind: str, path: str) -> GitObject:
        found = self._repository.get(name)
        if not found and kind == "blob":
            self._repository.fetch_content(self.commit, [name])
            found = self._repository.get(name)
        if not found or found.kind != kind:
            hint = "The repository is damaged, or is a partial clone; try again, or use another copy"
            raise PiplugError("bad-repository", f"The repository did not supply `{path or '.'}` ({name})", hint)
        return found

    def _folder(self, path: str) -> _Folder:
        known = self._folders.values.get(path)
        return known if isinstance(known, _Folder) else self._folders.get(path, lambda: self._load(path))

    def _load(self, path: str) -> _Folder:
        if not path:
            return self._read_tree("", self._root)
        above, _, name = path.rpartition("/")
        parent = self._folder(above)
        if parent.kinds[name] == "submodule":
            return parent.owner._submodule(join(parent.path, name), parent.ids[name])._folder("")
        return parent.owner._read_tree(join(parent.path, name), parent.ids[name])

    def _read_tree(self, path: str, tree: str) -> _Folder:
        folder = _Folder(self, path, tree, {}, {})
        try:
            rows = list(parse_tree(gather(self._object(tree, "tree", path).chunks(), path), 20))
        except (ValueError, ObjectFormatException) as error:
            raise refuse(path or ".", "is a corrupt git tree") from error
        for raw, mode, object_id in rows:
            name = raw.decode(errors="surrogateescape")
            if name in folder.kinds or "/" in name or not name:
                raise refuse(f"{path}/{name}".lstrip("/"), "appears twice, or has a name that git does not allow")
            kind = _KINDS.get(mode & 0o170000, "special")
            folder.kinds[name] = "exec" if kind == "file" and mode & 0o100 else kind
            folder.ids[name] = object_id.decode()
        return folder

    def _submodule(self, path: str, commit: str) -> CommitView:
        if self.list("").get(".gitmodules") in ("file", "exec"):
            content = io.BytesIO(gather(self.entry(".gitmodules").chunks(), ".gitmodules"))
            with suppress(ValueError):
                for place, url, _ in parse_submodules(ConfigFile.from_file(content, expand_includes=False)):
                    if place.decode(errors="replace").rstrip("/") == path:
                        try:
                            return self._open_submodule(url.decode(errors="replace"), commit)
                        except PiplugError as error:
                            raise error.reworded(f"The submodule `{path}`: {error.message}") from error
        hint = "Ask the plugin's author to fix `.gitmodules`"
        raise PiplugError("bad-repository", f"`.gitmodules` gives no address for the submodule `{path}`", hint)

    def list(self, folder: str) -> Mapping[str, str]:
        return self._folder(folder).kinds

    def entry(self, path: str) -> Entry:
        above, _, name = path.rpartition("/")
        folder = self._folder(above)
        blob = folder.owner._object(folder.ids[name], "blob", path)
        return Entry(path, cast(Kind, folder.kinds[name]), blob.size, blob.chunks)

    def prefetch(self, paths: Sequence[str]) -> None:
        # The first reader brings the folders of all the plugins that this commit is expected to supply.
        with suppress(PiplugError):
            self._folders.get(("expected",), self._fetch_expected)
        wanted: dict[CommitView, set[str]] = {}
        for path in paths:
            above, _, name = path.rpartition("/")
            if path and (parent := self._folder(above)).kinds[name] not in ("folder", "submodule"):
                wanted.setdefault(parent.owner, set()).add(parent.ids[name])
            else:
                folder = self._folder(path)
                wanted.setdefault(folder.owner, set()).add(folder.tree)
        for owner, ids in wanted.items():
            owner._repository.fetch_content(owner.commit, sorted(ids))

    def _fetch_expected(self) -> None:
        trees = []
        for path in self._expected():
            folder = self._folder("")
            for name in path.split("/") if path else ():
                if folder.kinds.get(name) != "folder":
                    break
                folder = self._folder(join(folder.path, name))
            else:
                trees.append(folder.tree)
        self._repository.fetch_content(self.commit, trees)
