"""Which of the settings' variables are set, and where."""

import json

from kit import Tree

from conformance.builders import Fixture, bash, delegate, hook, record
from conformance.model import text_of
from conformance.scenarios.expansion import between
from conformance.scenarios.servers import server_facts
from conformance.session import Cases, Session

VALUES = {"T_EMPTY": "", "T_NUMBER": 3, "T_FLAG": True, "T_TEXT": "${SET} $SET ~ 'a' \"b\" `c`\nd"}
RESERVED = ("HOME", "TMPDIR", "CLAUDE_CODE_T", "XDG_T", "CLAUDE_PLUGIN_ROOT")
ELSEWHERE = "/elsewhere"
PRINT = """python3 -c 'import json, os; print(json.dumps({k: v for k, v in os.environ.items() if k[:2] == "T_"}))'"""


def variables(session: Session) -> Cases:
    session.env |= {"T_SHELL": "shell", "T_EMPTY": "shell"}
    user = dict.fromkeys(("T_USER", "T_PROJECT", "T_LOCAL", "T_SHELL", "T_EXPORTED", "T_SERVER"), "user") | VALUES
    shared = dict.fromkeys(("T_PROJECT", "T_LOCAL"), "project") | dict.fromkeys(RESERVED, ELSEWHERE)
    session.configure(
        user=Tree().json("settings.json", {"env": user}),
        project=Tree()
        .json(".claude/settings.json", {"env": shared})
        .json(".claude/settings.local.json", {"env": {"T_LOCAL": "local"}}),
    )
    server = {"command": "${CLAUDE_PLUGIN_ROOT}/server", "args": ["${T_LOCAL}"], "env": {"T_SERVER": "own"}}
    export = hook('echo "export T_EXPORTED=hook" >> "$CLAUDE_ENV_FILE"')
    plugin = Fixture().agent("a").skill("s", "<span>\n!`printenv T_LOCAL`\n</span>").servers({"my-srv": server})
    session.start(plugin.hooks(PreToolUse=[record("Bash")], SessionStart=[export]))

    session.say("go", bash(PRINT))
    yield "in bash", json.loads(session.tool_result())
    (seen,) = session.records()
    yield "in a hook", {name: value for name, value in seen.env.items() if name.startswith("T_")}
    yield "reserved names in a hook", [name for name in RESERVED if seen.env.get(name) == ELSEWHERE]

    session.say("go", delegate("fx:a"), agent=[bash("echo SAID-$T_LOCAL")])
    yield "in an agent's bash", "SAID-local" in text_of(session.requests("agent")[-1].tool_results)

    session.say("/fx:s")
    yield "in a span", between(session, "span").strip()

    facts = server_facts(session)
    yield "in a server's args", facts["args"]
    yield "in a server", {name: value for name, value in facts.items() if name.startswith("T_")}


SCENARIOS = {"variables": variables}
