"""What plugins make of the main session: its system prompt, and a main agent's tools and model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from piplug.errors import PiplugError
from piplug.pi.channel import Host
from piplug.pi.components.agents import Agents, allowed_tools
from piplug.pi.components.styles import Styles
from piplug.pi.models import choose_model
from piplug.pi.plugins import Component, find_component
from piplug.plugin.frontmatter import flag
from piplug.util.documents import Json


class MainAgent:
    def __init__(self, host: Host, agents: Agents, styles: Styles) -> None:
        self.agents = agents
        self.styles = styles
        self.session = agents.session
        self.main = self._main_agent(host)
        self._own_model: list[str] | None = None  # to return to after this run
        self._withheld: list[str] = []  # the tools that the main agent has switched off for this run
        self._added: list[str] = []

    def _main_agent(self, host: Host) -> Component | None:
        chosen = None
        for plugin in self.session.plugins:
            if not (name := plugin.inventory["settings"].get("agent")):
                continue
            if not (component := find_component(self.agents.components, name, plugin)):
                self.session.warn(host, f"`{plugin.name}`'s main agent `{name}` is missing or turned off")
            elif chosen:
                self.session.warn(host, f"`{component.name}` is not the main agent, since `{chosen.name}` is")
            else:
                chosen = component
        return chosen

    def _switch_model(self, host: Host, component: Component) -> list[str] | None:
        """To the one that `component` names, if it is available. Returns the one before."""
        if not (model := choose_model(host, component.meta.get("model"))):
            return None
        before: list[str] = host.ask("models")["current"]
        return before if host.ask("setModel", model=model) else None

    def start_session(self, host: Host) -> None:
        """A main agent's model is set once, so that the person can still choose another; it leaves with the agent."""
        name, *model = self.session.recall("main agent") or [""]
        if name != (self.main.name if self.main else ""):
            if model:
                host.ask("setModel", model=model)
            taken_over = [self.main.name, *(self._switch_model(host, self.main) or ())] if self.main else []
            self.session.replace(host, "main agent", taken_over)

    def borrow_model(self, host: Host, component: Component) -> None:
        """For the run that a typed skill or command starts."""
        self._own_model = self._own_model or self._switch_model(host, component)

    @contextmanager
    def _reading(self, host: Host, component: Component) -> Iterator[None]:
        """One file that is gone must not cost the other plugins their part of the prompt."""
        try:
            yield
        except (OSError, PiplugError):
            self.session.warn(
                host, f"`{component.name}` cannot be read, and is left out. Run `/plugin verify --repair`"
            )

    def start_run(self, host: Host) -> Json:
        """The changes to the system prompt."""
        preamble, sections, skills = [], {}, self.agents.skills
        active = own = host.ask("names")["active"]
        if self.main:
            searching = ("grep", "find", "ls") if "tools" in self.main.meta and "read" in own else ()
            active = allowed_tools(self.main.meta, list(dict.fromkeys([*own, *searching])))
            self._withheld += [name for name in own if name not in active]
            self._added += [name for name in active if name not in own]
            host.tell("setTools", names=active)
            with self._reading(host, self.main):
                preamble.append(self.agents.system_prompt(host, self.main))
        if skills.tool in active:
            sections["plugin_skills"] = skills.listing()
        if style := self.styles.current():
            with self._reading(host, style):
                if flag(style.meta.get("keep-coding-instructions")):
                    sections["output_style"] = skills.prose(style)
                else:
                    preamble.append(skills.prose(style))
        return {"sections": sections, "customPrompt": "\n\n".join(preamble)}

    def end_run(self, host: Host) -> None:
        """pi keeps its tools and model across a reload, so neither may be left as a plugin set it."""
        if self._withheld or self._added:
            kept = [name for name in host.ask("names")["active"] if name not in self._added]
            host.tell("setTools", names=list(dict.fromkeys([*kept, *self._withheld])))
        model, self._own_model, self._withheld, self._added = self._own_model, None, [], []
        if model:
            host.ask("setModel", model=model)

    def refusal(self, call: Json) -> Json | None:
        """An MCP server that connects during a run turns its tools on, whatever the main agent's list says."""
        if not self.main or "parentToolCallId" in call or allowed_tools(self.main.meta, [call["toolName"]]):
            return None
        return {"block": True, "reason": f"The agent `{self.main.name}` does not have this tool"}
