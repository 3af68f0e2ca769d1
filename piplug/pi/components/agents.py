"""A plugin's agents: as sub-agents behind the `Agent` tool, and as the main session's."""

from collections.abc import Callable, Mapping, Sequence

from piplug.model.plugins import Document
from piplug.pi.channel import Host, Refused
from piplug.pi.components.skills import Skills
from piplug.pi.hooks.engine import continuation_cap
from piplug.pi.hooks.transcript import last_answer
from piplug.pi.messages import Entry, text_of
from piplug.pi.models import READ_ONLY, agent_session, answer_text
from piplug.pi.plugins import Component, Plugin, enabled_components, find_component
from piplug.pi.session import RunningAgent
from piplug.pi.tools.registry import BY_NAME
from piplug.pi.tools.rules import is_named
from piplug.plugin.frontmatter import names_in
from piplug.plugin.listing import listing_line
from piplug.util import text

GENERAL = "general-purpose"
_BRIEF = "You are a sub-agent. Do the task that you are given, then report; your last message is all that is passed on."
# Skills that were written for Claude Code count on these.
_BUILT_IN: dict[str, Document] = {
    name: {"name": name, "path": "", "description": about, "meta": meta}
    for name, about, meta in (
        (GENERAL, "Any task of several steps.", {}),
        ("Explore", "Finds things in the code, and changes nothing.", {"tools": list(READ_ONLY)}),
        ("Plan", "Studies the code and proposes a plan, and changes nothing.", {"tools": list(READ_ONLY)}),
    )
}


def allowed_tools(meta: Mapping[str, object], offered: Sequence[str]) -> list[str]:
    wanted, barred = names_in(meta.get("tools", "*")), names_in(meta.get("disallowedTools"))
    named = (tool for tool in offered if any(is_named(tool, entry) for entry in wanted))
    return [tool for tool in named if not any(is_named(tool, entry) for entry in barred)]


class Agents:
    def __init__(self, skills: Skills, plugins: list[Plugin]) -> None:
        self.skills = skills
        self.hooks = skills.calls.hooks
        self.session = skills.session
        self.components = enabled_components(plugins, "agents")

    def listing(self) -> str:
        documents = [*(agent.document for agent in self.components.values()), *_BUILT_IN.values()]
        return "\n".join(map(listing_line, documents))

    def system_prompt(self, host: Host, agent: Component) -> str:
        names = names_in(agent.meta.get("skills"))
        skills = (find_component(self.skills.components, name, agent.plugin) for name in names)
        preloaded = (self.skills.render(host, skill, "", typed=False) for skill in skills if skill)
        return "\n\n".join([self.skills.prose(agent) or _BRIEF, *preloaded])

    def run(self, host: Host, call_id: str, name: str | None, task: str, skill: Component | None = None) -> str:
        """The agent's report. With no `name` it is the general one. `skill` is the one that runs in it, if any."""
        name = GENERAL if name is None else name
        agent = find_component(self.components, name, skill.plugin if skill else None)
        if not (document := agent.document if agent else _BUILT_IN.get(name)):
            raise Refused(f"There is no agent `{name}`; there are {text.listing([*self.components, *_BUILT_IN], 40)}")
        name, meta = document["name"], document.get("meta", {})
        lendable = [tool for tool in host.ask("lendable") if tool not in BY_NAME or BY_NAME[tool].for_agents]
        # An agent gets pi's search tools even where they are off, if the session may read.
        extra = [tool for tool in READ_ONLY if tool not in lendable and "read" in lendable]
        borrowed, built_in = allowed_tools(meta, lendable), allowed_tools(meta, extra)
        system = self.system_prompt(host, agent) if agent else _BRIEF
        if self.skills.tool_name in borrowed:
            system += f"\n\n{self.skills.listing()}"
        turns = int(limit) if (limit := str(meta.get("maxTurns"))).isdecimal() else None
        model = (skill and skill.meta.get("model")) or meta.get("model")
        self.session.run.agents[call_id] = RunningAgent(name, [*borrowed, *built_in])
        host.tell("status", text=f"{text.visible(name)} is working…")
        try:
            with agent_session(host, call_id, system, model, borrowed=borrowed, built_in=built_in, turns=turns) as ask:
                return self._converse(host, ask, {"agent_id": call_id, "agent_type": name}, task, turns)
        finally:
            del self.session.run.agents[call_id]
            host.tell("status", text=None)

    def _converse(
        self, host: Host, ask: Callable[[str], list[Entry]], fields: dict[str, str], task: str, turns: int | None
    ) -> str:
        """Give the agent its task, and prompt it again for as long as a SubagentStop hook says so."""
        prompt = "\n\n".join([task, *self.hooks.fire(host, "SubagentStart", fields).texts("context")])
        for attempt in range(continuation_cap() + 1):
            report = self._report(entries := ask(prompt), turns)
            ended = {**fields, "stop_hook_active": attempt > 0, "last_assistant_message": report}
            if self.hooks.has("SubagentStop"):
                file = f"agent-{fields['agent_id'].encode(errors='replace').hex()[-64:]}.jsonl"
                ended["agent_transcript_path"] = self.hooks.state.transcript.write(file, entries)
            verdict = self.hooks.fire(host, "SubagentStop", ended)
            if verdict.texts("stop") or not (prompt := verdict.reason("block")):
                break
        return report

    def _report(self, entries: list[Entry], turns: int | None) -> str:
        message = last_answer(entries)
        if turns and message and message.get("stopReason") != "stop":
            said = [text_of(entry["message"]["content"]) for entry in entries if last_answer([entry])]
            if len(said) >= turns:
                return "\n\n".join([*filter(None, said), f"[The agent was stopped at its limit of {turns} turns]"])
        return answer_text(message) or "The agent finished without a report."
