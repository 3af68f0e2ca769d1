"""The other names by which a person can type a skill or command."""

from collections.abc import Collection, Iterator

from piplug.model.plugins import full_name, short_name
from piplug.pi.plugins import Component

# pi's terminal answers these itself, and tells no extension of them.
_PI_COMMANDS = (
    *("bug", "changelog", "clone", "compact", "copy", "debug", "export", "fork", "hotkeys", "import", "login"),
    *("logout", "model", "name", "new", "quit", "radius", "reload", "resume", "scoped-models", "session", "settings"),
    *("share", "thinking", "tree", "trust"),
)


def aliases(skills: Collection[Component], commands: Collection[str], prefixes: set[str]) -> dict[str, Component]:
    """Those that are free. `commands` are the ones that pi has, and `prefixes` the active plugins'.

    Of two plugins that want one name, the earlier has it.
    """
    taken = {*_PI_COMMANDS, *commands, *(skill.name for skill in skills)}
    reserved = {"skill", *prefixes}
    found: dict[str, Component] = {}
    for skill in skills:
        for name in _wanted(skill, reserved):
            if name not in taken:
                found.setdefault(name, skill)
    return found


def _wanted(skill: Component, reserved: set[str]) -> Iterator[str]:
    if skill.meta.get("pi"):
        yield short_name(skill.name)
    elif name := skill.own_name:
        yield full_name(skill.plugin.inventory["prefix"], name)
        prefix, colon, _ = name.partition(":")
        if not (colon and prefix in reserved):
            yield name
