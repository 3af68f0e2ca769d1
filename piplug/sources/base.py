"""What every source is asked, and what one command's fetches share."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, cast

from piplug.model.plugins import Problem
from piplug.model.sources import Pin, Source
from piplug.net.addresses import AddressScope
from piplug.net.http import Http
from piplug.store.entries import Entry
from piplug.util.threads import Memo

if TYPE_CHECKING:
    from piplug.sources.view import View

ReadFile = Callable[[str], "bytes | None"]


class SourceRequest(NamedTuple):
    """A request that may move: a tag, a range, a branch, or whatever is latest."""

    source: Source
    ref: str | None = None
    exact: str | None = None  # a commit or checksum; it wins over `ref`
    # person: a tag or commit; pin: a branch too; look: the latest tag or else the branch; entry: anything
    rule: Literal["person", "pin", "look", "entry"] = "person"
    reach: AddressScope = AddressScope.ANY
    name: str | None = None  # the plugin's, which picks among tag series
    login: str = ""  # a login, or a signed `?query`, that was typed inside the address; never stored
    retry: str = ""  # the command that led here, with `{}` where a ref goes
    may_run: bool = False  # a command source runs only once this is set, after consent


class Reading(NamedTuple):
    """What a source needs to know while it reads one plugin."""

    components: Callable[[ReadFile], list[str]]  # the paths that matter, for choosing submodules
    problems: list[Problem]


class Reader(Protocol):
    """Each source is a module with these two functions."""

    def resolve(self, want: SourceRequest, fetcher: Fetcher) -> Pin: ...

    def read(self, want: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]: ...


class Browsable(Reader, Protocol):
    """A source whose files can be looked at one by one, as a catalog's must."""

    def view(self, want: SourceRequest, pin: Pin, fetcher: Fetcher) -> View: ...


_MODULES = {"starter": "folder", "zip": "archive", "hooks": "loose", "config": "loose"}


def reader(source: Source) -> Reader:
    return cast(Reader, importlib.import_module(f"piplug.sources.{_MODULES.get(source['kind'], source['kind'])}"))


def browse(want: SourceRequest, pin: Pin, fetcher: Fetcher) -> View:
    return cast(Browsable, reader(want.source)).view(want, pin, fetcher)


class Fetcher:
    """Connections, repositories and downloads that last for one command."""

    def __init__(self, *, offline: bool = False, prompts: bool = False, on_wait: Callable[[], None]) -> None:
        self.prompts = prompts  # whether ssh may use the terminal
        self.onward = AddressScope.ANY  # how far any fetched content may point; an audit lowers it
        self.local_onward = AddressScope.LOCAL  # the same for content on this machine; a project's files lower it
        self.vet: Callable[[Source], None] = lambda source: None  # refuses a source that fetched content names
        self.own_files: list[str] = []  # the store and a project's files, which no folder source may copy
        self.memo = Memo()
        self.cleanup = ExitStack()
        self.http = Http(offline, on_wait)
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
