"""Claude Code runs only where loopback is the whole network, so its checks get a pytest of their own in there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from kit.pi_program import pi_package

from headless.provider.with_claude_code import claude_code

ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_the_provider_with_claude_code_from_npm(tmp_path: Path) -> None:
    if subprocess.run(["env", *ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("A network with only loopback needs `unshare` and `ip`")
    pi_package(), claude_code()  # fetched while there is a network
    checks = Path(__file__).with_name("with_claude_code.py")
    command = [sys.executable, "-m", "pytest", "-n0", "-q", "--no-skips", f"--basetemp={tmp_path / 'inner'}", checks]
    env = os.environ | {"PYTEST_ADDOPTS": ""}  # It may name this file, which would then run itself without end.

    done = subprocess.run([*ISOLATED, *command], env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
