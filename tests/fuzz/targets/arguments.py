"""Arguments that are filled into a skill's text and its shell spans."""

from __future__ import annotations

import shlex
from types import SimpleNamespace

from piplug.pi.components.expansion import Expansion
from piplug.pi.plugins import HIDDEN, Component, Plugin
from piplug.pi.shell import Value, Word, bind, could_become_code
from targets.choices import Choices

SECRET = "dummy-secret"
PLUGIN = Plugin("notes", "/root", "/data", {"options": {"key": {"sensitive": True}}}, [], {"key": SECRET}, None)
SESSION = SimpleNamespace(variables=lambda plugin: {"CLAUDE_PLUGIN_ROOT": plugin.root})
PLACEHOLDERS = (
    *("$ARGUMENTS", "$ARGUMENTS[1]", "$0", "$1", "$2", "$file", "$@", "${@:2}", "${@:1:0}", "${1:-x}", "${@:-"),
    *("${CLAUDE_PLUGIN_ROOT}", "${user_config.key}", "$", "${", "}", "[", "]", "\\", "0"),
)
SHELL = ("echo", " ", " ", "'", '"', "`", "$(", ")", "\n", "#", "<<E\n", "<<'E'\n", "\nE\n", ";", "sh -c ", "$$")


def expansion(body: str, typed: str, **meta: object) -> Expansion:
    document = {"name": "notes:greet", "path": "SKILL.md", "description": "", "content": body, "meta": meta}
    return Expansion(SESSION, Component(PLUGIN, "skills", document), typed)


def argument_expansion(choose: Choices) -> None:
    """What is typed is filled in once, as it is, and never becomes part of a script."""
    typed, style = (
        choose.text((*PLACEHOLDERS, *SHELL)),
        {"pi": choose.rarely(2), "arguments": choose.pick(["file", []])},
    )
    body = choose.text((*PLACEHOLDERS, *SHELL), 16)
    assert SECRET not in expansion(body, typed, **style).prose()
    assert expansion("<$ARGUMENTS> ${user_config.key}", typed).prose() == f"<{typed}> {HIDDEN}"
    assert expansion("<$0|$1>", shlex.join([typed, "x"])).prose() == f"<{typed}|x>"
    assert expansion("<$1|$2>", shlex.join([typed, "x"]), pi=True).prose() == f"<{typed}|x>"

    placeholder = expansion(body, typed, **style).placeholder
    script, variables = bind(body, placeholder, lambda found: Value(typed, [Word(typed)]))
    assert script == bind(body, placeholder, lambda found: Value("plain", [Word("plain")]))[0]
    assert set(variables.values()) <= {typed}
    assert could_become_code(f"{body}\neval $1", f"{typed};")
