"""What a skill reads or runs as it is expanded passes the same checks as a call of pi's own tools."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.calls import Calls
from piplug.pi.messages import ToolCall, ToolResult, text_of


class ToolOutput(NamedTuple):
    text: str
    failed: bool = False


class Gate(NamedTuple):
    host: Host
    calls: Calls
    agent_id: str | None = None  # of the agent that asked for the skill

    def call(self, tool: str, given: dict[str, str], perform: Callable[[Mapping[str, object]], ToolOutput]) -> str:
        """What the model may see of the result. `perform` gets the input as hooks left it. Raises `Refused`."""
        agent = self.calls.session.run.agents.get(self.agent_id or "")
        if tool not in (agent.tools if agent else self.host.ask("names")["active"]):
            raise Refused(f"the `{tool}` tool is off")
        event: ToolCall = {
            "toolName": tool,
            "toolCallId": os.urandom(8).hex(),
            "parentToolCallId": self.agent_id,
            "input": given,
        }
        decision = self.calls.decide(self.host, event)
        if decision.refusal:
            raise Refused(decision.refusal)
        outcome = perform(decision.input)
        result: ToolResult = {
            "toolName": tool,
            "toolCallId": event["toolCallId"],
            "parentToolCallId": self.agent_id,
            "input": decision.input,
            "content": [{"type": "text", "text": outcome.text}],
            "isError": outcome.failed,
        }
        return text_of((self.calls.after(self.host, result) or result)["content"])
