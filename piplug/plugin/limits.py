"""The frontmatter that limits a component. No component loads with fewer limits than its author wrote."""

from collections.abc import Callable

from piplug.plugin.frontmatter import Fields, Markdown, flag, plain_key

_SKILL_LIMITS = ("disable-model-invocation", "user-invocable", "disallowed-tools", "hooks")
_LIMITS = {"skills": _SKILL_LIMITS, "commands": _SKILL_LIMITS, "agents": ("tools", "disallowedTools", "maxTurns")}
# Each switch, and its stricter setting.
_SWITCHES = {"disable-model-invocation": "true", "user-invocable": "false"}


class UnreadableLimit(Exception):
    """Its text says which limit, and why."""


def with_limits(kind: str, parsed: Markdown, warn: Callable[[str, str], None]) -> Fields:
    """The fields, with each limit under its usual name and in a form that pi obeys. `warn` gets a key and a message."""
    fields = dict(parsed.fields)
    for name in _LIMITS.get(kind, ()):
        values = _values_of(parsed, name)
        if name == "tools" and not values:
            values = _values_of(parsed, "allowed-tools")  # a skill's word, which on an agent can only mean a limit
        if values:
            fields[name] = _checked(name, values[0], warn)
    if isinstance(context := fields.get("context"), str) and context.strip().lower() == "fork":
        fields["context"] = "fork"
    return fields


def _values_of(parsed: Markdown, name: str) -> list[object]:
    """The field's values under any spelling of its name, which all agree."""
    if reason := parsed.unread.get(plain_key(name)):
        raise UnreadableLimit(f"its `{name}` cannot be read, since {reason}")
    values = [value for key, value in parsed.fields.items() if plain_key(key) == plain_key(name)]
    if any(value != values[0] for value in values):
        raise UnreadableLimit(f"its `{name}` cannot be read, since it is given twice")
    return values


def _checked(name: str, value: object, warn: Callable[[str, str], None]) -> object:
    if name in _SWITCHES:
        if flag(value, True) == flag(value, False):
            return value
        warn(name, f"`{name}` should be `true` or `false`; it counts as `{_SWITCHES[name]}`")
        return _SWITCHES[name]
    if name == "hooks":
        return value
    if value is None:
        return [] if name == "tools" else None
    if name == "maxTurns":
        if not ((turns := str(value).strip()).isdecimal() and len(turns) < 10 and int(turns)):
            raise UnreadableLimit("its `maxTurns` is not a whole number above 0")
        return turns
    if not all(isinstance(item, str | None) for item in (value if isinstance(value, list) else [value])):
        raise UnreadableLimit(f"its `{name}` is not a list of names")
    return value.replace(";", ",") if isinstance(value, str) else value
