"""A folder as it is now, held against what was accepted: what is in force, and what waits for a yes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from piplug.claude.answers import AcceptedScope, Answer, Guard, Protections, inherited_answer, new_answer, read_answer
from piplug.claude.config import PROJECT_ROW
from piplug.claude.configuration import Configuration, Permissions, agent_hooks, scripts_key
from piplug.claude.environment import is_reserved
from piplug.claude.parts import Part, Parts, hook_key, scripts_of
from piplug.claude.reading import FolderReader, Reading
from piplug.model.plugins import Document, Hook, Inventory
from piplug.plugin.behaviour import documents, redacted
from piplug.plugin.triggers import is_guard
from piplug.secrets import redact_quoted
from piplug.store.index import Index
from piplug.store.migrations import empty_inventory
from piplug.util.documents import fingerprint


class InForce(NamedTuple):
    inventory: Inventory
    configuration: Configuration
    silenced: list[Hook]  # accepted guards that cannot run as they were, and so give no verdict


def protections(reading: Reading) -> Protections:
    inventory, rules = reading.inventory, reading.settings.permissions
    hooks = [(hook, "") for hook in inventory["hooks"]]
    hooks += [({**hook, "owner": one["name"]}, one["name"]) for one in inventory["agents"] for hook in agent_hooks(one)]
    guards: list[Guard] = [
        {"key": hook_key(hook), "hook": _without_secrets(hook), "agent": agent}
        for hook, agent in hooks
        if is_guard(hook)
    ]
    return {"guards": guards, "ask": rules["ask"], "deny": rules["deny"]}


def _without_secrets(hook: Hook) -> Hook:
    """No credential goes into the index. A guard that loses one here can be missed later, but not run."""
    handler = hook["handler"].copy()
    if "command" in handler:
        handler["command"] = redact_quoted(handler["command"])
    if "args" in handler and (line := " ".join(handler["args"])) != redact_quoted(line):
        handler["args"] = [redact_quoted(line)]
    if "url" in handler:
        handler["url"] = redact_quoted(handler["url"])
    if "headers" in handler:
        handler["headers"] = {name: value if "$" in value else "***" for name, value in handler["headers"].items()}
    return {**hook, "handler": handler}


def whole_configuration(reading: Reading) -> Configuration:
    folder, settings = reading.folder, reading.settings
    return {
        "scope": folder.scope,
        "folder": folder.path,
        "project": folder.project,
        "trusted": True,
        "settings": [{"path": settings.path, "env": settings.env, "permissions": settings.permissions}],
        "unreadable": [settings.path] if settings.fault else [],
        "output_style": settings.output_style,
        "outside_imports": [],
        "instruction_excludes": settings.instruction_excludes,
        "scripts": {},
    }


def restrictions_only(reading: Reading) -> InForce:
    """What holds of a project without a yes."""
    configuration = whole_configuration(reading)
    rules: Permissions = {**reading.settings.permissions, "allow": []}
    configuration["settings"] = [{"path": reading.settings.path, "env": {}, "permissions": rules}]
    configuration["trusted"], configuration["output_style"], configuration["instruction_excludes"] = False, None, []
    return InForce(empty_inventory(), configuration, [])


def _joined(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


class ScopeTrust:
    """One scope of a project, and what was accepted of it."""

    def __init__(
        self, reading: Reading, accepted: AcceptedScope | None, cwd: str, variables: Mapping[str, str]
    ) -> None:
        self.reading = reading
        self.accepted: AcceptedScope = accepted or {"parts": [], "guards": [], "ask": [], "deny": []}
        self.parts = Parts(reading, cwd, variables)
        self._known = {_state(part) for part in self.accepted["parts"]}

    @cached_property
    def now(self) -> AcceptedScope:
        """What a yes would cover."""
        return {"parts": self.parts.all(), **protections(self.reading)}

    @cached_property
    def waiting(self) -> list[Part]:
        return [part for part in self.now["parts"] if not self._allows([part])]

    @cached_property
    def lost(self) -> Protections:
        """A skill's or an agent's guard goes with its owner, and is then no loss."""
        present = {guard["key"] for guard in self.now["guards"]}
        owners = {"", *(document["name"] for _, document in documents(self.reading.inventory))}
        missing = (guard for guard in self.accepted["guards"] if guard["key"] not in present)
        return {
            "guards": [guard for guard in missing if guard["hook"].get("owner", "") in owners],
            "ask": [rule for rule in self.accepted["ask"] if rule not in (*self.now["ask"], *self.now["deny"])],
            "deny": [rule for rule in self.accepted["deny"] if rule not in self.now["deny"]],
        }

    @cached_property
    def _lost_variables(self) -> dict[str, str | None]:
        """The accepted ones that are changed or gone, each with its old value if that can still be set."""
        present = set(map(_state, self.now["parts"]))
        lost: dict[str, str | None] = {}
        for part in self.accepted["parts"]:
            if part["behaviour"]["kind"] == "env" and _state(part) not in present:
                name, value = part["behaviour"]["name"], part.get("value")
                lost[name] = value if value is not None and self._allows([self.parts.variable(name, value)]) else None
        return lost

    @property
    def lacks_variable(self) -> bool:
        return None in self._lost_variables.values()

    @cached_property
    def variables(self) -> dict[str, str]:
        """Those in force. A guard may read any of them, so an old value holds as an old guard does."""
        # A reserved name stays, for the notice that it is not set.
        accepted = {
            name: value
            for name, value in self.reading.settings.env.items()
            if is_reserved(name) or self._allows([self.parts.variable(name, value)])
        }
        return accepted | {name: value for name, value in self._lost_variables.items() if value is not None}

    @property
    def has_losses(self) -> bool:
        return any(self.lost.values()) or bool(self._lost_variables)

    def with_new_rules(self) -> AcceptedScope:
        """A rule that restricts holds with no yes, and from then on its removal needs one."""
        accepted, now = self.accepted, self.now
        return {**accepted, "ask": _joined(accepted["ask"], now["ask"]), "deny": _joined(accepted["deny"], now["deny"])}

    def _allows(self, parts: Iterable[Part]) -> bool:
        return all(_state(part) in self._known for part in parts)

    def _allowed_documents(self, among: list[Document]) -> list[Document]:
        """One is off as a whole while any part of it waits, or an agent while it has lost a guard."""
        hooks = self.reading.inventory["hooks"]
        held = {hook["owner"] for hook in hooks if "owner" in hook and not self._allows([self.parts.hook(hook)])}
        held |= {guard["agent"] for guard in self.lost["guards"]}
        return [one for one in among if one["name"] not in held and self._allows(self.parts.document(one))]

    def in_force(self, *, guards_can_run: bool) -> InForce:
        """A guard that is gone still runs, for as long as its scripts are the accepted ones."""
        inventory, parts = self.reading.inventory.copy(), self.parts
        earlier = [guard["hook"] for guard in self.lost["guards"] if not guard["agent"]]
        hooks = [hook for hook in (*inventory["hooks"], *earlier) if self._allows([parts.hook(hook)])]
        hooks = [hook for hook in hooks if guards_can_run or not is_guard(hook)]
        running = set(map(hook_key, hooks))
        keys = {guard["key"] for guard in (*self.now["guards"], *self.lost["guards"])} - running
        silenced = [guard["hook"] for guard in self.accepted["guards"] if guard["key"] in keys and not guard["agent"]]
        inventory["hooks"] = hooks
        inventory["mcp_servers"] = [server for server in inventory["mcp_servers"] if self._allows(parts.server(server))]
        for kind in ("skills", "commands", "agents", "output_styles"):
            inventory[kind] = self._allowed_documents(inventory[kind])
        if not guards_can_run:
            inventory["agents"] = [one for one in inventory["agents"] if not any(map(is_guard, agent_hooks(one)))]
        return InForce(inventory, self._configuration(inventory), silenced)

    def _configuration(self, inventory: Inventory) -> Configuration:
        settings, parts, rules = self.reading.settings, self.parts, self.with_new_rules()
        hooks = [*inventory["hooks"], *(hook for agent in inventory["agents"] for hook in agent_hooks(agent))]
        scripts = {scripts_key(hook): parts.hook(hook)["scripts"] for hook in hooks}
        scripts |= {document["path"]: scripts_of(parts.document(document)) for _, document in documents(inventory)}
        allow = [rule for rule in settings.permissions["allow"] if self._allows([parts.allowance(rule)])]
        permissions: Permissions = {"allow": allow, "ask": rules["ask"], "deny": rules["deny"]}
        return {
            **whole_configuration(self.reading),
            "settings": [{"path": settings.path, "env": self.variables, "permissions": permissions}],
            "outside_imports": [path for path in parts.outside_imports if self._allows([parts.outside(path)])],
            "instruction_excludes": [
                one for one in settings.instruction_excludes if self._allows([parts.exclusion(one)])
            ],
            "scripts": scripts,
        }


def _state(part: Part) -> tuple[object, ...]:
    return part["key"], *sorted(part["scripts"].items())


def _for_keeping(scope: AcceptedScope) -> AcceptedScope:
    return {**scope, "parts": [{**part, "behaviour": redacted(part["behaviour"])} for part in scope["parts"]]}


def _merged(strongest_first: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return {name: value for one in reversed([*strongest_first]) for name, value in one.items() if not is_reserved(name)}


class ProjectTrust:
    """A project, and the person's answer about it."""

    def __init__(self, reader: FolderReader, index: Index, root: str, cwd: str) -> None:
        self.root, self.key = root, PROJECT_ROW + root
        self.answer: Answer | None = read_answer(index, self.key) or inherited_answer(index, root)
        self._accepted = self.answer["accepted"] if self.answer else {}
        self.readings = reader.project(root)
        self._cwd = cwd
        self._written = _merged(reading.settings.env for reading in self.readings)
        self.scopes = self._scopes_with(self._written)

    def _scopes_with(self, variables: Mapping[str, str]) -> list[ScopeTrust]:
        return [ScopeTrust(one, self._accepted.get(one.folder.scope), self._cwd, variables) for one in self.readings]

    @property
    def name(self) -> str:
        return self.readings[-1].folder.name

    @property
    def is_trusted(self) -> bool:
        return bool(self._accepted)

    @property
    def is_plain(self) -> bool:
        """Whether there is nothing to say yes to, as where it has only a `CLAUDE.md`."""
        return not any(scope.reading.has_content or scope.parts.outside_imports for scope in self.scopes)

    @property
    def waits(self) -> bool:
        """Whether a yes would change what is in force."""
        if not self.is_trusted:
            return not self.is_plain
        return any(scope.waiting or scope.has_losses for scope in self.scopes)

    @property
    def is_worth_asking(self) -> bool:
        """Claude Code adds local `allow` rules all day. Without them pi only asks more, so they raise no question."""
        local, shared = self.scopes
        if not self.is_trusted:
            return not self.answer and self.waits
        beyond_allowances = any(part["behaviour"]["kind"] != "allow" for part in local.waiting)
        return bool(beyond_allowances or shared.waiting or local.has_losses or shared.has_losses)

    @property
    def faults(self) -> list[str]:
        return [reading.settings.fault for reading in self.readings if reading.settings.fault]

    @property
    def token(self) -> str:
        """Stands for exactly what a yes would accept."""
        states = [
            (sorted(map(_state, scope.now["parts"])), scope.now["ask"], scope.now["deny"]) for scope in self.scopes
        ]
        return fingerprint(self.key, states)[:32]

    def yes(self) -> Answer:
        return new_answer({scope.reading.folder.scope: _for_keeping(scope.now) for scope in self.scopes})

    def no(self) -> Answer:
        """To the question as it stands. What was accepted before stays."""
        return new_answer(self._accepted, self.token)

    def with_new_rules(self) -> Answer:
        accepted = {str(scope.reading.folder.scope): scope.with_new_rules() for scope in self.scopes}
        return new_answer(accepted, self.answer["declined"] if self.answer else "")

    def in_force(self) -> list[InForce]:
        """For each of `readings`."""
        if not (self.is_trusted or (not self.answer and self.is_plain)):
            return [restrictions_only(reading) for reading in self.readings]
        # What runs is decided by the values that are set, which after a pull are not all the written ones.
        variables = _merged(scope.variables for scope in self.scopes)
        scopes = self.scopes if variables == self._written else self._scopes_with(variables)
        guards_can_run = not any(scope.lacks_variable for scope in scopes)
        return [scope.in_force(guards_can_run=guards_can_run) for scope in scopes]
