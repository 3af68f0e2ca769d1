"""Whatever the umask, only the owner can change what pi runs."""

from pathlib import Path

import pytest
from kit import Cli, Plugin


def open_to_others(*paths: Path) -> list[Path]:
    return [path for path in paths if path.stat().st_mode & 0o022]


@pytest.mark.parametrize("umask", [0o000, 0o002])
def test_what_decides_what_runs_is_writable_only_by_its_owner(cli: Cli, umask: int) -> None:
    plugin = Plugin("guard").hook().script("scripts/check.sh").write(cli.cwd / "guard")
    cli.inject(f"import os; os.umask({umask})")

    cli.ok("add", plugin, "--yes")

    assert (cli.agent / "extensions" / "piplug.js").exists()
    assert open_to_others(cli.agent, *cli.agent.rglob("*")) == []


@pytest.mark.parametrize("umask", [0o000, 0o002])
def test_a_projects_files_keep_the_usual_umask(cli: Cli, umask: int) -> None:
    plugin = Plugin("notes").skill().write(cli.cwd / "notes")
    cli.inject(f"import os; os.umask({umask})")

    cli.ok("add", plugin, "--project")

    assert [file.stat().st_mode & 0o777 for file in cli.cwd.rglob("piplug.*")] == [0o666 & ~umask] * 2


def test_setup_tightens_a_stub_that_others_can_write(cli: Cli) -> None:
    cli.ok("setup")
    (stub := cli.agent / "extensions" / "piplug.js").chmod(0o666)
    cli.inject("import os; os.umask(0)")

    cli.ok("setup")

    assert open_to_others(stub) == []


def test_add_tightens_a_stub_that_others_can_write(cli: Cli) -> None:
    cli.ok("setup")
    (stub := cli.agent / "extensions" / "piplug.js").chmod(0o666)

    cli.ok("add", Plugin("notes").skill().write(cli.cwd / "notes"))

    assert open_to_others(stub) == []
