"""Which calls run, by the caller's options: at once, never, or if the caller says so."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from piplug.errors import PiplugError
from piplug.headless.options import MODES, Options
from piplug.headless.protected import is_protected
from piplug.pi.caller_protocol import CallQuestion
from piplug.pi.tools.mapping import Call, absolute_path
from piplug.pi.tools.rules import Rule, allows, covers, covers_tool, hides_from, is_named, parse_rules
from piplug.util.paths import is_inside

STRUCTURED = "StructuredOutput"
_SEARCHING = ("grep", "find", "ls")
_READING = ("read", *_SEARCHING)
_WRITING = ("write", "edit")
# These change nothing themselves, and each call that they make is judged in its turn.
_HARMLESS_IN_PI = ("codemode", "tool_search")
_HARMLESS_OWN = (
    *("Agent", "Skill", "SkillSearch", "ToolSearch", "BackgroundBash", "Monitor", "TaskStop"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
)


class Ruling(NamedTuple):
    outcome: Literal["run", "refuse", "ask"]
    reason: str = ""  # for the model, unless the call runs


class Permissions:
    def __init__(self, options: Options, cwd: str) -> None:
        self._cwd = cwd
        self._tools = options.tools
        skills = ["Skill"] if options.disable_slash_commands else []
        self._denied = self._parse([*options.disallowed_tools, *skills], "--disallowedTools")
        self._allowed = self._parse(options.allowed_tools, "--allowedTools")
        self._for_turn: list[Rule] = []
        self._working = [os.path.realpath(os.path.expanduser(folder)) for folder in (cwd, *options.add_dir)]
        self._readable: list[str] = []
        self._may_bypass = options.allow_dangerously_skip_permissions or options.permission_mode == "bypassPermissions"
        self._can_ask = bool(options.permission_prompt_tool)
        self.mode = "default"
        self.set_mode(options.permission_mode)

    def _parse(self, texts: Sequence[str], source: str) -> list[Rule]:
        rules, faults = parse_rules(texts, source, self._cwd)
        if faults:
            message = f"Cannot use `{faults[0].text}` in `{source}`: {faults[0].reason}"
            raise PiplugError("usage", message, "Write a rule like `Read` or `Bash(git log *)`")
        return rules

    def set_mode(self, mode: object) -> None:
        if mode not in MODES:
            raise PiplugError("usage", f"There is no permission mode `{mode}` here", f"Use one of {', '.join(MODES)}")
        if mode == "bypassPermissions" and not self._may_bypass:
            message = "This run may not switch to `bypassPermissions`"
            raise PiplugError("usage", message, "Start it with `--allow-dangerously-skip-permissions`")
        self.mode = "default" if mode == "manual" else str(mode)

    def allow_for_turn(self, texts: Sequence[str]) -> None:
        """In place of the last turn's. A rule that cannot be read allows nothing."""
        self._for_turn = parse_rules(texts, "`allowed-tools`", self._cwd)[0]

    def let_read(self, folders: Iterable[str]) -> None:
        self._readable += map(os.path.realpath, folders)

    def offers(self, tool: str) -> bool:
        """Whether the model has this one of pi's tools at all."""
        if tool == STRUCTURED:
            return True
        if any(covers_tool(rule, tool) for rule in self._denied):
            return False
        if self._tools is None or tool.startswith("mcp__"):
            return True
        # In Claude Code, Bash itself runs commands in the background.
        names = [tool, "bash"] if tool in ("BackgroundBash", "TaskStop") else [tool]
        return any(is_named(name, entry) for name in names for entry in self._tools)

    def limit(self, call: Call, folder: str, *, searches_are_filtered: bool) -> str | None:
        """The refusal that no mode, rule or answer of the caller lifts."""
        if not self.offers(call.pi_name):
            return f"The caller has turned the {call.name} tool off"
        for rule in self._denied if call.pi_name != STRUCTURED else ():
            may_show_barred = (
                call.pi_name in _SEARCHING and not searches_are_filtered and hides_from(rule, call.pi_name)
            )
            if may_show_barred or covers(rule, call, list(dict.fromkeys([folder, self._cwd]))):
                return f"The caller does not allow `{rule.text}`"
        return None

    def rule(self, call: Call, question: CallQuestion) -> Ruling:
        """For a call that is within the limits."""
        folder, doubt = question.get("folder", self._cwd), question.get("doubt")
        is_free = self._needs_no_permission(call, question, folder)
        if self.mode == "plan" and not is_free and call.pi_name not in _READING:
            return Ruling("refuse", "This run is in plan mode, where nothing may be changed")
        if self.mode != "bypassPermissions" and call.pi_name in _WRITING:
            path = str(call.input.get("file_path"))
            if is_protected(path, folder):
                doubt = doubt or f"No rule can allow a change to `{path}`, since its content may run later"
        is_allowed = question.get("isAllowed") or allows([*self._allowed, *self._for_turn], call, folder)
        is_granted = is_free or is_allowed or self.mode == "bypassPermissions"
        if not doubt and (is_granted or self._is_accepted_edit(call, folder)):
            return Ruling("run")
        reason = doubt or f"Nobody has allowed this use of {call.name}, so it did not run"
        return Ruling("ask" if self._can_ask and self.mode != "dontAsk" else "refuse", reason)

    def _needs_no_permission(self, call: Call, question: CallQuestion, folder: str) -> bool:
        is_own = question.get("isOwn", False)
        if call.pi_name in _READING or (is_own and call.name == "LSP"):
            field = "filePath" if is_own else "path"
            path = absolute_path(str(question["input"].get(field) or "."), folder)
            return any(is_inside(path, known) for known in (*self._working, os.path.realpath(folder), *self._readable))
        return call.pi_name in (STRUCTURED, *_HARMLESS_IN_PI) or (is_own and call.name in _HARMLESS_OWN)

    def _is_accepted_edit(self, call: Call, folder: str) -> bool:
        if self.mode != "acceptEdits" or call.pi_name not in _WRITING:
            return False
        path = str(call.input.get("file_path"))
        return any(is_inside(path, known) for known in (*self._working, os.path.realpath(folder)))
