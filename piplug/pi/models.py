"""Asking a model: choosing the one that a plugin names, and running a sub-agent's session."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from piplug.pi.channel import Host, Refused
from piplug.pi.messages import Entry, Message, text_of

READ_ONLY = ("read", "grep", "find", "ls")


def choose_model(host: Host, wanted: object) -> list[str] | None:
    """Its provider and id, or `None` for the session's model.

    A plugin's `sonnet` never moves the conversation to another provider.
    """
    if not isinstance(wanted, str) or wanted == "inherit":
        return None
    models = host.ask("models")
    provider, current = models.get("current") or ("", "")
    names = [name for owner, name in models["available"] if owner == provider]
    fitting = fitting_model(wanted, current, names)
    return [provider, fitting] if fitting and (fitting != current or wanted == current) else None


def fitting_model(wanted: str, current: str, names: Sequence[str]) -> str | None:
    """The one of a provider's models that is so called, or else the current or the latest whose name holds this."""
    if wanted in names:
        return wanted
    return current if wanted in current else max((name for name in names if wanted in name), default=None)


def answer_text(message: Message | None) -> str:
    if not message or message.get("stopReason") in ("error", "aborted"):
        error = message.get("errorMessage") if message else None
        raise Refused(f"the model did not answer: {error or 'it was stopped'}")
    return text_of(message["content"])


@contextmanager
def agent_session(
    host: Host,
    agent_id: str,
    system: str,
    model: object,
    *,
    borrowed: Sequence[str] = (),
    built_in: Sequence[str] = READ_ONLY,
    aliases: Sequence[str] = (),
    turns: int | None = None,
    seconds: float | None = None,
    cwd: str | None = None,
) -> Iterator[Callable[[str], list[Entry]]]:
    """Gives a function that prompts the agent and returns its conversation. `aliases` are not declared."""
    chosen = choose_model(host, model)
    tools = {"borrowed": borrowed, "builtIn": built_in, "aliases": aliases}
    host.ask("openAgent", id=agent_id, system=system, model=chosen, cwd=cwd, **tools)
    try:
        yield lambda prompt: host.ask("promptAgent", id=agent_id, prompt=prompt, turns=turns, seconds=seconds)
    finally:
        host.tell("closeAgent", id=agent_id)
