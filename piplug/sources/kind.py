"""What the rest of piplug may ask of a source. A kind overrides the answers that differ for it.

`list` and pi's start load the kinds, so a kind imports its heavy code only inside the methods that fetch.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, cast

from piplug.errors import NoCatalog, PiplugError
from piplug.model.sources import EntrySource, Pin, Source
from piplug.net.addresses import AddressScope, climbs, parse_address, split_login
from piplug.plugin.locations import CATALOG
from piplug.sources.locations import clone_url, repository_key
from piplug.util.paths import join

if TYPE_CHECKING:
    from piplug.sources.base import Fetcher, Reader
    from piplug.sources.requests import Direct, SourceRequest
    from piplug.sources.view import View

RELEASE_NUMBER = r"\d\.\d+\.\d"  # In a tag or an address, it promises content that never changes.


class SourceKind:
    reader_module = ""  # the module that is its `Reader`, and that has a `view` if it is `browsable`
    # The `source` values of the marketplace entries that it reads, and the fields that each needs.
    entry_fields: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    pin_field = ""  # the field of an entry's `source` that pins it
    built_in = False  # it ships with piplug
    has_folders = False  # a `path` can choose a folder in it
    takes_checksum = False  # it is one file, which `--sha256` can pin
    browsable = False  # `view` shows a plugin's or marketplace's own files
    confirms_pins = False  # it can tell cheaply, without sending the files, what it serves
    generates_manifest = False  # piplug writes the plugin's manifest, not an author
    generates_catalog = False  # the same for its catalog
    has_default_plugins = False  # a spec can stand for several plugins, among which `--root` chooses
    keeps_server_names = False  # its MCP servers get no plugin prefix
    policy_uses_spec = False  # a policy names it by its spec, not by an address
    default_version = "the content"  # what it follows with no ref, for messages
    scope_in_project = AddressScope.LOCAL  # how far it may reach when it lies in the project that names it

    # Spelling

    def parse(self, rest: str, cwd: str, must_exist: bool) -> Direct | None:
        """What follows `kind:` in a spec. `None` if it is not written that way."""
        return None

    def parse_in_project(self, rest: str, root: str) -> Direct | None:
        """The same for a prefix that only `piplug.toml` may use."""
        return None

    def from_entry(self, fields: EntrySource, marketplace: Source) -> SourceRequest:
        """The request for an entry's `source` object, which has the `entry_fields`."""
        raise NotImplementedError

    def spell(self, source: Source) -> str:
        return source["location"]

    def project_prefix(self, source: Source, written: str) -> str:
        """What `piplug.toml` needs before `written` to read it back as this kind."""
        return ""

    def canonical_location(self, source: Source) -> str:
        """The location in its identity."""
        return source["location"]

    def default_name(self, source: Source) -> str:
        """For a plugin whose manifest gives none."""
        location = source["location"].replace(os.sep, "/").partition("?")[0].rstrip("/")
        name = posixpath.basename(source.get("path") or location)
        for suffix in (".git", ".zip", ".tgz", ".json"):
            name = name.rpartition(":")[2].removesuffix(suffix)
        return name

    def is_valid(self, source: Source) -> bool:
        """Whether a lock may hold it."""
        addresses = (source["location"], source.get("registry", ""))
        return source["location"].isprintable() and not any(split_login(address)[1] for address in addresses)

    # Where it is

    def address(self, source: Source) -> str | None:
        """The address or path that fetching it starts from, if it names one."""
        return source.get("registry") or clone_url(source["location"])

    def local_path(self, source: Source) -> str | None:
        if self.address(source) is None:
            return None
        address = parse_address(clone_url(source["location"]))
        return address.path if address.scheme == "file" else None

    def at_path(self, source: Source, path: str, committed: bool) -> Source:
        """A local source at another path. `committed` says that its pin has a commit."""
        return {**source, "location": f"file://{path}" if source["location"].startswith("file://") else path}

    def policy_address(self, source: Source) -> str:
        """What a policy's patterns are matched against."""
        address = repository_key(source["location"].partition("?")[0].partition("#")[0])
        # A server would resolve these to a path other than the one that a pattern matched.
        return "" if climbs(address) or re.search(r"(?i)%2f|\\", address) else address

    def working_folder(self, source: Source) -> str | None:
        """The folder whose files it takes as they are on disk, committed or not."""
        return None

    def is_linked(self, source: Source) -> bool:
        """Whether pi loads the files at its location, as they are at each start. Only `link` makes such a source."""
        return False

    def command(self, source: Source) -> str | None:
        """The shell command that fetching it runs, which needs consent first."""
        return None

    # Versions

    def has_commits(self, source: Source) -> bool:
        return False

    def has_refs(self, source: Source) -> bool:
        """Whether a version can be chosen after `@`."""
        return self.has_commits(source)

    def accepts_pin(self, source: Source, pin: Pin) -> bool:
        """Whether `pin` has all that fetching needs, and nothing that belongs to another kind."""
        return "commit" not in pin

    def is_pinned(self, request: SourceRequest) -> bool:
        """Whether nobody else can change what a request with no exact commit or checksum gives."""
        return os.path.isabs(request.source["location"])

    def version(self, pin: Pin) -> str | None:
        """For a plugin that states none."""
        return None

    def followed_ref(self, pin: Pin) -> str | None:
        """The ref that `piplug.toml` keeps for a plugin that `update` may move."""
        return None

    def tag_repository(self, source: Source) -> Source | None:
        """The git source whose tags are its releases."""
        return None

    def in_repository(self, source: Source, location: str) -> Source | None:
        """It as committed to the repository at `location`, less its path. `None` if it has no history."""
        return None

    # Pinning an entry

    def pin_value(self, pin: Pin) -> str | None:
        """What `pin_field` holds for this version. `None` if no field can pin it."""
        return None

    def can_repin(self, fields: EntrySource) -> bool:
        """Whether writing `pin_field` would pin this entry, and leave it following what it follows now."""
        return bool(self.pin_field)

    def objection_to_move(self, source: Source, old: str, pin: Pin) -> str | None:
        """Why an entry whose `pin_field` holds `old` should not move to `pin` unless a person does it."""
        return None

    # Fetching a plugin

    def as_plugin(self, source: Source) -> Source:
        """What its spec means after `add`."""
        return source

    def check_login(self, login: str) -> None:
        """Refuse a login that it would not send."""

    def plugins(self, request: SourceRequest, fetcher: Fetcher, root: str | None) -> list[Source]:
        """The plugins that a spec stands for."""
        return [request.source]

    def dial(self, request: SourceRequest, fetcher: Fetcher) -> None:
        """Open a connection to its host, which is likely to be asked soon. No request is sent."""

    def reader(self) -> Reader:
        if not self.reader_module:
            raise PiplugError("unsupported", "Its source is of a kind that piplug cannot fetch", "Upgrade piplug")
        return cast("Reader", import_module(self.reader_module))

    def view(self, request: SourceRequest, pin: Pin, fetcher: Fetcher) -> View:
        return cast("View", import_module(self.reader_module).view(request, pin, fetcher))

    # Holding a catalog

    def as_marketplace(self, source: Source, ref: str | None) -> Source | None:
        """What its spec means after `marketplace add`. `None` if it cannot hold a catalog."""
        return None

    def catalog_file(self, source: Source) -> str:
        """The file that holds its catalog: an address, or a path inside the source."""
        return CATALOG

    def catalog_label(self, source: Source) -> str:
        """That file in an audit's report."""
        return CATALOG

    def catalog_on_disk(self, source: Source) -> tuple[str, str] | None:
        """For a catalog that is read in place each time: its path, and the folder that no link may leave."""
        return None

    def fetch_catalog(self, request: SourceRequest, fetcher: Fetcher) -> tuple[Pin, bytes | None]:
        from piplug.sources.view import read_document

        pin = self.reader().resolve(request, fetcher)
        return pin, read_document(self.view(request, pin, fetcher), join(request.source.get("path", ""), CATALOG))

    def other_marketplace(self, source: Source, ref: str | None, error: PiplugError) -> Source | None:
        """What else the spec could mean, now that fetching its catalog has failed."""
        return None

    def may_be_plugin(self, source: Source, error: PiplugError) -> bool:
        """Whether it could be a plugin, now that fetching its catalog has failed."""
        return isinstance(error, NoCatalog)
