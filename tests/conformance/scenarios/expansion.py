"""The names that skills and commands answer to, and what their text becomes."""

import re

from kit.pi_model import call

from conformance.builders import Fixture
from conformance.model import SUBTASK
from conformance.session import Cases, Session

# A command's text, and the arguments that are typed after its name.
BODIES = {
    "all": ("$ARGUMENTS", 'a "b c" $HOME'),
    "numbered": ("$0|$1|$2|$ARGUMENTS[1]", 'a "b c"'),
    "no arguments": ("$ARGUMENTS|$0|$1", ""),
    "glued": ("$ARGUMENTS_X|$1st|$10.00|${ARGUMENTS}|${1}|${1:-d}", "a b"),
    "escaped": (r"\$1|\$ARGUMENTS|\\$1", "a b"),
    "apostrophe": ("$0|$1", "it's here"),
    "punctuation": ("$0|$1|$2", "#12 *.ts a;b"),
    "folders": ("${CLAUDE_PLUGIN_ROOT}|${CLAUDE_PROJECT_DIR}|$CLAUDE_PLUGIN_ROOT|${CLAUDE_PLUGIN_DATA}", ""),
    "skill folder in a command": ("${CLAUDE_SKILL_DIR}", ""),
    "span": (" !`echo hi` ", ""),
    "span in brackets": ("(!`echo hi`) x=!`echo hi`", ""),
    "span block": ("\n```!\necho a\necho b\n```\n", ""),
    "span with arguments": (" !`echo $ARGUMENTS` !`echo \"$0\"` !`echo '$1'` ", "a b"),
    "span with a bashism": (" !`[[ a == a ]] && echo yes` ", ""),
    "span with a pattern": (" !`ls $ARGUMENTS` ", "*.txt"),
    "span that fails": (" !`echo no; exit 3` ", ""),
    "span in a code fence": ("\n```\n!`echo hi`\n```\n", ""),
    "span in inline code": (" `` !`echo hi` `` and `a !`b` ", ""),
    "effort": ("${CLAUDE_EFFORT}", ""),
}
# A typed line, and the text that reaches the model if the line is understood.
TYPED = {
    "appended arguments": ("/fx:skill x y", "ARGUMENTS: x y"),
    "bare command": ("/bare", "SAID-bare"),
    "bare skill": ("/skill2", "SAID-skill2"),
    "bare skill with `name`": ("/usual", "SAID-usual"),
    "bare command with `name`": ("/titled", "SAID-titled"),
    "command by its frontmatter name": ("/fx:other", "SAID-other"),
    "nested command": ("/fx:dir:nested1", "SAID-nested1"),
    "nested command, no prefix": ("/dir:nested2", "SAID-nested2"),
    "skill by its frontmatter name": ("/fx:renamed1", "SAID-renamed1"),
    "skill by its bare frontmatter name": ("/renamed4", "SAID-renamed4"),
    "renamed skill by its folder": ("/fx:folder2", "SAID-renamed2"),
    "two skills in a line": ("/fx:one /fx:two x", "SAID-two"),
    "@file": ("/fx:file", "SAID-file"),
    "@file in the plugin": ("/fx:own", "SAID-own"),
    "@folder": ("/fx:list", "b.ts"),
    "@file#L2": ("/fx:range", "SAID-range"),
    "@~/file": ("/fx:home", "SAID-home"),
}
# The same, for a name that the model gives to the Skill tool.
LOADED = {
    "Skill tool by frontmatter name": ("fx:renamed3", "SAID-renamed3"),
    "Skill tool, no prefix": ("mid", "SAID-mid"),
    "Skill tool, hidden": ("fx:hidden", "SAID-hidden"),
}


def plugin() -> Fixture:
    fixture = Fixture().file("own.txt", "SAID-own")
    for number, (body, _) in enumerate(BODIES.values()):
        fixture.command(f"c{number}", f"<c{number}>{body}</c{number}>")
    for name in ("skill", "skill2", "mid", "one", "two"):
        fixture.skill(name, f"SAID-{name}")
    for number in (1, 2, 3, 4):
        fixture.skill(f"folder{number}", f"SAID-renamed{number}", name=f"renamed{number}")
    return (
        fixture.command("named", "<named>$first|$second</named>", arguments="[first, second]")
        .command("silent", "<silent> !`true` </silent>")
        .command("bare", "SAID-bare")
        .command("dir/nested1", "SAID-nested1")
        .command("dir/nested2", "SAID-nested2")
        .command("titled", "SAID-titled", name="titled")
        .command("stem", "SAID-other", name="other")
        .command("file", "See @a.txt")
        .command("own", "See @${CLAUDE_PLUGIN_ROOT}/own.txt")
        .command("list", "See @sub/")
        .command("range", "See @range.txt#L2")
        .command("home", "See @~/home.txt")
        .command("model", "Body", model="sonnet")
        .skill("usual", "SAID-usual", name="usual")
        .skill("cheap", "Body", model="sonnet")
        .skill("paths", "Body", description="SAID-paths", paths='"**/*.rs"')
        .skill("hidden", "SAID-hidden", disable_model_invocation="true")
        .skill("fork", f"{SUBTASK} SAID-fork $ARGUMENTS", context="fork", agent="Explore")
    )


def between(session: Session, tag: str) -> str | None:
    """What the model was last told between `<tag>` and `</tag>`."""
    found = re.findall(rf"<{tag}>(.*?)</{tag}>", session.told(), re.DOTALL)
    return found[-1] if found else None


def expansion(session: Session) -> Cases:
    (session.home / "home.txt").write_text("SAID-home")
    (session.project / "range.txt").write_text("1\nSAID-range\n")
    session.start(plugin())

    for number, (name, (_, arguments)) in enumerate(BODIES.items()):
        session.say(f"/fx:c{number} {arguments}".strip())
        yield name, between(session, f"c{number}")

    session.say("/fx:named a")
    yield "named", between(session, "named")

    session.say("/fx:silent")
    note = (between(session, "silent") or "").strip()
    yield "span, silent", {"leaves a note": bool(note), "in pi's words": note == "(no output)"}

    session.say("go")
    yield "listed under", sorted(set(re.findall(r"- (fx:(?:renamed|folder)3)", session.told())))
    yield "paths hides a skill", "SAID-paths" not in session.told()

    for name, (line, text) in TYPED.items():
        session.say(line)
        yield name, text in session.told()

    for name, (skill, text) in LOADED.items():
        session.say("go", call("Skill", skill=skill))
        yield name, text in session.told()

    session.say("/fx:model")
    yield "model of a typed command", session.requests()[-1].family

    session.say("go", call("Skill", skill="fx:cheap"))
    yield "model of a loaded skill", session.requests()[-1].family

    session.say("go", call("Skill", skill="fx:fork"))
    yield "fork by the model", session.wait(lambda: "SAID-fork" in session.told("agent"))
