"""The person's own choice of tools, and switching on pi's search tools where that choice leaves room."""

from collections.abc import Sequence
from typing import NamedTuple

from piplug.pi.channel import Host, Refused


class Selection(NamedTuple):
    """What `--tools` and the `defaultTools` setting say. A tool that they exclude outright, pi never registers."""

    removed: set[str]  # with `-name`
    is_closed: bool  # they name all of pi's own tools that are wanted

    def allows(self, name: str) -> bool:
        return name not in self.removed and not (name == "ToolSearch" and "tool_search" in self.removed)


def read_selection(host: Host) -> Selection | None:
    """`None` if this pi still runs the JavaScript of an earlier piplug."""
    try:
        chosen = host.ask("toolSelection")
    except Refused:
        return None
    setting, removed = chosen.get("setting"), set()
    for entry in map(str, [*(setting or ()), *chosen["flag"]]):
        if entry.startswith("-"):
            removed.add(entry[1:])
        else:
            removed.discard(entry.removeprefix("+"))
    names_all = setting is not None and not (setting and all(str(entry).startswith(("+", "-")) for entry in setting))
    return Selection(removed, names_all or chosen["noBuiltIns"])


def left_open(host: Host, tools: Sequence[str]) -> list[str]:
    """Those of pi's tools that are on, or are off only by default and not by the person's choice."""
    names, selection = host.ask("names"), read_selection(host)

    def has_room(tool: str) -> bool:
        return tool in names["tools"] and (not selection or (not selection.is_closed and selection.allows(tool)))

    return [tool for tool in tools if tool in names["active"] or has_room(tool)]


def switch_search_tools(host: Host, wanted: dict[str, str], before: list[str]) -> list[str]:
    """Those that are now on for the plugins' sake. Of those that were `before`, any other is switched off."""
    names, selection = host.ask("names"), read_selection(host)
    own = [tool for tool in names["active"] if tool not in before]
    added = []
    if "read" in own and selection and not selection.is_closed:
        for claude_name, tool in wanted.items():
            is_needed = claude_name not in names["tools"] and tool not in own
            if is_needed and tool in names["tools"] and selection.allows(tool):
                added.append(tool)
    if added != before:
        host.ask("setTools", names=[*own, *added], seen=names["active"])
    return added
