"""Which agents an agent may start, by the lists in its `Agent(…)` entries."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from piplug.pi.channel import Refused
from piplug.pi.naming import agent_name, names_of
from piplug.pi.plugins import Component
from piplug.pi.session import PiSession, RunningAgent
from piplug.pi.tools.rules import fits_names, is_named, listed_agents
from piplug.plugin.frontmatter import names_in


def tool_entries(tools: object) -> list[str]:
    """Those of `tools` or `disallowedTools`. YAML cuts `[Read, Agent(a, b)]` at every comma."""
    return names_in(", ".join(map(str, tools)) if isinstance(tools, list) else tools)


def check_delegation(
    session: PiSession, agents: dict[str, Component], above: Sequence[RunningAgent], name: str
) -> None:
    """Raises `Refused` unless the last of `above`, or else the main agent, may start the agent with this full name."""
    main = agents.get(next(iter(session.recall("main agent")), ""))
    caller = agents.get(above[-1].name) if above else main
    barred = [*tool_entries(main.meta.get("disallowedTools") if main else None), *(above[-1].barred if above else ())]
    names = names_of(agents[name]) if name in agents else (name,)
    for entry in barred:
        if fits_names(names, listed_agents(entry) or ()):
            raise Refused(f"`{name}` was not started, since `disallowedTools` has `{entry}`")
    if not caller or (allowed := _allowed(caller)) is None:
        return
    # A name that allows stands for one agent, not for every plugin's agent that is so called.
    if not any(agent_name(agents, one, caller.plugin) == name or fnmatchcase(name, one) for one in allowed):
        raise Refused(f"`{name}` was not started, since `{caller.name}` may start only `Agent({', '.join(allowed)})`")


def _allowed(caller: Component) -> list[str] | None:
    """`None` if its `tools` set no such limit."""
    entries = tool_entries(caller.meta.get("tools"))
    lists = [listed_agents(entry) for entry in entries if is_named("Agent", entry)]
    if not lists or None in lists:
        return None
    return [name for names in lists for name in names or ()]
