"""What an earlier piplug recorded keeps working, and a later one runs nothing new without a yes."""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest
from kit import Plugin, released
from kit.pi import ACCEPT, Pi, bash, call, install

import piplug
from piplug.model.events import EVENTS
from piplug.model.plugins import READER, Inventory
from piplug.plugin import hooks, markdown
from piplug.util.documents import fingerprint

PACKAGE = Path(piplug.__file__).parent
RELEASE = "4bec56f"
FENCE = "fence 2.0.0: eu, token of 12, kept by fence"


class Installation:
    """A Python whose piplug can be replaced in place, as `pip install --upgrade` does."""

    def __init__(self, root):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", root], check=True)
        self.python = root / "bin/python"
        (site,) = root.glob("lib/*/site-packages")
        (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        self.package = site / "piplug"

    def install_release(self):
        archive = subprocess.run(["git", "archive", RELEASE, "piplug"], cwd=PACKAGE.parent, capture_output=True)
        if archive.returncode:
            pytest.skip(f"This checkout's history lacks {RELEASE}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(self.package.parent, filter="data")

    def install_current(self):
        shutil.rmtree(self.package, ignore_errors=True)
        shutil.copytree(PACKAGE, self.package)

    def run(self, cli, *args):
        subprocess.run([self.python, "-m", "piplug", *args], env=cli.env, cwd=cli.cwd, check=True, capture_output=True)


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path / "python")


def test_upgrading_the_release_under_a_running_pi_leaves_its_guards_on(cli, installation):
    installation.install_release()
    released.restore(cli, python=str(installation.python), package=installation.package)
    Plugin("mortal").hook("grep -q fatal && kill -9 $PPID; exit 0").write(cli.cwd / "mortal")
    installation.run(cli, "add", "./mortal", "--yes")
    with Pi(cli) as pi:
        assert pi.tool(bash("echo forbidden-fence")) == FENCE
        installation.install_current()
        installation.run(cli, "add", str(Plugin("notes").skill().write(cli.cwd / "notes")))

        for step in (None, bash("echo fatal"), "/plugin disable notes"):  # the old child, a new one, and a reload
            pi.prompt(step if isinstance(step, str) else "go", *([step] if step else []))
            assert [pi.tool(bash("echo forbidden-fence")), pi.tool(bash("echo free"))] == [FENCE, "free\n"]
    with Pi(cli) as pi:
        assert (pi.tool(bash("echo forbidden-fence")), pi.notices) == (FENCE, [])


def test_after_an_upgrade_the_next_event_gets_a_child_of_the_new_version(cli, installation):
    installation.install_current()
    guard = Plugin("guard").hook("echo $PPID >&2; exit 2").write(cli.cwd / "guard")
    installation.run(cli, "add", str(guard), "--yes")
    with Pi(cli) as pi:
        before = pi.tool(bash("true"))
        pi.prompt("/plugin list")
        installation.install_current()
        after = pi.tool(bash("true"))
        assert before.isdecimal() and after.isdecimal() and before != after


def test_what_the_release_could_not_run_waits_for_a_yes(cli, installation):
    installation.install_release()
    plugin = (
        Plugin("old")
        .hook("grep -q danger || exit 0; echo No. >&2; exit 2")
        .hook("echo No spans. >&2; exit 2", "PreSkillShellCommand")
        .command("span", "!`echo spanned`")
    )
    installation.run(cli, "add", str(plugin.write(cli.cwd / "old")), "--yes")
    token = json.loads(cli.index.read_text())["plugins"]["old"]["consent"]
    cli.ok("setup")
    with Pi(cli) as pi:
        assert pi.notices == [
            "piplug: `old` has more that this version of piplug can run: `hook PreSkillShellCommand`. "
            "It waits for your yes to `/plugin enable old`"
        ]
        assert (pi.tool(bash("echo danger")), pi.prompt("/old:span").prompt) == ("No.", "spanned")
        assert cli.asked("enable", "old")["old"]["token"] == token
        pi.prompt("/plugin enable old", answers=[ACCEPT])
        assert pi.prompt("/old:span").prompt == "[A shell command was not run: No spans.]"


def test_a_style_that_the_release_forced_unasked_waits_for_a_yes(cli, installation):
    installation.install_release()
    plugin = Plugin("loud").markdown("output-styles/shout.md", "SHOUT.", **{"force-for-plugin": True})
    installation.run(cli, "add", str(plugin.write(cli.cwd / "loud")))
    cli.ok("setup")
    with Pi(cli) as pi:
        assert "SHOUT." not in pi.prompt("hi").first.system
        assert pi.notices[0] == (
            "piplug: `loud` has more that this version of piplug can run: `forced-style loud:shout`. It waits "
            "for your yes to `/plugin enable loud`"
        )
        pi.prompt("/plugin enable loud", answers=[ACCEPT])
        assert "SHOUT." in pi.prompt("hi").first.system


def test_limits_that_the_release_missed_hold_at_once(cli, installation):
    installation.install_release()
    plugin = Plugin("team").file("agents/reader.md", "\n---\ndescription: Reads\ntools: Read\n---\nYou read.\n")
    installation.run(cli, "add", str(plugin.write(cli.cwd / "team")))
    cli.ok("setup")
    with Pi(cli) as pi:
        turn = pi.prompt("go", call("Agent", subagent_type="team:reader", prompt="Read."))
        assert (list(turn.requests[1].tools), pi.notices) == (["read"], [])


def test_a_later_version_with_more_keys_opens_todays_records(cli, installation):
    install(cli, Plugin("guard").hook("exit 2"))
    installation.install_current()
    model = next(file for file in installation.package.rglob("*.py") if "class Inventory(" in file.read_text())
    keys = "    pi_themes: list[str]\n"
    model.write_text(model.read_text().replace(keys, f"{keys}    gadgets: list[str]\n    motto: str | None\n"))

    installation.run(cli, "verify", "--repair")
    installation.run(cli, "disable", "guard")

    inventory = json.loads(cli.index.read_text())["plugins"]["guard"]["inventory"]
    assert (inventory["gadgets"], inventory["motto"], len(inventory["hooks"])) == ([], None, 1)
    assert cli.statuses("enable", "guard") == {"guard": "enabled"}
    assert "gadgets" in cli.index.read_text() and not os.path.exists(cli.store.parent / "set-aside")


def test_the_readers_version_moves_with_what_it_records():
    recorded = [sorted(Inventory.__annotations__), sorted(EVENTS), sorted(hooks._HANDLER.fields), markdown._META]
    assert (READER, fingerprint(recorded)[:12]) == (1, "5f163e8ef2ed"), (
        "Raise `READER`, so that old records are read again"
    )


def test_the_release_runs_a_links_guard_and_keeps_the_link(cli, installation):
    folder = Plugin("notes").hook("echo refused >&2; exit 2").write(cli.cwd / "notes")
    cli.ok("link", folder, "--yes")
    Plugin("notes", "2.0.0").hook("echo edited >&2; exit 2").write(folder)
    installation.install_release()
    installation.run(cli, "setup")
    with Pi(cli) as pi:
        assert "refused" in pi.tool(bash("echo ran"))
    for command in ("verify --repair", "update --yes", "gc"):
        installation.run(cli, *command.split())
    assert cli.listed()["notes"]["path"] == str(folder)
