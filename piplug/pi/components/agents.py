"""A plugin's agents: as sub-agents behind the `Agent` tool, and as the main session's."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from piplug.model.plugins import Document
from piplug.pi.channel import Host, Refused, background, explain
from piplug.pi.claude_messages import claude_usage
from piplug.pi.components.agent_servers import servers_of_agents
from piplug.pi.components.delegation import check_delegation, tool_entries
from piplug.pi.components.server_instructions import server_instructions
from piplug.pi.components.skills import Skills
from piplug.pi.hooks.bounds import Bounds, bounded
from piplug.pi.hooks.engine import continuation_cap
from piplug.pi.hooks.transcript import last_answer
from piplug.pi.messages import Entry, text_of
from piplug.pi.models import READ_ONLY, agent_session, answer_text
from piplug.pi.naming import GENERAL, agent_name
from piplug.pi.plugins import Component, Plugin, enabled_components, find_component
from piplug.pi.session import RunningAgent
from piplug.pi.tools.mapping import SEARCH_TOOLS
from piplug.pi.tools.protocol import Reply
from piplug.pi.tools.registry import BY_NAME, aliases_in_pi, name_in_pi
from piplug.pi.tools.rules import is_named, listed_agents
from piplug.plugin.frontmatter import flag, names_in
from piplug.plugin.listing import listing_line
from piplug.util import text

MAX_DEPTH = 3  # agents within agents, as in Claude Code
_BRIEF = "You are a sub-agent. Do the task that you are given, then report; your last message is all that is passed on."
_LOOK_ONLY = "Only look: change no file, and run no command that changes anything."
_LOOKING_TOOLS = [*READ_ONLY, "Bash", "Skill", "WebFetch", "WebSearch", "LSP"]
_LOOKER = {"tools": _LOOKING_TOOLS, "omitClaudeMd": True}
_MEMORY_TOOLS = ["Read", "Write", "Edit"]
_CANCELLED_TIDY_SECONDS = 2
# Skills that were written for Claude Code count on these.
_BUILT_IN: dict[str, Document] = {
    name: {"name": name, "path": "", "description": about, "meta": meta, "content": brief}
    for name, about, meta, brief in (
        (GENERAL, "Any task of several steps.", {}, _BRIEF),
        ("Explore", "Finds things in the code.", _LOOKER, f"{_BRIEF} {_LOOK_ONLY}"),
        ("Plan", "Studies the code and proposes a plan.", _LOOKER, f"{_BRIEF} {_LOOK_ONLY}"),
    )
}


def allowed_tools(meta: Mapping[str, object], offered: Sequence[str]) -> list[str]:
    wanted, barred = tool_entries(meta.get("tools", "*")), tool_entries(meta.get("disallowedTools"))
    barred = [entry for entry in barred if listed_agents(entry) is None]  # Those bar agents, not the tool.
    if _is_among("Skill", wanted) or _is_among("Agent", wanted):
        wanted.append("SkillSearch")  # It stands for the rest of their listings.
    if _is_among("bash", wanted):
        wanted += ["BackgroundBash", "TaskStop"]  # In Claude Code, Bash itself runs commands in the background.
    if _is_among("bash", barred):
        barred += ["BackgroundBash", "Monitor"]
    return [tool for tool in offered if _is_among(tool, wanted) and not _is_among(tool, barred)]


def _is_among(tool: str, entries: Sequence[str]) -> bool:
    return any(is_named(tool, entry) for entry in entries)


class Assignment(NamedTuple):
    """What one agent is asked to do."""

    call_id: str
    agent: Component | None  # `None` for a built-in one
    document: Document
    task: str
    skill: Component | None
    model: str
    above: list[RunningAgent]  # the agents that it works for


class Agents:
    def __init__(
        self, skills: Skills, plugins: list[Plugin], instructions: Callable[[Host], str] | None = None
    ) -> None:
        """`instructions` gives the instruction files that pi does not load by itself."""
        self.skills = skills
        self.instructions = instructions
        self.plugins = plugins
        self.hooks = skills.calls.hooks
        self.permissions = skills.calls.permissions
        self.session = skills.session
        self.servers = servers_of_agents(self.session)
        self.components = enabled_components(plugins, "agents")
        self.fitted = skills.fitted_agents

    def listing(self) -> str:
        built_in = (agent for name, agent in _BUILT_IN.items() if not self.permissions.bars_agent((name,)))
        return "\n".join([*map(listing_line, built_in), *self.skills.lines_of(self.fitted)])

    def system_prompt(self, host: Host, agent: Component) -> str:
        names = names_in(agent.meta.get("skills"))
        skills = (find_component(self.skills.components, name, agent.plugin) for name in names)
        preloaded = (self.skills.render(host, skill, "", typed=False) for skill in skills if skill)
        return "\n\n".join([self.skills.prose(agent) or _BRIEF, *preloaded])

    def prefers_background(self, name: str | None) -> bool:
        _, document = self._find(GENERAL if name is None else name, None)
        return flag(document.get("meta", {}).get("background"))

    def run(
        self,
        host: Host,
        call_id: str,
        name: str | None,
        task: str,
        *,
        skill: Component | None = None,
        model: str = "",
        isolation: str = "",
    ) -> Reply:
        """The agent's report. With no `name` it is the general one. `skill` is the one that runs in it, if any."""
        agent, document = self._find(GENERAL if name is None else name, skill.plugin if skill else None)
        above = list(self.session.run.agents_above(call_id).values())
        if len(above) >= MAX_DEPTH:
            raise Refused(f"Agents can start agents only {MAX_DEPTH} deep")
        check_delegation(self.session, self.components, above, document["name"])
        assignment = Assignment(call_id, agent, document, task, skill, model, above)
        outer = bounded(self.session).around(call_id) or Bounds()
        bounds = outer._replace(agent_id=call_id, memory="", memory_only_tools=(), prelude="")
        if "worktree" in (isolation, str(document.get("meta", {}).get("isolation")).strip().lower()):
            return self._work_apart(host, assignment, bounds)
        return self._work(host, assignment, bounds)

    def _work_apart(self, host: Host, assignment: Assignment, bounds: Bounds) -> Reply:
        from piplug.pi.components.worktrees import create_worktree, remove_if_unchanged

        tree = create_worktree(host, self.hooks, bounds.folder or self.session.cwd)
        bounds = bounds._replace(folder=tree.folder, worktree=tree.path, checkout=bounds.checkout or tree.checkout)

        def tidy() -> bool:
            """Whether the worktree stays. pi waits only briefly for a request that it has cancelled."""
            removal = background(remove_if_unchanged, host.detached(), self.hooks, tree)
            removal.join(_CANCELLED_TIDY_SECONDS if host.cancelled else None)
            if stays := os.path.isdir(tree.path):
                host.tell("print", text=text.visible(tree.whereabouts), aside=True)  # A notice would not last.
            return stays

        try:
            reply = self._work(host, assignment, bounds, tree.briefing)
        except Exception as error:
            if tidy():
                raise Refused(f"{explain(error)} [{tree.whereabouts}]") from error
            raise
        if not tidy():
            return reply
        report = f"{reply.text}\n\n[{tree.whereabouts}]"
        kept = {"worktreePath": tree.path, "worktreeBranch": tree.branch, "content": [{"type": "text", "text": report}]}
        return Reply(report, {**reply.details, **kept})

    def _work(self, host: Host, assignment: Assignment, bounds: Bounds, briefing: str = "") -> Reply:
        with self.servers.serving(host, assignment.agent, self.hooks) as prefixes:
            return self._work_served(host, assignment, bounds, briefing, prefixes)

    def _work_served(
        self, host: Host, assignment: Assignment, bounds: Bounds, briefing: str, prefixes: tuple[str, ...]
    ) -> Reply:
        """`prefixes` are those of the tools of its `mcpServers`."""
        call_id, agent, document, task, skill, model, above = assignment
        name, meta = document["name"], document.get("meta", {})
        barred = [*tool_entries(meta.get("disallowedTools")), *(above[-1].barred if above else ())]
        withheld = [*barred, "PowerShell"] if bounds.worktree else [*barred]  # It would not start in the worktree.
        if len(above) + 1 == MAX_DEPTH:
            withheld.append("Agent")
        borrowed, built_in = self._tools(host, {**meta, "disallowedTools": withheld}, prefixes, above)
        own = [self.system_prompt(host, agent) if agent else document["content"], briefing]
        if agent and "memory" in meta:
            from piplug.pi.components.agent_memory import memory_folder, memory_prompt

            if memory := memory_folder(self.session, agent):
                for_notes, _ = self._tools(host, {"tools": _MEMORY_TOOLS, "disallowedTools": withheld})
                added = tuple(tool for tool in for_notes if tool not in borrowed)
                borrowed += added
                bounds = bounds._replace(memory=memory, memory_only_tools=added)
                own.append(memory_prompt(memory))
        if self.instructions and not flag(meta.get("omitClaudeMd")):
            own.append(self.instructions(host))
        system = self._whole_prompt(host, "\n\n".join(filter(None, own)), borrowed)
        turns = int(limit) if (limit := str(meta.get("maxTurns"))).isdecimal() else None
        wanted = model or (skill and skill.meta.get("model")) or meta.get("model")
        may_delegate = name_in_pi(self.session, BY_NAME["Agent"]) in borrowed
        forked = skill.name if skill else None
        running = RunningAgent(name, [*borrowed, *built_in], tuple(barred), may_delegate, forked, bounds.folder)
        self.session.run.agents[call_id] = running
        if not bounds.in_background:  # That has a panel.
            self._show_status(host)
        began = time.monotonic()
        fields = {"agent_id": call_id, "agent_type": name, "cwd": bounds.folder or self.session.cwd}
        conversation = agent_session(
            host,
            call_id,
            system,
            wanted,
            borrowed=borrowed,
            built_in=built_in,
            aliases=aliases_in_pi(self.session),
            turns=turns,
            cwd=bounds.folder or None,
        )
        try:
            with bounded(self.session).holding(host, call_id, bounds), conversation as ask:
                report, entries = self._converse(host, ask, fields, task, turns)
        finally:
            del self.session.run.agents[call_id]
            self._show_status(host)
        details = {"status": "completed", "agentId": call_id, "agentType": name, "prompt": task}
        return Reply(report, {**details, "content": [{"type": "text", "text": report}], **_totals(entries, began)})

    def _find(self, name: str, near: Plugin | None) -> tuple[Component | None, Document]:
        """A built-in agent has no component."""
        if full := agent_name(self.components, name, near):
            agent = self.components.get(full)
            return agent, agent.document if agent else _BUILT_IN[full]
        raise Refused(f"There is no agent `{name}`; there are {text.listing([*self.components, *_BUILT_IN], 40)}")

    def _tools(
        self, host: Host, meta: Mapping[str, object], prefixes: tuple[str, ...] = (), above: Sequence[RunningAgent] = ()
    ) -> tuple[list[str], list[str]]:
        """Those that the agent borrows from the session, and those of pi's that it gets for itself."""
        lendable = [tool for tool in host.ask("lendable") if tool not in BY_NAME or BY_NAME[tool].for_agents]
        lendable = [tool for tool in lendable if not self.permissions.bars(tool)]
        # As in Claude Code, it has its own servers whatever its `tools` say, and may have those of its caller.
        own = allowed_tools({**meta, "tools": "*"}, [tool for tool in lendable if tool.startswith(prefixes)])
        shared = [tool for tool in lendable if not self.servers.has(tool) or (above and tool in above[-1].tools)]
        extra = [tool for tool in self.search_tools(host, lendable) if tool not in lendable]
        return list(dict.fromkeys([*allowed_tools(meta, shared), *own])), allowed_tools(meta, extra)

    def search_tools(self, host: Host, active: Sequence[str]) -> list[str]:
        """An agent gets pi's search tools even where they are off, if the session may read."""
        from piplug.pi.tools.selection import left_open

        tools = left_open(host, SEARCH_TOOLS) if "read" in active else []
        return [tool for tool in tools if not self.permissions.bars(tool)]

    def _whole_prompt(self, host: Host, own: str, tools: list[str]) -> str:
        skills = self.skills.listing() if self.skills.tool_name in tools else ""
        date = f"Today's date is {time.strftime('%Y-%m-%d')}."
        return "\n\n".join(filter(None, [own, skills, server_instructions(host, self.plugins, tools), date]))

    def _show_status(self, host: Host) -> None:
        running = list(self.session.run.agents.values())
        host.tell("status", text=f"{text.visible(running[-1].name)} is working…" if running else None)

    def _converse(
        self, host: Host, ask: Callable[[str], list[Entry]], fields: dict[str, str], task: str, turns: int | None
    ) -> tuple[str, list[Entry]]:
        """Its report and its conversation. It is prompted again for as long as a SubagentStop hook says so."""
        prompt = "\n\n".join([task, *self.hooks.fire(host, "SubagentStart", fields).texts("context")])
        for attempt in range(continuation_cap() + 1):
            entries = ask(prompt)
            if host.cancelled:
                raise Refused("The agent was stopped before it had finished")
            report = self._report(entries, turns)
            ended = {**fields, "stop_hook_active": attempt > 0, "last_assistant_message": report}
            if self.hooks.has("SubagentStop"):
                file = f"agent-{fields['agent_id'].encode(errors='replace').hex()[-64:]}.jsonl"
                ended["agent_transcript_path"] = self.hooks.state.transcript.write(file, entries)
            verdict = self.hooks.fire(host, "SubagentStop", ended)
            if verdict.texts("stop") or not (prompt := verdict.reason("block")):
                break
        return report, entries

    def _report(self, entries: list[Entry], turns: int | None) -> str:
        message = last_answer(entries)
        if turns and message and message.get("stopReason") != "stop":
            said = [text_of(entry["message"]["content"]) for entry in entries if last_answer([entry])]
            if len(said) >= turns:
                return "\n\n".join([*filter(None, said), f"[The agent was stopped at its limit of {turns} turns]"])
        return answer_text(message) or "The agent finished without a report."


def _totals(entries: list[Entry], began: float) -> dict[str, object]:
    """What an agent's run took, under Claude Code's names."""
    messages = [entry["message"] for entry in entries if "message" in entry]
    last = last_answer(entries) or {}
    usage = last.get("usage", {})
    return {
        "resolvedModel": last.get("model"),
        "totalDurationMs": round((time.monotonic() - began) * 1000),
        "totalTokens": usage.get("totalTokens", 0),
        "totalToolUseCount": sum(message["role"] == "toolResult" for message in messages),
        "usage": claude_usage(usage),
    }
