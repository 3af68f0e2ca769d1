"""What hooks are given: each event's fields, the environment and the transcript."""

import re

from kit.pi_model import Json, call

from conformance.builders import Fixture, bash, delegate, record
from conformance.model import FAILURE, text_of
from conformance.session import Cases, Session

EVENTS = [
    *("SessionStart", "SessionEnd", "InstructionsLoaded", "PreCompact", "PostCompact"),
    *("UserPromptSubmit", "UserPromptExpansion", "PreSkillShellCommand", "Stop", "StopFailure"),
    *("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "SubagentStart", "SubagentStop"),
]
# A turn can end before the hooks of these have.
UNAWAITED = {"SessionStart", "SessionEnd", "InstructionsLoaded", "PostCompact", "StopFailure"}
AROUND_A_CALL = ("PreToolUse", "PostToolUse")
COMMON = {"session_id", "transcript_path", "cwd", "prompt_id", "permission_mode", "effort", "model", "context_window"}
# Of these only the type is kept: they vary from run to run, or hold a program's own wording.
VARYING = re.compile(r"(_id|Id|transcript_path|_ms|Ms|^error|compact_summary)$")


def flatten(fields: Json, prefix: str = "") -> Json:
    flat = {}
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def fields_of(session: Session, turn: str, *events: str) -> Cases:
    """One case for each event: the fields that are its own."""
    for event in events:
        if event in UNAWAITED:
            session.wait(lambda event=event: session.records(event))
        records = session.records(event)
        given = records[0].input if records else {}
        own = flatten({key: value for key, value in given.items() if key not in COMMON})
        stable = {key: type(value).__name__ if VARYING.search(key) else value for key, value in own.items()}
        yield f"{turn}: {event}", stable


def fired(session: Session, part: str = "") -> list[str]:
    """The events that fired and have `part` in their name."""
    return sorted(event for record in session.records() if part in (event := record.input["hook_event_name"]))


def payload(session: Session) -> Cases:
    (session.project / "CLAUDE.md").write_text("Rules\n")
    plugin = Fixture().skill("s", "Body !`echo x`").agent("a", "Agent")
    session.start(plugin.hooks(**{event: [record()] for event in EVENTS}))
    yield from first_turn(session)
    yield from commands(session)
    yield from files(session)
    yield from skills_and_agents(session)
    yield from lifecycle(session)


def first_turn(session: Session) -> Cases:
    session.say("go", bash("echo out", timeout=5000))
    yield from fields_of(session, "Bash", "SessionStart", "InstructionsLoaded", "UserPromptSubmit")
    yield from fields_of(session, "Bash", *AROUND_A_CALL, "PostToolBatch", "Stop")

    (seen,) = session.records("PreToolUse")
    added = {name: value for name, value in seen.env.items() if name not in session.env}
    added.pop("CLAUDE_CODE_EXECPATH", None)  # piplug sets it only on a machine that has no Claude Code.
    yield "Bash: common fields", sorted(COMMON & set(seen.input))
    yield "Bash: folder", seen.cwd
    yield "Bash: environment", sorted(name for name in added if name.startswith(("CLAUDE", "AI_AGENT")))
    folders = {name: value for name, value in added.items() if name.startswith("CLAUDE_P") and "/" in value}
    yield "Bash: folders in the environment", folders


def commands(session: Session) -> Cases:
    session.say("go", bash("echo out; echo err >&2"))
    yield from fields_of(session, "Bash with stderr", "PostToolUse")

    session.say("go", bash("true"))
    yield from fields_of(session, "Bash, silent", "PostToolUse")

    session.say("go", bash("echo bad; exit 3"))
    yield from fields_of(session, "Bash fails", "PostToolUseFailure")
    yield "Bash's error text", [seen.input["error"] for seen in session.records("PostToolUseFailure")]

    session.say("go", bash("grep zzz a.txt"))
    yield "grep finds nothing", fired(session, "PostToolUse")


def files(session: Session) -> Cases:
    project = str(session.project)
    path = f"{project}/a.txt"

    session.say("go", call("Read", file_path=path))
    yield from fields_of(session, "Read", *AROUND_A_CALL)

    session.say("go", call("Read", file_path=path, offset=2, limit=1))
    yield from fields_of(session, "Read a part", *AROUND_A_CALL)

    session.say("go", call("Read", file_path=f"{project}/none"))
    yield from fields_of(session, "Read fails", "PostToolUseFailure")

    session.say("go", call("Write", file_path=f"{project}/new.txt", content="x\n"))
    yield from fields_of(session, "Write", *AROUND_A_CALL)

    session.say("go", call("Edit", file_path=path, old_string="two", new_string="2"))
    yield from fields_of(session, "Edit", *AROUND_A_CALL)

    session.say("go", call("Edit", file_path=path, old_string="zz", new_string="2"))
    yield "Edit without a match", fired(session, "ToolUse")

    session.say("go", call("Grep", pattern="one", path=project, **{"-i": True}))
    yield from fields_of(session, "Grep", *AROUND_A_CALL)

    session.say("go", call("Glob", pattern="**/*.ts"))
    yield from fields_of(session, "Glob", *AROUND_A_CALL)


def skills_and_agents(session: Session) -> Cases:
    session.say("go", call("Skill", skill="fx:s", args="x"))
    yield from fields_of(session, "Skill", *AROUND_A_CALL)

    session.say("go", delegate("fx:a"), agent=["report"])
    yield from fields_of(session, "Agent", "PreToolUse", "SubagentStart", "SubagentStop", "PostToolUse")

    session.say("/fx:s x y")
    yield from fields_of(session, "typed skill", "UserPromptSubmit", "UserPromptExpansion", "PreSkillShellCommand")


def lifecycle(session: Session) -> Cases:
    # Claude Code writes its transcript a moment late.
    session.say("go", bash("sleep 0.5"))
    transcript = session.records("Stop")[-1].transcript
    for role in ("user", "assistant"):
        lines = [line for line in transcript if line["type"] == role]
        keys = {key for line in lines for key in line} | {f"message.{key}" for line in lines for key in line["message"]}
        yield f"transcript: {role} lines", sorted(keys)
    typed = text_of([line["message"] for line in transcript if line["type"] == "user"])
    yield "transcript: names the typed command", "<command-name>/fx:s" in typed

    session.say("go", bash("cd sub"), bash("cd .."))
    seen = session.records("PreToolUse")[-1]
    yield "folder after cd", [seen.cwd, seen.input["cwd"]]

    session.say("/compact")
    yield from fields_of(session, "compaction", "PreCompact", "PostCompact", "SessionStart")

    session.say("go", *[FAILURE] * 20)
    yield from fields_of(session, "model error", "StopFailure")

    session.say("/clear")
    yield from fields_of(session, "clear", "SessionEnd", "SessionStart")

    session.quit()
    session.wait(lambda: session.records("SessionEnd"))
    yield "quit", fired(session, "SessionEnd")
