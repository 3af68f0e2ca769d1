"""Which skill or agent a tool call means, and every name that it goes by."""

from collections.abc import Collection
from typing import NamedTuple

from piplug.model.plugins import full_name, short_name
from piplug.pi.plugins import Component, Plugin, enabled_components, find_component
from piplug.plugin.listing import is_listed

GENERAL = "general-purpose"
BUILT_IN_AGENTS = (GENERAL, "Explore", "Plan")


def names_of(component: Component) -> tuple[str, ...]:
    """Its full name first. Its frontmatter may give it a second, and each also serves without the prefix."""
    own = [full_name(component.plugin.inventory["prefix"], component.own_name)] if component.own_name else []
    return tuple(dict.fromkeys(name for full in (component.name, *own) for name in (full, short_name(full))))


def agent_name(agents: dict[str, Component], name: str, near: Plugin | None = None) -> str | None:
    """The full name of a plugin's agent, or a built-in one's. Case counts only where two agents differ by it."""
    if agent := find_component(agents, name, near):
        return agent.name
    for known in BUILT_IN_AGENTS:
        if known.casefold() == name.casefold():
            return known
    agent = find_component({full.casefold(): one for full, one in agents.items()}, name.casefold())
    return agent.name if agent else None


class Directory(NamedTuple):
    """The components that a call can name. Each method gives `names_of` the one that is meant, or no name."""

    skills: dict[str, Component]
    agents: dict[str, Component]

    @classmethod
    def of(cls, plugins: list[Plugin]) -> "Directory":
        return cls(enabled_components(plugins, "skills", "commands"), enabled_components(plugins, "agents"))

    def skill_names(self, written: str, typed: Collection[str]) -> tuple[str, ...]:
        """`typed` are the forked skills that the person has typed, which the model may call though unlisted."""
        name = written.strip().removeprefix("/")
        listed = {full: skill for full, skill in self.skills.items() if is_listed(skill.document)}
        skill = self.skills.get(name) if name in typed else find_component(listed, name)
        return names_of(skill) if skill else ()

    def agent_names(self, written: str) -> tuple[str, ...]:
        if not (name := agent_name(self.agents, written or GENERAL)):
            return ()
        return names_of(self.agents[name]) if name in self.agents else (name,)
