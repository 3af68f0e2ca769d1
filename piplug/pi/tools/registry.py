"""piplug's tools, and registering them with pi."""

from functools import partial

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.session import PiSession
from piplug.pi.tools import agent, lsp, on_demand, skill, skill_search
from piplug.pi.tools.protocol import Reply, Tool, ToolContext

TOOLS: list[Tool] = [
    skill.SkillTool(),
    skill_search.SkillSearchTool(),
    agent.AgentTool(),
    lsp.LspTool(),
    *on_demand.ON_DEMAND,
]
BY_NAME = {name: tool for tool in TOOLS for name in (tool.name, tool.fallback_name, *tool.aliases) if name}


def method_of(tool: Tool) -> str:
    """The request that pi sends when the tool is called."""
    return tool.name.lower()


def answer_call(tool: Tool, context: ToolContext, host: Host, call: ToolRequest) -> object:
    """A pi that still runs an earlier piplug's JavaScript takes only text."""
    result = tool.run(context, host, call)
    reply = result if isinstance(result, Reply) else Reply(result, {})
    return reply._asdict() if call.get("takesDetails") else reply.text


def name_in_pi(session: PiSession, tool: Tool) -> str:
    return (session.recall(_topic(tool)) or [tool.name])[-1]


def aliases_in_pi(session: PiSession) -> list[str]:
    """The names that a model may call, but is not told of."""
    return [alias for tool in TOOLS for alias in session.recall(_topic(tool))[:-1]]


def register_tools(context: ToolContext, host: Host, *, again: bool = False) -> None:
    """Those that are offered. `again` says that pi still has the ones from the last time, which keep their names."""
    session = context.session
    offered = on_demand.without_declined(host, [tool for tool in TOOLS if tool.is_offered(context)])
    in_pi = set(host.ask("names")["tools"]) if offered else set()
    for tool in TOOLS:
        if not again and session.recall(_topic(tool)):
            session.replace(host, _topic(tool), [])
        if tool not in offered:
            continue
        taken = in_pi.difference(session.recall(_topic(tool)))
        if tool.name in taken and not tool.fallback_name:
            continue
        name = free_name(session, host, tool.name, tool.fallback_name or tool.name, taken)
        aliases = [alias for alias in tool.aliases if alias not in taken]
        session.replace(host, _topic(tool), [*aliases, name])
        register = partial(host.tell, "registerTool", parameters=tool.parameters_for(context), method=method_of(tool))
        register(name=name, description=tool.description(context))
        for alias in aliases:
            register(name=alias, description=f"Another name for the {name} tool.", isAlias=True)
    on_demand.finish_setup(context, host, [tool for tool in offered if session.recall(_topic(tool))])


def free_name(session: PiSession, host: Host, name: str, fallback: str, taken: set[str]) -> str:
    if name not in taken:
        return name
    session.warn(host, f"Another extension has `{name}`, so the plugins' one is `{fallback}`")
    return fallback


def _topic(tool: Tool) -> str:
    """Where the session remembers the names that the tool was registered under. Its main name is the last."""
    return f"{method_of(tool)} tool"
