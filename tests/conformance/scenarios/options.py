"""Where a plugin's options arrive, and in what form."""

from conformance.builders import Fixture, bash, delegate, hook, mark, record
from conformance.scenarios.expansion import between
from conformance.scenarios.servers import server_facts
from conformance.session import Cases, Session

# Each option's declaration, and the value that the user gave it.
OPTIONS = {
    "text": ({"type": "string"}, "a b"),
    "count": ({"type": "number"}, 3),
    "ratio": ({"type": "number"}, 0.5),
    "flag": ({"type": "boolean"}, False),
    "several": ({"type": "string", "multiple": True}, ["x", "y"]),
    "camelCase": ({"type": "string"}, "camel"),
    "nested": ({"type": "string"}, "${SET}"),
    "secret": ({"type": "string", "sensitive": True}, "SAID-secret"),
    "preset": ({"type": "string", "default": "fallback"}, None),
    "unset": ({"type": "string"}, None),
}
PLAIN = [key for key in OPTIONS if key != "secret"]
IN_ARGS = ("text", "several", "secret", "preset", "unset")


def reference(key: str) -> str:
    return f"${{user_config.{key}}}"


def plugin() -> Fixture:
    declared = {key: {"title": key, "description": key, **fields} for key, (fields, _) in OPTIONS.items()}
    text = "\n".join(f"<{key}>{reference(key)}</{key}>" for key in [*OPTIONS, "undeclared"])
    server = {
        "command": "${CLAUDE_PLUGIN_ROOT}/server",
        "args": [reference("text"), reference("count")],
        "env": {f"T_{key}": reference(key) for key in OPTIONS},
    }
    hooks = [
        record("Bash"),
        *(hook("${CLAUDE_PLUGIN_ROOT}/record", "Bash", args=[key, reference(key)]) for key in IN_ARGS),
        hook("echo $CLAUDE_PLUGIN_OPTION_SECRET >&2; exit 2", "Bash"),
        mark(reference("text"), "Bash"),
    ]
    fixture = Fixture(userConfig=declared).skill("s", text).agent("a", text)
    return fixture.servers({"my-srv": server}).hooks(PostToolUse=hooks)


def options(session: Session) -> Cases:
    session.start(plugin(), {key: value for key, (_, value) in OPTIONS.items() if value is not None})

    session.say("/fx:s")
    for key in [*PLAIN, "undeclared"]:
        yield f"in a skill: {key}", between(session, key)
    yield "in a skill: secret", "SAID-secret" in session.told()

    session.say("go", delegate("fx:a"))
    yield "in an agent: text", "<text>a b</text>" in session.told("agent")
    yield "in an agent: secret", "SAID-secret" in session.told("agent")

    session.say("go", bash('echo "[$CLAUDE_PLUGIN_OPTION_TEXT]"'))
    yield "in the bash tool", "[a b]" in session.tool_result()
    (seen,) = [seen for seen in session.records() if not seen.args]
    for key in OPTIONS:
        yield f"in a hook's environment: {key}", seen.env.get(f"CLAUDE_PLUGIN_OPTION_{key.upper()}")
    arguments = dict(seen.args for seen in session.records() if seen.args)
    for key in IN_ARGS:
        yield f"in a hook's args: {key}", arguments.get(key)
    yield "in a hook's shell command", session.marks()
    yield "a secret that a hook prints reaches the model", "SAID-secret" in session.told()

    facts = server_facts(session)
    yield "in a server's args", facts["args"]
    for key in PLAIN:
        yield f"in a server's env: {key}", facts.get(f"T_{key}")
    yield "in a server's env: secret", facts.get("T_secret")
    yield "a server has the variables of hooks", "CLAUDE_PLUGIN_OPTION_TEXT" in facts
