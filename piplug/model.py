"""The plain data that passes between the layers and lands in `index.json`.

These are `TypedDict`s, so they are their own JSON and cost nothing at start-up.
"""

from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

Json = dict[str, Any]
SourceKind = Literal["git", "folder", "starter", "npm", "zip", "command", "json", "air", "hooks", "config"]
Status = Literal["added", "updated", "current", "pinned", "enabled", "disabled", "rolled-back", "removed", "failed"]
# Raised whenever piplug finds more in a plugin than before, so that earlier records are read again.
READER = 1


class Source(TypedDict):
    """Where files come from, less the version. It never holds a credential."""

    kind: SourceKind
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


class Origin(TypedDict):
    """The marketplace entry that a plugin was installed through."""

    name: str
    source: Source
    plugin: str
    ref: NotRequired[str]  # the marketplace's


class Document(TypedDict):
    """A skill, command, agent or output style."""

    name: str
    path: str
    description: str
    meta: NotRequired[Json]
    content: NotRequired[str]  # a command written inside the manifest
    spans: NotRequired[list[str]]


class Hook(TypedDict):
    event: str
    matcher: str
    handler: Json
    file: str
    owner: NotRequired[str]  # the skill or command whose frontmatter declares it


class Server(TypedDict):
    """An MCP server, LSP server or monitor."""

    name: str
    config: Json
    file: str


class Need(TypedDict):
    name: str
    marketplace: NotRequired[str]
    range: NotRequired[str]


class Inventory(TypedDict):
    """Everything that a plugin provides. Paths are relative to its folder."""

    reader: int  # the `READER` that found this
    prefix: str
    version: str | None
    description: str
    default_enabled: bool
    skills: list[Document]
    commands: list[Document]
    agents: list[Document]
    output_styles: list[Document]
    hooks: list[Hook]
    mcp_servers: list[Server]
    lsp_servers: list[Server]
    monitors: list[Server]
    themes: list[str]
    workflows: list[str]
    bin: list[str]
    scripts: list[str]
    hosts: list[str]
    settings: Json
    options: dict[str, Json]
    channels: list[str]
    dependencies: list[Need]
    extensions: list[str]
    pi_themes: list[str]


class Release(TypedDict):
    """One version of an installed plugin: enough to put it back without a catalog."""

    source: Source
    pin: Pin
    digest: str
    folder: str  # `<name>/<sha>`, relative to the index
    version: str | None
    marketplace: Origin | None
    entry: Json | None
    verified: bool  # the source itself supplied these bytes, not a bundle or another program


class Locked(Release):
    """A release with the choices made about it: what a project's lock holds."""

    name: str
    enabled: bool
    auto: bool  # installed only because another plugin needs it
    held: Literal["ref", "commit", "rollback"] | None  # why a bare `update` leaves it alone
    off: list[str]  # components that were turned off


class Earlier(Release):
    needs: list[Locked]  # its dependencies, as they were then


class Record(Locked):
    consent: str | None
    command_consent: NotRequired[str]  # to the text of a command source
    rank: NotRequired[int]  # among the scope's plugins with this prefix; the lowest, or none, came first
    precedes: NotRequired[list[str]]  # of a project's plugin: the user's plugins that took its name or prefix later
    inventory: Inventory
    previous: list[Earlier]  # newest first


class Marketplace(TypedDict):
    name: str
    source: Source
    ref: str | None
    pin: Pin
    file: str | None  # the stored catalog; a folder's is read in place
    updated: int


class Behaviour(TypedDict):
    kind: str
    name: str
    detail: str


class Problem(NamedTuple):
    """A fault in a plugin or catalog that does not stop the install."""

    rule: str
    file: str
    message: str
    needle: str = ""  # text that marks the place in the file
    broken: bool = False  # a component does not load because of it

    def __str__(self) -> str:
        return f"{self.file}: {self.message}" if self.file else self.message
