"""When an output style applies, and what it does to the system prompt."""

from kit import Tree

from conformance.builders import Fixture, delegate
from conformance.session import Cases, Session

WORDS = ("terse", "keeps", "titled", "forced")


def plugin() -> Fixture:
    return (
        Fixture()
        .page("output-styles/terse.md", "SAID-terse <root>${CLAUDE_PLUGIN_ROOT}</root>", description="SAID-about")
        .page("output-styles/keeps.md", "SAID-keeps", keep_coding_instructions="true")
        .page("output-styles/stem.md", "SAID-titled", name="Titled")
        .agent("a")
    )


def styles_in_turn(session: Session) -> list[str]:
    session.say("go")
    return [word for word in WORDS if f"SAID-{word}" in session.told()]


def chosen(session: Session) -> Cases:
    session.start(plugin())
    yield "none is chosen", styles_in_turn(session)
    usual = set(session.requests()[-1].system.splitlines())

    def lost_lines() -> int:
        return len(usual - set(session.requests()[-1].system.splitlines()))

    def choose(name: str) -> list[str]:
        session.say(f"/output-style {name}")
        # A conversation keeps the text of its earlier styles.
        session.say("/clear")
        return styles_in_turn(session)

    yield "by its full name", choose("fx:terse")
    yield "in the system prompt", "SAID-terse" in session.requests()[-1].system
    yield "frontmatter is sent", "description: SAID-about" in session.told()
    yield "the plugin's folder is filled in", f"<root>{session.root}</root>" in session.told()
    lost_to_terse = lost_lines()

    session.say("go", delegate("fx:a"))
    yield "reaches an agent", "SAID-terse" in session.told("agent")

    yield "with keep-coding-instructions", choose("fx:keeps")
    yield "keep-coding-instructions keeps more", lost_lines() < lost_to_terse
    yield "an unknown name", choose("fx:none")
    yield "by its frontmatter name", choose("fx:Titled")
    yield "default", choose("default")
    yield "by its bare name", choose("terse")


def forced(session: Session) -> Cases:
    session.start(plugin().page("output-styles/forced.md", "SAID-forced", force_for_plugin="true"))
    yield "applies unasked", styles_in_turn(session)

    session.say("/output-style fx:terse")
    session.say("/clear")
    yield "after another is chosen", styles_in_turn(session)


def in_settings(session: Session) -> Cases:
    session.configure(project=Tree().json(".claude/settings.json", {"outputStyle": "fx:terse"}))
    session.start(plugin())
    yield "the project's outputStyle", styles_in_turn(session)
