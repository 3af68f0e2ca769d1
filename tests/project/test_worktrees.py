"""A linked git worktree has the plugins of a checkout that was synced to the same files."""

import shutil

import pytest
from kit import Plugin
from kit.pi import Pi, bash
from kit.repo import Repo


@pytest.fixture
def worktree(cli, host):
    host.publish(Plugin("fence").hook("echo No. >&2; exit 2"))
    repo = Repo(cli.root / "app")
    cli.ok("add", "acme/fence", "--project", "--yes", cwd=repo.path)
    repo.git("add", ".")
    repo.git("commit", "-m", "Add a guard")
    repo.git("worktree", "add", str(cli.root / "feature"))
    return cli.root / "feature"


def active(cli, folder):
    return [row["name"] for row in cli.json("list", cwd=folder)["plugins"]]


def test_a_projects_guard_holds_in_its_worktree(cli, worktree):
    cli.cwd = worktree
    with Pi(cli) as pi:
        assert (pi.tool(bash("true")), pi.notices) == ("No.", [])


def test_a_worktree_with_other_files_waits_for_its_own_sync(cli, worktree):
    assert active(cli, worktree) == ["fence"]
    with open(worktree / "piplug.lock", "a") as lock:
        lock.write("# Changed\n")
    assert active(cli, worktree) == []


def test_a_folder_that_only_claims_to_be_a_worktree_gets_nothing(cli, worktree):
    assert active(cli, shutil.copytree(worktree, cli.root / "copy")) == []


def test_a_change_in_the_worktree_leaves_the_other_checkout_alone(cli, worktree):
    cli.ok("sync", "--yes", cwd=worktree)
    cli.ok("remove", "fence", "--project", "--yes", cwd=worktree)

    assert (active(cli, worktree), active(cli, cli.root / "app")) == ([], ["fence"])
