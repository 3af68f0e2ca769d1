"""What a plugin provides and runs."""

from typing import NamedTuple, NotRequired, TypedDict

from piplug.util.documents import Json

# Raised whenever piplug finds more in a plugin than before, so that earlier records are read again.
READER = 1
# Each type of hook handler, and the field that says what it does.
ACTION_FIELDS = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}


class Document(TypedDict):
    """A skill, command, agent or output style."""

    name: str
    path: str
    description: str
    meta: NotRequired[Json]
    content: NotRequired[str]  # a command written inside the manifest
    spans: NotRequired[list[str]]


class Hook(TypedDict):
    """One handler of one event."""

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


class Dependency(TypedDict):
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
    dependencies: list[Dependency]
    extensions: list[str]
    pi_themes: list[str]


class Behaviour(TypedDict):
    """One thing that a plugin runs or offers, as the consent question shows it."""

    kind: str
    name: str
    detail: str


class Problem(NamedTuple):
    """A fault in a plugin or catalog that does not stop the install."""

    rule: str
    file: str
    message: str
    marker_text: str = ""  # text that marks the place in the file
    broken: bool = False  # a component does not load because of it

    def __str__(self) -> str:
        return f"{self.file}: {self.message}" if self.file else self.message
