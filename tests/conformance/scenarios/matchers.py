"""Which matchers and which `if` rules fire for a call."""

from kit.pi_model import call

from conformance.builders import Fixture, bash, delegate, mark
from conformance.session import Cases, Session

MATCHERS = [
    *("Bash", "bash", "Bas", "Ba.*", "^Bash$", "Bash(git *)", "^(?!Bash)", "^(?!Read$).*", "*", ".*"),
    *("Edit|Write", "Edit, Write", "MultiEdit", "read|write", "Task", "Agent"),
]
RULES = [
    *("Bash(git *)", "Bash(git:*)", "Bash(git status)", "Bash(*status*)", "Bash(git *)|Bash(ls *)"),
    *("Edit(*.ts)", "Write(*.ts)", "Write(sub/**)", "Write(**/*.{ts,js})", "Read(*.txt)", "Agent(fx:a)"),
]
COMMANDS = [
    "git status",
    "true && git status",
    "A=1 git status",
    "echo $(git status)",
    "git -C . status",
    "echo 'x; git status'",
    "for i in 1; do git status; done",
]


def matchers(session: Session) -> Cases:
    hooks = [mark(matcher, matcher) for matcher in MATCHERS] + [mark(f"if {rule}", **{"if": rule}) for rule in RULES]
    session.start(Fixture().agent("a").hooks(PreToolUse=hooks))

    def rules_that_fired() -> list[str]:
        return [label.removeprefix("if ") for label in session.marks() if label.startswith("if ")]

    for command in COMMANDS:
        session.say("go", bash(command))
        yield f"{command}: if", rules_that_fired()

    calls = {
        "ls -l": bash("ls -l"),
        "Read": call("Read", file_path=f"{session.project}/sub/b.ts"),
        "Write": call("Write", file_path=f"{session.project}/sub/c.ts", content="c"),
        "Edit": call("Edit", file_path=f"{session.project}/sub/b.ts", old_string="b", new_string="B"),
        "Agent": delegate("fx:a"),
    }
    for name, step in calls.items():
        session.say("go", step)
        yield f"{name}: if", rules_that_fired()
        yield f"{name}: matcher", [label for label in session.marks() if label in MATCHERS]
