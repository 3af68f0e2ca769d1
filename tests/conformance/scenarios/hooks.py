"""Hooks on the rarer events, hooks that fail or detach, a skill's own hooks, and prompt hooks."""

import json

from kit import Tree
from kit.pi_model import Json, call

from conformance.builders import UNTIL_RELEASED, Fixture, bash, delegate, echo, group, hook, mark, specific
from conformance.model import JUDGE
from conformance.session import Cases, Session


def others(session: Session) -> Cases:
    def context(event: str, word: str) -> Json:
        return hook(echo(specific(event, additionalContext=f"SAID-{word}")))

    settings = {"env": {"T_SETTING": "yes"}, "permissions": {"deny": ["Bash(touch denied)"]}}
    session.configure(project=Tree().json(".claude/settings.json", settings))
    own_hooks = {"PreToolUse": [mark("own", "Bash"), mark("once", "Bash", once=True)]}
    plugin = Fixture().agent("a").skill("s", "S", hooks=json.dumps(own_hooks))
    plugin.skill("barred", "S", disallowed_tools="Bash").hooks(
        SessionStart=[
            context("SessionStart", "start"),
            hook("echo SAID-two >&2; exit 2"),
            hook("echo SAID-env-$T_SETTING"),
        ],
        SubagentStart=[context("SubagentStart", "sub")],
        SubagentStop=[hook("""grep -q '"stop_hook_active":true' || { echo SAID-again >&2; exit 2; }""")],
        PostToolUseFailure=[context("PostToolUseFailure", "failed")],
        PostToolBatch=[context("PostToolBatch", "batch")],
        PreToolUse=[hook("sleep 60; exit 2", "Write", timeout=1), hook("no-such-program", "Read", args=[])],
    )
    session.start(plugin)

    session.say("go", bash("exit 3"))
    for word in ("start", "two", "env-yes", "failed", "batch"):
        yield f"context: {word}", f"SAID-{word}" in session.told()

    session.say("go", delegate("fx:a"))
    for word in ("sub", "again", "start"):
        yield f"agent's context: {word}", f"SAID-{word}" in session.told("agent")

    session.say("go", call("Write", file_path=f"{session.project}/w", content=""))
    yield "hook times out", {"tool ran": session.made("w")}

    session.say("go", call("Read", file_path=f"{session.project}/a.txt"))
    yield "hook cannot start", {"tool ran": "SAID-file" in session.told()}

    session.say("go", bash("touch denied"))
    yield "deny rule in settings", {"tool ran": session.made("denied")}

    session.say("/fx:s", bash("true"), bash("true"))
    yield "skill's hooks", session.marks()

    session.say("go", bash("true"))
    yield "skill's hooks, later", session.marks()

    session.say("/fx:barred", bash("touch x"))
    yield "disallowed-tools", {"tool ran": session.made("x")}


def detaching(session: Session) -> Cases:
    """A hook that goes to the background before a long install."""
    script = f"{echo({'async': True, 'asyncTimeout': 180000})}; {UNTIL_RELEASED}; touch installed"
    session.start(Fixture().hooks(SessionStart=[hook(script)]))

    session.say("go")
    yield "start waits", session.made("installed")
    yield "JSON reaches the model", "asyncTimeout" in session.told()
    (session.project / "release").touch()


def judges(session: Session) -> Cases:
    handler = {"type": "prompt", "prompt": f"{JUDGE} $ARGUMENTS"}
    yes, no = '{"ok": true}', '{"ok": false, "reason": "SAID-no"}'
    session.start(Fixture().hooks(PreToolUse=[group("Bash", **handler)], Stop=[group(**handler)]))

    session.say("go SAID-task", judge=[yes])
    yield "Stop's judge sees the conversation", "SAID-task" in session.told("judge")

    session.say("go", judge=[no, yes])
    yield "Stop, no", {"requests": len(session.requests())}

    for number, (name, verdict) in enumerate({"yes": yes, "no": no, "no verdict": "approve"}.items()):
        session.say("go", bash(f"touch f{number}"), judge=[verdict, yes])
        yield f"PreToolUse, {name}", {"tool ran": session.made(f"f{number}"), "requests": len(session.requests())}
