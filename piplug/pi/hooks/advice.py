"""What `hooks test` tells an author whose guard does less than it seems to."""

import json

from piplug.pi.hooks.answers import Answer
from piplug.pi.hooks.handlers import Handler
from piplug.plugin.triggers import is_guard


def advice(handler: Handler, event: str, answer: Answer) -> str | None:
    process = answer.process
    if not (process and is_guard(handler.hook)) or answer.detached or "air" in handler.settings:
        return None
    if answer.undecided:
        return f"{handler.label} gave no verdict. pi then asks whether to go on, and blocks where nobody can answer"
    if answer.failure and process.code != 0:
        return f"{handler.label} blocks nothing with exit code {process.code}; to block, exit with 2"
    if answer.block and not answer.stop and process.code != 2 and not _refuses_by_protocol(process.stdout, event):
        refusal = json.dumps(_refusal(event))
        return f"Claude Code would not take this answer of {handler.label} for a refusal; write `{refusal}`"
    return None


def _refusal(event: str) -> dict[str, object]:
    if event != "PreToolUse":
        return {"decision": "block", "reason": "..."}
    fields = {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": "..."}
    return {"hookSpecificOutput": fields}


def _refuses_by_protocol(output: str, event: str) -> bool:
    """`output` has been read as a refusal, so it is a JSON object."""
    data = json.loads(output.removeprefix("\ufeff").strip())
    specific = data.get("hookSpecificOutput")
    if event == "PreToolUse" and isinstance(specific, dict) and specific.get("permissionDecision") == "deny":
        return specific.get("hookEventName") == event
    return bool(data.get("decision") == "block")
