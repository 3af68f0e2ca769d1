from pathlib import Path

import pytest
from kit import Cli, GitHost
from kit.forking import ForkingCli, Nursery
from kit.packages import with_npm


@pytest.fixture
def cli(tmp_path: Path, host: GitHost, nursery: Nursery) -> Cli:
    return with_npm(ForkingCli(tmp_path / "machine", host, nursery))
