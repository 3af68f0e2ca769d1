"""The wheel holds all of piplug, and works away from this checkout."""

import subprocess
import sys
import sysconfig
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from headless.machines import pi_machine
from headless.provider.sessions import ClaudePi, write_toy
from kit import Cli
from kit.pi import Pi, bash, call

ROOT = Path(__file__).parent.parent
PACKED = {"piplug": "piplug", "marketplaces": "piplug/marketplaces"}
# The command is harmless, since the guard may be what is broken: the folder is no repository.
GUARDED = "git reset --hard"
BLOCKED = "guardrails blocked this command: `git reset --hard` throws away uncommitted work for good."

pytestmark = pytest.mark.xdist_group("wheel")


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    (file,) = folder.iterdir()
    return file


@pytest.fixture(scope="module")
def programs(wheel: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The `bin` of a Python with the wheel. It borrows the tests' libraries, but not their link to this checkout."""
    root = tmp_path_factory.mktemp("python")
    run(sys.executable, "-m", "venv", "--without-pip", root)
    run(sys.executable, "-m", "pip", "--python", root, "install", "--no-index", "--no-deps", wheel)
    (site,) = root.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return root / "bin"


@pytest.fixture
def cli(tmp_path: Path, programs: Path) -> Cli:
    return Cli(tmp_path / "machine", program=programs / "piplug")


def test_it_holds_every_file_of_the_package_and_the_marketplaces(wheel: Path) -> None:
    wanted = {
        f"{packed}/{file.relative_to(ROOT / folder)}"
        for folder, packed in PACKED.items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_a_starter_plugin_guards_pi(cli: Cli) -> None:
    cli.ok("add", "guardrails@starter", "--yes")

    assert str(ROOT) not in (cli.agent / "extensions/piplug.js").read_text()
    with Pi(cli) as pi:
        assert BLOCKED in pi.tool(bash(GUARDED))


def test_a_plugin_from_the_templates_works_in_pi(cli: Cli) -> None:
    cli.ok("init", "notes")
    cli.ok("add", "./notes", "--yes")

    with Pi(cli) as pi:
        assert "notes:summarise-changes" in pi.prompt("Hello.").first.system


def test_piplug_claude_runs_a_plugins_guard(cli: Cli, programs: Path) -> None:
    cli.ok("add", "guardrails@starter", "--yes")

    with closing(pi_machine(cli)) as machine:
        machine.program = str(programs / "piplug-claude")
        machine.script(call("Bash", command=GUARDED))
        machine.result("--allowedTools", "Bash")

        assert BLOCKED in machine.tool_results()[0]


def test_the_provider_answers(cli: Cli) -> None:
    with ClaudePi(cli, PI_CLAUDE_BIN=str(write_toy(cli.root / "toy"))) as pi:
        assert pi.say("Hello") == "ok"
