"""A repository on a server, from which as little as possible is fetched."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from piplug.errors import PiplugError
from piplug.git import protocol
from piplug.git.dumb import DumbHost, NotSmart
from piplug.git.pack import MAX_UNPACKED, Spool, Stored, Unpacker
from piplug.git.protocol import Abilities, Refs
from piplug.git.stream import Rejected, Stream
from piplug.store.entries import MAX_BYTES
from piplug.util import text
from piplug.util.threads import Memo

T = TypeVar("T")


class GitObject(NamedTuple):
    kind: str
    size: int
    chunks: Callable[[], Iterable[bytes]]


class Repository(Protocol):
    def refs(self, *prefixes: str) -> Refs:
        """At least the refs whose names start with one of `prefixes`."""

    def fetch_commit(self, commit: str, *, blobs: bool) -> None:
        """Make a commit and its trees available, if the repository has it. `blobs` brings its files too."""

    def fetch_content(self, commit: str, ids: Sequence[str]) -> None:
        """Make these blobs of `commit` available, and all the blobs below these trees."""

    def commits_since(self, tag: str, tip: str) -> set[str] | None:
        """The commits that lead to `tip` and not to `tag`. `None` if only a large fetch could tell."""

    def get(self, name: str) -> GitObject | None: ...


class Connection(Protocol):
    stateless: bool

    def advertise(self, consume: Callable[[Stream], T]) -> T: ...

    def exchange(self, body: bytes, version: int, consume: Callable[[Stream], T]) -> T: ...

    def rest(self) -> None:
        """No further request is expected, though one may come."""


class RemoteRepository:
    def __init__(self, url: str, connection: Connection, spool: Spool) -> None:
        self._url = url
        self._connection = connection
        self._spool = spool
        self._objects: dict[str, Stored] = {}
        self._complete: set[str] = set()  # commits and trees whose blobs are all here
        self._once = Memo()
        self._dumb: DumbHost | None = None

    def _ask(self, request: Callable[[Abilities], T]) -> T:
        if self._connection.stateless and "abilities" not in self._once.values:
            with suppress(Rejected):
                return request(protocol.ASSUMED)
        return request(self._once.get("abilities", self._discover))

    def _discover(self) -> Abilities:
        with self._no_other_way():
            try:
                return self._connection.advertise(protocol.read_abilities)
            except NotSmart as answer:
                self._dumb = DumbHost(answer, self._spool)
                return Abilities(0, frozenset(), self._dumb.refs)

    @contextmanager
    def _no_other_way(self) -> Iterator[None]:
        """For a request with no fallback, whose rejection is the user's error."""
        try:
            yield
        except Rejected as error:
            hint = "Check the address and your access; if they are right, try again later"
            raise PiplugError("bad-repository", f"Cannot read the repository `{self._url}`: {error}", hint) from error

    def refs(self, *prefixes: str) -> Refs:
        def request(abilities: Abilities) -> Refs:
            return abilities.refs or self._connection.exchange(protocol.refs_request(prefixes), 2, protocol.read_refs)

        with self._no_other_way():
            return self._once.get(prefixes, lambda: self._ask(request))

    def _fetch(self, wants: Sequence[str], *, shallow: bool, blobs: bool, plugins: int = 0) -> None:
        """If the answer holds only `plugins` plugins, their size limit applies to it as it arrives."""

        def request(abilities: Abilities) -> None:
            if self._dumb:
                return  # It is asked for one object at a time, by `get`.
            limit = (MAX_UNPACKED, "")
            if plugins and (not shallow or "shallow" in abilities.features):
                limit = (min(plugins * (MAX_BYTES + MAX_BYTES // 2), MAX_UNPACKED), text.size(MAX_BYTES))
            tips = [abilities.refs.tips.get(want, want) for want in wants] if abilities.refs else wants
            self._objects |= self._connection.exchange(
                protocol.fetch_request(abilities, tips, shallow=shallow, blobs=blobs),
                abilities.version,
                lambda stream: Unpacker(self._spool, *limit).unpack(protocol.pack_of(stream, abilities)),
            )
            if blobs or "filter" not in abilities.features:
                self._complete.update(wants)

        self._ask(request)

    def fetch_commit(self, commit: str, *, blobs: bool) -> None:
        def fetch() -> None:
            if commit in self._objects:
                return
            try:
                self._fetch([commit], shallow=True, blobs=blobs, plugins=int(blobs))
            except Rejected:
                self._fetch_history(blobs=False)
            if blobs:
                self._connection.rest()

        self._once.get(("commit", commit, blobs), fetch)

    def fetch_content(self, commit: str, ids: Sequence[str]) -> None:
        def fetch(wants: Sequence[str]) -> None:
            try:
                self._fetch(wants, shallow=False, blobs=True, plugins=len(wants))
            except Rejected:
                try:
                    self._fetch([commit], shallow=True, blobs=True)
                except Rejected:
                    self._fetch_history(blobs=True)

        if self._complete.isdisjoint((commit, "history")):
            wants = tuple(sorted(set(ids) - self._complete))
            if wants:
                self._once.get(("content", wants), partial(fetch, wants))

    def _fetch_history(self, *, blobs: bool) -> None:
        """For a server that serves only the tips of its refs."""

        def fetch() -> None:
            commits = self.refs("refs/heads/", "refs/tags/").commits
            tips = sorted({commits[name] for name in commits if name.startswith(("refs/heads/", "refs/tags/"))})
            self._complete.difference_update(tips)
            if tips:
                with self._no_other_way():
                    self._fetch(tips, shallow=False, blobs=blobs)
            if self._complete.issuperset(tips):
                self._complete.add("history")

        self._once.get(("history", blobs), fetch)

    def commits_since(self, tag: str, tip: str) -> set[str] | None:
        abilities = self._once.values.get("abilities", protocol.ASSUMED)
        if not abilities.features >= {"shallow", "filter"}:
            return None

        def names(stream: Stream) -> set[str]:
            # These are not kept: a commit among the known objects is taken to have its trees.
            return set(Unpacker(self._spool, MAX_BYTES).unpack(protocol.pack_of(stream, abilities)))

        try:
            return self._connection.exchange(protocol.commits_request(tip, f"refs/tags/{tag}"), 2, names)
        except Rejected:
            return set()  # Git's answer when there are no such commits.
        except PiplugError:
            return None  # No install depends on the answer.

    def get(self, name: str) -> GitObject | None:
        with self._no_other_way():
            stored = self._dumb.find(name) if self._dumb else self._objects.get(name)
        if not stored:
            return None
        return GitObject(stored.kind, stored.size, partial(self._spool.read, stored.place, 0, stored.size))
