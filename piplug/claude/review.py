"""Each of Claude Code's enabled installs, held against the policy and against what was accepted of it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from piplug.claude.accepted import Accepted, as_accepted, has_blanket_yes, read_accepted, record_unasked
from piplug.claude.config import ClaudeInstall
from piplug.claude.files import Contents, InstallReader
from piplug.errors import PiplugError, as_error
from piplug.model.plugins import Inventory
from piplug.plugin.behaviour import documents, runs
from piplug.plugin.losses import Switched, lost_limits
from piplug.plugin.triggers import is_guard
from piplug.store.index import Index
from piplug.store.layout import ancestors

# `grown` is accepted code that is intact, beside something new that would run.
State = Literal["allowed", "new", "grown", "changed", "forbidden", "unreadable"]


class Standing(NamedTuple):
    install: ClaudeInstall
    state: State
    accepted: Accepted | None
    contents: Contents | None = None
    cause: str = ""  # why it is forbidden or unreadable

    @property
    def waits(self) -> bool:
        return self.state in ("new", "grown", "changed")

    @property
    def inventory(self) -> Inventory | None:
        """What may load."""
        if self.state == "grown" and self.accepted:
            return self.accepted["inventory"]
        if self.state != "allowed" or not self.contents:
            return None
        now = self.contents["inventory"]
        if not self.accepted:
            return now
        # A program that the plugin put into its own `bin` was never shown, so it earns no place on the PATH.
        return {**now, "bin": [name for name in now["bin"] if name in self.accepted["inventory"]["bin"]]}


class Review(NamedTuple):
    standings: list[Standing]
    unrecorded: dict[str, Accepted]  # covered by an earlier yes, but not yet in the index


def has_limits(inventory: Inventory) -> bool:
    limits = {"tools", "disallowedTools", "disallowed-tools", "disable-model-invocation", "maxTurns", "agent"}
    return any(document.get("meta", {}).keys() & limits for _, document in documents(inventory))


def has_guards(accepted: Accepted | None) -> bool:
    return accepted is not None and any(map(is_guard, accepted["inventory"]["hooks"]))


def review(reader: InstallReader, index: Index, installs: list[tuple[ClaudeInstall, bool]]) -> Review:
    """Each install comes with whether one of piplug's hides it. Only a reader that remembers writes anything."""
    rows = read_accepted(reader, index)
    blanket = has_blanket_yes(index)
    unrecorded = dict(rows) if blanket else {}
    standings = []
    for install, hidden in installs:
        if install.enabled and not hidden:
            # A project's install takes the place of the user's, and so answers for its guards.
            standing = _judge(reader, install, rows.get(install.key) or rows.get(install.spec))
            standings.append(standing)
            accepted, contents = standing.accepted, standing.contents
            if standing.state == "allowed" and contents and _needs_recording(install, contents, accepted):
                unrecorded[install.key] = as_accepted(install, contents)
    standings += _lost(reader, index, rows, {install.spec for install, _ in installs if install.enabled})
    if reader.remember and (unrecorded or blanket) and not reader.config.unreadable:
        record_unasked(reader.layout, index, unrecorded)
    return Review(standings, unrecorded)


def _needs_recording(install: ClaudeInstall, contents: Contents, accepted: Accepted | None) -> bool:
    """One that runs nothing needs no yes, but is recorded if it has limits, since losing those does need one."""
    return _is_another_release(install, accepted) if accepted else has_limits(contents["inventory"])


def _judge(reader: InstallReader, install: ClaudeInstall, accepted: Accepted | None) -> Standing:
    try:
        if refusal := reader.policy_refusal(install):
            return Standing(install, "forbidden", accepted, cause=refusal)
        contents = reader.contents(install)
    except (PiplugError, OSError) as error:
        return Standing(install, "unreadable", accepted, cause=as_error(error).message)
    return Standing(install, _state(install, contents, accepted), accepted, contents)


def _state(install: ClaudeInstall, now: Contents, accepted: Accepted | None) -> State:
    if accepted and lost_limits(*(Switched(inventory=side["inventory"], off=[]) for side in (accepted, now))):
        return "changed"
    if not runs(now["inventory"]) and not has_guards(accepted):
        return "allowed"
    if not accepted:
        return "new"
    # In the folder that was accepted, only code counts: the plugin may keep its state there. An update counts whole.
    watched = {*accepted["files"], *now["code"]} if _is_another_release(install, accepted) else accepted["code"]
    if any(accepted["files"].get(path) != now["files"].get(path) for path in watched):
        return "changed"
    if _declared(now["inventory"]) == _declared(accepted["inventory"]):
        return "allowed"
    return "grown" if now["entry"] == accepted["entry"] else "changed"


def _declared(inventory: Inventory) -> list[object]:
    """What runs because the plugin says so, rather than because a file lies in its folder."""
    return [runs({**inventory, "scripts": [], "bin": []}), inventory["hooks"], inventory["mcp_servers"]]


def _is_another_release(install: ClaudeInstall, accepted: Accepted) -> bool:
    before = ClaudeInstall(**accepted["install"])
    return (before.path, before.version, before.commit) != (install.path, install.version, install.commit)


def _lost(reader: InstallReader, index: Index, rows: dict[str, Accepted], present: set[str]) -> list[Standing]:
    """Accepted guards that are absent while Claude Code's files cannot say whether the person turned them off."""
    guarded = [(ClaudeInstall(**row["install"]), row) for row in rows.values() if has_guards(row)]
    absent = [
        (install, row)
        for install, row in guarded
        if install.spec not in present
        and install.project in (None, *ancestors(reader.cwd))
        and not index.user.find(install.name)
    ]
    if absent:
        reader.config.installs(reader.cwd, reader.layout.agent)
    if not (damaged := reader.config.unreadable):
        return []
    return [Standing(install, "unreadable", row, cause=f"`{damaged[0]}` cannot be read") for install, row in absent]
