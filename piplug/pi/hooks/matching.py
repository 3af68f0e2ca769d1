"""Whether a hook's matcher and `if` fit one occasion of its event."""

import re
from collections.abc import Mapping, Sequence

from piplug.model.events import EVENTS
from piplug.model.plugins import short_name
from piplug.pi.tools.mapping import Call
from piplug.pi.tools.rules import fits_rule, is_named
from piplug.plugin.support import compile_matcher, is_name_list
from piplug.plugin.triggers import Trigger


def fits(trigger: Trigger, event: str, fields: Mapping[str, object], call: Call | None, cwd: str) -> bool:
    try:
        if trigger.air_pattern:
            texts = [*call.names, call.input.get("command")] if call else [fields.get("prompt")]
            pattern = compile_matcher(trigger.air_pattern, re.IGNORECASE)
            return texts == [None] or any(isinstance(text, str) and pattern.search(text) for text in texts)
        # A FileChanged matcher is no pattern: it names the files to watch.
        if trigger.matcher and event != "FileChanged":
            subjects = call.names if call else _subjects(str(EVENTS[event].matches), fields)
            if not _matches(trigger.matcher, subjects, call):
                return False
    except re.error:
        return True  # A guard whose matcher cannot be read could be meant for anything.
    if not trigger.condition:
        return True
    return call is not None and fits_rule(call, trigger.condition, cwd, kindred=EVENTS[event].guard)


def _subjects(field: str, fields: Mapping[str, object]) -> list[str]:
    """An agent or a command also matches without its plugin's prefix, and a command by its frontmatter's name."""
    value = str(fields[field])
    if field not in ("agent_type", "command_name"):
        return [value]
    names = [value, str(fields["command_alias"])] if "command_alias" in fields else [value]
    return [*names, *map(short_name, names)]


def _matches(matcher: str, subjects: Sequence[str], call: Call | None) -> bool:
    is_mcp = call is not None and call.is_mcp
    if is_name_list(matcher):
        words = re.split(r"[\s,|]+", matcher)
        return any(word in subjects or (call and is_mcp and is_named(call.pi_name, word)) for word in words)
    # pi has turned the hyphens in an MCP tool's own name into underscores.
    either = re.sub(r"(\[[^\]]*\])|\\?-", lambda found: found[1] or "[-_]", matcher) if is_mcp else matcher
    pattern = compile_matcher(either)
    # A matcher that leaves a tool out by one of its names must not take it back in by another.
    if re.search(r"\(\?<?!|\[\^", matcher):
        subjects = subjects[:1]
    return any(map(pattern.search, subjects))
