"""For tests that run thousands of commands with injected code."""

from __future__ import annotations

from pathlib import Path

from kit.cli import Cli
from kit.githost import GitHost
from kit.nursery import Nursery


class ForkingCli(Cli):
    """Injected code runs in a fork too, and so after piplug's imports."""

    def __init__(self, root: Path, host: GitHost | None, nursery: Nursery) -> None:
        super().__init__(root, host)

    run = Cli.fork
