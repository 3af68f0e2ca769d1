"""Answering pi's question about a tool call, which may mean asking the caller first."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from piplug.headless import wire
from piplug.headless.output import Output
from piplug.headless.permissions import Permissions, Ruling
from piplug.pi.caller_protocol import CallAnswer, CallQuestion
from piplug.pi.tools import mapping

Reply = Callable[[CallAnswer], None]
_UNREADABLE = (KeyError, TypeError, ValueError, AttributeError)  # what reading an input of the wrong shape raises


class _Waiting(NamedTuple):
    question: CallQuestion
    call: mapping.Call
    reply: Reply


class Approvals:
    def __init__(self, permissions: Permissions, output: Output, cwd: str, interrupt: Callable[[], None]) -> None:
        self._permissions, self._output, self._cwd, self._interrupt = permissions, output, cwd, interrupt
        self.servers: list[str] = []  # the MCP servers' names, with the hyphens that pi drops
        self.bridge_asks = False  # about every call, after the plugins' hooks
        self._caller_is_gone = False
        self._waiting: dict[str, _Waiting] = {}  # by the id of the request to the caller
        self._approved: dict[str, Mapping[str, object]] = {}  # the input that the caller gave each call
        self._denials: list[wire.Denial] = []

    def answer(self, question: CallQuestion, reply: Reply, *, from_bridge: bool) -> None:
        try:
            call = self._as_call(question, question["input"])
            ruling = self._rule(question, call, is_final=from_bridge or not self.bridge_asks)
        except _UNREADABLE as error:
            reply({"refusal": f"This call did not run, since its input cannot be judged: {error}"})
            return
        is_approved = ruling.outcome == "ask" and self._approved.pop(question["id"], None) == question["input"]
        if ruling.outcome == "run" or is_approved:
            reply({})
        elif ruling.outcome == "ask" and not self._caller_is_gone:
            self._ask_caller(_Waiting(question, call, reply))
        else:
            self._refuse(question, call, reply, ruling.reason)

    def take_response(self, response: wire.Response) -> None:
        """Anything but a plain yes is a no."""
        if not (waiting := self._waiting.pop(response["request_id"], None)):
            return
        question, call, reply = waiting
        said = response.get("response")
        if response["subtype"] != "success" or not isinstance(said, dict):
            self._deny(
                question, call, reply, f"The caller could not answer: {response.get('error', 'no reason given')}"
            )
        elif said.get("behavior") != "allow":
            if said.get("interrupt"):
                self._interrupt()
            self._deny(question, call, reply, str(said.get("message") or "The caller declined this call"))
        elif said.get("updatedInput") in (None, {}, call.input):
            reply({})
        else:
            self._run_changed(waiting, said["updatedInput"])

    def withdraw_questions(self, reason: str, *, for_good: bool = False) -> None:
        self._caller_is_gone |= for_good
        while self._waiting:
            request_id, (question, call, reply) = self._waiting.popitem()
            self._output.send({"type": "control_cancel_request", "request_id": request_id})
            self._deny(question, call, reply, reason)

    def take_denials(self) -> list[wire.Denial]:
        """Those since the last time."""
        denials, self._denials = self._denials, []
        self._approved.clear()
        return denials

    def _as_call(self, question: CallQuestion, given: Mapping[str, object]) -> mapping.Call:
        call = mapping.to_claude(question["tool"], dict(given), question.get("folder", self._cwd), self.servers)
        return call._replace(subject=tuple(question.get("subject", ())))

    def _rule(self, question: CallQuestion, call: mapping.Call, *, is_final: bool) -> Ruling:
        """Where the bridge will ask again, only the limits apply yet, so that hooks come before the caller."""
        if refusal := question.get("refusal") or self._limit(question, call):
            return Ruling("refuse", refusal)
        return self._permissions.rule(call, question) if is_final else Ruling("run")

    def _limit(self, question: CallQuestion, call: mapping.Call) -> str | None:
        folder = question.get("folder", self._cwd)
        return self._permissions.limit(call, folder, searches_are_filtered=self.bridge_asks)

    def _ask_caller(self, waiting: _Waiting) -> None:
        question, call, _ = waiting
        request: wire.Request = {
            "subtype": "can_use_tool",
            "tool_name": call.name,
            "display_name": call.name,
            "input": call.input,
            "tool_use_id": question["id"],
            "permission_suggestions": [],
        }
        if doubt := question.get("doubt"):
            request["decision_reason"] = doubt
        if parent := question.get("parent"):
            request["agent_id"] = parent
        message = wire.control_request(request)
        self._waiting[message["request_id"]] = waiting
        self._output.send(message)

    def _run_changed(self, waiting: _Waiting, update: dict[str, object]) -> None:
        question, call, reply = waiting
        try:
            changed = _as_pi_takes(call, update)
            refusal = self._limit(question, self._as_call(question, changed))
        except _UNREADABLE:
            self._deny(question, call, reply, f"The caller's `updatedInput` does not fit the {call.name} tool")
            return
        if refusal:
            self._refuse(question, call, reply, refusal)
        else:
            self._approved[question["id"]] = changed
            reply({"input": changed})

    def _refuse(self, question: CallQuestion, call: mapping.Call, reply: Reply, reason: str) -> None:
        """The caller had no say in this one, so it is told."""
        notice: wire.System = {"type": "system", "subtype": "permission_denied", "message": reason}
        self._output.send({**notice, "tool_name": call.name, "tool_use_id": question["id"]})
        self._deny(question, call, reply, reason)

    def _deny(self, question: CallQuestion, call: mapping.Call, reply: Reply, reason: str) -> None:
        self._denials.append({"tool_name": call.name, "tool_use_id": question["id"], "tool_input": call.input})
        reply({"refusal": reason})


def _as_pi_takes(call: mapping.Call, update: dict[str, object]) -> Mapping[str, object]:
    """The caller gives the whole input. An edit's is there twice: as one replacement, and as the list `edits`."""
    whole = call._replace(input=update)
    is_rewritten = any(update.get(key) != call.input.get(key) for key in ("old_string", "new_string"))
    calls = [whole] if is_rewritten or "edits" not in update else mapping.one_by_one(whole)
    return mapping.to_pi(calls, [None] * len(calls))
