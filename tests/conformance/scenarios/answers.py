"""Every way in which a command hook can answer, on each of the events that hooks use most."""

from conformance.builders import Fixture, bash, echo, hook, specific
from conformance.session import Cases, Session

EVENTS = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop")


def forms(event: str) -> dict[str, str]:
    """The shell code of each answer. `@` stands for a text that is then looked for in what the model is told."""
    block = echo({"decision": "block", "reason": "@"})
    context = echo(specific(event, additionalContext="@"))
    scripts = {
        "plain text": "echo @",
        "exit 1": "echo @ >&2; exit 1",
        "exit 2": "echo @ >&2; exit 2",
        "exit 2, stdout only": "echo @; exit 2",
        "block": block,
        "block, exit 1": f"{block}; exit 1",
        "block after a log line": f"echo log; {block}",
        "block, systemMessage only": echo({"decision": "block", "systemMessage": "@"}),
        "approve": echo({"decision": "approve", "reason": "@"}),
        "decision deny": echo({"decision": "deny", "reason": "@"}),
        "systemMessage": echo({"systemMessage": "@"}),
        "context": context,
        "context, exit 1": f"{context}; exit 1",
        "context at the top": echo({"additionalContext": "@"}),
        "context, no event name": echo({"hookSpecificOutput": {"additionalContext": "@"}}),
        "context, wrong event name": echo(specific("SessionStart", additionalContext="@")),
        "unknown JSON": echo({"note": "@"}),
        "async line first": echo({"async": True}) + "; sleep 5; exit 2",
        "continue false": echo({"continue": False, "stopReason": "@"}),
    }
    if event == "PreToolUse":
        for decision in ("allow", "deny", "ask"):
            scripts[decision] = echo(specific(event, permissionDecision=decision, permissionDecisionReason="@"))
        scripts |= {
            "deny, exit 1": f"{scripts['deny']}; exit 1",
            "deny, exit 2": f"{scripts['deny']}; exit 2",
            "deny, no event name": echo({"hookSpecificOutput": {"permissionDecision": "deny"}, "systemMessage": "@"}),
            "deny at the top": echo({"permissionDecision": "deny", "permissionDecisionReason": "@"}),
            "new input": echo(specific(event, updatedInput={"command": "echo @"})),
        }
    if event == "PostToolUse":
        output = {"stdout": "@", "stderr": "", "interrupted": False}
        scripts |= {
            "new output": echo(specific(event, updatedToolOutput=output)),
            "new output as text": echo(specific(event, updatedToolOutput="@")),
            "new MCP output for Bash": echo(specific(event, updatedMCPToolOutput="@")),
        }
    return scripts


def effect_of_turn(session: Session, key: str) -> dict[str, object]:
    """Hold a turn that has `key` in the input of every event, and tell what the hook's answer did to it."""
    session.say(f"go {key}", bash(f"touch {key}"), f"done {key}")
    told = f"SAID-{key}" in session.told()
    return {"tool ran": session.made(key), "requests": len(session.requests()), "model is told": told}


def answers(event: str, session: Session) -> Cases:
    scripts = forms(event)
    keys = {name: f"KEY_{number:02}" for number, name in enumerate(scripts)}
    branches = [f"*{key}*) {scripts[name].replace('@', f'SAID-{key}')};;" for name, key in keys.items()]
    plugin = Fixture().script("answer", "\n".join(['case "$(cat)" in', *branches, "esac"]))
    session.start(plugin.hooks(**{event: [hook("${CLAUDE_PLUGIN_ROOT}/answer")]}))

    for name, key in keys.items():
        yield name, effect_of_turn(session, key)
