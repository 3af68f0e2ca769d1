"""The shell that a hook runs in, the jobs that it leaves behind, and what the bash tool gets from a plugin."""

from conformance.builders import UNTIL_RELEASED, Fixture, bash, hook
from conformance.session import Cases, Session

# Each case is whether the model is told the text that `@` stands for.
HOOKS = {
    "double brackets": "[[ a == a ]] && echo @",
    "source": "source /dev/null && echo @",
    "pipefail": "set -o pipefail; echo @",
    "unbraced root": "test -x $CLAUDE_PLUGIN_ROOT/record && echo @",
    "root in single quotes": "test -x '${CLAUDE_PLUGIN_ROOT}/record' && echo @",
    "root with a default": 'test -x "${CLAUDE_PLUGIN_ROOT:-}/record" && echo @',
    "bin on PATH": "command -v mytool >/dev/null && echo @",
    "CLAUDECODE": 'test -n "$CLAUDECODE" && echo @',
    "large context": "printf '%010500d' 0; echo @",
    "context at 5,000 of 15,000": "printf '%05000d' 0; echo @; printf '%010000d' 0",
    # The job speaks as soon as the hook's own shell is gone.
    "a background job's output is awaited": "(while kill -0 $$ 2>/dev/null; do :; done; echo @) &",
}
COMMANDS = {
    "CLAUDE_ENV_FILE": "echo $FROM_HOOK",
    "bin in Bash": "mytool",
    "plugin root in Bash": 'echo "[$CLAUDE_PLUGIN_ROOT]"',
    "session id in Bash": 'echo "[${CLAUDE_CODE_SESSION_ID:+set}]"',
}


def shell(session: Session) -> Cases:
    hooks = [
        *(hook(command.replace("@", f"SAID-{number}-")) for number, command in enumerate(HOOKS.values())),
        hook(f"({UNTIL_RELEASED}; touch survivor) >/dev/null 2>&1 &"),
        hook(f"nohup sh -c '{UNTIL_RELEASED}; touch nohupped' >/dev/null 2>&1 &"),
        hook('echo "export FROM_HOOK=yes" >> "$CLAUDE_ENV_FILE"'),
    ]
    session.start(Fixture().script("bin/mytool", "echo mine").hooks(SessionStart=hooks))

    session.say("go")
    for number, name in enumerate(HOOKS):
        yield f"hook: {name}", f"SAID-{number}-" in session.told()

    (session.project / "release").touch()
    yield "hook: a background job outlives the hook", session.wait(lambda: session.made("survivor"))
    yield "hook: a nohup job outlives the hook", session.wait(lambda: session.made("nohupped"))

    for name, command in COMMANDS.items():
        session.say("go", bash(command))
        yield name, session.tool_result()

    session.say("go", bash("cd sub"), bash("pwd"))
    yield "cd lasts", session.tool_result()
