"""Skills and commands: pi's menu, the model's list, and using one."""

from __future__ import annotations

import os
import re

from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.calls import Calls
from piplug.pi.hooks.gate import Gate
from piplug.pi.plugins import Component, enabled_components, find_component
from piplug.plugin.frontmatter import flag, names_in
from piplug.plugin.support import is_listed, listing_line
from piplug.util import text

PARAMETERS = {
    "type": "object",
    "properties": {
        "skill": {"type": "string", "description": "The skill's name, as listed"},
        "args": {"type": "string", "description": "Its arguments, if any"},
    },
    "required": ["skill"],
}


def is_forked(component: Component) -> bool:
    return bool(component.meta.get("context") == "fork")


class Skills:
    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self.session = calls.session
        self.components = enabled_components(self.session.plugins, "skills", "commands")
        self.listed = {name: component for name, component in self.components.items() if is_listed(component.document)}
        self.tool = "Skill"
        self.requested: dict[str, str] = {}  # the arguments of forked skills that the person has typed

    def listing(self) -> str:
        lead = f"When a task fits one of these skills, load it with the {self.tool} tool before you start:"
        return (
            "\n".join([lead, *(listing_line(component.document) for component in self.listed.values())])
            if self.listed
            else ""
        )

    def typeable(self, host: Host) -> dict[str, Component]:
        """By what follows the slash. A pi prompt template also has its plain name, if nothing else has."""
        found = {
            name: component
            for name, component in self.components.items()
            if flag(component.meta.get("user-invocable"), True)
        }
        if templates := [component for component in found.values() if component.meta.get("pi")]:
            ours = self.session.recall("aliases")
            taken = set(host.ask("names")["commands"]).difference(ours)
            for component in templates:
                if (plain := component.name.partition(":")[2]) not in taken:
                    found.setdefault(plain, component)
            self.session.remember(host, "aliases", *(name for name in found if name not in self.components))
        return found

    def typed(self, host: Host, line: str) -> tuple[Component, str] | None:
        """The skill or command that a line invokes, and its arguments."""
        if not (words := re.fullmatch(r"/(\S+)\s*(.*)", line, re.DOTALL)):
            return None
        typeable = self.typeable(host)
        component = typeable.get(words[1]) or typeable.get(words[1].removeprefix("skill:"))
        if not component and words[1].startswith("skill:") and words[1] not in host.ask("names")["commands"]:
            component = find_component(typeable, words[1].removeprefix("skill:"))
        return (component, words[2].strip()) if component else None

    def for_model(self, name: str, arguments: str) -> tuple[Component, str, bool]:
        """What a call of the tool means: the skill, its arguments, and whether the person typed it."""
        name = name.strip().removeprefix("/")
        if name in self.requested:
            return self.components[name], self.requested.pop(name), True
        if component := find_component(self.listed, name):
            return component, arguments, False
        if find_component(self.components, name):
            raise Refused(f"Only the user can invoke `{name}`")
        raise Refused(f"There is no skill `{name}`. {text.suggest(name, self.listed, '')}".strip())

    def use(self, host: Host, component: Component, arguments: str, *, typed: bool, agent_id: str | None = None) -> str:
        """Its instructions. Its hooks are active from here on, and its barred tools until the run ends."""
        instructions = self.render(host, component, arguments, typed=typed, agent_id=agent_id)
        self.session.remember(host, "invoked", component.name)
        self.calls.bar(host, component.name, names_in(component.meta.get("disallowed-tools")))
        return instructions

    def prose(self, component: Component) -> str:
        """The text of an agent or a style."""
        from piplug.pi.components.expansion import Expansion

        return Expansion(self.session, component).prose()

    def render(
        self, host: Host, component: Component, arguments: str, *, typed: bool, agent_id: str | None = None
    ) -> str:
        from piplug.pi.components.expansion import Expansion

        body = Expansion(self.session, component, arguments).instructions(Gate(host, self.calls, agent_id), typed=typed)
        if component.kind == "commands":
            return body
        # pi's own form for a skill, which its terminal shows folded.
        base = f"Base directory for this skill: {os.path.dirname(component.path)}"
        return f'<skill name="{text.visible(component.name)}" location="{component.path}">\n{base}\n\n{body}\n</skill>'
