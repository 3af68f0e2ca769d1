"""A worktree for one run of an agent. It is removed afterwards only if it is known to be unchanged."""

import os
from contextlib import suppress
from typing import NamedTuple

from piplug.pi import runner
from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.engine import Hooks
from piplug.store.files import children
from piplug.util import text
from piplug.util.paths import is_inside

_GIT_SECONDS = 600
_SUBMODULE = "160000"
_POINT_GIT_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")


class Worktree(NamedTuple):
    path: str
    folder: str  # its counterpart of the folder that the work was started in
    checkout: str  # the top of the checkout that it was made from
    base: str  # the commit that it began at; empty if git does not know it
    branch: str  # empty if a hook made it

    @property
    def briefing(self) -> str:
        return (
            f"You work in {self.folder}, in a worktree of your own that lacks the uncommitted changes of "
            f"{self.checkout}. Change nothing in that checkout: where your task names a file there, use your own copy."
        )

    @property
    def whereabouts(self) -> str:
        branch = f", made on the branch {self.branch}" if self.branch else ""
        return f"The agent's work is kept in the worktree {self.path}{branch}"


def create_worktree(host: Host, hooks: Hooks, cwd: str) -> Worktree:
    """Raises `Refused`, since an agent that is meant to work apart must not work in the project instead."""
    name = f"agent-{os.urandom(4).hex()}"
    checkout = os.path.realpath(_git_or_empty(host, cwd, "rev-parse", "--show-toplevel") or cwd)
    if path := _made_by_hook(host, hooks, name, checkout):
        is_top = _git_or_empty(host, path, "rev-parse", "--show-toplevel") == path
        return Worktree(path, path, checkout, _git_or_empty(host, path, "rev-parse", "HEAD") if is_top else "", "")
    if not (base := _git_or_empty(host, cwd, "rev-parse", "--verify", "HEAD")):
        raise Refused(
            f"This agent works in a git worktree, and git finds no commit in {cwd}. "
            "Start pi in a git repository that has one, or use another agent"
        )
    os.makedirs(parent := hooks.session.layout.path("worktrees"), mode=0o700, exist_ok=True)
    path, branch = os.path.join(os.path.realpath(parent), name), f"worktree-{name}"
    _git(host, checkout, "worktree", "add", "--quiet", "-b", branch, path, base)
    folder = os.path.normpath(os.path.join(path, os.path.relpath(os.path.realpath(cwd), checkout)))
    os.makedirs(folder, exist_ok=True)
    return Worktree(path, folder, checkout, base, branch)


def _made_by_hook(host: Host, hooks: Hooks, name: str, checkout: str) -> str | None:
    """The folder that a hook has printed. Hooks that print none have only observed."""
    verdict = hooks.fire(host, "WorktreeCreate", {"name": name})
    failures = "; ".join(answer.failure for answer in verdict.answers if answer.failure)
    if reason := verdict.reason("block", "stop") or failures:
        raise Refused(f"A WorktreeCreate hook kept the agent from starting: {reason}")
    last_lines = (printed.splitlines()[-1].strip() for printed in verdict.texts("context"))
    if not (path := next(filter(os.path.isabs, last_lines), None)):
        return None
    if not os.path.isdir(path) or is_inside(checkout, os.path.realpath(path)):
        raise Refused(f"A WorktreeCreate hook printed `{text.visible(path)}`, which is not a folder of its own")
    return os.path.realpath(path)


def remove_if_unchanged(host: Host, hooks: Hooks, worktree: Worktree) -> None:
    with suppress(Refused):  # In doubt it stays.
        if not _is_unchanged(host, worktree):
            return
        hooks.fire(host, "WorktreeRemove", {"worktree_path": worktree.path})
        if worktree.branch:
            if os.path.isdir(worktree.path):
                _git(host, worktree.checkout, "worktree", "remove", worktree.path)
            # With the old value given, git deletes the branch only if it has not moved.
            _git(host, worktree.checkout, "update-ref", "-d", f"refs/heads/{worktree.branch}", worktree.base)


def _is_unchanged(host: Host, worktree: Worktree) -> bool:
    """Ignored files count as changes, and so does a commit that the agent has made and then left."""
    if not worktree.base:
        return False
    status = _git(host, worktree.path, "status", "--porcelain", "--ignored", "--untracked-files=normal")
    visited = _git(host, worktree.path, "rev-list", "--walk-reflogs", "HEAD").split()
    if status or _hides_changes(host, worktree.path):
        return False
    return {_git(host, worktree.path, "rev-parse", "HEAD"), *visited} == {worktree.base}


def _hides_changes(host: Host, path: str) -> bool:
    """`git status` looks neither into a submodule's empty folder, nor at a file that it was told to pass over."""
    for row in filter(None, _git(host, path, "ls-files", "--stage", "-v", "-z").split("\0")):
        flag, mode, _ = row.split(" ", 2)
        place = os.path.join(path, row.partition("\t")[2])
        if (flag != "H" and os.path.lexists(place)) or (mode == _SUBMODULE and children(place)):
            return True
    return False


def _git(host: Host, folder: str, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _POINT_GIT_ELSEWHERE}
    done = runner.run(host, ["git", *arguments], cwd=folder, env=env, seconds=_GIT_SECONDS)
    if done.code != 0:
        raise Refused(f"`git {arguments[0]}` {done.ending(_GIT_SECONDS)}: {text.shorten(done.stderr.strip(), 300)}")
    return done.stdout.removesuffix("\n")


def _git_or_empty(host: Host, folder: str, *arguments: str) -> str:
    try:
        return _git(host, folder, *arguments)
    except Refused:
        return ""
