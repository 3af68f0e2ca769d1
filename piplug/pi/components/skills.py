"""Skills and commands: pi's menu, the model's list, and using one."""

import os
import re

from piplug.model.plugins import short_name
from piplug.pi.channel import Host
from piplug.pi.hooks.calls import Calls, Gate
from piplug.pi.plugins import Component, Plugin, enabled_components, find_component
from piplug.pi.tools.registry import BY_NAME, name_in_pi
from piplug.plugin.frontmatter import flag, names_in
from piplug.plugin.listing import is_listed, listing_line
from piplug.util import text


class Skills:
    def __init__(self, calls: Calls, plugins: list[Plugin]) -> None:
        self.calls = calls
        self.session = calls.session
        self.components = enabled_components(plugins, "skills", "commands")
        self.listed = {name: skill for name, skill in self.components.items() if is_listed(skill.document)}

    @property
    def tool_name(self) -> str:
        return name_in_pi(self.session, BY_NAME["Skill"])

    def listing(self) -> str:
        """What the system prompt says of the skills."""
        lead = f"When a task fits one of these skills, load it with the {self.tool_name} tool before you start:"
        lines = [listing_line(skill.document) for skill in self.listed.values()]
        return "\n".join([lead, *lines]) if lines else ""

    def typeable(self, host: Host) -> dict[str, Component]:
        """Those that the person can type, by what follows the slash.

        A pi prompt template also has its plain name, if nothing else has.
        """
        found = {name: skill for name, skill in self.components.items() if flag(skill.meta.get("user-invocable"), True)}
        if templates := [skill for skill in found.values() if skill.meta.get("pi")]:
            ours = self.session.recall("aliases")
            taken = set(host.ask("names")["commands"]).difference(ours)
            for skill in templates:
                if (plain := short_name(skill.name)) not in taken:
                    found.setdefault(plain, skill)
            self.session.remember(host, "aliases", *(name for name in found if name not in self.components))
        return found

    def typed(self, host: Host, line: str) -> tuple[Component, str] | None:
        """The skill or command that a line invokes, and its arguments."""
        if not (words := re.fullmatch(r"/(\S+)\s*(.*)", line, re.DOTALL)):
            return None
        typeable = self.typeable(host)
        skill = typeable.get(words[1]) or typeable.get(words[1].removeprefix("skill:"))
        if not skill and words[1].startswith("skill:") and words[1] not in host.ask("names")["commands"]:
            skill = find_component(typeable, words[1].removeprefix("skill:"))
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
