from __future__ import annotations

from pathlib import Path

import pytest
from kit import Cli, GitHost


class ForkingCli(Cli):
    """These tests inject code into thousands of commands, and it need not come before piplug's imports."""

    run = Cli.fork


@pytest.fixture
def cli(tmp_path: Path, host: GitHost) -> ForkingCli:
    return ForkingCli(tmp_path / "machine", host)
