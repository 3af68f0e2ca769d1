"""What the plugins do as a run ends."""

from piplug.pi.channel import Host
from piplug.pi.messages import RunEnd, text_of
from piplug.pi.plugin_set import PluginSet

# Claude Code's names for a model's errors, by the HTTP status that opens pi's message.
_ERRORS = {"400": "invalid_request", "401": "authentication_failed", "402": "billing_error", "429": "rate_limit"}


def before_end(active: PluginSet, host: Host, event: RunEnd) -> str | None:
    """What to tell the model, if a hook keeps it going."""
    session, hooks, state = active.session, active.hooks, active.hooks.state
    state.transcript.refresh(host)
    answer = state.transcript.answer
    said = {"last_assistant_message": text_of(answer["content"])}
    if event["outcome"] == "error":
        details = answer.get("errorMessage", "")
        error = _ERRORS.get(details[:3], "server_error" if details.startswith("5") else "unknown")
        said["last_assistant_message"] = said["last_assistant_message"] or f"API Error: {details}"
        hooks.fire(host, "StopFailure", {"error": error, "error_details": details, **said})
    elif event["outcome"] == "completed":
        verdict = hooks.fire(host, "Stop", {"stop_hook_active": state.continuations > 0, **said})
        if reason := verdict.reason("stop"):
            session.say(host, reason, "warning")
        elif verdict.texts("block") and hooks.may_continue(host):
            return "\n".join(["Stop hook feedback:", *verdict.texts("block")])
    return None


def end(active: PluginSet, host: Host, event: RunEnd) -> None:
    active.calls.end_run(host)
    active.session.run.typed_skills.clear()
    active.main_agent.end_run(host)
    if active.session.has_ui and not event["aborted"]:
        active.hooks.notify(host, "idle_prompt", "pi is waiting for your input")
