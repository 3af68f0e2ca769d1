"""What one command's fetches share, and what a reader is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import NamedTuple, Protocol

from piplug.model.plugins import Problem
from piplug.model.sources import Pin, Source
from piplug.net.addresses import AddressScope
from piplug.net.http import Http
from piplug.sources.requests import SourceRequest
from piplug.store.entries import Entry
from piplug.util.threads import Memo

ReadFile = Callable[[str], "bytes | None"]


class Reading(NamedTuple):
    """What a source needs to know while it reads one plugin."""

    components: Callable[[ReadFile], list[str]]  # the paths that matter, for choosing submodules
    problems: list[Problem]


class Reader(Protocol):
    """The code that fetches one kind of source: `resolve` chooses a version, and `read` gives its files."""

    def resolve(self, request: SourceRequest, fetcher: Fetcher) -> Pin: ...

    def read(self, request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]: ...


class Fetcher:
    """Connections, repositories and downloads that last for one command."""

    def __init__(
        self,
        *,
        offline: bool = False,
        prompts: bool = False,
        cwd: str = ".",
        on_wait: Callable[[], None],
        hosts: Memo | None = None,
        notify: Callable[[str], None] = lambda message: None,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.cwd = cwd  # git's settings can depend on the folder
        self.warn = warn
        self.hosts = hosts or Memo()  # logins and paces, which all the fetchers of a command share
        self.prompts = prompts  # whether ssh may use the terminal
        self.onward = AddressScope.ANY  # how far any fetched content may point; an audit lowers it
        self.local_onward = AddressScope.LOCAL  # the same for content on this machine; a project's files lower it
        self.vet: Callable[[Source], None] = lambda source: None  # refuses a source that fetched content names
        self.own_files: list[str] = []  # the store and a project's files, which no folder source may copy
        self.memo = Memo()
        self.cleanup = ExitStack()
        self.http = Http(offline, on_wait, self.hosts, notify)
        self.cleanup.callback(self.http.close)
        self._expected: dict[str, set[str]] = {}

    def grant(self, granted: AddressScope) -> AddressScope:
        """How far content may point whose own address grants `granted`."""
        return min(self.local_onward if granted == AddressScope.LOCAL else granted, self.onward)

    def expect(self, source: Source) -> None:
        """Announce a folder that will be read, so that one request can bring a repository's share."""
        self._expected.setdefault(source["location"], set()).add(source.get("path", ""))

    def expected(self, location: str) -> list[str]:
        return sorted(self._expected.get(location, ()))
