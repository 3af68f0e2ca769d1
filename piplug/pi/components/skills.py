"""Skills and commands: pi's menu, the model's list, and using one."""

import os
import re

from piplug.pi.channel import Host
from piplug.pi.components.names import aliases
from piplug.pi.hooks.calls import Calls, Gate
from piplug.pi.naming import names_of
from piplug.pi.plugins import Component, Plugin, enabled_components, find_component
from piplug.pi.tools.registry import BY_NAME, name_in_pi
from piplug.plugin.frontmatter import flag, names_in
from piplug.plugin.listing import Listing, is_listed, listings
from piplug.util import text


class Skills:
    def __init__(self, calls: Calls, plugins: list[Plugin]) -> None:
        self.calls = calls
        self.session = calls.session
        self.components = enabled_components(plugins, "skills", "commands")
        self.listed = {name: skill for name, skill in self.components.items() if is_listed(skill.document)}
        every_agent = enabled_components(plugins, "agents").values()
        agents = [agent.document for agent in every_agent if not calls.permissions.bars_agent(names_of(agent))]
        # The two listings share one ceiling.
        self.fitted, self.fitted_agents = listings([skill.document for skill in self.listed.values()], agents)
        self._prefixes = {plugin.inventory["prefix"] for plugin in plugins}

    @property
    def tool_name(self) -> str:
        return name_in_pi(self.session, BY_NAME["Skill"])

    def listing(self) -> str:
        """What the system prompt says of the skills."""
        lead = f"When a task fits one of these skills, load it with the {self.tool_name} tool before you start:"
        return "\n".join([lead, *self.lines_of(self.fitted)]) if self.listed else ""

    def lines_of(self, listing: Listing) -> list[str]:
        """With a pointer to the search, if they do not say everything."""
        if not listing.is_cut:
            return listing.lines
        lacking = f"{listing.left_out:,} more are not listed" if listing.left_out else "This list is shortened"
        search = name_in_pi(self.session, BY_NAME["SkillSearch"])
        return [*listing.lines, f"{lacking}; search them all with the {search} tool."]

    def typeable(self, host: Host) -> dict[str, Component]:
        """The entries of a new menu, by what follows the slash. pi has dropped the last one by now."""
        found = self._by_typed_name(set(host.ask("names")["commands"]))
        self.session.replace(host, "aliases", [name for name in found if name not in self.components])
        return found

    def _by_typed_name(self, commands: set[str]) -> dict[str, Component]:
        found = {name: skill for name, skill in self.components.items() if flag(skill.meta.get("user-invocable"), True)}
        return found | aliases(found.values(), commands.union(self.components), self._prefixes)

    def typed(self, host: Host, line: str) -> tuple[Component, str] | None:
        """The skill or command that a line invokes, and its arguments."""
        if not (words := re.fullmatch(r"/(\S+)\s*(.*)", line, re.DOTALL)):
            return None
        commands = set(host.ask("names")["commands"]).difference(self.session.recall("aliases"))
        typeable, name = self._by_typed_name(commands), words[1]
        skill = typeable.get(name)
        if not skill and name.startswith("skill:") and name not in commands:
            name = name.removeprefix("skill:")
            skill = typeable.get(name) or find_component({one.name: one for one in typeable.values()}, name)
        return (skill, words[2].strip()) if skill else None

    def use(self, host: Host, skill: Component, arguments: str, *, typed: bool, agent_id: str | None = None) -> str:
        """Its instructions. Its hooks are active from here on, and its barred tools until the run ends."""
        instructions = self.render(host, skill, arguments, typed=typed, agent_id=agent_id)
        self.session.remember(host, "invoked", skill.name)
        self.calls.bar(host, skill.name, names_in(skill.meta.get("disallowed-tools")))
        return instructions

    def prose(self, component: Component) -> str:
        """The text of an agent or a style."""
        from piplug.pi.components.expansion import Expansion

        return Expansion(self.session, component).prose()

    def render(self, host: Host, skill: Component, arguments: str, *, typed: bool, agent_id: str | None = None) -> str:
        from piplug.pi.components.expansion import Expansion

        body = Expansion(self.session, skill, arguments).instructions(Gate(host, self.calls, agent_id), typed=typed)
        if skill.kind == "commands":
            return body
        # pi's own form for a skill, which its terminal shows folded.
        base = f"Base directory for this skill: {os.path.dirname(skill.path)}"
        return f'<skill name="{text.visible(skill.name)}" location="{skill.path}">\n{base}\n\n{body}\n</skill>'
