"""What a tool is, and what it can use while it runs."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, Protocol

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.plugins import Component, Plugin
from piplug.pi.session import PiSession
from piplug.plugin.listing import Listing


class Reply(NamedTuple):
    """A tool's result, where there is more to it than text."""

    text: str  # for the model
    details: Mapping[str, object]  # a hook's `tool_response`; pi keeps it with the result


class StartedJob(NamedTuple):
    id: str
    output: str  # the file that gets it
    outlook: str  # what the model can expect


class JobRunner(Protocol):
    def start_command(
        self, host: Host, call: ToolRequest, *, reports_lines: bool = False, seconds: float = ...
    ) -> StartedJob: ...

    def start_agent(
        self, host: Host, call: ToolRequest, agent_type: str, run: Callable[[Host], Reply]
    ) -> StartedJob: ...

    def stop(self, host: Host, call: ToolRequest) -> Reply: ...


class SkillSource(Protocol):
    components: dict[str, Component]
    listed: dict[str, Component]
    fitted: Listing

    def use(self, host: Host, skill: Component, arguments: str, *, typed: bool, agent_id: str | None) -> str: ...


class AgentRunner(Protocol):
    components: dict[str, Component]
    fitted: Listing

    def listing(self) -> str: ...

    def prefers_background(self, name: str | None) -> bool: ...

    def run(
        self,
        host: Host,
        call_id: str,
        name: str | None,
        task: str,
        *,
        skill: Component | None = None,
        model: str = "",
        isolation: str = "",
    ) -> Reply: ...


class CodeIndex(Protocol):
    extensions: list[str]  # of the files that some language server takes

    def answer(self, host: Host, call: ToolRequest) -> Reply: ...


class HookVerdict(Protocol):
    def reason(self, *fields: Literal["block", "stop"]) -> str: ...


class HookRunner(Protocol):
    def fire(self, host: Host, event: str, fields: Mapping[str, object]) -> HookVerdict: ...

    def notify(self, host: Host, kind: str, message: str) -> None: ...


class ToolContext(Protocol):
    """The active `PluginSet`. Its hooks and components import the tools' names, so tools cannot import it."""

    session: PiSession
    plugins: list[Plugin]
    wanted_tools: set[str]  # those that the plugins name or need, by Claude Code's names

    @property
    def hooks(self) -> HookRunner: ...

    @property
    def skills(self) -> SkillSource: ...

    @property
    def agents(self) -> AgentRunner: ...

    @property
    def language_servers(self) -> CodeIndex: ...

    @property
    def jobs(self) -> JobRunner: ...

    @property
    def components(self) -> list[Component]:
        """The enabled skills, commands, agents and styles, for a tool that is offered only if one of them names it."""


def calling_agent(context: ToolContext, call: ToolRequest) -> str | None:
    """The id of the agent that made this call."""
    return next(reversed(context.session.run.agents_above(call["id"])), None)


class Tool(Protocol):
    """A tool that piplug gives the model. To add one, subclass this in a file and list it in `registry.py`."""

    name: str  # Claude Code's, by which hooks and agents' tool lists know it
    fallback_name: str | None = None  # its name in pi when another extension has `name`; `None` yields to that one
    parameters: Mapping[str, object]  # a JSON Schema
    aliases: tuple[str, ...] = ()  # other names that plugins use for it; they can be called, but are not declared
    for_agents: bool = True

    def is_offered(self, context: ToolContext) -> bool:
        """Whether the active plugins need it."""

    def description(self, context: ToolContext) -> str:
        """What the model is told of it."""

    def parameters_for(self, context: ToolContext) -> Mapping[str, object]:
        """With any that only some plugins need."""
        return self.parameters

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> str | Reply:
        """The result for the model. Raises `Refused` to give it an error."""
