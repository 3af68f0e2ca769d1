"""Project plugins, and the commands that look after the store, in real pi."""

import os
import re

import pytest
from kit import Cli, GitHost, Plugin
from kit.pi import ACCEPT, Pi, bash
from kit.project import clone


@pytest.fixture
def colleague(cli: Cli, host: GitHost) -> Cli:
    """Has a clone of a project with `notes` and `words`, not yet synced, and a `notes` of their own."""
    host.publish(Plugin("notes").skill("team").hook("echo Not in this project. >&2; exit 2"))
    host.publish(Plugin("words").skill())
    cli.ok("add", "acme/notes", "acme/words", "--project", "--yes")
    other = clone(cli)
    other.ok("add", Plugin("notes").skill("mine").write(other.home / "notes"))
    (other.cwd / "src").mkdir()
    return other


def test_a_projects_plugins_become_active_with_sync_in_any_of_its_folders(colleague: Cli) -> None:
    with Pi(colleague, cwd=colleague.cwd / "src") as pi:
        system = pi.prompt("hello").first.system
        assert "notes:mine" in system and "notes:team" not in system and "words:greet" not in system
        assert pi.notices == [
            (
                "piplug: This project lists plugins, and none is active yet. Run `/plugin sync` to review and "
                "install them."
            ),
        ]

        pi.prompt("/plugin sync", answers=[ACCEPT])
        turn = pi.prompt("go", bash("echo ran"))
        assert turn.results == ["Not in this project."]
        assert "notes:team" in turn.first.system and "notes:mine" not in turn.first.system


def test_a_bundle_is_written_in_pis_own_folder(colleague: Cli) -> None:
    colleague.ok("sync", "--yes")
    with Pi(colleague, cwd=colleague.cwd / "src") as pi:
        packed = pi.prompt("/plugin bundle out.tar.zst").shown
        assert re.sub(r"\([\d.]+ \w+\)$", "(<size>)", packed) == f"Packed 2 plugins into {pi.cwd}/out.tar.zst (<size>)"
        assert (pi.cwd / "out.tar.zst").exists()


def test_a_projects_plugins_are_not_active_in_a_folder_beside_it(colleague: Cli) -> None:
    colleague.ok("sync", "--yes")
    (beside := colleague.root / "work-too").mkdir()
    with Pi(colleague, cwd=beside) as pi:
        turn = pi.prompt("go", bash("echo ran"))
        assert (turn.results, pi.notices) == (["ran\n"], [])
        assert "notes:mine" in turn.first.system and "words:greet" not in turn.first.system


def test_gc_spares_the_tree_that_pi_runs_and_rollback_removes_its_hook(cli: Cli) -> None:
    folder = cli.home / "guard"
    cli.ok("add", Plugin("guard").skill().write(folder))
    second = Plugin("guard", "2.0.0").script("no.sh", "echo No. >&2; exit 2").hook('"${CLAUDE_PLUGIN_ROOT}/no.sh"')
    path = cli.plugin("add", second.write(folder), "--yes")["path"]

    with Pi(cli) as pi:
        cli.ok("add", second.fields(version="3.0.0").write(folder), "--yes")
        cli.ok("gc")
        assert os.path.isdir(path) and pi.tool(bash("echo ran")) == "No."

        for _ in range(2):
            pi.prompt("/plugin rollback guard", answers=[ACCEPT])
        assert pi.tool(bash("echo ran")) == "ran\n"
        assert pi.prompt("/plugin verify").shown == "1 of 1 plugin whole."
        assert "Freed" in pi.prompt("/plugin gc").shown
        assert not os.path.exists(path)
