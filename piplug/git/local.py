"""A repository on this machine, read in place."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from dulwich.errors import NotGitRepository
from dulwich.objects import ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo

from piplug.errors import PiplugError
from piplug.git.pack import KINDS, read_loose, read_object_header
from piplug.git.protocol import Refs
from piplug.git.remote import GitObject
from piplug.git.stream import Stream
from piplug.store.entries import CHUNK


@contextmanager
def _unreadable(path: str) -> Iterator[None]:
    try:
        yield
    except PiplugError:
        raise
    except Exception as error:  # dulwich has no common base class for a damaged repository
        message = f"Cannot read the repository `{path}`: {str(error) or type(error).__name__}"
        raise PiplugError("bad-repository", message, "Check it with `git fsck`, or clone it again") from error


def tracked_files(checkout: str) -> list[str]:
    with _unreadable(checkout), Repo(checkout) as repo:
        return [os.fsdecode(path) for path in repo.open_index()]


def _open(path: str) -> Repo:
    for spelling in (path, f"{path}.git", path.removesuffix(".git")):
        try:
            return Repo(spelling)
        except NotGitRepository:
            continue
    raise PiplugError("not-found", f"There is no git repository at `{path}`", "Check the path")


class LocalRepository:
    def __init__(self, path: str) -> None:
        self._path = path
        self._guard = threading.Lock()
        with _unreadable(path):
            self._repo = _open(path)

    def close(self) -> None:
        with self._guard:
            self._repo.close()

    def refs(self, *prefixes: str) -> Refs:
        with self._guard, _unreadable(self._path):
            refs = self._repo.refs
            names = [name for name in refs.allkeys() if os.fsdecode(name).startswith(prefixes) and name in refs]
            commits = {os.fsdecode(name): self._repo.get_peeled(name).decode() for name in names}
            branch = os.fsdecode(refs.follow(Ref(b"HEAD"))[0][-1])
        return Refs(commits, branch[11:] if branch.startswith("refs/heads/") else None, {})

    def fetch_commit(self, commit: str, *, blobs: bool) -> None:
        """Everything is already here."""

    def fetch_content(self, commit: str, ids: Sequence[str]) -> None:
        """Everything is already here."""

    def commits_since(self, tag: str, tip: str) -> set[str] | None:
        with self._guard, _unreadable(self._path):
            tagged = self._repo.get_peeled(Ref(os.fsencode(f"refs/tags/{tag}")))
            return {entry.commit.id.decode() for entry in self._repo.get_walker([ObjectID(tip.encode())], [tagged])}

    def get(self, name: str) -> GitObject | None:
        with self._guard, _unreadable(self._path):
            if found := self._loose(name) or self._packed(name):
                return found
            if ObjectID(name.encode()) not in self._repo.object_store:
                return None
            number, data = self._repo.object_store.get_raw(ObjectID(name.encode()))
        if len(data) < 4096:
            return GitObject(KINDS[number], len(data), lambda: (data,))
        # Every file of a plugin is sized before the first is written, so the content is read again then.
        return GitObject(KINDS[number], len(data), partial(self._whole, name))

    def _whole(self, name: str) -> Iterator[bytes]:
        with self._guard, _unreadable(self._path):
            data = self._repo.object_store.get_raw(ObjectID(name.encode()))[1]
        yield data

    # dulwich loads an object whole. These two stream the ones that are not deltas, as large files rarely are.

    def _loose(self, name: str) -> GitObject | None:
        path = os.path.join(self._repo.object_store.path, name[:2], name[2:])
        if not os.path.exists(path):
            return None
        with open(path, "rb", buffering=0) as file:
            kind, size, _ = read_loose(Stream(iter(lambda: file.read(256), b"")))
        return GitObject(kind, size, partial(self._stream, path, 0, size, lambda stream: read_loose(stream)[2]))

    def _packed(self, name: str) -> GitObject | None:
        for pack in self._repo.object_store.packs:
            if ObjectID(name.encode()) in pack:
                offset = pack.index.object_offset(ObjectID(name.encode()))
                with open(pack.data.path, "rb", buffering=0) as file:
                    file.seek(offset)
                    head = Stream([file.read(16)])
                number, size = read_object_header(head)
                if number in KINDS:
                    path, inflate = str(pack.data.path), partial(Stream.inflate, size=size)
                    return GitObject(
                        KINDS[number], size, partial(self._stream, path, offset + head.position, size, inflate)
                    )
        return None

    def _stream(self, path: str, offset: int, size: int, read: Callable[[Stream], Iterator[bytes]]) -> Iterator[bytes]:
        with _unreadable(self._path), open(path, "rb", buffering=0) as file:
            file.seek(offset)
            yield from read(Stream(iter(lambda: file.read(min(size + 256, CHUNK)), b"")))
