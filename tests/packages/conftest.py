from pathlib import Path

import pytest
from kit import Cli, GitHost
from kit.packages import with_npm


@pytest.fixture
def cli(tmp_path: Path, host: GitHost) -> Cli:
    return with_npm(Cli(tmp_path / "machine", host))
