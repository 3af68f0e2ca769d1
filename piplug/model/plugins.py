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


class Action(TypedDict, total=False):
    """What hooks and servers have in common: a program to start or an address to call. `type` is always there."""

    type: str
    command: str
    args: list[str]
    url: str
    headers: dict[str, str]
    allowedEnvVars: list[str]


_ReservedWords = TypedDict("_ReservedWords", {"if": str, "async": bool}, total=False)


class HookHandler(Action, _ReservedWords, total=False):
    prompt: str
    model: str
    shell: str
    timeout: float
    once: bool
    asyncRewake: bool
    continueOnBlock: bool
    statusMessage: str
    air: Json


class ServerConfig(Action, total=False):
    """The fields that piplug reads. Any others are kept as their author wrote them."""

    env: dict[str, str]
    headersHelper: str
    cwd: str
    timeout: float  # in milliseconds
    oauth: dict[str, object]
    tools: object
    toolPermissions: object


class Option(TypedDict, total=False):
    """A value that the plugin asks its user for. `type` and `sensitive` are always there."""

    type: str
    sensitive: bool
    title: str
    description: str
    required: bool
    multiple: bool
    default: object
    min: float
    max: float
    options: list[object]  # the values to choose from


class Hook(TypedDict):
    """One handler of one event."""

    event: str
    matcher: str
    handler: HookHandler
    file: str
    owner: NotRequired[str]  # the skill or command whose frontmatter declares it


class Server(TypedDict):
    """An MCP server, LSP server or monitor."""

    name: str
    config: ServerConfig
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
    options: dict[str, Option]
    channels: list[str]
    dependencies: list[Dependency]
    extensions: list[str]
    pi_themes: list[str]
    tools: list[str]  # those of Claude Code's tools that it names, and that pi lacks by itself
    relies_on: dict[str, list[str]]  # each gap in pi that its text or code meets, and where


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
    under: str = ""  # in a JSON file, the keys and positions that lead to `marker_text`, such as `Stop/0`

    def __str__(self) -> str:
        return f"{self.file}: {self.message}" if self.file else self.message


def short_name(name: str) -> str:
    """A component's name without its plugin's prefix, which is how a record's `off` holds it."""
    return name.partition(":")[2] or name


def full_name(prefix: str, name: str) -> str:
    """The components in a folder of Claude Code's have no prefix."""
    return f"{prefix}:{name}" if prefix else name


def skills_and_commands(inventory: Inventory) -> list[Document]:
    return [*inventory["skills"], *inventory["commands"]]


def all_servers(inventory: Inventory) -> list[Server]:
    return [*inventory["mcp_servers"], *inventory["lsp_servers"], *inventory["monitors"]]


def option_defaults(inventory: Inventory) -> dict[str, object]:
    return {key: option["default"] for key, option in inventory["options"].items() if "default" in option}


def tools_ruled(server: Server, rules: tuple[str, ...]) -> list[str]:
    """The tools to which a remote server's entry gives one of these rules, in either of its two spellings."""
    config = server["config"]
    by_name, rows = config.get("toolPermissions"), config.get("tools")
    pairs = list(by_name.items()) if isinstance(by_name, dict) else []
    if isinstance(rows, list):
        pairs += [(row.get("name"), row.get("permission_policy")) for row in rows if isinstance(row, dict)]
    return [tool for tool, rule in pairs if rule in rules and isinstance(tool, str)]


def command_words(action: Action) -> list[str]:
    return [action.get("command", ""), *action.get("args", ())]
