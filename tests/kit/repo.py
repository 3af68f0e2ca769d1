"""Repositories made by the real git."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from kit.plugin import Plugin, Tree

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Tests" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tests@example.test" for role in ("AUTHOR", "COMMITTER")},
}


class Repo:
    """A checkout on branch `main`. `url` is the address that a test gives to piplug."""

    def __init__(self, path: Path, url: str = "") -> None:
        self.path = path
        self.url = url or path.as_uri()
        path.mkdir(parents=True)
        self.git("init", "--template=", "--initial-branch=main")

    def git(self, *args: str, input: bytes | None = None) -> str:
        done = subprocess.run(["git", *args], cwd=self.path, env=GIT_ENV, input=input, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    @property
    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    def commit(self, tree: Tree, *, tag: str = "", submodules: dict[str, tuple[str, str]] | None = None) -> str:
        """Commit exactly these files and return the id. `submodules` maps a path to an address and a commit."""
        for child in self.path.iterdir():
            if child.is_symlink() or child.is_file():
                child.unlink()
            elif child.name != ".git":
                shutil.rmtree(child)
        tree.write(self.path)
        for path, (url, _) in (submodules or {}).items():
            with (self.path / ".gitmodules").open("a") as modules:
                modules.write(f'[submodule "{path}"]\n\tpath = {path}\n\turl = {url}\n')
        self.git("add", "--all", "--force")
        for path, (_, commit) in (submodules or {}).items():
            self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        self.git("-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message=Change")
        if tag:
            self.tag(tag)
        return self.head

    def release(self, plugin: Plugin) -> str:
        """Commit a plugin and tag it `v<its version>`."""
        return self.commit(plugin, tag=f"v{plugin.version}")

    def tag(self, name: str, commit: str = "HEAD", *, annotated: bool = False) -> None:
        """Make a tag, or move it."""
        self.git("tag", "--force", *(["--message=Release"] if annotated else []), name, commit)

    def branch(self, name: str, commit: str = "HEAD") -> None:
        self.git("update-ref", f"refs/heads/{name}", commit)

    def commit_forged(self, tree: Tree, *folders: str, tag: str) -> None:
        """Commit `tree` plus a file below `folders`, whose names git itself would refuse."""

        def store(kind: str, data: bytes) -> bytes:
            return bytes.fromhex(self.git("hash-object", "-w", "--literally", "-t", kind, "--stdin", input=data))

        self.commit(tree)
        listing = b"100644 planted\0" + store("blob", b"planted\n")
        for folder in reversed(folders):
            listing = b"40000 %s\0%s" % (folder.encode(), store("tree", listing))
        show = ["git", "cat-file", "tree", "HEAD"]
        honest = subprocess.run(show, cwd=self.path, env=GIT_ENV, capture_output=True, check=True).stdout
        self.tag(tag, self.git("commit-tree", "-m", "Forged", store("tree", listing + honest).hex()))
