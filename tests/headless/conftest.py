from collections.abc import Iterator

import pytest
from kit import Cli

from headless.machines import Machine, pi_machine


@pytest.fixture
def machine(cli: Cli) -> Iterator[Machine]:
    machine = pi_machine(cli)
    yield machine
    machine.close()
