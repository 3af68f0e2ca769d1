"""Which instruction files reach the model, and when."""

import re
from collections.abc import Sequence

from kit import Tree
from kit.pi_model import Call, call

from conformance.builders import Fixture, bash, delegate, record
from conformance.model import Asker
from conformance.session import Cases, Session

# How an import is written. `%` stands for the file's name.
IMPORTS = {
    "plain": "@%",
    "with-dot": "@./%",
    "full-stop": "See @%.",
    "comma": "@%, and more",
    "fragment": "@%#part",
    "bold": "**@%**",
    "list": "- a\n    - @%",
    "quote": "> @%",
    "link": "[@%](x)",
    "table": "| a |\n| - |\n| @% |",
    "heading": "# @%",
    "after-comment": "<!-- c --> @%",
    "brackets": "(@%)",
    "address": "a@%",
    "quotes": '@"%"',
    "code": "`a @% b`",
    "fence": "```\n@%\n```",
    "indented": "    @%",
    "comment": "<!-- @% -->",
    "html": "<div>\n@%\n</div>",
}
KINDS = ("a.json", "a.py", "bare", "a.pem", "a.png", "a.mdx")
# The `paths` of rules. The model reads `sub/b.ts`.
PATHS = {
    "deep": '"**/*.ts"',
    "unquoted": "**/*.ts",
    "name": '"*.ts"',
    "folder": "sub",
    "below": '"sub/**"',
    "braces": '"sub/*.{ts,js}"',
    "commas": '"x/*, sub/*.ts"',
    "list": '["x", "sub/b.ts"]',
    "slash": '"/sub/*.ts"',
    "dot": '"./sub/*.ts"',
    "case": '"SUB/*.TS"',
    "negated": '["**/*.ts", "!sub/b.ts"]',
    "other": '"*.py"',
    "all": '"**"',
    "empty": "[]",
}
COMMANDS = {"cat": "cat %", "sed": "sed -n 1p %", "chained": "true && head %", "piped": "cat % | head", "ls": "ls %"}


def rule(paths: str, text: str) -> str:
    return f"---\npaths: {paths}\n---\n{text}\n"


def arrived(session: Session, group: str, asker: Asker = "main") -> list[str]:
    """The words of one group, each as often as the model has it."""
    return sorted(re.findall(rf"SAID-{group}-([\w.-]+)", session.told(asker)))


def read(session: Session, path: str) -> Call:
    return call("Read", file_path=str(session.project / path))


def loaded(session: Session, names: Sequence[str]) -> list[dict]:
    """What InstructionsLoaded says of these files. Claude Code does not wait for such hooks."""
    fields = ("file_path", "memory_type", "load_reason", "globs", "trigger_file_path", "parent_file_path")
    paths = [str(session.project / name) for name in names]

    def inputs() -> dict[str, dict]:
        return {seen.input["file_path"]: seen.input for seen in session.records("InstructionsLoaded")}

    session.wait(lambda: inputs().keys() >= set(paths))
    return [{key: value for key, value in inputs().get(path, {}).items() if key in fields} for path in paths]


def user_files() -> Tree:
    return (
        Tree()
        .file("CLAUDE.md", "SAID-start-user @beside.md @~/notes.md")
        .file("beside.md", "SAID-start-user-import")
        .file("CLAUDE.local.md", "SAID-start-user-local")
        .file("rules/a.md", "SAID-start-user-rule")
        .file("rules/p.md", rule('"sub/*.ts"', "SAID-paths-user"))
    )


def project_files() -> Tree:
    imports = "\n\nText.\n\n".join(form.replace("%", f"{name}.md") for name, form in IMPORTS.items())
    project = (
        Tree()
        .file("CLAUDE.md", f"SAID-start-project @hop1.md @CLAUDE.md @missing.md @sub\n\n{imports}\n")
        .file(".claude/CLAUDE.md", "SAID-start-dot-claude " + " ".join(f"@../{name}" for name in KINDS))
        .file("CLAUDE.local.md", "SAID-start-local @a\\ b.md @../outside.md")
        .file("a b.md", "SAID-import-space")
        .file(".claude/rules/deep/a.md", "SAID-start-rule @../../../of-rule.md")
        .file("of-rule.md", "SAID-start-rule-import")
        .file(".claude/rules/a.txt", "SAID-start-txt")
        .file(
            ".claude/rules/text.md",
            "---\nx: SAID-text-front\n---\n<!-- SAID-text-block -->\n\nA <!-- SAID-text-inline -->",
        )
        .file("sub/CLAUDE.md", "SAID-nested-page @import.md")
        .file("sub/import.md", "SAID-nested-import")
        .file("sub/CLAUDE.local.md", "SAID-nested-local")
        .file("sub/.claude/CLAUDE.md", "SAID-nested-dot-claude")
        .file("sub/.claude/rules/a.md", "SAID-nested-rule")
        .file("sub/.claude/rules/p.md", rule('"/b.ts"', "SAID-nested-paths"))
        .file("sub/AGENTS.md", "SAID-nested-agents")
    )
    for name in IMPORTS:
        project.file(f"{name}.md", f"SAID-import-{name}")
    for name in KINDS:
        project.file(name, f"SAID-kind-{name}")
    for hop in range(1, 7):
        project.file(f"hop{hop}.md", f"SAID-hop-{hop} @hop{hop + 1}.md")
    for name, paths in PATHS.items():
        project.file(f".claude/rules/{name}.md", rule(paths, f"SAID-paths-{name}"))
    for name in ("write", "missing", "skill", *COMMANDS):
        project.file(f"{name}/CLAUDE.md", f"SAID-by-{name}").file(f"{name}/x")
    return project


def instructions(session: Session) -> Cases:
    Tree().file("notes.md", "SAID-start-home-import").file("outside.md", "SAID-outside-import").write(session.home)
    # Where Claude Code keeps the yes to a project's imports from outside.
    accepted = {"projects": {str(session.project): {"hasClaudeMdExternalIncludesApproved": True}}}
    session.configure(user=user_files().json(".claude.json", accepted), project=project_files())
    session.start(Fixture().agent("a").agent("omits", omitClaudeMd="true").skill("s", "@skill/x"))

    session.say("go")
    for case, group in {
        "at the start": "start",
        "ways to write an import": "import",
        "kinds of imported file": "kind",
        "hops": "hop",
        "frontmatter and comments": "text",
        "an accepted import from outside the project": "outside",
        "paths, at the start": "paths",
        "nested, at the start": "nested",
    }.items():
        yield case, arrived(session, group)

    session.say("go", read(session, "sub/b.ts"), read(session, "sub/b.ts"))
    yield "paths, after two reads", arrived(session, "paths")
    yield "nested, after two reads", arrived(session, "nested")

    for name, step in {
        "write": call("Write", file_path=str(session.project / "write/new"), content=""),
        "missing": read(session, "missing/none"),
        **{name: bash(command.replace("%", f"{name}/x")) for name, command in COMMANDS.items()},
    }.items():
        session.say("go", step)
        yield f"nested, by {name}", name in arrived(session, "by")
    session.say("/fx:s")
    yield "nested, by a skill's attachment", "skill" in arrived(session, "by")

    for agent in ("fx:a", "fx:omits", "Explore"):
        session.say("go", delegate(agent), agent=[read(session, "sub/b.ts")])
        yield f"{agent}: at the start", arrived(session, "start", "agent")
        yield f"{agent}: nested", arrived(session, "nested", "agent")

    (session.project / ".claude/CLAUDE.md").write_text("SAID-start-edited")
    session.say("go")
    yield "an edit arrives at once", "edited" in arrived(session, "start")

    session.say("/compact")
    session.say("go")
    yield "after a compaction", arrived(session, "start")
    session.say("go", read(session, "sub/b.ts"))
    yield "nested, after a compaction and a read", arrived(session, "nested")


def announced(session: Session) -> Cases:
    project = (
        Tree()
        .file("CLAUDE.local.md", "L @import.md")
        .file("import.md", "I")
        .file(".claude/rules/p.md", rule('"sub/*.{ts,js}"', "P"))
        .file("sub/CLAUDE.md", "N")
    )
    session.configure(project=project)
    session.start(Fixture().hooks(InstructionsLoaded=[record()]))

    session.say("go", read(session, "sub/b.ts"))
    yield "at the start", loaded(session, ["CLAUDE.local.md", "import.md"])
    yield "after a read", loaded(session, [".claude/rules/p.md", "sub/CLAUDE.md"])

    session.say("/compact")
    earlier = session.records("InstructionsLoaded")
    session.say("go")
    yield (
        "after a compaction",
        session.wait(
            lambda: any(
                seen.input["load_reason"] == "compact" for seen in earlier + session.records("InstructionsLoaded")
            )
        ),
    )


def kept_out(session: Session) -> Cases:
    settings = {"claudeMdExcludes": ["**/excluded.md"], "permissions": {"deny": ["Read(./denied.md)"]}}
    project = Tree().json(".claude/settings.json", settings).file("CLAUDE.md", "@kept.md @excluded.md @denied.md")
    for name in ("kept", "excluded", "denied"):
        project.file(f"{name}.md", f"SAID-import-{name}")
    session.configure(project=project.file("AGENTS.md", "SAID-page-agents"))
    session.start(Fixture())

    session.say("go")
    yield "claudeMdExcludes and deny rules", arrived(session, "import")
    yield "AGENTS.md beside CLAUDE.md", arrived(session, "page")


def without_claude_md(session: Session) -> Cases:
    project = Tree().file("AGENTS.md", "SAID-page-agents @import.md").file("import.md", "SAID-page-import")
    session.configure(project=project.file("sub/AGENTS.md", "SAID-page-nested").file(".claude/rules/a.md", "R"))
    session.start(Fixture())

    session.say("go", read(session, "sub/b.ts"))
    yield "AGENTS.md takes its place", arrived(session, "page")


SCENARIOS = {
    "instructions": instructions,
    "instructions_announced": announced,
    "instructions_kept_out": kept_out,
    "instructions_without_claude_md": without_claude_md,
}
