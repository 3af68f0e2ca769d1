"""Which of a person's own commands, skills, agents and styles are used, by which names."""

import re

from kit import Tree
from kit.pi_model import call

from conformance.builders import Components, Fixture, delegate
from conformance.model import Asker
from conformance.session import Cases, Session

TYPED = ("mine", "ours", "both", "skilled", "twin", "git:push", "push", "renamed", "folder", "of-plugin", "hidden")


def commands(session: Session) -> Cases:
    user = (
        Components()
        .command("mine", "SAID-mine-$ARGUMENTS")
        .command("both", "SAID-user")
        .skill("skilled", "SAID-user")
        .skill("of-plugin", "SAID-user")
        .agent("helper", "SAID-user")
        .page("output-styles/terse.md", "SAID-user")
        .json("settings.json", {"outputStyle": "Explanatory"})
    )
    project = (
        Components()
        .command("ours", "SAID-ours-$ARGUMENTS")
        .command("both", "SAID-project")
        .skill("skilled", "SAID-project")
        .command("twin", "SAID-command")
        .skill("twin", "SAID-skill")
        .command("git/push", "SAID-push")
        .skill("folder", "SAID-renamed", name="renamed")
        .skill("hidden", "SAID-hidden", user_invocable="false")
        .command("span", "!`echo SAID-span` @a.txt")
        .agent("helper", "SAID-project")
        .page("output-styles/terse.md", "STYLE-project")
        .json("settings.json", {"outputStyle": "terse"})
    )
    session.configure(user=user, project=Tree().include(".claude", project))
    session.start(Fixture().skill("of-plugin", "SAID-plugin"))

    def words(asker: Asker = "main") -> list[str]:
        found = sorted(set(re.findall(r"SAID-([\w-]+)", session.told(asker))))
        session.say("/clear")
        return found

    session.say("go")
    yield "the project's style outranks the user's", "STYLE-project" in session.told()

    for name in TYPED:
        session.say(f"/{name} x")
        yield f"/{name}", words()

    session.say("/span")
    yield "a span and an attachment", words()

    session.say("go", call("Skill", skill="mine", args="x"))
    yield "the model calls a command", words()

    session.say("go", delegate("helper"))
    yield "an agent in both folders", words("agent")


SCENARIOS = {"commands": commands}
