from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import GitHost
from kit.forking import ForkingCli, Nursery


@pytest.fixture(scope="session")
def nursery() -> Iterator[Nursery]:
    nursery = Nursery()
    yield nursery
    nursery.close()


@pytest.fixture
def cli(tmp_path: Path, host: GitHost, nursery: Nursery) -> ForkingCli:
    return ForkingCli(tmp_path / "machine", host, nursery)
