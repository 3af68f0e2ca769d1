"""What the plugins do in a run: from the prompt that starts it until pi is idle again."""

import os

from piplug.errors import PiplugError
from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.answers import Verdict
from piplug.pi.messages import Input, PromptChanges, RunEnd, RunStart, text_of
from piplug.pi.plugin_set import PluginSet
from piplug.pi.plugins import Component

# Claude Code's names for a model's errors, by the HTTP status that opens pi's message.
_ERRORS = {"400": "invalid_request", "401": "authentication_failed", "402": "billing_error", "429": "rate_limit"}


def submit(active: PluginSet, host: Host, event: Input) -> dict[str, str]:
    """Pass a prompt through the hooks, and expand the skill or command that it names."""
    session, hooks, line = active.session, active.hooks, event["text"]
    for thread in session.connecting:
        thread.join()
    hooks.state.continuations = 0
    verdict = hooks.fire(host, "UserPromptSubmit", {"prompt": line})
    skill, arguments = active.skills.typed(host, line) or (None, "")
    if skill and not verdict.reason("block", "stop"):
        fields = {"expansion_type": "slash_command", "command_source": "plugin", "prompt": line}
        fields |= {"command_name": skill.name, "command_args": arguments}
        verdict = Verdict(verdict.answers + hooks.fire(host, "UserPromptExpansion", fields).answers)
    try:
        if reason := verdict.reason("block", "stop"):
            raise Refused(f"A hook blocked this prompt: {reason}")
        expanded = _expand(active, host, skill, arguments, queued=event["queued"]) if skill else None
    except (Refused, PiplugError, OSError) as error:
        session.say(host, str(error), "error")
        return {"action": "handled"}
    session.add_context(host, verdict.texts("context"), deliverAs="steer" if event["queued"] else "nextTurn")
    return {"action": "continue"} if expanded is None else {"action": "transform", "text": expanded}


def _expand(active: PluginSet, host: Host, skill: Component, arguments: str, *, queued: bool) -> str:
    if skill.is_forked:
        # Only a tool call can lend tools to an agent, so the model is asked to make one.
        active.session.run.typed_skills[skill.name] = skill, arguments
        return f"Call the {active.skills.tool_name} tool with the skill `{skill.name}`, and pass on its result."
    instructions = active.skills.use(host, skill, arguments, typed=True)
    if not queued:
        active.main_agent.borrow_model(host, skill)
    # pi would take a leading slash for another command.
    return f" {instructions}" if instructions.startswith("/") else instructions


def start(active: PluginSet, host: Host, event: RunStart) -> PromptChanges:
    for path in event["files"] if active.hooks.has("InstructionsLoaded") else ():
        if active.session.remember(host, "instructions", path):
            kind = "User" if os.path.dirname(path) == active.session.layout.agent else "Project"
            fields = {"file_path": path, "memory_type": kind, "load_reason": "session_start"}
            active.hooks.fire(host, "InstructionsLoaded", fields)
    return active.main_agent.start_run(host)


def before_end(active: PluginSet, host: Host, event: RunEnd) -> str | None:
    """What to tell the model, if a hook keeps it going."""
    session, hooks, state = active.session, active.hooks, active.hooks.state
    state.transcript.refresh(host)
    answer = state.transcript.answer
    said = {"last_assistant_message": text_of(answer["content"])}
    if event["outcome"] == "error":
        details = answer.get("errorMessage", "")
        error = _ERRORS.get(details[:3], "server_error" if details.startswith("5") else "unknown")
        hooks.fire(host, "StopFailure", {"error": error, "error_details": details, **said})
    elif event["outcome"] == "completed":
        verdict = hooks.fire(host, "Stop", {"stop_hook_active": state.continuations > 0, **said})
        if reason := verdict.reason("stop"):
            session.say(host, reason, "warning")
        elif verdict.texts("block") and hooks.may_continue(host):
            return "\n".join(["Stop hook feedback:", *verdict.texts("block"), *verdict.texts("context")])
        session.add_context(host, verdict.texts("context"), deliverAs="nextTurn")
    return None


def end(active: PluginSet, host: Host, event: RunEnd) -> None:
    active.calls.end_run(host)
    active.session.run.typed_skills.clear()
    active.main_agent.end_run(host)
    if active.session.has_ui and not event["aborted"]:
        active.hooks.notify(host, "idle_prompt", "pi is waiting for your input")
