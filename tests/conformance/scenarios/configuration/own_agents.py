"""The `hooks` and `mcpServers` of the person's own agents, and which tools an agent passes on."""

import json

from kit.pi_model import call

from conformance.builders import PROGRAMS, Components, Fixture, bash, delegate, hook, mark
from conformance.model import SUBTASK
from conformance.session import Cases, Session

EVENTS = ["PreToolUse", "PostToolUse", "Stop", "SubagentStop", "SubagentStart", "SessionStart", "UserPromptSubmit"]


def own_agents(session: Session) -> Cases:
    marks = json.dumps({event: [mark(event)] for event in EVENTS})
    guard = json.dumps({"PreToolUse": [hook("exit 2", "Bash")]})
    server = {"command": "python3", "args": [str(PROGRAMS / "mcp_server.py")]}
    servers = json.dumps([{"own": server}])
    user = Components().agent("marked", hooks=marks).agent("guarded", hooks=guard).agent("plain")
    user.agent("served", mcpServers=servers).agent("narrow", tools="Read, Agent", mcpServers=servers)
    user.skill("forked", SUBTASK, context="fork", agent="marked")
    session.configure(user=user.json("settings.json", {"permissions": {"allow": ["mcp__own"]}}))
    session.start(Fixture().agent("stranger", hooks=marks, mcpServers=servers).servers({"my-srv": server}))

    def servers_of(asker: str, position: int = 0) -> list[str]:
        tools = session.requests(asker)[position].tools
        return sorted({tool.split("__")[1].replace("-", "_") for tool in tools if tool.startswith("mcp__")})

    session.say("go", bash("sleep 1"))
    yield "hooks in the main session", session.marks()
    for name in ("marked", "plain", "fx:stranger"):
        session.say("go", delegate(name), agent=[bash("true")])
        yield f"hooks of {name}", session.marks()
    yield "servers of fx:stranger", servers_of("agent")
    session.say("go", call("Skill", skill="forked"), agent=[bash("true")])
    yield "hooks in a forked skill", session.marks()
    session.say("go", delegate("guarded"), agent=[bash("touch made")])
    yield "a guard blocks", not session.made("made")
    session.say("go", delegate("guarded"), agent=[delegate("plain"), bash("touch deeper")])
    yield "a guard blocks the agent's agent", not session.made("deeper")

    for attempt in ("first", "second"):
        session.say("go", delegate("served"), agent=[call("mcp__own__facts")])
        yield f"{attempt} call of its own server", '"cwd"' in session.told("agent")
    yield "servers of served", servers_of("agent")
    yield "servers of the main model afterwards", servers_of("main", -1)
    session.say("go", delegate("narrow"), agent=[delegate("plain")])
    yield "servers of narrow", servers_of("agent")
    yield "servers of narrow's agent", servers_of("agent", 1)
    yield "narrow's agent has Bash", "bash" in map(str.lower, session.requests("agent")[1].tools)
    session.say("go", delegate("plain"))
    yield "servers of plain", servers_of("agent")


SCENARIOS = {"own_agents": own_agents}
