"""What an agent is told, which tools and model it gets, and what comes back from it."""

import re
from datetime import date, timedelta

from kit.pi_model import call

from conformance.builders import Fixture, bash, delegate, mark, record
from conformance.model import SUBTASK
from conformance.session import Cases, Session

PROMPT = "SAID-agent ${CLAUDE_PLUGIN_ROOT}/x"
TOOL_FIELDS = {
    "all": {},
    "list": {"tools": "Read, Grep, Glob"},
    "yaml": {"tools": '["Read", "Bash(git *)"]'},
    "multi": {"tools": "Read, MultiEdit, LS"},
    "web": {"tools": "WebFetch, WebSearch"},
    "barred": {"disallowedTools": "Write, Edit"},
    "empty": {"tools": "[]"},
}
COMPARED_TOOLS = ("Agent", "Bash", "Edit", "Glob", "Grep", "Read", "Skill", "WebFetch", "WebSearch", "Write")


def plugin() -> Fixture:
    fixture = Fixture()
    for name, fields in TOOL_FIELDS.items():
        fixture.agent(name, PROMPT, **fields)
    return (
        fixture.agent("haiku", model="haiku")
        .agent("inherit", model="inherit")
        .agent("dir/deep", "SAID-deep")
        .agent("skilled", skills="[s]")
        .agent("memory", memory="project")
        .skill("s", "SAID-skill")
        .hooks(
            SubagentStop=[mark("all", "all"), mark("fx:all", "fx:all")],
            PreToolUse=[mark("inner", "Bash"), record("Bash")],
        )
    )


def tools_of_agent(session: Session) -> list[str] | None:
    """Under Claude Code's names. None if no agent ran."""
    requests = session.requests("agent")
    if not requests:
        return None
    offered = {"glob" if name == "find" else name.lower() for name in requests[0].tools}
    return [name for name in COMPARED_TOOLS if name.lower() in offered]


def names_today(text: str) -> bool:
    """A day either way counts, for midnight and time zones."""
    return any(str(date.today() + timedelta(days)) in text for days in (-1, 0, 1))


def agents(session: Session) -> Cases:
    (session.project / "CLAUDE.md").write_text("SAID-rules\n")
    session.start(plugin())

    session.say("go", delegate("fx:all"), agent=[bash("true"), "SAID-report"])
    told = session.told("agent")
    yield "run: prompt", re.findall(r"SAID-agent \S+", told)
    yield "run: CLAUDE.md", "SAID-rules" in told
    yield "run: matchers, and hooks inside", session.marks()
    yield "run: agent_type", [seen.input.get("agent_type") for seen in session.records()]
    yield "run: report", "SAID-report" in session.told()
    yield "knows the date and folder", {"folder": str(session.project) in told, "date": names_today(told)}

    for name in [*(f"fx:{name}" for name in TOOL_FIELDS), "Explore", "Plan"]:
        session.say("go", delegate(name))
        yield f"tools of {name.removeprefix('fx:')}", tools_of_agent(session)

    for name, step in {
        "model haiku": delegate("fx:haiku"),
        "model inherit": delegate("fx:inherit"),
        "model in the call": delegate("fx:all", model="haiku"),
    }.items():
        session.say("go", step)
        yield name, [request.family for request in session.requests("agent")[:1]]

    for name, (agent, text) in {
        "name without prefix": ("all", "SAID-agent"),
        "name in lower case": ("explore", "SUBTASK"),
        "nested name": ("fx:dir:deep", "SAID-deep"),
        "skills": ("fx:skilled", "SAID-skill"),
        "memory": ("fx:memory", "agent-memory"),
    }.items():
        session.say("go", delegate(agent))
        yield name, text in session.told("agent")

    session.say("go", delegate("fx:all", run_in_background=True), agent=["SAID-slow"])
    session.wait(lambda: "SAID-slow" in session.told())
    yield "waits for a background agent", "SAID-slow" in session.tool_result()


def unasked_background(session: Session) -> Cases:
    session.start(Fixture().agent("a"))

    session.say("go", call("Agent", subagent_type="fx:a", description="d", prompt=SUBTASK), agent=["SAID-slow"])
    session.wait(lambda: "SAID-slow" in session.told())
    yield "waits for an agent whose call does not say", "SAID-slow" in session.tool_result()
