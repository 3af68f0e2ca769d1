"""A tool call's way through the hooks, before it runs and after."""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.answers import Verdict
from piplug.pi.hooks.engine import Hooks
from piplug.pi.hooks.permissions import Permissions
from piplug.pi.hooks.protection import WRITING_TOOLS, protection_refusal, settings_question
from piplug.pi.hooks.results import FileBefore, Result, file_before, replacement_text
from piplug.pi.hooks.transcript import compact_json
from piplug.pi.launchers import Launchers
from piplug.pi.messages import Block, CallChanges, ResultChanges, ToolCall, ToolResult, TurnEnd, text_of
from piplug.pi.naming import Directory
from piplug.pi.plugins import named_servers
from piplug.pi.session import visible_lines
from piplug.pi.tools import mapping
from piplug.pi.tools.rules import fits_rule
from piplug.util import text
from piplug.util.documents import Json

REFUSE, ALLOW = "No, block it", "Yes, run it"
BARRED = "barred"
_FILE_TOOLS = ("read", *WRITING_TOOLS)


class TimedResult(ToolResult, total=False):
    durationMs: int


class Decision(NamedTuple):
    refusal: str | None
    ends_run: bool
    input: Json  # as hooks left it


class Calls:
    def __init__(self, hooks: Hooks, servers: list[str], launchers: Launchers) -> None:
        self.hooks = hooks
        self.session = hooks.session
        self.servers = servers
        self.launchers = launchers
        self.permissions = Permissions(self.session, hooks.plugins)

    @cached_property
    def _directory(self) -> Directory:
        return Directory.of(self.hooks.plugins)

    def bar(self, host: Host, owner: str, rules: list[str]) -> None:
        """Block what a skill's `disallowed-tools` names until the run ends, even if this process is replaced."""
        self.session.remember(host, BARRED, *(json.dumps([owner, rule]) for rule in rules))

    def end_run(self, host: Host) -> None:
        self.hooks.state.plain_inputs.clear()
        self.hooks.state.files_before.clear()
        if self.session.recall(BARRED):
            self.session.replace(host, BARRED, [])

    def as_call(self, name: str, given: Mapping[str, object]) -> mapping.Call:
        call = self.hooks.state.transcript.spell(mapping.to_claude(name, dict(given), self.session.cwd, self.servers))
        return self._with_full_name(call)

    def _with_full_name(self, call: mapping.Call) -> mapping.Call:
        """Hooks judge the skill or agent that will run, whichever of its names the model wrote."""
        if not (field := mapping.SUBJECT_FIELDS.get(call.name)):
            return call
        written = str(call.input.get(field) or "")
        if call.name == "Skill":
            names = self._directory.skill_names(written, self.session.run.typed_skills)
        else:
            names = self._directory.agent_names(written)
        return call._replace(input={**call.input, field: names[0]}, subject=names) if names else call

    def _learn_spelling(self, host: Host, name: str) -> None:
        """Ask once how its server spells an MCP tool, which pi's name for it no longer shows."""
        known = self.hooks.state.transcript.mcp_tools
        if name.startswith("mcp__") and name not in known and self.hooks.by_event:
            with suppress(Refused):  # A pi that was started before an upgrade cannot tell.
                server, _, tool = (host.ask("toolLabel", name=name) or "").partition("/")
                known[name] = mapping.McpTool(server, tool) if tool else None

    def _origin(self, call: mapping.Call) -> dict[str, object]:
        """The `mcp_server` field, for an MCP tool."""
        if not call.is_mcp:
            return {}
        tool = self.hooks.state.transcript.mcp_tools.get(call.pi_name)
        name = tool.server if tool else call.name.split("__")[1]
        plugin, server = named_servers(self.hooks.plugins).get(name, (None, None))
        if plugin and server and not plugin.imported:
            return {"mcp_server": {"name": f"plugin:{plugin.inventory['prefix']}:{server['name']}", "source": "plugin"}}
        is_agents = not plugin and name in self.hooks.agents_servers
        return {"mcp_server": {"name": name, "source": "agent" if is_agents else "user"}}

    def _fire(self, host: Host, name: str, event: ToolCall, call: mapping.Call, more: Mapping[str, object]) -> Verdict:
        parent = event.get("parentToolCallId")
        running = self.session.run.agents.get(parent or "")
        agent = {"agent_id": parent, "agent_type": running.name} if running else {}
        fields = {
            "tool_use_id": event["toolCallId"],
            "cwd": self.session.folder_of(parent),
            **agent,
            **self._origin(call),
            **more,
        }
        if name == "PermissionRequest":
            del fields["tool_use_id"]
        return self.hooks.fire(host, name, fields, call, agent_id=parent)

    def before(self, host: Host, event: ToolCall) -> CallChanges | None:
        """pi's answer to `tool_call`."""
        refusal, ends_run, given = self.decide(host, event)
        if refusal:
            return {"block": True, "reason": refusal, "terminate": ends_run}
        if event["toolCallId"] in self.hooks.state.pending_context:
            host.tell("listen", event="tool_result")
        if event["toolName"] in WRITING_TOOLS:
            call = self.as_call(event["toolName"], given)
            if self.hooks.reaches("PostToolUse", call):
                self.hooks.state.files_before[event["toolCallId"]] = file_before(call)
        if event["toolName"] == "bash" and (prelude := self.launchers.prelude()):
            self.hooks.state.plain_inputs[event["toolCallId"]] = given
            given = {**given, "command": prelude + given["command"]}
        return None if given is event["input"] else {"input": given}

    def decide(self, host: Host, event: ToolCall) -> Decision:
        """Whether the call may run, by the skills in use, the rules, the hooks and, if one of them asks, the person."""
        name, given = event["toolName"], event["input"]
        self._learn_spelling(host, name)
        calls = mapping.one_by_one(self.as_call(name, given))
        for owner, rule in map(json.loads, self.session.recall(BARRED)):
            if fits_rule(calls[0], rule, self.session.cwd):
                return Decision(f"`{owner}` does not allow `{rule}`", False, given)
        # As in Claude Code, a hook never hears of a denied file, but may turn a denied command into another.
        if name in _FILE_TOOLS and (refusal := self._denial(event, calls[0])):
            return Decision(refusal, False, given)
        verdicts = [self._fire(host, "PreToolUse", event, call, {}) for call in calls]
        verdict = Verdict([answer for one in verdicts for answer in one.answers])
        context = list(dict.fromkeys(verdict.texts("context")))
        # An abort would replace the reason, so a judge's no ends the run through pi's `terminate` alone.
        aborts = any(answer.stop != answer.block for answer in verdict.answers if answer.stop)
        if self._stop_if_asked(host, verdict, abort=aborts) or verdict.texts("block"):
            return Decision("\n".join([verdict.reason("block", "stop"), *context]), bool(verdict.texts("stop")), given)
        if verdict.input is not None:
            given = mapping.to_pi(calls, [one.input for one in verdicts])
        decision = self._permit(host, event, given, verdict.reason("ask"))
        if context and not decision.refusal:
            self.hooks.state.pending_context[event["toolCallId"]] = context
        return decision

    def _denial(self, event: ToolCall, call: mapping.Call) -> str | None:
        rule = self.permissions.covering("deny", call, event.get("parentToolCallId"))
        return f"This call is denied by the rule {rule}" if rule else None

    def _refusal(self, host: Host, event: ToolCall, call: mapping.Call) -> str | None:
        """What no hook can allow."""
        refusal = protection_refusal(self.session.layout, call) or self._denial(event, call)
        return refusal or self.hooks.state.undecided.refusal(host, self.permissions.doubts(call))

    def _permit(self, host: Host, event: ToolCall, given: Json, question: str) -> Decision:
        """`given` and `question` are what the PreToolUse hooks have left."""
        name, agent_id = event["toolName"], event.get("parentToolCallId")
        call = self.as_call(name, given)
        if refusal := self._refusal(host, event, call):
            return Decision(refusal, False, given)
        rule = self.permissions.covering("ask", call, agent_id)
        if rule or (question and self.session.has_ui):
            answered, is_allowed = self._request_permission(host, event, given, call)
            if answered.refusal:
                return answered
            if answered.input is not given:  # As in Claude Code, the rules judge a new input anew.
                call, given = self.as_call(name, answered.input), answered.input
                if refusal := self._refusal(host, event, call):
                    return Decision(refusal, False, given)
                rule = self.permissions.covering("ask", call, agent_id)
            elif is_allowed:
                rule = ""
        if not question and (self.permissions.restricts or self.hooks.has("PreToolUse", "UserPromptSubmit")):
            question = settings_question(self.session.layout, call, self.session.cwd)
        if rule:
            lines = [f"The rule {rule} asks first", question]
            refusal = self._ask(host, visible_lines("\n".join(filter(None, lines))), name, given, by="A rule")
        elif question:
            refusal = self._ask(host, question, name, given)
        return Decision(refusal, False, given)

    def _request_permission(
        self, host: Host, event: ToolCall, given: Json, call: mapping.Call
    ) -> tuple[Decision, bool]:
        """What the PermissionRequest hooks make of the call, and whether they allow all of it."""
        calls = mapping.one_by_one(call)
        verdicts = [self._fire(host, "PermissionRequest", event, one, {}) for one in calls]
        verdict = Verdict([answer for one in verdicts for answer in one.answers])
        ends_run = self._stop_if_asked(host, verdict, abort=False)
        if refusal := verdict.reason("block", "stop"):
            return Decision(refusal, ends_run, given), False
        for kind, rule in (added for answer in verdict.answers for added in answer.rules):
            self.permissions.add(host, kind, [rule], "the answer of a PermissionRequest hook")
        grants = [Verdict([answer for answer in one.answers if answer.allow]) for one in verdicts]
        if any(grant.input for grant in grants):
            given = mapping.to_pi(calls, [grant.input for grant in grants])
        return Decision(None, False, given), all(grant.answers for grant in grants)

    def _ask(self, host: Host, question: str, name: str, given: Mapping[str, object], by: str = "A hook") -> str | None:
        """The reason to block the call, unless the person allows it."""
        if not self.session.has_ui:
            return f"{by} wants this call confirmed, and nobody is there to ask: {question}"
        self.hooks.notify(host, "permission_prompt", f"pi needs your permission to use {name}")
        for plugin in self.hooks.plugins:
            given = plugin.hide_secrets(given)
        shown = visible_lines(str(given["command"])) if name == "bash" else text.visible(compact_json(given))[:2000]
        answer = host.ask("select", title=f"{question}\n\n{name}: {shown}", options=[REFUSE, ALLOW])
        return None if answer == ALLOW else f"The user declined this call. {by} had asked: {question}"

    def _stop_if_asked(self, host: Host, verdict: Verdict, *, abort: bool = True) -> bool:
        """End the run if a hook says so, and tell whether one did."""
        if reason := verdict.reason("stop"):
            self.session.say(host, reason, "warning")
            if abort:
                host.tell("abort")
        return bool(reason)

    def after(self, host: Host, event: TimedResult) -> ResultChanges | None:
        """pi's answer to `tool_result`."""
        if (found := self._without_hidden(event)) is None:
            return self._after_hooks(host, event)
        return self._after_hooks(host, {**event, "content": found}) or {"content": found}

    def _without_hidden(self, event: ToolResult) -> list[Block] | None:
        """A search's result less the denied files. `None` if it stays as it is."""
        name, agent_id = event["toolName"], event.get("parentToolCallId")
        if (
            name not in mapping.SEARCH_TOOLS
            or event["isError"]
            or not (test := self.permissions.hidden_test(name, agent_id))
        ):
            return None
        from piplug.pi.hooks.searches import without_hidden

        call, cwd = self.as_call(name, event["input"]), self.session.folder_of(agent_id)
        return [{"type": "text", "text": without_hidden(call, text_of(event["content"]), cwd, test)}]

    def _after_hooks(self, host: Host, event: TimedResult) -> ResultChanges | None:
        call_id, content = event["toolCallId"], event["content"]
        self._learn_spelling(host, event["toolName"])
        call = self.as_call(event["toolName"], self.hooks.state.plain_inputs.pop(call_id, event["input"]))
        before = self.hooks.state.files_before.pop(call_id, FileBefore())
        result = Result(call, event, event.get("durationMs", 0), before)
        name = "PostToolUseFailure" if result.failed else "PostToolUse"
        verdict = (
            self._fire(host, name, event, call, result.fields()) if self.hooks.reaches(name, call) else Verdict([])
        )
        self._stop_if_asked(host, verdict)
        notes = [*self.hooks.state.pending_context.pop(call_id, ()), *verdict.texts("block"), *verdict.texts("context")]
        added: list[Block] = [
            {"type": "text", "text": f"\n[From a plugin's hook]\n{visible_lines(note)}"} for note in notes
        ]
        outputs = [answer.output for answer in verdict.answers]
        if call.is_mcp:
            outputs = [*(answer.mcp_output for answer in verdict.answers), *outputs]
        if replacements := [output for output in outputs if output is not None]:
            return {"content": [{"type": "text", "text": replacement_text(replacements[-1])}, *added]}
        changes: ResultChanges = {"content": [*content, *added]}
        if "structuredContent" in event:
            changes["structuredContent"] = event["structuredContent"]
        return changes if added else None

    def after_batch(self, host: Host, event: TurnEnd) -> None:
        results = {result["toolCallId"]: result["content"] for result in event["toolResults"]}
        rows = []
        for block in event["message"]["content"] if results else ():
            if block["type"] == "toolCall" and block["id"] in results:
                self._learn_spelling(host, block["name"])
                call = self.hooks.state.transcript.spell(mapping.as_written(block, self.session.cwd, self.servers))
                row = {"tool_name": call.name, "tool_input": call.input, "tool_use_id": block["id"]}
                result = text_of(results[block["id"]])
                rows.append({**row, "tool_response": result.rstrip() if call.pi_name == "bash" else result})
        if rows:
            verdict = self.hooks.fire(host, "PostToolBatch", {"tool_calls": rows})
            self.session.add_context(host, verdict.texts("context"))
            # The calls have run, so a refusal can only end the run.
            stops = [answer._replace(stop=answer.stop or answer.block) for answer in verdict.answers]
            self._stop_if_asked(host, Verdict(stops))


class ToolOutput(NamedTuple):
    text: str
    failed: bool = False


class Gate(NamedTuple):
    """What a skill reads or runs as it is expanded passes the same checks as a call of pi's own tools."""

    host: Host
    calls: Calls
    agent_id: str | None = None  # of the agent that asked for the skill

    def call(self, tool: str, given: dict[str, str], perform: Callable[[Mapping[str, object]], ToolOutput]) -> str:
        """What the model may see of the result. `perform` gets the input as hooks left it. Raises `Refused`."""
        agent = self.calls.session.run.agents.get(self.agent_id or "")
        if tool not in (agent.tools if agent else self.host.ask("names")["active"]):
            raise Refused(f"the `{tool}` tool is off")
        call_id = os.urandom(8).hex()
        event: ToolCall = {"toolName": tool, "toolCallId": call_id, "parentToolCallId": self.agent_id, "input": given}
        decision = self.calls.decide(self.host, event)
        if decision.refusal:
            raise Refused(decision.refusal)
        started = time.monotonic()
        outcome = perform(decision.input)
        result: TimedResult = {
            "toolName": tool,
            "toolCallId": call_id,
            "parentToolCallId": self.agent_id,
            "input": decision.input,
            "content": [{"type": "text", "text": outcome.text}],
            "isError": outcome.failed,
            "durationMs": round((time.monotonic() - started) * 1000),
        }
        return text_of((self.calls.after(self.host, result) or result)["content"])
