"""The permission rules of Claude Code's settings, and what they say of a call."""

import json
import os
from collections.abc import Callable, Iterable
from typing import Literal

from piplug.pi.channel import Host
from piplug.pi.plugins import Plugin, configurations
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import SEARCH_TOOLS, Call
from piplug.pi.tools.rules import (
    Fault,
    Rule,
    covers_tool,
    first_covering,
    hides_from,
    names_tool,
    parse_rules,
    path_test,
)
from piplug.util import text

Kind = Literal["allow", "ask", "deny"]
_ADDED = "permission rules"  # the session's memory of those that no file has


class Permissions:
    def __init__(self, session: PiSession, plugins: list[Plugin]) -> None:
        self._session = session
        self._rules: dict[Kind, list[Rule]] = {"allow": [], "ask": [], "deny": []}
        self._faults: list[Fault] = []
        folders = configurations(plugins)
        self._projects = list(dict.fromkeys(filter(None, (folder["project"] for folder in folders))))
        self._unreadable = [path for folder in folders for path in folder["unreadable"]]
        # pi asks only where a rule says so, so the `allow` lists, which grow long, are read only if they are wanted.
        self._unread_allow: list[tuple[list[str], str, str]] = []
        for folder in folders:
            for file in folder["settings"]:
                place = f"`{file['path']}`", folder["project"] or folder["folder"]
                self._read("deny", file["permissions"]["deny"], *place)
                self._read("ask", file["permissions"]["ask"], *place)
                self._unread_allow.append((file["permissions"]["allow"], *place))
        for kind, texts, source in map(json.loads, session.recall(_ADDED)):
            self._read(kind, texts, source, session.cwd)

    def _read(self, kind: Kind, texts: Iterable[str], source: str, root: str) -> None:
        rules, faults = parse_rules(texts, source, root)
        self._rules[kind] += rules
        if kind != "allow":
            self._faults += faults

    def add(self, host: Host, kind: Kind, texts: list[str], source: str) -> None:
        """Rules for the rest of the session. `source` says where they come from, in words that follow "in"."""
        if self._session.remember(host, _ADDED, json.dumps([kind, texts, source])):
            self._read(kind, texts, source, self._session.cwd)
            if self.filtered_tools:
                host.tell("listen", event="tool_result")

    def rules(self, kind: Kind) -> list[Rule]:
        while kind == "allow" and self._unread_allow:
            self._read(kind, *self._unread_allow.pop(0))
        return self._rules[kind]

    @property
    def restricts(self) -> bool:
        return bool(self._rules["deny"] or self._rules["ask"] or self._faults or self._unreadable)

    @property
    def filtered_tools(self) -> list[str]:
        return [tool for tool in SEARCH_TOOLS if any(hides_from(rule, tool) for rule in self._rules["deny"])]

    @property
    def warnings(self) -> list[str]:
        """A file that cannot be read is named where it is read."""
        return [*map(_describe, self._faults)]

    def doubts(self, call: Call) -> list[str]:
        """What may have been meant to stop this call, but cannot be read."""
        faults = (fault for fault in self._faults if fault.tool == "*" or _may_concern(fault.tool, call))
        files = (f"`{path}` cannot be read, so its permission rules are unknown" for path in self._unreadable)
        return [*files, *map(_describe, faults)]

    def bars(self, pi_name: str) -> bool:
        """Whether every call of this tool is denied, so that no model is offered it."""
        return any(covers_tool(rule, pi_name) for rule in self._rules["deny"])

    def bars_agent(self, names: tuple[str, ...]) -> bool:
        return bool(self.covering("deny", Call("Agent", "Agent", {"subagent_type": names[0]}, names), None))

    def denies_reading(self, path: str) -> bool:
        """Whether a rule about paths denies this file. One that only takes the tool away does not."""
        rules = [rule for rule in self._rules["deny"] if hides_from(rule, "read")]
        return bool(rules) and path_test(rules, self._folders(None))(path)

    def covering(self, kind: Literal["ask", "deny"], call: Call, agent_id: str | None) -> str:
        """Names the first such rule that covers the call. Empty if there is none."""
        if call.name == "Skill" and call.input.get("skill") in self._session.run.typed_skills:
            return ""  # The rules are about the model, which here only passes on what the person has typed.
        if not self._rules[kind]:
            return ""
        rules = (self._for_agent(rule, agent_id) for rule in self._rules[kind])
        if not (match := first_covering(rules, call, self._folders(agent_id), denies=kind == "deny")):
            return ""
        name = f"`{text.shorten(match.rule.text, 200)}` in {match.rule.source}"
        return f"{name} ({text.visible(match.cause)})" if match.cause else name

    def hidden_test(self, pi_name: str, agent_id: str | None) -> Callable[[str], bool] | None:
        """Tells which paths this search tool must leave out. `None` if there can be none."""
        rules = [self._for_agent(rule, agent_id) for rule in self._rules["deny"] if hides_from(rule, pi_name)]
        return path_test(rules, self._folders(agent_id)) if rules else None

    def _folders(self, agent_id: str | None) -> list[str]:
        """Where the call works, and then the other places that a relative path may have been written for."""
        here = [self._session.cwd, *self._projects]
        return list(dict.fromkeys([*(self._counterpart(folder, agent_id) for folder in here), *here]))

    def _for_agent(self, rule: Rule, agent_id: str | None) -> Rule:
        """A project's rule holds for its copy in the agent's worktree too."""
        copies = (self._counterpart(root, agent_id) for root in rule.roots if root in self._projects)
        return rule._replace(roots=tuple({*rule.roots, *copies}))

    def _counterpart(self, folder: str, agent_id: str | None) -> str:
        working, cwd = self._session.folder_of(agent_id), self._session.cwd
        return folder if working == cwd else os.path.normpath(os.path.join(working, os.path.relpath(folder, cwd)))


def _describe(fault: Fault) -> str:
    return f"The rule `{text.shorten(fault.text, 200)}` in {fault.source} cannot be understood: {fault.reason}"


def _may_concern(tool: str, call: Call) -> bool:
    """A rule about files reaches into searches and commands too."""
    others = {"Read": ("Grep", "Glob", "LS", "Edit", "Write", "Bash"), "Edit": ("Write", "Bash")}.get(tool, ())
    return names_tool(tool, call.pi_name) or call.name in others
