"""The real git on a test's machine, as the control for what piplug does there."""

from __future__ import annotations

import shutil
import subprocess

from kit.cli import Cli


def git(cli: Cli, *args: str, env: dict[str, str] | None = None, input: str = "") -> subprocess.CompletedProcess[str]:
    env = cli.env | {"GIT_TERMINAL_PROMPT": "0"} | (env or {})
    return subprocess.run(["git", *args], cwd=cli.cwd, env=env, input=input, capture_output=True, text=True, timeout=60)


def git_clones(cli: Cli, url: str, *options: str, env: dict[str, str] | None = None) -> bool:
    """Whether `git clone` succeeds. The clone is not kept."""
    done = git(cli, "clone", *options, url, "control", env=env)
    print(done.stderr)  # for the report of a test that fails
    shutil.rmtree(cli.cwd / "control", ignore_errors=True)
    return done.returncode == 0
