"""A git server that speaks the protocol well, and sends objects that are missing, wrong or endless."""

from __future__ import annotations

import pytest
from kit import Cli, GitHost, Reply, read_tree
from kit import packs as p
from kit.packs import FILE, FOLDER, LINK, SUBMODULE, Object
from kit.plugin import File

TEXT = p.blob(b"---\ndescription: For tests\n---\nSay hello.\n")
ROOT = p.tree([(FILE, "SKILL.md", TEXT)])
COMMIT = p.commit(ROOT)
WHOLE = [COMMIT.packed, ROOT.packed, TEXT.packed]
MEGABYTE = p.blob(bytes(1 << 20))


def offer(host: GitHost, commit: Object, pack: bytes) -> str:
    """Answer every fetch with this pack. Returns the spec."""
    refs = p.packet(f"{commit.id} refs/heads/main\n".encode()) + b"0000"
    abilities = p.packet(b"version 2\n") + p.packet(b"fetch=shallow filter\n") + b"0000"
    host.answer = lambda request: Reply(
        body=p.fetch_answer(pack) if b"command=fetch" in request.body else refs if request.body else abilities,
        headers={"Content-Type": "application/x-git-upload-pack-advertisement"},
    )
    return f"acme/notes@{commit.id}"


def offer_tree(host: GitHost, root: Object, *others: Object) -> str:
    commit = p.commit(root)
    return offer(host, commit, p.pack(held.packed for held in (commit, root, *others)))


@pytest.fixture(autouse=True)
def bounded(cli: Cli) -> None:
    """A command that runs away dies of these limits, and so fails its test without hurting the machine."""
    cli.inject("""
        import resource
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500 << 20, 500 << 20))
    """)


def test_a_delta_may_come_before_its_base(cli: Cli, host: GitHost) -> None:
    base = p.blob(b"xx" + TEXT.data)
    records = [p.delta(base, len(TEXT.data), p.copy(2, len(TEXT.data))), COMMIT.packed, ROOT.packed, base.packed]

    row = cli.plugin("add", offer(host, COMMIT, p.pack(records)))

    assert read_tree(row["path"]) == {"SKILL.md": File(TEXT.data)}


BROKEN = {
    "no tree": p.pack([COMMIT.packed, TEXT.packed]),
    "no blob": p.pack(WHOLE[:2]),
    "another blob": p.pack([*WHOLE[:2], p.blob(b"Something else.").packed]),
    "the blob as a tag": p.pack([*WHOLE[:2], p.record("tag", TEXT.data)]),
    "fewer objects than stated": p.pack(WHOLE, count=4),
    "a size that is too small": p.pack([*WHOLE[:2], p.record("blob", TEXT.data, size=3)]),
    "a size that is too large": p.pack([*WHOLE[:2], p.record("blob", TEXT.data, size=5000)]),
    "a megabyte behind a small size": p.pack([*WHOLE, p.record("blob", MEGABYTE.data, size=10)]),
    "corrupt zlib": p.pack([*WHOLE[:2], TEXT.packed[:-4] + b"\0\0\0\0"]),
    "a delta with no base": p.pack([*WHOLE[:2], p.delta(MEGABYTE, 1, p.copy(0, 1))]),
    "a delta that is its own base": p.pack([*WHOLE[:2], p.record("offset-delta", b"\1\1\1x", base=p.distance(0))]),
    "a delta that reads past its base": p.pack([*WHOLE, p.delta(TEXT, 500, p.copy(0, 500))]),
    "a delta that outgrows its size": p.pack([*WHOLE, MEGABYTE.packed, p.delta(MEGABYTE, 9, p.copy(0, 1 << 20) * 999)]),
    "no pack": b"<html>Please sign in</html>",
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_pack_with_a_missing_or_wrong_object_installs_nothing(cli: Cli, host: GitHost, fault: str) -> None:
    assert cli.refused("add", offer(host, COMMIT, BROKEN[fault]))["code"] == "bad-repository"
    assert host.requests < 15


def test_another_commit_is_not_taken_for_the_pinned_one(cli: Cli, host: GitHost) -> None:
    pinned = p.commit(p.tree([]))

    error = cli.refused("add", offer(host, pinned, p.pack(WHOLE)))

    assert (error["code"], error["message"]) == ("not-found", f"The repository has no commit {pinned.id}")


@pytest.mark.parametrize(
    "root",
    [
        Object("tree", b"100644 cut\0short"),
        Object("tree", b"not-a-mode name\0" + bytes(20)),
        Object("tree", b"77777777777777777777777 name\0" + bytes(20)),
        p.tree([(FILE, "twice", TEXT), (FOLDER, "twice", ROOT)]),
        p.tree([(FILE, "a/b", TEXT)]),
        p.tree([(FOLDER, "blob", TEXT)]),
        p.tree([(FILE, "tree", ROOT)]),
        p.tree([("20644", "device", TEXT)]),
        TEXT,
    ],
    ids=lambda root: root.id[:7],
)
def test_a_malformed_tree_is_refused(cli: Cli, host: GitHost, root: Object) -> None:
    assert cli.refused("add", offer_tree(host, root, ROOT, TEXT))["code"] in ("unsafe-path", "bad-repository")


ENDLESS = {
    "one delta of a terabyte": p.pack([*WHOLE, MEGABYTE.packed, p.delta(MEGABYTE, 1 << 40, p.copy(0, 1 << 20) * 9999)]),
    "many deltas": p.pack([*WHOLE, MEGABYTE.packed, *[p.delta(MEGABYTE, 200 << 20, p.copy(0, 1 << 20) * 200)] * 999]),
    "a blob of an exabyte": p.pack([*WHOLE, p.record("blob", b"", size=1 << 60)]),
    "four billion objects": p.pack(WHOLE, count=2**32 - 1),
}


@pytest.mark.parametrize("fault", ENDLESS)
def test_a_pack_that_expands_without_bound_is_refused(cli: Cli, host: GitHost, fault: str) -> None:
    assert cli.refused("add", offer(host, COMMIT, ENDLESS[fault]))["code"] == "too-large"


def test_a_small_delta_of_millions_of_tiny_steps_is_refused(cli: Cli, host: GitHost) -> None:
    pack = p.pack([*WHOLE, p.delta(TEXT, 10_000_000, b"\x90\x01" * 10_000_000)])

    assert cli.refused("add", offer(host, COMMIT, pack))["code"] in ("too-large", "bad-repository")


EMPTY, NOWHERE = p.tree([]), p.blob(b"../" * 7 + b"nowhere")
LEAVES = {
    "files": (FILE, TEXT),
    "folders": (FOLDER, EMPTY),
    "submodules": (SUBMODULE, COMMIT),
    "links": (LINK, NOWHERE),
}


@pytest.mark.parametrize("leaves", LEAVES)
def test_a_tree_of_a_billion_entries_in_a_few_objects_is_refused(cli: Cli, host: GitHost, leaves: str) -> None:
    """The links dangle outside the plugin, so that, like submodules, none of them becomes a file."""
    mode, leaf = LEAVES[leaves]
    levels = [p.tree((mode, f"n{number}", leaf) for number in range(2000))]
    for _ in range(6):
        levels.append(p.tree((FOLDER, f"d{number}", levels[-1]) for number in range(10)))
    spec = offer_tree(host, p.tree([(FOLDER, "plugin", levels[-1])]), *levels, TEXT, EMPTY, NOWHERE)

    assert cli.refused("add", spec, "--path", "plugin")["code"] == "too-large"


def test_a_tree_thousands_of_folders_deep_is_refused(cli: Cli, host: GitHost) -> None:
    levels = [ROOT]
    for _ in range(3000):
        levels.append(p.tree([(FOLDER, "d", levels[-1])]))

    assert cli.refused("add", offer_tree(host, *reversed(levels), TEXT))["code"] == "unsafe-path"
