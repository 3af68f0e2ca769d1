"""Agents that work in a git worktree, in real pi."""

import re
from pathlib import Path

import pytest
from kit import Plugin
from kit.hooks import RECORD, on, recorded
from kit.pi import Pi, bash, call, install
from kit.plugin import Tree
from kit.repo import Repo
from kit.server import Reply

APART = call("Agent", subagent_type="apart", prompt="Work.")
COMMIT = "git -c user.name=T -c user.email=t@example.test commit -q --allow-empty -m x"
# It does what the project's file `maker` says, if there is one.
MAKER = '[ ! -f "$CLAUDE_PROJECT_DIR/maker" ] || . "$CLAUDE_PROJECT_DIR/maker"'


@pytest.fixture(scope="module")
def repo(shared_cli):
    shared_cli.cwd.rmdir()
    repo = Repo(shared_cli.cwd)
    repo.commit(Tree().file("a.txt", "committed").file(".gitignore", "*.log\n"))
    (repo.path / "a.txt").write_text("uncommitted")
    return repo


@pytest.fixture(scope="module")
def pi(shared_cli, repo):
    plugin = Plugin("team").agent("apart", isolation="worktree").hook(on("forbidden", "echo No. >&2; exit 2"))
    for event in ("PreToolUse", "PostToolUse", "WorktreeCreate", "WorktreeRemove"):
        plugin.hook(RECORD, event)
    plugin.command("where", "In !`pwd`.").hook(on("whereami", "pwd >&2; exit 2"), matcher="Bash")
    install(shared_cli, plugin.hook(MAKER, "WorktreeCreate"))
    with Pi(shared_cli) as pi:
        yield pi


@pytest.fixture
def maker(pi):
    yield pi.cwd / "maker"
    (pi.cwd / "maker").unlink()


def tree_of(turn):
    return Path(re.search(r"You work in (.+?), in a worktree", turn.requests[1].system)[1])


def kept(tree):
    return f"[The agent's work is kept in the worktree {tree}, made on the branch worktree-{tree.name}]"


def test_its_tools_work_in_the_worktree(pi):
    turn = pi.prompt("go", APART, [bash("pwd"), call("read", path="a.txt"), call("ls")])
    assert turn.requests[2].said("tool") == [f"{tree_of(turn)}\n", "committed", ".git\n.gitignore\na.txt"]


def test_a_call_can_ask_for_one_and_inner_agents_share_it(pi):
    outer = call("Agent", prompt="Work.", isolation="worktree")
    turn = pi.prompt("go", outer, call("Agent", prompt="Help."), bash("pwd"))
    assert turn.requests[3].said("tool") == [f"{tree_of(turn)}\n"]


def test_an_unchanged_worktree_goes_with_its_branch_after_its_hook(pi, repo):
    turn = pi.prompt("go", APART)
    tree = tree_of(turn)
    assert (turn.results, tree.exists(), repo.git("branch", "--list", f"*{tree.name}")) == (["done"], False, "")
    assert recorded(pi.cli, "WorktreeCreate")[-1]["name"] == tree.name
    assert recorded(pi.cli, "WorktreeRemove")[-1]["worktree_path"] == str(tree)


@pytest.mark.parametrize(
    "change",
    [
        call("write", path="a.txt", content="new"),
        bash("touch only.log"),
        bash("git update-index --assume-unchanged a.txt; echo work > a.txt"),
        bash(COMMIT),
        bash(f"git checkout -q --detach && {COMMIT} && git checkout -q -"),
    ],
)
def test_a_changed_worktree_stays_and_the_report_says_where(pi, change):
    turn = pi.prompt("go", APART, change)
    assert turn.results == [f"done\n\n{kept(tree_of(turn))}"] and tree_of(turn).is_dir()
    assert (pi.cwd / "a.txt").read_text() == "uncommitted"


def test_a_failed_agents_work_stays_too(pi):
    turn = pi.prompt("go", APART, bash("touch half"), Reply(400))
    assert turn.results[0].endswith(kept(tree_of(turn))) and (tree_of(turn) / "half").exists()


def test_hooks_see_the_real_path_and_the_plain_command(pi):
    turn = pi.prompt("go", APART, call("read", path="a.txt"), bash("true"))
    expected = [{"file_path": f"{tree_of(turn)}/a.txt"}, {"command": "true"}]
    for event in ("PreToolUse", "PostToolUse"):
        assert [row["tool_input"] for row in recorded(pi.cli, event) if "agent_id" in row][-2:] == expected


def test_hooks_run_in_the_worktree_and_are_told_so(pi):
    turn = pi.prompt("go", APART, bash("whereami"))
    assert turn.requests[2].said("tool") == [str(tree_of(turn))] == [recorded(pi.cli, "PreToolUse")[-1]["cwd"]]


def test_a_skills_shell_span_runs_in_the_worktree(pi):
    turn = pi.prompt("go", APART, call("Skill", skill="team:where"))
    assert turn.requests[2].said("tool") == [f"In {tree_of(turn)}."]


def test_a_guard_holds_there(pi):
    assert pi.prompt("go", APART, bash("touch forbidden")).requests[2].said("tool") == ["No."]


def test_it_cannot_write_in_the_main_checkout(pi):
    turn = pi.prompt("go", APART, call("write", path=f"{pi.cwd}/b.txt", content="x"))
    refusal = f"`{pi.cwd}/b.txt` is in the main checkout. Change the copy in your worktree, {tree_of(turn)}"
    assert turn.requests[2].said("tool") == [refusal]


def test_it_cannot_point_git_at_the_main_checkout(pi):
    ways = ["cd {} && git log", "git -C {} log", "env -C {} git log", "git --git-dir={}/.git log", "GIT_DIR={} git log"]
    fine = "git rev-parse --git-dir | wc -l | tr -d ' '"
    turn = pi.prompt("go", APART, [*(bash(way.format(pi.cwd)) for way in ways), bash(fine)])
    refusal = f"This points git away from your worktree. Run it in {tree_of(turn)}"
    assert turn.requests[2].said("tool") == [*[refusal] * len(ways), "1\n"]


def test_a_hook_can_make_the_worktree(pi, maker):
    own = pi.cli.root / "own"
    maker.write_text(f"mkdir {own}; echo Copying; echo {own}")
    turn = pi.prompt("go", APART, bash("touch made"))
    assert turn.results == [f"done\n\n[The agent's work is kept in the worktree {own}]"] and (own / "made").exists()


def test_a_failing_hook_keeps_the_agent_from_starting(pi, maker):
    maker.write_text("echo No room >&2; exit 1")
    assert pi.tool(APART) == "A WorktreeCreate hook kept the agent from starting: exited with status 1: No room"


def test_outside_a_repository_the_agent_does_not_start(pi):
    (plain := pi.cli.root / "plain").mkdir()
    with Pi(pi.cli, cwd=plain) as there:
        assert there.tool(APART) == (
            f"This agent works in a git worktree, and git finds no commit in {plain}. "
            "Start pi in a git repository that has one, or use another agent"
        )


def test_work_in_a_submodules_folder_stays_and_gc_names_it(cli):
    cli.cwd.rmdir()
    repo = Repo(cli.cwd)
    repo.commit(Tree().file("a.txt"))
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("commit", "-q", "-m", "Add a submodule")
    install(cli, Plugin("team").agent("apart", isolation="worktree"))
    with Pi(cli) as pi:
        idle = tree_of(pi.prompt("go", APART))
        tree = tree_of(pi.prompt("go", APART, call("write", path="lib/new.py", content="work")))

    assert cli.ok("gc").stderr == f"An agent's worktree is kept: `{tree}`\n"
    assert (tree / "lib/new.py").read_text() == "work" and not idle.exists()
