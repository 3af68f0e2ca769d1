"""The pack reader against the real git, on packs that git made from seeded random histories."""

from __future__ import annotations

import random
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from kit import Repo, Tree
from kit.repo import GIT_ENV

from piplug.git.pack import Spool, Unpacker
from piplug.git.stream import Stream


def git(repo: Repo, *args: str) -> bytes:
    return subprocess.run(["git", *args], cwd=repo.path, env=GIT_ENV, input=b"", capture_output=True, check=True).stdout


@pytest.mark.parametrize("seed", range(3))
def test_every_object_is_read_as_git_reads_it(tmp_path: Path, seed: int) -> None:
    choose, repo = random.Random(seed), Repo(tmp_path / "repo")
    # Sizes on both sides of a delta's longest copy, of a chunk, and of what is kept in memory.
    files = {f"folder-{size % 3}/{size}": choose.randbytes(size) for size in (0, 15, 16, 2048, 70_000, 1_100_000)}
    for _ in range(5):
        tree = Tree()
        for name, data in files.items():
            at = choose.randint(0, len(data))
            tree.file(name, data)
            files[name] = data[:at] + choose.randbytes(choose.randrange(200)) + data[at + choose.randrange(50) :]
        repo.commit(tree)
    repo.tag("v1", annotated=True)
    expected, listing = {}, Stream([git(repo, "cat-file", "--batch", "--batch-all-objects")])
    while listing.more():
        name, kind, size = bytes(iter(listing.byte, 10)).decode().split()
        expected[name] = kind, listing.read(int(size) + 1)[:-1]

    for options in (["--delta-base-offset"], [], ["--compression=0"]):
        pack, step = git(repo, "pack-objects", "--all", "--stdout", *options), choose.choice([61, 8191, 65515])
        assert len(pack) < sum(len(data) for _, data in expected.values()) / 2, "git made no deltas"
        with closing(Spool()) as spool:
            found = Unpacker(spool, 1 << 30).unpack(Stream(pack[at : at + step] for at in range(0, len(pack), step)))
            assert {n: (o.kind, b"".join(spool.read(o.place, 0, o.size))) for n, o in found.items()} == expected
