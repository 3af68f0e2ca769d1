from __future__ import annotations

from pathlib import Path

import pytest
from kit import GitHost
from kit.forking import ForkingCli, Nursery


@pytest.fixture
def cli(tmp_path: Path, host: GitHost, nursery: Nursery) -> ForkingCli:
    return ForkingCli(tmp_path / "machine", host, nursery)
