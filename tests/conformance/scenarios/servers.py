"""How MCP servers are started or reached, and how their tools look to the model and to hooks."""

import json

from kit.pi_model import Json, call

from conformance.builders import Fixture, mark, record
from conformance.session import Cases, Session

PREFIX = "mcp__plugin_fx_my-srv__"


def declared_tools(session: Session) -> list[str]:
    """Hold a turn, and give the MCP tools that the model was offered."""
    session.say("go")
    return sorted(name for name in session.requests()[-1].tools if name.startswith("mcp__"))


def server_facts(session: Session) -> Json:
    """What `my-srv` says of itself, once it is connected."""
    session.wait(lambda: declared_tools(session))
    session.say("go", call(f"{PREFIX}get-doc"))
    return json.JSONDecoder().raw_decode(session.tool_result())[0]


def stdio(session: Session) -> Cases:
    env = {
        "T_SET": "${SET}",
        "T_DEFAULT": "${UNSET:-d}",
        "T_EMPTY": "${EMPTY:-d}",
        "T_UNSET": "${UNSET}",
        "T_BARE": "$SET",
    }
    server = {"command": "${CLAUDE_PLUGIN_ROOT}/server", "args": ["${SET}", "${CLAUDE_PROJECT_DIR}", "~/x"], "env": env}
    matchers = ("mcp__.*", f"{PREFIX}get-doc", "mcp__my-srv__.*", PREFIX.removesuffix("__"))
    plugin = Fixture().servers({"my-srv": server})
    session.start(plugin.hooks(PreToolUse=[mark(matcher, matcher) for matcher in matchers], PostToolUse=[record()]))

    facts = server_facts(session)
    for name in ("args", "cwd", *env, "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR"):
        yield name, facts.get(name)
    yield "instructions", "SAID-instructions" in session.told()
    yield "matchers", session.marks()
    (seen,) = session.records()
    yield "tool_name", seen.input["tool_name"]
    yield "mcp_server", "mcp_server" in seen.input
    yield "tool_response", [sorted(block) for block in seen.input["tool_response"]]

    yield "names", declared_tools(session)

    session.say(f"/{PREFIX}hello")
    yield "prompt as a command", "SAID-prompt" in session.told()
