"""`hooks test`: one event through the engine, with what matched and why."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from piplug.install.engine import Trial, TrialReport
from piplug.model.events import EVENTS
from piplug.model.hook_runs import Match, Outcome, TestedRun
from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.advice import advice
from piplug.pi.hooks.answers import Answer, Verdict
from piplug.pi.hooks.engine import Hooks, HookState
from piplug.pi.hooks.handlers import Handler
from piplug.pi.hooks.matching import fits
from piplug.pi.hooks.rows import hook_row, run_row
from piplug.pi.hooks.samples import input_slip, is_known_tool, sample
from piplug.pi.hooks.watching import named_files
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import Call
from piplug.plugin.dead_hooks import find_dead_hooks
from piplug.plugin.triggers import trigger_of

_NEED_A_MODEL = ("prompt", "agent")
_MAX_OUTPUT = 10_000


class _NoPi(Host):
    """A session in which nothing has been said yet. It keeps what pi would show."""

    def __init__(self) -> None:
        self.cancelled = False
        self.notices: list[str] = []

    def detached(self) -> Host:
        return self

    def tell(self, method: str, /, **params: object) -> None:
        if method == "notify":
            self.notices.append(str(params["message"]).removeprefix("piplug: "))

    def ask(self, method: str, /, **params: object) -> Any:
        if method != "history":
            raise Refused("there is no pi in a test")
        return {"entries": [], "whole": True}


class _Firing(NamedTuple):
    hooks: Hooks
    event: str
    fields: Mapping[str, object]
    call: Call | None

    def matches(self) -> Iterator[tuple[Handler, Match]]:
        """Each hook that the plugin declares for the event, whether or not the engine has loaded it."""
        loaded, seen = self.hooks.by_event.get(self.event, []), set()
        for handler in loaded:
            if not (obstacle := self._obstacle(handler)) and handler.key in seen:
                obstacle = "an identical hook has matched, and they run once"
            if not obstacle:
                seen.add(handler.key)
            yield handler, self._match(handler, obstacle)
        for plugin in self.hooks.plugins:
            for hook in plugin.inventory["hooks"]:
                if self.event in trigger_of(hook).events and not any(hook is handler.hook for handler in loaded):
                    handler = Handler(self.hooks.session, plugin, hook)
                    obstacle = hook_row(handler, self.event)["obstacle"] or "the plugin's hooks are turned off"
                    yield handler, self._match(handler, obstacle)

    def _match(self, handler: Handler, obstacle: str) -> Match:
        return {**hook_row(handler, self.event), "matched": not obstacle, "why": obstacle or self._cause(handler)}

    @property
    def _subject(self) -> str:
        if self.call:
            return f"the tool `{self.call.name}`"
        field = EVENTS[self.event].matches
        return f"the {field} `{self.fields[field]}`" if field else "this input"

    def _obstacle(self, handler: Handler) -> str:
        """Why the engine passes this hook over. Empty if it does not."""
        trigger, cwd = trigger_of(handler.hook), self.hooks.session.cwd
        watched = self.event != "FileChanged" or self.fields["file_path"] in self._watched(handler)
        if watched and self.hooks.selects(handler, self.event, self.fields, self.call):
            return ""
        if not (watched and fits(trigger._replace(condition=""), self.event, self.fields, self.call, cwd)):
            reason = f"its matcher `{trigger.air_pattern or trigger.matcher}` does not fit {self._subject}"
        elif not fits(trigger, self.event, self.fields, self.call, cwd):
            reason = f"its `if`, `{trigger.condition}`, does not fit this input"
        else:
            return f"it is only for the agent `{handler.agent}`; give `agent_id` and `agent_type` in the input"
        return ". ".join([reason, *(dead.fix for dead in find_dead_hooks([handler.hook]))])

    def _watched(self, handler: Handler) -> list[str]:
        others = self.hooks.by_event[self.event]
        return named_files(handler) or [path for other in others for path in named_files(other)]

    def _cause(self, handler: Handler) -> str:
        trigger = trigger_of(handler.hook)
        if matcher := trigger.air_pattern or trigger.matcher:
            cause = f"its matcher `{matcher}` fits {self._subject}"
        elif EVENTS[self.event].matches is None and handler.hook["matcher"] not in ("", "*"):
            cause = "this event ignores matchers"
        else:
            cause = "it has no matcher that limits it"
        if trigger.condition:
            cause += f", and its `if`, `{trigger.condition}`, fits"
        if handler.settings["type"] in _NEED_A_MODEL:
            cause += "; it needs a model, so a test does not run it"
        return cause


def run_trial(session: PiSession, plugins: list[Plugin], trial: Trial) -> TrialReport:
    host, state, event = _NoPi(), HookState(session), trial["event"]
    session.end_start(host)
    # A skill's own hooks are tested as they run once it has been used.
    owners = [hook["owner"] for plugin in plugins for hook in plugin.inventory["hooks"] if "owner" in hook]
    session.remember(host, "invoked", *owners)
    hooks = Hooks(session, state, plugins)
    fields, call = sample(event, trial["tool"], trial["input"], session.cwd)
    if call and not is_known_tool(call):
        host.notices.append(f"pi has no tool `{call.name}`, unless an extension adds it")
    if slip := input_slip(event, call, trial["input"]):
        host.notices.append(slip)
    matches = list(_Firing(hooks, event, fields, call).matches())
    report: TrialReport = {"matches": [row for _, row in matches], "runs": [], "outcome": None, "notices": host.notices}
    if not trial["run"]:
        return report
    chosen = {handler.key: handler for handler, row in matches if row["matched"] and row["type"] not in _NEED_A_MODEL}
    runs: dict[str, TestedRun] = {}

    def record(handler: Handler, payload: Mapping[str, object], answer: Answer, seconds: float) -> None:
        runs[handler.key] = _tested(handler, event, answer, seconds)
        if line := advice(handler, event, answer):
            host.notices.append(line)

    state.record = record
    verdict = hooks.fire(host, event, fields, call, only=lambda handler: handler.key in chosen)
    state.unawaited.finish(max((handler.seconds + 1 for handler in chosen.values()), default=0))
    return {**report, "runs": [runs[key] for key in chosen if key in runs], "outcome": _outcome(verdict, event)}


def _tested(handler: Handler, event: str, answer: Answer, seconds: float) -> TestedRun:
    run, process, hide = run_row(handler, event, answer, seconds), answer.process, handler.plugin.hide_secrets
    is_in_stderr = process and process.code != 0 and process.stderr.strip()  # which the failure would repeat
    return {
        **run,
        "failure": run["failure"] if is_in_stderr else answer.failure or run["failure"],
        "reason": Verdict([answer]).reason("block", "stop", "ask"),
        "context": answer.context,
        "updated_input": hide(answer.input),
        "stdout": hide(process.stdout)[:_MAX_OUTPUT] if process else "",
        "stderr": hide(process.stderr)[:_MAX_OUTPUT] if process else "",
    }


def _outcome(verdict: Verdict, event: str) -> Outcome:
    if verdict.reason("block", "stop") and EVENTS[event].heeded:
        return "blocked"
    return "asked" if verdict.texts("ask") else "allowed"
