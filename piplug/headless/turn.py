"""One prompt's course, what it has cost, and the result that ends it."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypedDict, cast

from piplug.headless import wire
from piplug.headless.narration import ModelError
from piplug.headless.output import empty_result, failed
from piplug.pi.claude_messages import STOP_REASONS, USAGE_FIELDS, claude_usage
from piplug.pi.messages import Message, text_of


class PiUsage(TypedDict):
    input: int
    output: int
    cacheRead: int
    cacheWrite: int
    cost: Mapping[str, float]


class Stop(NamedTuple):
    """Why a turn ends before the model is done."""

    subtype: str
    terminal_reason: str
    error: str


INTERRUPT = Stop("error_during_execution", "aborted_streaming", "The run was interrupted")


class Spending:
    """Of the whole process, with its agents, judges and summaries."""

    def __init__(self) -> None:
        self.by_model: dict[str, wire.ModelUsage] = {}

    @property
    def dollars(self) -> float:
        return sum(row["costUSD"] for row in self.by_model.values())

    def add(self, model: str, usage: PiUsage, window: int, longest_answer: int) -> None:
        unused: wire.ModelUsage = {
            "inputTokens": 0,
            "outputTokens": 0,
            "cacheReadInputTokens": 0,
            "cacheCreationInputTokens": 0,
            "webSearchRequests": 0,
            "costUSD": 0,
            "contextWindow": window,
            "maxOutputTokens": longest_answer,
        }
        row = self.by_model.setdefault(model, unused)
        row["inputTokens"] += usage["input"]
        row["outputTokens"] += usage["output"]
        row["cacheReadInputTokens"] += usage["cacheRead"]
        row["cacheCreationInputTokens"] += usage["cacheWrite"]
        row["costUSD"] += usage["cost"]["total"]


class Turn:
    def __init__(self, prompt_id: str | None = None) -> None:
        self._prompt_id = prompt_id
        self._began = self._requested = time.monotonic()
        self._model_seconds = 0.0
        self._tokens: Counter[str] = Counter()
        self.is_announced = False
        self.is_running = False  # pi has taken the prompt to the model
        self.answers = 0
        self.last_answer: Message = {"content": []}
        self.user_messages = 1  # Claude Code's `num_turns` counts these
        self.model_error: ModelError | None = None  # of the latest request
        self.stop: Stop | None = None
        self.notices: list[str] = []  # the answer to a prompt that never reaches the model
        self.failure: str | None = None  # why it did not
        self.structured: object = None
        self.rejected_structures = 0
        self.is_reminded = False

    def begin_request(self) -> None:
        self._requested = time.monotonic()

    def end_request(self, message: Message) -> bool:
        """Whether the model answered."""
        self._model_seconds += time.monotonic() - self._requested
        self._tokens.update({field: cast(int, message["usage"][field]) for field in USAGE_FIELDS})
        self.model_error = ModelError.of(message) if message["stopReason"] == "error" else None
        if message["stopReason"] in ("error", "aborted"):
            return False
        self.answers += 1
        self.last_answer = message
        return True

    def result(self, spending: Spending, denials: list[wire.Denial]) -> wire.Result:
        result: wire.Result = {
            **empty_result(),
            "duration_ms": round((time.monotonic() - self._began) * 1000),
            "duration_api_ms": round(self._model_seconds * 1000),
            "num_turns": self.user_messages if self.is_running else 0,
            "stop_reason": STOP_REASONS.get(self.last_answer.get("stopReason", "")),
            "usage": cast(wire.Usage, claude_usage(self._tokens)),
            "total_cost_usd": spending.dollars,
            "modelUsage": spending.by_model,
            "permission_denials": denials,
            "terminal_reason": "completed",
        }
        if self._prompt_id:
            result["user_message_uuid"] = self._prompt_id
        if self.stop:
            return {**failed(result, self.stop.subtype, self.stop.error), "terminal_reason": self.stop.terminal_reason}
        if self.failure and not self.is_running:
            return failed(result, "error_during_execution", self.failure)
        if error := self.model_error:
            result["stop_reason"], result["terminal_reason"] = "stop_sequence", "api_error"
            return {**result, "is_error": True, "result": error.text, "api_error_status": error.status}
        said = text_of(self.last_answer["content"]) if self.is_running else "\n".join(self.notices)
        if self.structured is not None:
            result["structured_output"] = self.structured
            said = wire.encode(cast(Mapping[str, object], self.structured)).decode().rstrip()
        return {**result, "result": said, "api_error_status": None}
