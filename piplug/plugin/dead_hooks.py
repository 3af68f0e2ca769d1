"""Hooks whose matcher or `if` cannot fit what their author meant. A name that is merely unknown gets no verdict,
since a pi extension or a later Claude Code may have a tool of that name.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from piplug.model.events import event_named
from piplug.model.plugins import Hook
from piplug.plugin.support import compile_matcher, is_name_list
from piplug.plugin.triggers import is_guard, trigger_of

RULE = "never-fires"

# A rule for one tool may cover the others in its row.
_FAMILIES = (
    ("Bash", "PowerShell", "Monitor"),
    ("Edit", "MultiEdit", "Write", "NotebookEdit"),
    ("Read", "Grep", "Glob", "LS", "LSP", "NotebookRead"),
    ("Agent", "Task"),
)
_TOOLS = (
    *(tool for family in _FAMILIES for tool in family),
    *("AskUserQuestion", "BashOutput", "CronCreate", "CronDelete", "CronList", "EnterPlanMode", "EnterWorktree"),
    *("ExitPlanMode", "ExitWorktree", "KillBash", "KillShell", "SendMessage", "Skill", "SkillSearch", "SlashCommand"),
    *("TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TeamCreate", "TeamDelete"),
    *("TodoRead", "TodoWrite", "ToolSearch", "WebFetch", "WebSearch", "Workflow"),
)
_PI_TOOLS = ("bash", "read", "write", "edit", "grep", "find", "ls", "powershell")
_PERMISSION_EVENTS = ("PermissionRequest", "PermissionDenied")
# All that the matcher of each of these events is ever tested against.
_OCCASIONS = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "SessionEnd": ("clear", "resume", "logout", "prompt_input_exit", "bypass_permissions_disabled", "other"),
    "Setup": ("init", "maintenance"),
    "PreCompact": ("manual", "auto"),
    "PostCompact": ("manual", "auto"),
}


class DeadHook(NamedTuple):
    hook: Hook
    written: str  # the matcher or the `if`, as its file has it
    reason: str
    fix: str

    @property
    def message(self) -> str:
        """Worded to follow "its" or "a"."""
        return f"`{self.hook['event']}` {'guard' if is_guard(self.hook) else 'hook'} {self.reason}"


def find_dead_hooks(hooks: Iterable[Hook]) -> Iterator[DeadHook]:
    """It reads no file, so the hooks of a recorded inventory will do."""
    for hook in hooks:
        trigger, event = trigger_of(hook), hook["event"]
        on_tools = event_named(event).matches == "tool_name" or event in _PERMISSION_EVENTS
        if matcher := trigger.matcher:
            faults = _check_tool_matcher(matcher) if on_tools else _check_occasion_matcher(matcher, event)
            yield from (DeadHook(hook, matcher, *fault) for fault in faults)
        if (rule := trigger.condition) and (fault := _check_condition(rule.strip(), matcher, on_tools)):
            yield DeadHook(hook, rule, *fault)


def _names(matcher: str) -> list[str]:
    """The whole names that a matcher lists, as in `Edit|Write` or `^(Edit|Write)$`."""
    if is_name_list(matcher):
        return re.findall(r"[\w-]+", matcher)
    anchored = re.fullmatch(r"\^(\w+)\$|\^\((?:\?:)?([\w|]+)\)\$", matcher)
    return re.findall(r"\w+", anchored[1] or anchored[2]) if anchored else []


def _fits_any(matcher: str, subjects: Collection[str]) -> bool | None:
    """`None` if the matcher cannot be read."""
    if is_name_list(matcher):
        return any(name in subjects for name in _names(matcher))
    try:
        return any(map(compile_matcher(matcher).search, subjects))
    except (re.error, OverflowError, RecursionError):
        return None


def _meant_tool(name: str) -> str | None:
    """The tool that `name` misspells: in its case, or by one letter."""
    if name in _TOOLS or name in _PI_TOOLS:
        return None
    if same := [tool for tool in _TOOLS if tool.lower() == name.lower()]:
        return same[0]
    # The tools of pi's extensions are in lower case, and may well be called `todo_write` or `tasks`.
    if not name[:1].isupper() or len(name) < 3:
        return None
    from rapidfuzz.distance import OSA

    return next((tool for tool in _TOOLS if OSA.distance(name.lower(), tool.lower(), score_cutoff=1) <= 1), None)


def _check_tool_matcher(matcher: str) -> Iterator[tuple[str, str]]:
    for name in _names(matcher):
        if meant := _meant_tool(name):
            yield f"never fires for `{name}`: no tool has that name", f"Did you mean `{meant}`?"
    for found in re.finditer(r"(?:^|[|,] *)\^?((\w{2,40})\([^()]{1,500}\))\$?(?=$|[|,])", matcher):
        rule, tool = found[1], found[2]
        # `Task(Create|Update)` and `Bash(.*)` are sound regular expressions.
        if tool in _TOOLS and not _fits_any(rule, _TOOLS):
            fix = f"Use the matcher `{tool}`, and put `{rule}` in the hook's `if`"
            yield f"never fires for `{rule}`: a matcher sees only the tool's name", fix


def _check_occasion_matcher(matcher: str, event: str) -> Iterator[tuple[str, str]]:
    if (occasions := _OCCASIONS.get(event)) and _fits_any(matcher, occasions) is False:
        choices = ", ".join(f"`{occasion}`" for occasion in occasions)
        yield f"never fires: the matcher `{matcher}` fits no occasion of that event", f"Use one of {choices}, or none"


def _check_condition(rule: str, matcher: str, on_tools: bool) -> tuple[str, str] | None:
    if not on_tools:
        return "never fires: it has an `if`, which only a tool call can fit", "Remove the `if`"
    tool = rule.partition("(")[0]
    if not re.fullmatch(r"\*|[\w-]+|mcp__[\w*.-]+", tool):
        example = "Bash(git push *)" if "(" in rule or "|" in rule else f"Bash({rule})"
        return f"never fires: its `if`, `{rule}`, is not a rule for a tool", f"Write it like `{example}`"
    if meant := _meant_tool(tool):
        return f"never fires: its `if` names `{tool}`, and no tool has that name", f"Did you mean `{meant}`?"
    if any(other in _TOOLS for other in re.findall(r"\) *(?:\|\|?|,|&&|or) *(\w+)\(", rule)):
        return f"never fires as meant: its `if`, `{rule}`, is read as one rule", "Give each rule a hook of its own"
    covered = next((family for family in _FAMILIES if tool in family), (tool,))
    names = _names(matcher)
    if tool in _TOOLS and names and all(name in _TOOLS and name not in covered for name in names):
        reason = f"never fires: its `if` is for `{tool}`, which the matcher `{matcher}` leaves out"
        return reason, f"Add `{tool}` to the matcher"
    return None
