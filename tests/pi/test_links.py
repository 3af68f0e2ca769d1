"""A linked folder in pi: each edit is live, and a guard does not lapse in silence."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, Plugin, stable
from kit.pi import Pi, bash, call

from piplug.commands.init import KINDS

GUARD = "echo refused >&2; exit 2"
HOOKS = "hooks/hooks.json"


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    shared_cli.ok("setup")
    with Pi(shared_cli) as pi:
        yield pi


@pytest.fixture
def folder(pi: Pi) -> Iterator[Path]:
    """Linked while it ran nothing, and given a guard since. Each has its own name, as pi says a notice once."""
    name = f"notes{len(list(pi.cli.cwd.iterdir()))}"
    folder = Plugin(name).write(pi.cli.cwd / name)
    pi.prompt(f"/plugin link {name} --yes")
    Plugin(name).hook(GUARD, matcher="Bash").write(folder)
    assert reload(pi) == []
    yield folder
    pi.prompt(f"/plugin remove {name}")


def reload(pi: Pi) -> list[str]:
    """The warnings. After any `/plugin` command, pi reloads if a plugin has changed."""
    return [stable(notice) for notice in pi.prompt("/plugin outdated").notices if notice.startswith("piplug:")]


def test_a_new_hook_and_command_work_after_a_reload_with_no_question(pi: Pi, folder: Path) -> None:
    assert pi.tool(bash("echo ran")) == "refused"
    Plugin(folder.name).command("wave", "Wave twice.").write(folder)
    reload(pi)
    assert pi.prompt(f"/{folder.name}:wave").prompt.strip() == "Wave twice."


def test_a_guard_that_is_taken_out_is_named(pi: Pi, folder: Path) -> None:
    (folder / HOOKS).unlink()
    assert reload(pi) == [f"piplug: The linked `{folder.name}` has changed. The guard on Bash ({GUARD}) is gone"]
    assert pi.tool(bash("echo ran")) == "ran\n"


def test_only_the_first_start_after_that_says_so(cli: Cli) -> None:
    cli.ok("link", Plugin("notes").hook(GUARD).write(cli.cwd / "notes"), "--yes")
    (cli.cwd / "notes" / HOOKS).unlink()
    notice = f"piplug: The linked `notes` has changed. The guard on tool calls ({GUARD}) is gone\n"
    assert [Pi(cli).print("Hello.").stderr for _ in range(2)] == [notice, ""]


@pytest.mark.parametrize("file", [HOOKS, ".claude-plugin/plugin.json"])
def test_a_guard_that_cannot_be_read_blocks_until_it_is_mended(pi: Pi, folder: Path, file: str) -> None:
    good = (folder / file).read_text()
    (folder / file).write_text(good[:-5])
    (warning,) = reload(pi)
    assert warning.startswith(f"piplug: `{folder.name}` does not load: ")
    assert "gave no verdict, so this is blocked" in pi.tool(bash("echo ran"), answers=[None])
    (folder / file).write_text(good)
    assert reload(pi) == []
    assert pi.tool(bash("echo ran")) == "refused"


def test_the_guard_of_a_folder_that_is_gone_blocks_in_the_next_pi(cli: Cli) -> None:
    folder = Plugin("notes").write(cli.cwd / "notes")
    cli.ok("link", folder, "--yes")
    Plugin("notes").hook(GUARD, matcher="Bash").write(folder)
    Pi(cli).print("Hello.")
    shutil.rmtree(folder)
    pi = Pi(cli)
    assert stable(pi.print("Go on.", bash("touch ran")).stderr).splitlines()[0] == (
        "piplug: `notes` does not load: There is no folder `<tmp>/machine/work/notes`. "
        "Mend that, or run `piplug remove notes`"
    )
    assert not (cli.cwd / "ran").exists()


def test_each_part_that_init_writes_works(cli: Cli) -> None:
    cli.ok("init", "kit", "--with", *KINDS)
    assert cli.json("link", "kit", "--yes")["warnings"] == []
    with Pi(cli) as pi:
        assert "git diff HEAD" in pi.prompt("/kit:summarise-changes").prompt
        assert pi.prompt("/kit:explain pins").prompt.strip().endswith("new to the project: pins")
        assert pi.tool(bash("echo ran")) == "ran\n"
        assert pi.tool(bash("echo --no-verify")) == "Do not skip the checks with --no-verify; fix what they report."
        assert pi.tool(call("mcp__plugin_kit_words__count_words", text="one two three")) == "3"
        delegation = call("Agent", subagent_type="kit:proofreader", description="Check", prompt="Check it.")
        assert "You proofread" in pi.prompt("Go on.", delegation).requests[1].system
        assert pi.notices == []
        pi.prompt("/output-style kit:brief")
        assert "Give the result first" in pi.prompt("Hello.").first.system
