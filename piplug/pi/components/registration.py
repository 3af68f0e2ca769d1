"""What the plugins add to pi as a session starts: extensions, tools and commands."""

from __future__ import annotations

import os

from piplug.pi.channel import Host, Refused
from piplug.pi.components.agents import PARAMETERS as AGENT_PARAMETERS
from piplug.pi.components.agents import Agents
from piplug.pi.components.skills import PARAMETERS as SKILL_PARAMETERS
from piplug.pi.components.skills import Skills, is_forked
from piplug.pi.components.styles import Styles
from piplug.pi.session import PiSession
from piplug.util import text
from piplug.util.documents import Json


def load_extensions(host: Host, session: PiSession, event: Json) -> None:
    for plugin in session.plugins:
        for path in plugin.inventory["extensions"]:
            label = f"`{plugin.name}`'s extension `{path}`"
            try:
                if clashes := host.ask("loadExtension", file=os.path.join(plugin.root, path), event=event):
                    session.warn(host, f"{label} loads without {text.listing(clashes)}, which pi already has")
            except Refused as error:
                session.warn(host, f"{label} does not load: {text.shorten(str(error), 300)}")


def register(host: Host, session: PiSession, skills: Skills, agents: Agents, styles: Styles) -> None:
    if not (skills.components or agents.components or styles.components):
        return
    taken = host.ask("names")

    def free(name: str, among: str, otherwise: str) -> str:
        if name in taken[among]:
            session.warn(host, f"Another extension has `{name}`, so the plugins' one is `{otherwise}`")
        return otherwise if name in taken[among] else name

    if styles.components:
        name = free("output-style", "commands", "plugin-output-style")
        host.tell("registerCommand", name=name, description="Choose how the model writes", method="style")
    if skills.listed or any(map(is_forked, skills.components.values())):
        skills.tool = free("Skill", "tools", "PluginSkill")
        session.remember(host, "skill tool", skills.tool)
        about = "Load the instructions of one of the plugins' skills or commands, to follow them."
        host.tell("registerTool", name=skills.tool, description=about, parameters=SKILL_PARAMETERS, method="skill")
    if agents.components or skills.components:
        name = free("Agent", "tools", "PluginAgent")
        other = {} if "Task" in taken["tools"] else {"Task": f"Another name for the {name} tool."}
        for tool, about in {name: agents.tool_description(), **other}.items():
            host.tell("registerTool", name=tool, description=about, parameters=AGENT_PARAMETERS, method="agent")
