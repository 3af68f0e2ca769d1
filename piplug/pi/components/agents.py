"""A plugin's agents: as sub-agents behind the `Agent` tool, and as the main session's."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.model.plugins import Document
from piplug.pi.channel import Host, Refused
from piplug.pi.components.skills import Skills
from piplug.pi.hooks.calls import Calls, RunningAgent
from piplug.pi.hooks.engine import continuation_cap
from piplug.pi.hooks.transcript import last_answer
from piplug.pi.models import READ_ONLY, agent_session, answer_text
from piplug.pi.plugins import Component, enabled_components, find_component
from piplug.pi.tools.mapping import text_of
from piplug.pi.tools.rules import is_named
from piplug.plugin.frontmatter import names_in
from piplug.plugin.support import listing_line
from piplug.util import text
from piplug.util.documents import Json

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
PARAMETERS = {
    "type": "object",
    "properties": {
        "subagent_type": {"type": "string", "description": "The agent's name"},
        "prompt": {"type": "string", "description": "The whole task; the agent sees nothing else of this conversation"},
        "description": {"type": "string", "description": "The task in a few words"},
    },
    "required": ["prompt"],
}


def allowed_tools(meta: Json, offered: Sequence[str]) -> list[str]:
    wanted, barred = names_in(meta.get("tools", "*")), names_in(meta.get("disallowedTools"))
    return [n for n in offered if any(is_named(n, e) for e in wanted) and not any(is_named(n, e) for e in barred)]


class Agents:
    def __init__(self, calls: Calls, skills: Skills) -> None:
        self.calls = calls
        self.skills = skills
        self.hooks = calls.hooks
        self.session = calls.session
        self.components = enabled_components(self.session.plugins, "agents")

    def tool_description(self) -> str:
        lines = map(
            listing_line, [*(component.document for component in self.components.values()), *_BUILT_IN.values()]
        )
        return "\n".join(["Hand a task to an agent, which works in a context of its own and reports back:", *lines])

    def system_prompt(self, host: Host, component: Component) -> str:
        skills = (
            find_component(self.skills.components, name, component.plugin)
            for name in names_in(component.meta.get("skills"))
        )
        preloaded = (self.skills.render(host, skill, "", typed=False) for skill in skills if skill)
        return "\n\n".join([self.skills.prose(component) or _BRIEF, *preloaded])

    def run(self, host: Host, call_id: str, name: str, task: str, skill: Component | None = None) -> str:
        """`skill` is the one that runs in this agent, if any."""
        component = find_component(self.components, name, skill.plugin if skill else None)
        if not (document := component.document if component else _BUILT_IN.get(name)):
            raise Refused(f"There is no agent `{name}`; there are {text.listing([*self.components, *_BUILT_IN], 40)}")
        name, meta = document["name"], document.get("meta", {})
        # An agent starts no agents. It gets pi's search tools even where they are off, if the session may read.
        lendable = [tool for tool in host.ask("lendable") if not is_named(tool, "Agent")]
        extra = [tool for tool in READ_ONLY if tool not in lendable and "read" in lendable]
        borrowed, built_in = allowed_tools(meta, lendable), allowed_tools(meta, extra)
        system = self.system_prompt(host, component) if component else _BRIEF
        if self.skills.tool in borrowed:
            system += f"\n\n{self.skills.listing()}"
        turns = int(limit) if (limit := str(meta.get("maxTurns"))).isdecimal() else None
        model = (skill and skill.meta.get("model")) or meta.get("model")
        self.calls.agents[call_id] = RunningAgent(name, [*borrowed, *built_in])
        host.tell("status", text=f"{text.visible(name)} is working…")
        try:
            with agent_session(host, call_id, system, model, borrowed=borrowed, built_in=built_in, turns=turns) as ask:
                fields, subjects = {"agent_id": call_id, "agent_type": name}, [name, name.partition(":")[2]]
                context = self.hooks.fire(host, "SubagentStart", fields, subjects).texts("context")
                prompt = "\n\n".join([task, *context])
                for attempt in range(continuation_cap() + 1):
                    report = self._report(entries := ask(prompt), turns)
                    ended = {"stop_hook_active": attempt > 0, "last_assistant_message": report}
                    if self.hooks.has("SubagentStop"):
                        file = f"agent-{call_id.encode(errors='replace').hex()[-64:]}.jsonl"
                        ended["agent_transcript_path"] = self.hooks.transcript.write(file, entries)
                    verdict = self.hooks.fire(host, "SubagentStop", fields | ended, subjects)
                    if verdict.texts("stop") or not (prompt := verdict.reason("block")):
                        break
                return report
        finally:
            del self.calls.agents[call_id]
            host.tell("status", text=None)

    def _report(self, entries: list[Json], turns: int | None) -> str:
        message = last_answer(entries)
        if turns and message and message.get("stopReason") != "stop":
            said = [text_of(entry["message"]["content"]) for entry in entries if last_answer([entry])]
            if len(said) >= turns:
                return "\n\n".join([*filter(None, said), f"[The agent was stopped at its limit of {turns} turns]"])
        return answer_text(message) or "The agent finished without a report."
