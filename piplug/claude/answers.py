"""What the person has answered about Claude Code's folders. Each answer is one row of the index's `settings`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypedDict, cast

from piplug.claude.config import FOLDERS_OFF, PROJECT_ROW, USER_ROW
from piplug.claude.folders import project_folders
from piplug.claude.parts import Part
from piplug.errors import PiplugError
from piplug.model.plugins import Hook
from piplug.project.root import place_in_repository
from piplug.store.index import Index, read_index, write_index
from piplug.store.layout import Layout


class Guard(TypedDict):
    key: str  # that of its part
    hook: Hook  # without its secrets
    agent: str  # the agent that it belongs to, or an empty text


class Protections(TypedDict):
    """What must not lapse unseen."""

    guards: list[Guard]
    ask: list[str]
    deny: list[str]


class AcceptedScope(Protections):
    parts: list[Part]  # empty for the user's folder, where one yes covers every edit


class Answer(TypedDict):
    accepted: dict[str, AcceptedScope]  # by scope; empty if the answer was no
    declined: str  # the token of the last question that got a no in pi
    # With piplug out of order, pi's extension searches the index for this to know that there are rules.
    checks: list[dict[str, str]]


def new_answer(accepted: dict[str, AcceptedScope], declined: str = "") -> Answer:
    has_rules = any(scope["ask"] or scope["deny"] for scope in accepted.values())
    return {"accepted": accepted, "declined": declined, "checks": [{"event": "PreToolUse"}] if has_rules else []}


def read_answer(index: Index, key: str) -> Answer | None:
    """A damaged row is no answer."""
    row = index.settings.get(key)
    if not (isinstance(row, dict) and row.keys() >= Answer.__required_keys__ and isinstance(row["accepted"], dict)):
        return None
    is_whole = all(
        isinstance(scope, dict) and all(isinstance(scope.get(key), list) for key in AcceptedScope.__required_keys__)
        for scope in row["accepted"].values()
    )
    return cast(Answer, row) if is_whole else None


def main_checkout(root: str) -> str | None:
    """The same project in its repository's main checkout, if `root` is in a linked git worktree."""
    shared, inner = place_in_repository(root) or ("", "")
    if os.path.basename(shared) != ".git":  # A bare repository has none.
        return None
    main = os.path.normpath(os.path.join(os.path.dirname(shared), inner))
    return main if main != root else None


def inherited_answer(index: Index, root: str) -> Answer | None:
    """The main checkout's, for a worktree. Whatever differs there is then asked about, as after a pull."""
    main = main_checkout(root)
    answer = read_answer(index, PROJECT_ROW + main) if main else None
    if not (answer and answer["accepted"]):
        return None
    accepted = answer["accepted"].copy()
    if not os.path.lexists(project_folders(root)[0].settings_file):
        # git does not copy `settings.local.json`, so its absence is no loss to ask about.
        accepted["local"] = {"parts": [], "guards": [], "ask": [], "deny": []}
    return new_answer(accepted)


def worktree_keys(index: Index, root: str) -> list[str]:
    """Those of the answers that were given in this project's linked worktrees."""
    keys = (key for key in index.settings if key.startswith(PROJECT_ROW))
    return [key for key in keys if main_checkout(key.removeprefix(PROJECT_ROW)) == root]


def _change(layout: Layout, notice: Callable[[str], None], change: Callable[[Index], None]) -> None:
    from piplug.store.locking import locked

    with locked(layout, notice):
        change(index := read_index(layout))
        write_index(layout, index)


def record_answers(layout: Layout, answers: Mapping[str, Answer], notice: Callable[[str], None]) -> None:
    _change(layout, notice, lambda index: index.settings.update(answers))


def switch_folders(layout: Layout, notice: Callable[[str], None], *, on: bool) -> None:
    """Turning them off takes back every answer, and ends the questions."""

    def change(index: Index) -> None:
        dropped = (FOLDERS_OFF,) if on else (USER_ROW, PROJECT_ROW)
        index.settings = {key: row for key, row in index.settings.items() if not key.startswith(dropped)}
        if not on:
            index.settings[FOLDERS_OFF] = True

    _change(layout, notice, change)


def record_in_passing(layout: Layout, key: str, before: Answer, after: Answer) -> None:
    """For a change that needs no yes. pi's start must neither wait nor fail for this."""
    from piplug.store.locking import hold

    with suppress(OSError, PiplugError):
        if lock := hold(layout.lock, 0):
            try:
                index = read_index(layout)
                if index.settings.get(key) == before:  # else the person has answered in the meantime
                    index.settings[key] = after
                    write_index(layout, index)
            finally:
                lock.release()
