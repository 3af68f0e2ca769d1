"""What a hook's output and exit status mean, by Claude Code's protocol."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from piplug.model.events import EVENTS, Event
from piplug.pi.runner import Finished
from piplug.pi.session import visible_lines
from piplug.util import text
from piplug.util.documents import Json

_REFUSING = ("deny", "block")
# Only the first two are in the protocol. Real hooks use the others, and Claude Code lets those calls run.
_ALLOWING = ("allow", "approve", "continue", "proceed", "pass", "ok", "none", "undefined", "")
_BURIED_REFUSAL = r'(?i)"(?:permissionDecision|decision)"\s*:\s*"(?:deny|block|ask)"|"continue"\s*:\s*false'
# From `timeout` or a shell: out of time, cannot run, not found, or ended by a signal. git's own errors give 128.
_SHELL_STATUSES = {*range(124, 128), *range(129, 160)}
# Python, Node and shells exit with 1 when they crash, which is also how a hook reports an error that blocks nothing.
_CRASH = (
    r"(?m)^Traceback \(most recent call last\):|^(?:Syntax|Indentation)Error: |^Node\.js v\d"
    r"|^(?>.*?: line \d+: ).*(?:No such file or directory|file not found|unbound variable)$"
)
_BACKGROUND_SECONDS = 600
_MAX_ASYNC_LINE = 1000


class Answer(NamedTuple):
    """What one hook said. `block`, `ask` and `stop` hold its reason, and are empty if it did not say so."""

    block: str = ""
    ask: str = ""
    stop: str = ""
    context: str = ""
    message: str = ""  # for the person
    failure: str = ""  # what went wrong, worded to follow the hook's name
    undecided: bool = False  # the failure has cost its verdict
    remark: str = ""  # a slip that piplug has read past, worded as `failure` is
    process: Finished | None = None  # of a command hook, with any secret that it printed
    detached: bool = False  # the command went to the background, so nothing has waited for this
    input: Json | None = None
    output: object = None
    mcp_output: object = None  # counts only for an MCP tool
    watch: list[str] | None = None
    allow: bool = False  # a PermissionRequest hook has answered for the person
    rules: tuple[tuple[Literal["ask", "deny"], str], ...] = ()  # that it adds for the session


Said = Literal["block", "ask", "stop", "context"]


class Verdict(NamedTuple):
    """The answers of all the hooks that one event reached."""

    answers: list[Answer]

    def texts(self, field: Said) -> list[str]:
        return [value for answer in self.answers if (value := getattr(answer, field))]

    def reason(self, *fields: Said) -> str:
        return visible_lines("\n".join(dict.fromkeys(value for field in fields for value in self.texts(field))))

    @property
    def input(self) -> Json | None:
        """The tool's input, if a hook has replaced it. The last hook wins."""
        return next((answer.input for answer in reversed(self.answers) if answer.input is not None), None)


def no_verdict(failure: str) -> Answer:
    return Answer(failure=failure, undecided=True)


def background_seconds(output: bytearray) -> float | None:
    """How long a hook may work in the background, if its first line is `{"async": true}`. Otherwise `None`."""
    line = output[:_MAX_ASYNC_LINE].lstrip().partition(b"\n")[0].decode("utf-8-sig", "replace")
    if '"async"' not in line or not _is_object(line) or re.search(_BURIED_REFUSAL, line):
        return None
    fields = json.loads(line)
    if fields.get("async") is not True:
        return None
    asked = fields.get("asyncTimeout")
    return max(_BACKGROUND_SECONDS, min(asked, 1e10) / 1000 if isinstance(asked, int) else 0)


class AnswerReader(NamedTuple):
    event_name: str
    label: str  # names the hook
    hide_secrets: Callable[[str], str]

    @property
    def event(self) -> Event:
        return EVENTS[self.event_name]

    def from_process(self, done: Finished, seconds: float, *, is_air: bool) -> Answer:
        """JSON counts whatever the exit status. AIR's guards block on any failure, and its other hooks on none."""
        printed = self.from_output(done.stdout, plain_is_context=done.code == 0)
        complaint, ending = done.stderr.strip(), done.ending(seconds)
        blocks = (done.code != 0 and self.event.guard) if is_air else done.code == 2
        if self.event_name == "PermissionRequest":  # Only its JSON decides.
            blocks = False
        if blocks:
            reason, plain = complaint or printed.block, done.stdout.strip()
            if is_air:
                reason = reason or plain
            elif not reason and not plain.startswith("{"):
                printed = printed._replace(message=plain)  # Standard output is not meant for the model.
            return printed._replace(block=reason or f"{self.label} {ending}", failure="", undecided=False)
        if printed.block or printed.ask or printed.stop:
            return printed
        if done.overflowed:
            return no_verdict("printed more than piplug reads")
        if done.code == 0:
            return printed
        # Shortened only once the secrets are out, or part of one could remain.
        failure = f"{ending}: {_gist(self.hide_secrets(complaint))}" if complaint else ending
        crashed = (
            done.code is None or done.code < 0 or done.code in _SHELL_STATUSES or bool(re.search(_CRASH, complaint))
        )
        return printed._replace(failure=failure, undecided=printed.undecided or crashed)

    def from_output(self, output: str, *, plain_is_context: bool = True) -> Answer:
        output = output.removeprefix("\ufeff").strip()
        try:
            data = json.loads(output, parse_float=_finite, parse_constant=_finite) if output.startswith("{") else None
        except (ValueError, RecursionError):
            data = None
        if data is not None:
            return self.from_json(data)
        if self.event.guard and re.search(_BURIED_REFUSAL, output) and not self._may_quote_it(output):
            return no_verdict("printed a refusal that is not one valid JSON object")
        if self.event.guard and "\n" in output and all(map(_is_object, output.splitlines())):
            return Answer()  # Several answers, and no refusal among them.
        if self.event.plain_context:
            return Answer(context=output if plain_is_context else "")
        return no_verdict("printed something that starts like JSON and is not") if output.startswith("{") else Answer()

    def _may_quote_it(self, output: str) -> bool:
        """Context for the model may repeat a prompt or a note that is about hooks, so only a line of JSON counts."""
        return self.event.plain_context and not re.search(r"(?m)^(?:\x1b\[[\d;]*m|[^\S\n])*\{", output)

    def from_json(self, data: Json) -> Answer:
        fields = data | (data["hookSpecificOutput"] if isinstance(data.get("hookSpecificOutput"), dict) else {})

        def said(*keys: str) -> str:
            return next((fields[key] for key in keys if fields.get(key) and isinstance(fields[key], str)), "")

        if self.event_name == "PermissionRequest" and isinstance(fields.get("decision"), dict):
            answer = self.from_json({key: data[key] for key in data.keys() - {"hookSpecificOutput", "decision"}})
            return self._with_permission(answer, fields["decision"], is_addressed=self._is_addressed(data))
        decisions = self._decisions(data, fields)
        reason = said("permissionDecisionReason", "reason")
        refusal = reason or f"{self.label} blocked this, and gave no reason"
        watch = fields.get("watchPaths")
        answer = Answer(
            block=refusal if any(decision in _REFUSING for decision in decisions) else "",
            ask=(reason or f"{self.label} gave no reason") if "ask" in decisions else "",
            stop=(said("stopReason") or f"{self.label} stopped the run") if data.get("continue") is False else "",
            message=said("systemMessage"),
            input=fields["updatedInput"] if isinstance(fields.get("updatedInput"), dict) else None,
            output=fields.get("updatedToolOutput"),
            mcp_output=fields.get("updatedMCPToolOutput"),
            watch=[path for path in watch if isinstance(path, str)] if isinstance(watch, list) else None,
        )
        if self._is_addressed(data):
            answer = answer._replace(context=said("additionalContext"))
        elif said("additionalContext"):
            place = f'`hookSpecificOutput` with `"hookEventName": "{self.event_name}"`'
            answer = answer._replace(failure=f"gave context outside a {place}, so it is left out, as in Claude Code")
        answer = self._with_slip_named(answer, _written_decisions(data, fields))
        if answer.block or answer.stop or not self.event.guard:
            return answer
        if unknown := [decision for decision in decisions if decision not in (*_ALLOWING, "ask")]:
            return no_verdict(f"answered `{text.shorten(unknown[0], 40)}`, which is no decision")
        if answer.input is None and fields.get("updatedInput") is not None:
            return no_verdict("gave an `updatedInput` that is not an object")
        return answer

    def _with_slip_named(self, answer: Answer, written: list[object]) -> Answer:
        """A guard's misspelt refusal counts all the same. Another hook's has no effect, which its author must learn."""
        for word in (value for value in written if isinstance(value, str)):
            meant = word.strip().lower()
            if self.event.guard and meant in (*_REFUSING, "ask") and word != meant:
                return answer._replace(remark=f"answered `{text.shorten(word, 40)}`; the protocol spells it `{meant}`")
            if self.event.heeded and not self.event.guard and not answer.block and meant not in _ALLOWING:
                is_request = self.event_name == "PermissionRequest"
                refusal = '{"behavior": "deny"}' if is_request else '"block"'
                shown = text.shorten(self.hide_secrets(word), 40)
                advice = f'to refuse, write `"decision": {refusal}`'
                return answer._replace(failure=f"answered `{shown}`, which has no effect; {advice}")
        return answer

    def _with_permission(self, answer: Answer, decision: Mapping[str, object], *, is_addressed: bool) -> Answer:
        """A refusal counts wherever it stands, and a permission only as the protocol spells it."""
        behavior, update = decision.get("behavior"), decision.get("updatedInput")
        if str(behavior).lower() in _REFUSING:
            reason = str(decision.get("message") or f"{self.label} denied this call")
            return answer._replace(block=reason, stop=reason if decision.get("interrupt") else answer.stop)
        if behavior != "allow" or not is_addressed or not isinstance(update, dict | None):
            return answer._replace(failure="gave a `decision` that is no valid `allow` or `deny`, so it is left out")
        return answer._replace(allow=True, input=update, rules=tuple(_added_rules(decision.get("updatedPermissions"))))

    def _is_addressed(self, data: Mapping[str, object]) -> bool:
        """Whether the answer has a part for this event. One script often serves several events, or several hosts."""
        specific = data.get("hookSpecificOutput")
        return isinstance(specific, dict) and specific.get("hookEventName", self.event_name) == self.event_name

    def _decisions(self, data: Mapping[str, object], fields: Mapping[str, object]) -> list[str]:
        """A guard's refusal counts wherever it stands, and however it is capitalised."""
        if self.event.guard:
            return [str(decision).strip().lower() for decision in _written_decisions(data, fields)]
        return ["block"] if data.get("decision") == "block" or fields.get("permissionDecision") == "deny" else []


def _written_decisions(data: Mapping[str, object], fields: Mapping[str, object]) -> list[object]:
    return [place.get(key) for place in (data, fields) for key in ("permissionDecision", "decision")]


def _added_rules(updates: object) -> Iterator[tuple[Literal["ask", "deny"], str]]:
    """Those of `updatedPermissions` that restrict. The others would settle questions that pi does not ask."""
    for update in _objects(updates):
        if update.get("type") in ("addRules", "replaceRules") and update.get("behavior") in ("ask", "deny"):
            for rule in _objects(update.get("rules")):
                pattern = f"({content})" if (content := rule.get("ruleContent")) else ""
                yield "ask" if update["behavior"] == "ask" else "deny", f"{rule.get('toolName')}{pattern}"


def _objects(items: object) -> list[dict[str, object]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _gist(complaint: str) -> str:
    """A traceback ends with its cause, and the store's long paths would crowd any cause out."""
    complaint = re.sub(r"(?<!\S)([^\s/]*)/\S*/pi-claude/plugins/[^/]+/[0-9a-f-]+", r"\1<plugin>", complaint)
    return text.shorten(complaint.rpartition("\n")[2] if complaint.startswith("Traceback") else complaint, 300)


def _finite(number: str) -> float:
    """Python reads `NaN` and `1e999`, which cannot be passed on as JSON."""
    if not abs(value := float(number)) < float("inf"):
        raise ValueError(number)
    return value
