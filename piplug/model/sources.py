"""Where a plugin's files come from, and which version of them."""

from typing import NotRequired, TypedDict


class Source(TypedDict):
    """Where files come from, less the version. It never holds a credential."""

    kind: str  # a key of `sources.registry.KINDS`
    location: str
    path: NotRequired[str]
    registry: NotRequired[str]
    timeout: NotRequired[int]
    select: NotRequired[str]


class Pin(TypedDict, total=False):
    """One exact version of a source."""

    ref: str  # the tag, npm version, or commit that a person named
    commit: str
    checksum: str  # of a zip or an npm tarball
    follows: str  # the branch, npm range or dist-tag that it was read from
    unpinned: bool  # the marketplace entry follows something that moves
    includes: dict[str, str]  # the commit of each repository that an AIR catalog draws on


class EntrySource(TypedDict, total=False):
    """The `source` object of a marketplace entry, once its fields' types are checked."""

    source: str
    repo: str
    url: str
    path: str
    ref: str
    sha: str
    sha256: str
    package: str
    version: str
    registry: str
    command: str
    mode: str
    timeout: float
    select: str


class Origin(TypedDict):
    """The marketplace entry that a plugin was installed through."""

    name: str
    source: Source
    plugin: str
    ref: NotRequired[str]  # the marketplace's
