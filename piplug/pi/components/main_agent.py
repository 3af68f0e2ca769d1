"""What plugins make of the main session: its system prompt, and a main agent's tools and model."""

from collections.abc import Iterator
from contextlib import contextmanager

from piplug.errors import PiplugError
from piplug.pi.channel import Host
from piplug.pi.components.agents import Agents, allowed_tools
from piplug.pi.components.styles import Styles
from piplug.pi.hooks.bounds import bounded
from piplug.pi.messages import CallChanges, PromptChanges, ToolCall
from piplug.pi.models import choose_model
from piplug.pi.plugins import Component, Plugin, find_component
from piplug.plugin.frontmatter import flag


class MainAgent:
    def __init__(self, host: Host, agents: Agents, styles: Styles, plugins: list[Plugin]) -> None:
        self.agents = agents
        self.styles = styles
        self.session = agents.session
        self.agent = self._choose(host, plugins)  # the one that has taken over the main session, if any
        self.name = self.agent.name if self.agent else ""

    def _choose(self, host: Host, plugins: list[Plugin]) -> Component | None:
        chosen = None
        for plugin in plugins:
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
        """Switch to the model that `component` names, if it is available, and return the one before."""
        if not (model := choose_model(host, component.meta.get("model"))):
            return None
        before: list[str] = host.ask("models")["current"]
        return before if host.ask("setModel", model=model) else None

    def start_session(self, host: Host) -> None:
        """A main agent's model is set once, so that the person can still choose another; it leaves with the agent."""
        name, *model = self.session.recall("main agent") or [""]
        if name != self.name:
            if model:
                host.ask("setModel", model=model)
            taken_over = [self.name, *(self._switch_model(host, self.agent) or ())] if self.agent else []
            self.session.replace(host, "main agent", taken_over)

    def borrow_model(self, host: Host, component: Component) -> None:
        """Use a typed skill's model for the run that it starts."""
        self.session.run.own_model = self.session.run.own_model or self._switch_model(host, component)

    @contextmanager
    def _reading(self, host: Host, component: Component) -> Iterator[None]:
        """One file that is gone must not cost the other plugins their part of the prompt."""
        try:
            yield
        except (OSError, PiplugError):
            message = f"`{component.name}` cannot be read, and is left out. Run `/plugin verify --repair`"
            self.session.warn(host, message)

    def start_run(self, host: Host) -> PromptChanges:
        """The changes to the system prompt."""
        preamble, sections, skills = [], {}, self.agents.skills
        own = host.ask("names")["active"]
        active = [name for name in own if not self._is_denied(name)]
        if self.agent:
            searching = self.agents.search_tools(host, active) if "tools" in self.agent.meta else ()
            active = allowed_tools(self.agent.meta, list(dict.fromkeys([*active, *searching])))
        if active != own:
            self.session.run.tools_off += [name for name in own if name not in active]
            self.session.run.tools_on += [name for name in active if name not in own]
            host.tell("setTools", names=active, seen=own)
        if self.agent:
            with self._reading(host, self.agent):
                preamble.append(self.agents.system_prompt(host, self.agent))
        if skills.tool_name in active:
            sections["plugin_skills"] = skills.listing()
        if style := self.styles.current():
            with self._reading(host, style):
                if flag(style.meta.get("keep-coding-instructions")):
                    sections["output_style"] = skills.prose(style)
                else:
                    preamble.append(skills.prose(style))
        return {"sections": sections, "customPrompt": "\n\n".join(preamble)}

    def _is_denied(self, tool: str) -> bool:
        """A forked skill that the person has typed runs through the model's call of the skill tool."""
        is_needed = tool == self.agents.skills.tool_name and self.session.run.typed_skills
        return self.agents.permissions.bars(tool) and not is_needed

    def end_run(self, host: Host) -> None:
        """pi keeps its tools and model across a reload, so neither may be left as a plugin set it."""
        run = self.session.run
        if run.tools_off or run.tools_on:
            active = host.ask("names")["active"]
            kept = [name for name in active if name not in run.tools_on]
            host.tell("setTools", names=list(dict.fromkeys([*kept, *run.tools_off])), seen=active)
        model, run.own_model, run.tools_off, run.tools_on = run.own_model, None, [], []
        if model:
            host.ask("setModel", model=model)

    def refusal(self, call: ToolCall) -> CallChanges | None:
        """An MCP server that connects during a run turns its tools on, whatever the main agent's list says."""
        if self.agents.servers.has(call["toolName"]) and not self._is_lent(call):
            return {"block": True, "reason": "This tool belongs to an agent"}
        if not self.agent or "parentToolCallId" in call or allowed_tools(self.agent.meta, [call["toolName"]]):
            return None
        return {"block": True, "reason": f"The agent `{self.name}` does not have this tool"}

    def _is_lent(self, call: ToolCall) -> bool:
        """Whether an agent makes this call, and has the tool."""
        bounds = bounded(self.session).around(call.get("parentToolCallId"))
        agent = self.session.run.agents.get(bounds.agent_id or "") if bounds else None
        return agent is not None and call["toolName"] in agent.tools
