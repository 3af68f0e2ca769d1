"""What a command needs from whoever is running it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from piplug.model.plugins import Behaviour
from piplug.model.records import PackageChanges

if TYPE_CHECKING:
    from piplug.plugin.behaviour import Difference


class Item(NamedTuple):
    """One plugin, marketplace command or folder of Claude Code's in a consent question."""

    kind: Literal["plugin", "command", "folder"]
    name: str
    token: str
    source: str
    version: str
    runs: list[Behaviour]
    notes: list[str]
    hosts: list[str]
    replaces: str | None = None  # the version that is active now
    difference: Difference | None = None
    losses: Sequence[str] = ()  # the guards and limits that a yes gives up
    started: Sequence[str] | None = None  # the changed files that something which runs by itself leads to
    settings: Sequence[Behaviour] = ()  # frontmatter
    patch: Callable[[], str] | None = None
    switch: str | None = None  # what happens to a plugin whose files stay the same, such as "is removed"
    packages: PackageChanges | None = None  # `None` if it neither has nor had any
    redirections: Sequence[Behaviour] = ()  # a project's new variables that could send traffic elsewhere

    def to_json(self) -> dict[str, object]:
        fields = ("name", "token", "source", "version", "runs", "hosts", "notes")
        update = {**self.difference, "started": list(self.started or ())} if self.difference else {}
        packages = {"packages": self.packages} if self.packages else {}
        return {**{field: getattr(self, field) for field in fields}, "losses": list(self.losses), **update, **packages}


class Ui:
    """Nobody is there: nothing is shown, and every question gets a no. Front ends override this."""

    interactive = False
    owns_terminal = False  # whether ssh may ask for a passphrase
    answers_each = False  # whether `consent` gets one plugin at a time, and a no holds back only that one

    def progress(self, message: str) -> None:
        """Called from any thread."""

    def notice(self, message: str) -> None:
        """Something that was done or is being waited for."""

    def warn(self, message: str) -> None:
        """Also listed in the result's `warnings`."""

    def consent(self, items: list[Item]) -> bool:
        """Show what would run, and say whether the person accepts all of it."""
        return False

    def confirm(self, question: str) -> bool:
        return False

    def ask(self, question: str, *, secret: bool) -> str | None:
        return None
