"""The loop between the caller and pi. Everything is decided in one thread, in the order that it arrives."""

import json
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import cast

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.headless.approvals import Approvals
from piplug.headless.narration import Narrator
from piplug.headless.options import Options
from piplug.headless.output import Output, warn
from piplug.headless.permissions import STRUCTURED, Permissions
from piplug.headless.pi_process import GATE, Event, PiProcess
from piplug.headless.prompts import Prompt
from piplug.headless.sessions import Session
from piplug.headless.setup import NO_BRIDGE, SETUP_COMMAND, Setup, is_withheld
from piplug.headless.transcript import TranscriptFile
from piplug.headless.turn import INTERRUPT, PiUsage, Spending, Stop, Turn
from piplug.pi.caller_protocol import MARK, CallQuestion
from piplug.pi.messages import Block, Message
from piplug.pi.tools import mapping

MAX_REJECTED_STRUCTURES = 5
_REMINDER = f"You have not given your answer yet. Give it now, by calling the {STRUCTURED} tool."


class Conversation:
    """`from_pi` and `from_caller` take one thing each, and raise `PiplugError` if nothing can go on."""

    def __init__(self, pi: PiProcess, options: Options, session: Session, output: Output, cwd: str) -> None:
        self._pi, self._options, self._output, self._cwd = pi, options, output, cwd
        self._permissions = Permissions(options, cwd)
        self._approvals = Approvals(self._permissions, output, cwd, partial(self._stop, INTERRUPT))
        self._narrator = Narrator(output, self._read_call, is_partial=options.include_partial_messages)
        self._transcript = TranscriptFile(pi, session, cwd, self._read_call)
        self._setup = Setup(pi, options, cwd)
        self._spending = Spending()
        self._prompts: deque[wire.User] = deque()
        self._turn: Turn | None = None
        self._tools: list[str] = []  # as the caller knows them
        self._input_is_over = False
        self.has_failed = False  # the latest turn has

    def prepare(self) -> None:
        """Once all that pi said as it started has been taken."""
        if self._setup.expects_bridge and not self._approvals.bridge_asks:
            message = "piplug did not start inside pi, and could not keep the caller's limits, so nothing was run"
            raise PiplugError("command-failed", message, "Run `piplug setup`")
        if self._options.plugin_dir and not self._approvals.bridge_asks:
            message = "`--plugin-dir` needs piplug's extension in pi, so nothing was run"
            raise PiplugError("command-failed", message, "Run `piplug setup`")
        self._setup.finish()
        self._approvals.servers = self._setup.servers
        self._permissions.let_read(self._setup.readable)

    @property
    def is_over(self) -> bool:
        return self._input_is_over and not self._turn

    def result_so_far(self) -> wire.Result:
        return (self._turn or Turn()).result(self._spending, self._approvals.take_denials())

    def from_caller(self, message: wire.Message | None) -> None:
        """`None` is the end of the input."""
        if message is None:
            self._input_is_over = True
            self._approvals.withdraw_questions("The caller closed its input without an answer", for_good=True)
        elif message["type"] == "user":
            self._prompts.append(message)
            self._next_prompt()
        elif message["type"] == "control_response":
            self._approvals.take_response(message["response"])
        elif message["type"] == "control_request":
            try:
                self._output.send(wire.control_success(message["request_id"], self._control(message["request"])))
            except PiplugError as error:
                self._output.send(wire.control_error(message["request_id"], f"{error.message}. {error.hint}"))
                if message["request"]["subtype"] == "initialize":
                    raise

    def _control(self, request: wire.Request) -> Mapping[str, object]:
        match request["subtype"]:
            case "initialize":
                self._setup.take_initialize(request)
                return self._setup.for_initialize(self._permissions.mode)
            case "interrupt":
                self._stop(INTERRUPT)
                return {"still_queued": [prompt["uuid"] for prompt in self._prompts if "uuid" in prompt]}
            case "set_permission_mode":
                self._permissions.set_mode(request.get("mode"))
                return {"mode": self._permissions.mode}
            case "set_model":
                self._setup.models.choose(str(request.get("model") or ""))
                return {}
            case "mcp_status":
                return {"mcpServers": self._setup.server_states(self._tools)}
        raise PiplugError("unsupported", f"piplug-claude has no `{request['subtype']}`", "Use Claude Code for that")

    def _next_prompt(self) -> None:
        if self._turn or not self._prompts:
            return
        message = self._prompts.popleft()
        text, images = Prompt.of(message)
        self._turn = turn = Turn(message.get("uuid"))
        if self._options.replay_user_messages:
            self._output.send({**message, "session_id": self._output.session_id, "isReplay": True})
        if text.startswith("/") and (self._options.disable_slash_commands or message.get("client_composed")):
            text = f" {text}"  # pi then takes it for plain text.
        command, *rest = text.split(maxsplit=1) if text.startswith("/") else [""]
        self._permissions.allow_for_turn(self._setup.introduction["grants"].get(command[1:], []))
        self._check_budget()
        if turn.stop:
            self._end_turn()
        elif is_withheld(command[1:]):
            turn.failure = f"`{command}` does not run here. Use the `piplug` command"
            self._end_turn()
        elif command == "/compact":
            self._pi.send("compact", customInstructions="".join(rest))
        else:
            self._pi.send("prompt", message=text, images=images, streamingBehavior="followUp")

    def from_pi(self, event: Event | None) -> None:
        """`None` is pi's end."""
        match event:
            case None:
                raise self._pi.failure()
            case {"type": "extension_ui_request", "method": "select", "id": dialog, "title": title}:
                self._answer(json.loads(title), partial(self._reply, dialog))
            case {"type": "extension_ui_request", "method": "notify", "message": str(notice)}:
                self._take_notice(notice, is_error=event.get("notifyType") == "error")
            case {"type": "extension_error", "extensionPath": path, "error": error}:
                self._take_extension_error(path, error, event.get("event"))
            case {"type": "agent_start"}:
                # An extension may start a run that no prompt asked for. The limits hold for that too.
                self._turn = self._turn or Turn()
                self._turn.is_running = True
            case {"type": "message_start", "message": {"role": "assistant"}}:
                self._narrator.open_answer(event["message"])
            case {"type": "message_update", "assistantMessageEvent": update, "usage": usage}:
                self._narrator.update_answer(update, usage)
            case {"type": "message_end", "message": message} if self._turn:
                self._take_message(self._turn, message)
            case {"type": "entry_appended", "entry": {"type": "usage", "model": model, "usage": usage}}:
                self._spend(model, usage)
            case {"type": "compaction_end", "result": dict(summary), "reason": reason}:
                self._spend(self._setup.models.current["id"], summary.get("usage"))
                facts = {"trigger": "manual" if reason == "manual" else "auto", "pre_tokens": summary["tokensBefore"]}
                self._announce()
                self._output.send({"type": "system", "subtype": "compact_boundary", "compact_metadata": facts})
            case {"type": "response", "command": "prompt" | "compact"} if self._turn and not self._turn.is_running:
                if not event["success"]:
                    self._turn.failure = event["error"]
                if event.get("data", {}).get("disposition") not in ("started", "queued"):
                    self._end_turn()
            case {"type": "agent_settled", "aborted": is_aborted} if self._turn:
                if is_aborted and not self._turn.stop and self._turn.structured is None:
                    cause = self._turn.notices[-1] if self._turn.notices else "A hook or an extension stopped the run"
                    self._turn.stop = Stop("error_during_execution", "hook_stopped", cause)
                self._end_turn()

    def _reply(self, dialog: str, answer: Mapping[str, object]) -> None:
        self._pi.send("extension_ui_response", id=dialog, value=json.dumps(answer))

    def _answer(self, question: Event, reply: Callable[[Mapping[str, object]], None]) -> None:
        """A question of `gate.js`, or of the bridge."""
        turn, topic = self._turn or Turn(), question["topic"]
        if topic in ("call", "bridge call") and turn.stop:
            reply({"refusal": turn.stop.error})
        elif topic in ("call", "bridge call"):
            self._approvals.answer(cast(CallQuestion, question), reply, from_bridge=topic == "bridge call")
        elif topic == "run":
            system = {"system": self._options.system_prompt, "appended": self._options.append_system_prompt}
            reply({"off": self._narrow(question["tools"]), **system})
        elif topic == "turn":
            reply({"off": self._narrow(question["tools"]), "goOn": self._begin_request(turn)})
        elif topic == "structured":
            turn.structured = question["value"]
            reply({})
        elif topic == "settle":
            reply({"reminder": self._remind(turn)})

    def _remind(self, turn: Turn) -> str | None:
        """Once, if the model has ended without the structured answer."""
        if turn.structured is not None or turn.is_reminded:
            return None
        turn.is_reminded = True
        turn.user_messages += 1
        self._narrator.remark(_REMINDER, is_synthetic=True)
        return _REMINDER

    def _narrow(self, active: list[str]) -> list[str]:
        """Those of pi's active tools that the caller has ruled out."""
        offered = list(filter(self._permissions.offers, active))
        self._tools = list(dict.fromkeys(self._read_call({"name": tool, "arguments": {}}).name for tool in offered))
        return [tool for tool in active if tool not in offered]

    def _begin_request(self, turn: Turn) -> bool:
        """Whether pi may ask the model once more."""
        self._announce()
        if (most := self._options.max_turns) and turn.answers >= most:
            if turn.structured is not None:
                return False
            self._stop(Stop("error_max_turns", "max_turns", f"Reached maximum number of turns ({most})"))
        if turn.rejected_structures >= MAX_REJECTED_STRUCTURES:
            error = f"The model's answer did not fit the schema in {MAX_REJECTED_STRUCTURES} attempts"
            self._stop(Stop("error_max_structured_output_retries", "structured_output_retry_exhausted", error))
        if not turn.stop:
            turn.begin_request()
            self._narrator.request()
        return not turn.stop

    def _take_notice(self, notice: str, *, is_error: bool) -> None:
        if notice.startswith(MARK):
            introduction = json.loads(notice.removeprefix(MARK))
            self._setup.introduction, self._approvals.bridge_asks = introduction or NO_BRIDGE, bool(introduction)
            return
        if self._turn:
            self._turn.notices.append(notice)
        if self._turn and is_error and not self._turn.is_running:
            self._turn.failure = notice
        else:
            warn(notice)

    def _take_extension_error(self, path: str, error: str, event: str | None) -> None:
        if self._turn and self._turn.stop:
            return
        if path in (GATE, f"command:{SETUP_COMMAND}"):
            raise PiplugError("command-failed", f"pi cannot do what the options ask: {error}", "Check the options")
        warn(f"piplug-claude: `{path}` failed in `{event}`: {error}")

    def _take_message(self, turn: Turn, message: Event) -> None:
        if message["role"] == "assistant":
            if turn.end_request(cast(Message, message)):
                self._narrator.close_answer(cast(Message, message))
            self._spend(message["model"], message["usage"])
        elif message["role"] == "toolResult":
            turn.user_messages += 1
            if message["toolName"] == STRUCTURED and message["isError"]:
                turn.rejected_structures += 1
            self._narrator.tool_result(cast(Message, message), message["toolName"])

    def _spend(self, model_id: str, usage: PiUsage | None) -> None:
        if usage and (usage["input"] or usage["output"] or usage["cacheRead"] or usage["cacheWrite"]):
            model = self._setup.models.with_id(model_id)
            self._spending.add(model_id, usage, model["contextWindow"], model["maxTokens"])
            self._check_budget()

    def _check_budget(self) -> None:
        if (most := self._options.max_budget_usd) and self._spending.dollars >= most:
            self._stop(Stop("error_max_budget_usd", "budget_exhausted", f"Reached maximum budget (${most:g})"))

    def _stop(self, stop: Stop) -> None:
        if self._turn and not self._turn.stop:
            self._turn.stop = stop
            self._pi.send("abort")
            self._approvals.withdraw_questions(stop.error)

    def _announce(self) -> None:
        """As late as it can be, since MCP servers add their tools only just before the first request."""
        if self._turn and not self._turn.is_announced:
            self._turn.is_announced = True
            self._output.send(self._setup.init_message(self._tools, self._permissions.mode))

    def _end_turn(self) -> None:
        turn = self._turn
        assert turn
        self._announce()
        self._approvals.withdraw_questions("The run has ended")
        self._permissions.allow_for_turn([])
        if turn.stop is INTERRUPT:
            in_tools = turn.last_answer.get("stopReason") == "toolUse"
            turn.stop = INTERRUPT._replace(terminal_reason="aborted_tools") if in_tools else INTERRUPT
            turn.user_messages += 1
            self._narrator.remark(f"[Request interrupted by user{' for tool use' if in_tools else ''}]")
        elif turn.model_error and not turn.stop:
            self._narrator.model_error(turn.model_error)
        self._transcript.catch_up()
        result = self.result_so_far()
        self._turn, self.has_failed = None, result["is_error"]
        self._output.send(result)
        self._next_prompt()

    def _read_call(self, block: Block) -> mapping.Call:
        return mapping.as_written(block, self._cwd, self._approvals.servers)
