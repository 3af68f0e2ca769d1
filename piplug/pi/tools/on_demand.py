"""The tools that exist only while a plugin names them. Until then, not even their modules are imported."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Protocol, cast

from piplug.pi.channel import Host, Refused
from piplug.pi.messages import ToolRequest
from piplug.pi.plugins import Plugin
from piplug.pi.tools.protocol import Reply, Tool, ToolContext
from piplug.plugin.frontmatter import flag

TASK_TOOLS = frozenset({"TaskCreate", "TaskGet", "TaskUpdate", "TaskList"})
LIST_TOOLS = TASK_TOOLS | {"TodoWrite"}
_SEARCH_TOOLS = {"Grep": "grep", "Glob": "find"}  # pi has these, and leaves them off
_THROUGH_BASH = frozenset({"BackgroundBash", "Monitor"})  # of no use where the person has turned that tool off
_SWITCHED_ON = "search tools"


def wanted_tools(plugins: list[Plugin]) -> set[str]:
    """Claude Code's names for the tools that these plugins name or need."""
    wanted = {name for plugin in plugins for name in plugin.inventory["tools"]}
    for hook in (hook for plugin in plugins if "hooks" not in plugin.off for hook in plugin.inventory["hooks"]):
        if hook["event"] in ("TaskCreated", "TaskCompleted"):
            wanted |= TASK_TOOLS
        elif hook["event"] == "PostToolUse":  # A hook that follows the list needs one to follow.
            wanted |= LIST_TOOLS.intersection(hook["matcher"].split("|"))
    if "run_in_background" in wanted:
        wanted.add("BackgroundBash")
    agents = (agent for plugin in plugins for agent in plugin.inventory["agents"])
    if wanted & _THROUGH_BASH or any(flag(agent.get("meta", {}).get("background")) for agent in agents):
        wanted.add("TaskStop")
    # None of the four is of use without the others.
    return wanted | TASK_TOOLS if wanted & TASK_TOOLS else wanted


class ToolModule(Protocol):
    """What the file of such a tool defines."""

    DESCRIPTION: str
    PARAMETERS: Mapping[str, object]

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> Reply: ...


class OnDemandTool(Tool):
    """Yields to another extension's tool of the same name."""

    def __init__(self, name: str, module: str) -> None:
        self.name = name
        self._module_name = f"{__package__}.{module}"

    @property
    def _module(self) -> ToolModule:
        return cast(ToolModule, import_module(self._module_name))

    @cached_property
    def parameters(self) -> Mapping[str, object]:  # type: ignore[override]
        return self._module.PARAMETERS

    def is_offered(self, context: ToolContext) -> bool:
        return self.name in context.wanted_tools

    def description(self, context: ToolContext) -> str:
        return self._module.DESCRIPTION

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> Reply:
        return self._module.run(context, host, call)


ON_DEMAND: list[Tool] = [
    OnDemandTool("AskUserQuestion", "ask_user_question"),
    OnDemandTool("TodoWrite", "todo_write"),
    OnDemandTool("TaskCreate", "task_create"),
    OnDemandTool("TaskGet", "task_get"),
    OnDemandTool("TaskUpdate", "task_update"),
    OnDemandTool("TaskList", "task_list"),
    OnDemandTool("WebFetch", "web_fetch"),
    OnDemandTool("ToolSearch", "tool_search"),
    OnDemandTool("BackgroundBash", "background_bash"),
    OnDemandTool("Monitor", "monitor"),
    OnDemandTool("TaskStop", "task_stop"),
]


def without_declined(host: Host, tools: list[Tool]) -> list[Tool]:
    """pi would activate a tool that is registered late, even one that the person has taken out with `-name`."""
    if not any(tool in ON_DEMAND for tool in tools):
        return tools
    from piplug.pi.tools.selection import read_selection

    selection = read_selection(host)
    tools = [tool for tool in tools if tool not in ON_DEMAND or (selection and selection.allows(tool.name))]
    if any(tool.name in _THROUGH_BASH for tool in tools) and "bash" not in host.ask("names")["active"]:
        return [tool for tool in tools if tool.name not in _THROUGH_BASH]
    return tools


def finish_setup(context: ToolContext, host: Host, registered: list[Tool]) -> None:
    """Switch on pi's search tools, and draw the calls and the panel."""
    named = context.wanted_tools
    searching = {name: tool for name, tool in _SEARCH_TOOLS.items() if name in named}
    # pi keeps its tools across a reload, so those that no plugin names any more must be switched off again.
    if (before := context.session.recall(_SWITCHED_ON)) or searching:
        from piplug.pi.tools.selection import switch_search_tools

        context.session.replace(host, _SWITCHED_ON, switch_search_tools(host, searching, before))
    names = [tool.name for tool in registered if tool in ON_DEMAND]
    if names and context.session.mode == "tui":
        host.ask("drawCalls", names=names)
    if LIST_TOOLS.intersection(names):
        show_tasks(context, host)


def starts_jobs(context: ToolContext) -> bool:
    """Whether the model can put work in the background."""
    return "TaskStop" in context.wanted_tools


def keeps_tasks(context: ToolContext) -> bool:
    return not LIST_TOOLS.isdisjoint(context.wanted_tools)


def show_tasks(context: ToolContext, host: Host) -> None:
    if context.session.has_ui:
        from piplug.pi.tools.task_board import read_board

        read_board(host).show(host)


def recall_tasks(context: ToolContext, host: Host) -> None:
    """Tell the model its list again, which a compaction's summary may have left out."""
    if keeps_tasks(context):
        from piplug.pi.tools.task_board import read_board

        with suppress(Refused):  # This pi still runs the JavaScript of an earlier piplug.
            context.session.add_context(host, read_board(host).reminder())
