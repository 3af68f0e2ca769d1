"""The MCP servers that one of the person's own agents names in its `mcpServers`."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from piplug.claude.configuration import agent_servers
from piplug.model.plugins import Server
from piplug.pi.channel import Host, Refused, explain
from piplug.pi.hooks.engine import Hooks
from piplug.pi.plugins import Component, Plugin, as_pi_spells, named_servers
from piplug.pi.session import PiSession
from piplug.plugin.support import GAPS, server_gap

CONNECT_SECONDS = 30


def tool_prefix(server: str) -> str:
    return f"mcp__{as_pi_spells(server)}__"


class AgentServers:
    """Those that are connected for agents. Agents that run together share the server of one name."""

    def __init__(self, session: PiSession) -> None:
        self._session = session
        self._users: dict[str, list[Server]] = {}  # by the prefix of its tools, once for each running agent
        self._lock = threading.Lock()

    def has(self, tool: str) -> bool:
        return tool.startswith(tuple(self._users))

    @property
    def names(self) -> list[str]:
        return [server["name"] for users in list(self._users.values()) for server in users[:1]]

    @contextmanager
    def serving(self, host: Host, agent: Component | None, hooks: Hooks) -> Iterator[tuple[str, ...]]:
        """Gives the prefixes of the tools that the agent gets. It runs without a server that does not start."""
        if not agent:
            yield ()
            return
        prefixes = []
        with ExitStack() as connections:
            for entry in agent_servers(agent.document):
                name = entry if isinstance(entry, str) else entry["name"]
                label = f"The MCP server `{name}` of the agent `{agent.name}`"
                try:
                    if isinstance(entry, str):
                        self._check_known(host, name)
                    elif not _is_the_sessions(entry, hooks.plugins):
                        hooks.check_code(agent.plugin, agent.document["path"])
                        connections.enter_context(self._connected(host, label, agent.plugin, entry))
                    prefixes.append(tool_prefix(name))
                except (Refused, OSError) as error:
                    if not host.cancelled:
                        self._session.warn(host, f"{label} is left out: {explain(error)}")
            yield tuple(prefixes)

    def _check_known(self, host: Host, name: str) -> None:
        if self.has(tool_prefix(name)) or not _has_tools(host, name):
            raise Refused("the session has no such server")

    @contextmanager
    def _connected(self, host: Host, label: str, plugin: Plugin, server: Server) -> Iterator[None]:
        prefix = tool_prefix(server["name"])
        try:
            with self._lock:
                users = self._users.get(prefix, [])
                if users[0]["config"] != server["config"] if users else _has_tools(host, server["name"]):
                    raise Refused("another server of that name is connected")
                self._users[prefix] = [*users, server]
                if not users:
                    self._connect(host, label, plugin, server)
            yield
        finally:
            self._release(host.detached(), server)

    def _connect(self, host: Host, label: str, plugin: Plugin, server: Server) -> None:
        from piplug.pi.components.servers import config_for_pi

        if gap := server_gap(plugin.inventory, server):
            raise Refused(GAPS[gap])
        name, config = server["name"], config_for_pi(host, self._session, label, plugin, server)
        namespace = tool_prefix(name).removesuffix("__")
        host.ask("connectServer", name=name, namespace=namespace, config=config, seconds=CONNECT_SECONDS)

    def _release(self, host: Host, server: Server) -> None:
        prefix = tool_prefix(server["name"])
        with self._lock:
            if server in self._users.get(prefix, ()):
                self._users[prefix].remove(server)
                if not self._users[prefix]:
                    host.tell("disconnectServer", name=server["name"])
                    del self._users[prefix]


def _has_tools(host: Host, name: str) -> bool:
    return any(tool.startswith(tool_prefix(name)) for tool in host.ask("lendable"))


def _is_the_sessions(server: Server, plugins: list[Plugin]) -> bool:
    """Raises `Refused` if the session has a different server of its name, whose place it would take."""
    for name, (_, other) in named_servers(plugins).items():
        if tool_prefix(name) == tool_prefix(server["name"]):
            if other["config"] != server["config"]:
                raise Refused("the session has another server of that name")
            return True
    return False


@cache
def servers_of_agents(session: PiSession) -> AgentServers:
    """One for the session, since agents go on while its plugins are replaced."""
    return AgentServers(session)
