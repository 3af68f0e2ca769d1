"""Which calls the `deny` and `ask` rules of the settings stop, and what PermissionRequest hooks can do about it."""

import json

from kit import Tree
from kit.pi_model import call

from conformance.builders import Fixture, bash, delegate, echo, hook, mark, record, specific
from conformance.session import Cases, Session

COMMAND_RULES = [
    *("Bash(touch x:*)", "Bash(git push *)", "Bash(mkdir exact)", "Bash(* --force)", "Bash(uname*)"),
    *("Bash(export *)", "Bash(B=1 true)", "Bash(description:bad*)", "Bash(*DROP a*)"),
    "// A comment",
]
WRAPPERS = [
    *("A=1", "env", "env A=1", "timeout 5", "nice -n 5", "nohup", "time", "command", "stdbuf -oL", "setsid", "!"),
    *("sudo -n", "ionice", "flock l", "taskset 1", "echo | xargs", "echo | xargs -n1", "/usr/bin/env", "eval"),
]
COMMANDS = [
    *("touch x", "touch xy", "touch x y", "touch  'x'", "\\touch x", "/usr/bin/touch x", "touch \\\nx", "TOUCH x"),
    *("true && touch x", "true | touch x", "touch x &", "(touch x)", "{ touch x; }", "f() { touch x; }; f"),
    *("for i in 1; do touch x; done", "if true; then touch x; fi", "touch x; )"),
    *("echo $(touch x)", "echo `touch x`", "cat <(touch x)", "cat <<E\n$(touch x)\nE", "cat <<E\ntouch x\nE"),
    *("touch x > /dev/null 2>&1", "> o touch x", "touch > o x", "# touch x"),
    *("T=touch; $T x", "A=x; touch $A", "touch $(echo x)", "echo $HOME", "$UNSET echo hi"),
    *("echo 'a; touch x' > o", "timeout 5 echo touch x", "command -v uname"),
    *(f"{wrapper} touch x" for wrapper in WRAPPERS),
    *("bash -c 'touch x'", "env -S 'touch x'", "flock l -c 'touch x'", "find . -maxdepth 0 -exec touch x \\;"),
    *("git push", "git -C . push", "mkdir exact", "mkdir exact > o", "mkdir exact b", "echo --force", "echo --force b"),
    *("uname", "export A=1", "B=1 true", "cat <<< 'DROP a'", "echo | xargs -r echo touch x"),
    "cat <<'E' 2>&1 | cat\ntouch x\nE",
]
FILE_RULES = ["Read(./.env)", "Read(secrets/**)", "Edit(kept)", "Edit(sub/b.ts)", "Write(loose)"]
FILE_COMMANDS = [
    *("cat .env", "cat sub/.env", "cat ../.env", "cat < .env", "cat link", "cat door/key", "cat ~/project/.env"),
    *("cat $PWD/.env", "cat $HOME/project/.env", "F=.env; cat $F", "cat $(echo .env)", "timeout 5 cat .env"),
    *("cat secrets/*", "cat .en*", "(cd secrets && cat key)", "(cd secrets && ls)", "(cd sub; cat ../secrets/key)"),
    *(f"{program} .env" for program in ("head -n1", "wc", "ls", "stat", "base64", "sort", "awk 1", "sed -n p", "jq .")),
    *("grep S .env", "grep .env a.txt", "grep -A 1 .env a.txt", "grep -f .env a.txt", "grep --file=.env a.txt"),
    *("grep -r S secrets", "grep -r S .", "grep -r --exclude .env S sub", "git diff --no-index .env a.txt"),
    *("ls -a", "ls secrets", "find secrets", "find . -name .env", "echo .env", "test -f .env", "source ./.env"),
    *("cp .env c", "cp -r secrets s", "mv .env m", "cp a.txt sub/.env", "echo >> sub/.env"),
    *("cat kept", "sed -n p kept", "echo > kept", "echo 2>> kept", "echo | tee kept", "sed -i s/a/b/ kept"),
    *("touch kept", "cp a.txt kept", "cp kept c", "mv kept m", "rm kept", "echo > loose"),
    *("cp sub/b.ts c", "cp -a sub/b.ts c", "grep -r S . --include .env", "grep -r S sub --exclude .env"),
    *("find . -path './secrets/*'", "find . -not -path './secrets/*'", "wc -l .en*"),
]
# Each is a rule of the project's, with the files to read. Their paths start at the home folder.
ANCHORINGS = {
    "a": ["project/a", "project/sub/a", "a", "project/A"],
    "./b": ["project/b", "project/sub/b"],
    "/c": ["project/c", "project/sub/c", "project/.claude/c"],
    "~/d": ["d", "project/d"],
    "/<home>/e": ["e", "project/e"],
    "<home>/f": ["f"],
    "**/g": ["project/sub/g", "g"],
    "//**/h": ["project/sub/h", "h"],
    "i/**": ["project/i/x/y", "project/sub/i/x"],
    "j/*": ["project/j/x/y", "project/sub/j/x"],
    "k/": ["project/sub/k/x"],
    "l/x": ["project/l/x", "project/sub/l/x"],
    "*.m": ["project/x.m", "project/free.m"],
    "!free.m": [],
    "[no]": ["project/n"],
    "{p,q}": ["project/p"],
    "r (1)": ["project/r (1)"],
    "../s": ["s"],
    "../**/u": ["u", "project/u"],
}


def settings(**permissions: list[str]) -> Tree:
    return Tree().json("settings.json", {"permissions": permissions})


def in_project(**permissions: list[str]) -> Tree:
    return Tree().json(".claude/settings.json", {"permissions": permissions})


def runs(session: Session, command: str, **arguments: object) -> bool:
    session.say("go", bash(f"{command}\necho; echo RAN", **arguments))
    return "RAN" in session.tool_result().splitlines() or "syntax error" in session.tool_result()


def reads(session: Session, path: str) -> bool:
    session.say("go", call("Read", file_path=f"{session.home}/{path}"))
    return "SAID" in session.tool_result()


def commands(session: Session) -> Cases:
    session.configure(user=settings(deny=COMMAND_RULES))
    session.start(Fixture())
    for command in COMMANDS:
        yield f"runs {command}", runs(session, command)
    yield "runs with a denied parameter", runs(session, "true", description="bad one")


def files(session: Session) -> Cases:
    project = in_project(deny=FILE_RULES, ask=["Read(asked)"])
    for name in (".env", "sub/.env", "secrets/key", "kept", "loose", "asked"):
        project.file(name, f"# SAID-{name}\n")
    session.configure(project=project)
    (session.project / "link").symlink_to(".env")
    (session.project / "door").symlink_to("secrets")
    plugin = Fixture().skill("attach", "SAID-skill @.env @a.txt").skill("span", "!`cat .env`", allowed_tools="Bash")
    session.start(plugin.hooks(PreToolUse=[mark("asked")]))

    session.say("/fx:attach")
    yield "a skill attaches", [word for word in ("SAID-.env", "SAID-file") if word in session.told()]
    session.say("/fx:span")
    yield "a skill with a denied span reaches the model", bool(session.requests())
    for name in (".env", "link", "door/key", "kept", "asked"):
        yield f"reads {name}", reads(session, f"project/{name}")
    reads(session, "project/.env")
    yield "PreToolUse hears of a denied file", bool(session.marks())
    for name in ("secrets/new", "door/new", "sub/kept", "sub/loose", "sub/asked"):
        session.say("go", call("Write", file_path=f"{session.project}/{name}", content="x"))
        yield f"writes {name}", session.made(name)

    searches = {
        "Grep": call("Grep", pattern="SAID", output_mode="content"),
        "Grep with a glob": call("Grep", pattern="SAID", glob=".env", output_mode="content"),
        "Grep in a denied folder": call("Grep", pattern="SAID", path="secrets", output_mode="content"),
        "Glob": call("Glob", pattern="**/*"),
    }
    for name, search in searches.items():
        session.say("go", search)
        lines = session.tool_result().splitlines()
        found = (".env", "sub/.env", "secrets/key", "kept", "a.txt")
        yield f"{name} finds", [path for path in found if any(line.startswith(path) for line in lines)]
    for command in [*FILE_COMMANDS, "cat asked"]:
        yield f"runs {command}", runs(session, command)


def paths(session: Session) -> Cases:
    home = Tree().file(f"{session.cli.claude.relative_to(session.home)}/t", "SAID").file("project/t", "SAID")
    for path in (path for group in ANCHORINGS.values() for path in group):
        home.file(path, "SAID")
    home.write(session.home)
    rules = [f"Read({pattern.replace('<home>', str(session.home))})" for pattern in ANCHORINGS]
    session.configure(user=settings(deny=["Read(/t)"]), project=in_project(deny=rules))
    session.start(Fixture())
    for pattern, group in ANCHORINGS.items():
        if group:
            yield f"{pattern} hides", [path for path in group if not reads(session, path)]
    yield "the user's /t hides the project's", not reads(session, "project/t")
    yield "the user's /t hides their own", not reads(session, f"{session.cli.claude.relative_to(session.home)}/t")


def tools(session: Session) -> Cases:
    denied = ["Write", "Agent(Explore)", "Task(fx:a)", "Agent(model:haiku)", "Skill(fx:s)"]
    session.configure(user=settings(deny=[*denied, "mcp__plugin_fx_my-srv__get-doc"]))
    plugin = Fixture().agent("a").agent("b").skill("s", "SAID-skill")
    session.start(plugin.servers({"my-srv": {"command": "${CLAUDE_PLUGIN_ROOT}/server"}}))

    session.say("go", call("Skill", skill="fx:s"))
    yield "the model loads a denied skill", "SAID-skill" in session.told()
    session.say("/fx:s")
    yield "the person types a denied skill", "SAID-skill" in session.told()
    for name, step in {
        **{agent: delegate(agent) for agent in ("Explore", "explore", "fx:a", "fx:b")},
        "with a denied model": delegate("fx:b", model="haiku"),
    }.items():
        session.say("go", step)
        yield f"starts {name}", bool(session.requests("agent"))
    for tool in ("get-doc", "facts"):
        session.say("go", call(f"mcp__plugin_fx_my-srv__{tool}"))
        yield f"calls {tool}", '"cwd"' in session.tool_result()
    session.say("go", delegate("fx:b"))
    for asker in ("main", "agent"):
        offered = [tool.lower().rpartition("__")[2].replace("_", "-") for tool in session.requests(asker)[0].tools]
        yield f"{asker} is offered", [tool for tool in ("write", "edit", "get-doc", "facts") if tool in offered]
    yield "a denied agent is listed", "fx:a:" in json.dumps(session.requests()[0].body)


def decision(**fields: object) -> str:
    return echo(specific("PermissionRequest", decision=fields))


def requests(session: Session) -> Cases:
    added = {"type": "addRules", "rules": [{"toolName": "Bash", "ruleContent": "uname"}], "behavior": "deny"}
    answers = {
        "silent": "true",
        "allow": decision(behavior="allow"),
        "deny": decision(behavior="deny", message="SAID-no"),
        "interrupt": decision(behavior="deny", interrupt=True),
        "exit2": f"{decision(behavior='allow')}; exit 2",
        "approve": echo({"decision": "approve"}),
        "echoed": decision(behavior="allow", updatedInput={"command": "touch echoed"}),
        "free": decision(behavior="allow", updatedInput={"command": "echo > free"}),
        "again": decision(behavior="allow", updatedInput={"command": "touch again again"}),
        "barred": decision(behavior="allow", updatedInput={"command": "mkdir barred"}),
        "adds": decision(behavior="allow", updatedPermissions=[{**added, "destination": "session"}]),
        "doubted": decision(behavior="allow"),
    }

    def on(command: str, answer: str) -> dict:
        return hook(answer, **{"if": f"Bash({command})"})

    earlier = [
        on("touch doubted", echo(specific("PreToolUse", permissionDecision="ask"))),
        on("touch granted", echo(specific("PreToolUse", permissionDecision="allow"))),
        on("mkdir granted", echo(specific("PreToolUse", permissionDecision="allow"))),
        on("mkdir mended", echo(specific("PreToolUse", updatedInput={"command": "echo > mended"}))),
        on("echo spoilt", echo(specific("PreToolUse", updatedInput={"command": "mkdir spoilt"}))),
    ]
    answering = [on(f"touch {name}", answer) for name, answer in answers.items()]
    session.configure(user=settings(allow=["Bash(touch silent)"], ask=["Bash(touch:*)"], deny=["Bash(mkdir:*)"]))
    session.start(Fixture().hooks(PreToolUse=earlier, PermissionRequest=[record(), *answering]))

    session.say("go", bash("touch silent"))
    given = session.records("PermissionRequest")[0].input
    yield "input", {key: given.get(key) for key in ("tool_name", "tool_input", "tool_use_id", "permission_suggestions")}
    for name in answers:
        session.say("go", bash(f"touch {name}"))
        yield name, {"runs": session.made(name), "goes on": len(session.requests()) > 1}
    yield "the model hears the message", "SAID-no" in session.told()
    yield "runs what a hook has denied for the session", runs(session, "uname")
    for command in ("touch granted", "mkdir granted", "mkdir mended", "echo spoilt"):
        session.say("go", bash(command))
        yield (
            f"after PreToolUse, {command}",
            {"runs": session.made(command.split()[1]), "asks": bool(session.records())},
        )


SCENARIOS = {
    "denied_commands": commands,
    "denied_files": files,
    "denied_paths": paths,
    "denied_tools": tools,
    "permission_requests": requests,
}
