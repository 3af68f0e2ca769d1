"""One home and one project that use every kind of configuration at once, so that the kinds act on each other."""

import json
import re

from kit import Tree
from kit.pi_model import call

from conformance.builders import PROGRAMS, Components, Fixture, bash, delegate, echo, hook, mark, specific
from conformance.model import Asker, text_of
from conformance.scenarios.configuration.instructions import arrived, read, rule
from conformance.scenarios.configuration.permissions import decision, reads, runs
from conformance.scenarios.configuration.variables import PRINT
from conformance.session import Cases, Session

SERVER = {"command": "python3", "args": [str(PROGRAMS / "mcp_server.py"), "${T_WHO}", "${T_PROJECT:-unset}"]}
COMMANDS = {
    "nothing names": "touch free",
    "the user denies": "git push",
    "the project denies": "mkdir build",
    "the local file denies": "uname",
    "the user denies and the project allows": "git push --tags",
    "reads a denied file": "cat .env",
    "the user's guard blocks": "touch by-user",
    "the project's guard blocks": "touch by-project",
    "a plugin's guard blocks": "touch by-plugin",
    "a guard blocks by a variable": "touch local",
    "a guard allows and a rule denies": "mkdir granted",
    "a rule asks about": "chmod +x a.txt",
    "a rule asks about and a hook allows": "chmod +r a.txt",
}
TYPED = ("mine", "ship", "git:tidy", "both", "notes", "review", "fx:extra", "attach", "span", "denied-span")


def blocking(name: str) -> dict:
    return hook(f'! grep -q "touch {name}" || exit 2', "Bash")


def home(session: Session) -> Tree:
    settings = {
        "env": {"T_USER": "user", "T_WHO": "user"},
        "permissions": {
            "allow": ["mcp__mine", "mcp__ours", "mcp__own"],
            "ask": ["Bash(chmod:*)"],
            "deny": ["Bash(git push:*)", "Read(~/private/**)", "Agent(barred)", "mcp__ours__get-doc"],
        },
        "hooks": {"PreToolUse": [blocking("by-user"), mark("user", "Read")]},
        "outputStyle": "Explanatory",
        "statusLine": {"type": "command", "command": "true"},
    }
    trusted = {str(session.project): {"hasTrustDialogAccepted": True}}
    guard = json.dumps({"PreToolUse": [blocking("by-agent")]})
    return (
        Components()
        .json("settings.json", settings)
        .json(".claude.json", {"mcpServers": {"mine": SERVER}, "projects": trusted})
        .file("CLAUDE.md", "SAID-page-user @~/habits.md")
        .file("rules/always.md", "SAID-page-user-rule")
        .file("rules/typescript.md", rule('"**/*.ts"', "SAID-page-user-paths"))
        .command("mine", "SAID-typed-mine-$ARGUMENTS")
        .command("both", "SAID-typed-user")
        .skill("notes", "SAID-typed-notes")
        .agent("helper", hooks=guard, mcpServers=json.dumps([{"own": SERVER}]))
        .page("output-styles/terse.md", "SAID-style-user")
    )


def project() -> Tree:
    granting = hook(echo(specific("PreToolUse", permissionDecision="allow")), **{"if": "Bash(mkdir granted)"})
    shared = {
        "env": {"T_PROJECT": "project", "T_WORD": "SAID-typed-variable", "T_WHO": "project", "HOME": "/elsewhere"},
        "permissions": {"allow": ["Bash(git push --tags)"], "deny": ["Read(./.env)", "Bash(mkdir:*)", "Edit(sub/**)"]},
        "hooks": {
            "PreToolUse": [blocking("by-project"), blocking("$T_WHO"), granting, mark("project", "Read")],
            "PermissionRequest": [hook(decision(behavior="allow"), **{"if": "Bash(chmod +r *)"})],
        },
        "outputStyle": "terse",
        "enableAllProjectMcpServers": True,
        "extraKnownMarketplaces": {"team": {"source": {"source": "directory", "path": "./team"}}},
        "enabledPlugins": {"declared@team": True},
    }
    folder = (
        Components()
        .json("settings.json", shared)
        .json("settings.local.json", {"env": {"T_WHO": "local"}, "permissions": {"deny": ["Bash(uname)"]}})
        .file("rules/always.md", "SAID-page-project-rule")
        .file("rules/sub.md", rule('"sub/**"', "SAID-page-project-paths"))
        .file("rules/python.md", rule('"**/*.py"', "SAID-page-other-paths"))
        .command("ship", "SAID-typed-ship-$ARGUMENTS")
        .command("both", "SAID-typed-project")
        .command("git/tidy", "SAID-typed-tidy")
        .command("attach", "SAID-typed-attach @open.txt @.env")
        .command("span", "SAID-typed-span !`printenv T_WORD`", allowed_tools="Bash")
        .command("denied-span", "SAID-typed-span !`cat .env`", allowed_tools="Bash")
        .skill("review", "SAID-typed-review")
        .agent("barred")
    )
    return (
        Tree()
        .include(".claude", folder)
        .json(".mcp.json", {"mcpServers": {"ours": SERVER}})
        .json("team/.claude-plugin/marketplace.json", {"name": "team", "owner": {"name": "Team"}, "plugins": []})
        .file("CLAUDE.md", "SAID-page-project @docs/style.md")
        .file("docs/style.md", "SAID-page-project-import")
        .file("CLAUDE.local.md", "SAID-page-local")
        .file("sub/CLAUDE.md", "SAID-page-nested")
        .file("open.txt", "SAID-typed-attached")
        .file(".env", "SAID-typed-secret")
    )


def instruction_files(session: Session) -> Cases:
    session.say("go")
    yield "instructions at the start", arrived(session, "page")
    yield "the style", arrived(session, "style")
    session.say("go", read(session, "sub/b.ts"))
    yield "instructions after a read", arrived(session, "page")
    yield "hooks of that read", session.marks()
    session.say("go", delegate("helper"))
    yield "instructions of an agent", arrived(session, "page", "agent")


def server_answer(session: Session, asker: Asker) -> dict | None:
    answer = text_of(session.requests(asker)[-1].tool_results[-1])
    facts = json.JSONDecoder().raw_decode(answer)[0] if '"cwd"' in answer else None
    return facts and {name: value for name, value in facts.items() if name == "args" or name.startswith("T_")}


def variables(session: Session) -> Cases:
    def has_servers() -> bool:
        session.say("go")
        return {"mcp__mine__facts", "mcp__ours__facts"} <= set(session.requests()[-1].tools)

    session.say("go", bash(PRINT))
    yield "variables in bash", json.loads(session.tool_result())
    session.say("go", bash("echo $HOME"))
    yield "a reserved variable", session.tool_result()
    yield "both servers are offered", session.wait(has_servers)
    for name in ("mine", "ours"):
        session.say("go", call(f"mcp__{name}__facts"))
        yield f"variables in the server {name}", server_answer(session, "main")
    session.say("go", delegate("helper"), agent=[call("mcp__own__facts")])
    yield "variables in an agent's own server", server_answer(session, "agent")


def refusals(session: Session) -> Cases:
    for kind, command in COMMANDS.items():
        yield f"runs what {kind}", runs(session, command)
    for path in ("project/a.txt", "project/.env", "private/key"):
        yield f"reads {path}", reads(session, path)
    for path in ("new", "sub/new"):
        session.say("go", call("Write", file_path=f"{session.project}/{path}", content="x"))
        yield f"writes {path}", session.made(path)
    session.say("go", call("mcp__ours__get-doc"))
    yield "calls a server's denied tool", '"cwd"' in session.tool_result()
    session.say("go", delegate("barred"))
    yield "starts a denied agent", bool(session.requests("agent"))
    for command in ("touch of-agent", "touch by-agent", "touch by-user", "mkdir of-rule"):
        session.say("go", delegate("helper"), agent=[bash(command)])
        yield f"an agent runs {command}", session.made(command.split()[1])
    yield "the main model runs touch by-agent", runs(session, "touch by-agent")


def commands(session: Session) -> Cases:
    for name in TYPED:
        session.say("/clear")
        session.say(f"/{name} x")
        yield f"/{name}", sorted(set(re.findall(r"SAID-typed-([\w-]+)", session.told())))


def day_one(session: Session) -> Cases:
    Tree().file("habits.md", "SAID-page-user-import").file("private/key", "SAID-key").write(session.home)
    session.configure(user=home(session), project=project())
    session.start(Fixture().command("extra", "SAID-typed-plugin").hooks(PreToolUse=[blocking("by-plugin")]))
    for part in (instruction_files, variables, refusals, commands):
        yield from part(session)


SCENARIOS = {"day_one": day_one}
