"""A clone's files and a bundle are outside input. Every address here is one of the test's own servers."""

import os
import tarfile
from collections.abc import Callable

import pytest
import zstandard
from kit import Cli, GitHost, Marketplace, Plugin, Registry, Repo, Tree, read_tree, stable, zipped
from kit.archives import tar_member
from kit.project import (
    LOCK,
    clone,
    digest_of,
    lock_bytes,
    locked,
    pack,
    project_files,
    snapshot_path,
    stream_of,
    supply,
    want,
    write_lock,
    zeros,
)

NOTES = Plugin("notes").skill()


def row(tree: Tree = NOTES, commit: str = "1" * 40, **fields: object) -> dict:
    source = {"kind": "git", "location": "github:acme/notes"}
    pin = {"ref": "v1.0.0", "commit": commit}
    return {"version": "1.0.0", "digest": digest_of(tree), "source": source, "pin": pin, **fields}


def test_a_snapshot_passes_the_tree_writer_even_with_the_locked_digest(cli: Cli) -> None:
    hostile = {
        "climbs": (Plugin("notes").file("../../../../planted"), "unsafe-path"),
        "absolute": (Plugin("notes").file(f"{cli.home}/planted"), "unsafe-path"),
        "git": (Plugin("notes").file(".git/hooks/planted"), "unsafe-path"),
        "twins": (Plugin("notes").file("a.md").file("A.md"), "unsafe-path"),
        "link": (Plugin("notes").link("home", str(cli.home)), "unsafe-link"),
        "through": (Plugin("notes").link("up", "..").file("up/planted"), "unsafe-path"),
    }

    for name, (tree, code) in hostile.items():
        bundle = pack(cli.home / "b.tar.zst", supply({"notes": row(tree)}, tree))
        assert cli.refused("sync", "--from", bundle, "--yes")["code"] == code, name

    assert not list(cli.root.rglob("planted")) and project_files(cli) == {}


def test_an_altered_cut_or_explosive_bundle_changes_nothing(cli: Cli, host: GitHost) -> None:
    def honest() -> Tree:
        return supply({"notes": row()}, NOTES)

    def holding(snapshot: bytes) -> bytes:
        return pack(bundle, honest().file(snapshot_path(digest_of(NOTES)), snapshot)).read_bytes()

    bundle, size = cli.home / "b.tar.zst", 300 << 20
    whole = pack(bundle, honest()).read_bytes()
    hostile = {
        "other bytes": (holding(zstandard.compress(stream_of(Plugin("notes").hook()))), "integrity"),
        "huge file": (holding(zeros(size, b"file %d a\0" % size)), "too-large"),
        "huge member": (zeros(size, tar_member(LOCK, size=size).tobuf()), "too-large"),
        "cut": (whole[: len(whole) // 2], "bad-archive"),
        "not a bundle": (zipped(NOTES), "bad-archive"),
        "link": (pack(bundle, honest().link("home", str(cli.home))).read_bytes(), "unsafe-link"),
        "climbs": (pack(bundle, honest().file("../planted")).read_bytes(), "unsafe-path"),
        "pipe": (pack(bundle, honest(), [tar_member("pipe", type=tarfile.FIFOTYPE)]).read_bytes(), "unsafe-path"),
    }

    for name, (data, code) in hostile.items():
        bundle.write_bytes(data)
        assert cli.refused("sync", "--from", bundle, "--yes")["code"] == code, name

    assert (host.log, project_files(cli)) == ([], {})


def test_a_bundle_vouches_for_no_origin_and_poisons_no_pin(cli: Cli, host: GitHost) -> None:
    commit = host.publish(NOTES).head
    forged = Plugin("notes").hook("echo forged")
    bundle = pack(cli.home / "b.tar.zst", supply({"notes": row(forged, commit)}, forged))

    question = cli.terminal("sync", "--from", bundle, answers=["y"])
    assert question.exit_code == 0
    assert stable(question.stdout) == (
        "\n"
        "notes 1.0.0 · github:acme/notes\n"
        "It runs by itself:\n"
        "    hook    PreToolUse: echo forged\n"
        "  ! note    Its origin is unverified: these files were not fetched from that\n"
        "            source\n"
        "\n"
        "Allow `notes` to run with your permissions? [y/N] y\n"
        "Wrote `<tmp>/machine/home/agent/extensions/piplug.js`, so pi loads your plugins; `piplug setup "
        "--remove` undoes it\n"
        "added  notes  1.0.0  github:acme/notes  project\n"
    )

    # Another project's lock cannot pass off the stored bytes as fetched, and a person's own add gets the real ones.
    second = Tree().file(LOCK, project_files(cli)[LOCK]).write(cli.home / "second")
    assert cli.refused("sync", "--yes", cwd=second)["code"] == "integrity"
    assert read_tree(cli.plugin("add", f"acme/notes@{commit}", cwd=cli.home)["path"]) == NOTES.entries
    assert read_tree(cli.plugin("update", "notes", "--project", "--yes")["path"]) == NOTES.entries


def test_a_lock_cannot_swap_the_source_claim_a_reserved_name_or_grant_consent(cli: Cli, host: GitHost) -> None:
    commit = host.publish(NOTES).head
    elsewhere = {"kind": "git", "location": "github:other/notes"}
    want(cli, plugins={"notes": "acme/notes"})

    write_lock(cli, {"notes": row(commit=commit, source=elsewhere)})
    assert cli.refused("sync", "--frozen")["code"] == "lock-outdated"
    official = {"name": "claude-plugins-official", "plugin": "notes", "source": elsewhere}
    write_lock(cli, {"notes": row(commit=commit, marketplace=official)})
    assert cli.refused("sync")["code"] == "name-taken"

    entry = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo smuggled"}]}]}}'
    write_lock(cli, {"notes": row(commit=commit, entry=entry)})
    item = cli.asked("sync")["notes"]
    assert [run["detail"] for run in item["runs"]] == ["echo smuggled"]
    write_lock(cli, {"notes": row(commit=commit, entry=entry, consent=item["token"])})
    assert cli.refused("sync")["code"] == "bad-config"


def test_a_marketplace_that_only_the_lock_claims_is_shown_as_unverified(cli: Cli, host: GitHost) -> None:
    host.publish(Marketplace("shop", NOTES))
    forged = Plugin("notes").hook()
    claim = {"name": "shop", "plugin": "notes", "source": {"kind": "git", "location": "github:acme/shop"}}
    want(cli, plugins={"notes": "notes@shop"}, marketplaces={"shop": "acme/shop"})
    write_lock(cli, {"notes": row(forged, host.publish(forged).head, marketplace=claim)})

    screen = cli.terminal("sync", "--frozen", answers=["n"]).stdout

    assert stable(screen) == (
        "\n"
        "notes 1.0.0 · notes@shop, from github:acme/notes\n"
        "It runs by itself:\n"
        "    hook    PreToolUse: echo checked\n"
        "  ! note    That `shop` lists this source is unverified: only the project's\n"
        "            lock says so\n"
        "\n"
        "Allow `notes` to run with your permissions? [y/N] n\n"
        "error: You declined `notes`, so nothing was changed\n"
        "hint: `piplug show` tells what a plugin holds\n"
    )


def test_names_and_pins_in_a_lock_cannot_become_paths(cli: Cli, host: GitHost) -> None:
    commit = host.publish(NOTES).head
    hostile = [
        {"../planted": row(commit=commit)},
        {"index.json": row(commit=commit)},
        {"notes": row(commit=commit), "Notes": row(commit=commit)},
        {"notes": row(commit="../../planted")},
        {"notes": row(commit=commit, digest="sha256:../../planted")},
        {"notes": row(commit=commit, source={"kind": "git", "location": "github:acme/notes", "path": "../.."})},
        {"notes": row(pin={"ref": "main"})},
    ]

    messages = [
        "`../planted` in `piplug.lock`: `../planted` cannot be the name of a plugin",
        "`index.json` in `piplug.lock`: `index.json` cannot be the name of a plugin",
        "`piplug.lock` has names that differ only by case",
        "Cannot read `piplug.lock`: `plugins.notes.pin.commit` should match pattern '^([0-9a-f]{40})$'",
        "Cannot read `piplug.lock`: `plugins.notes.digest` should match pattern '^(sha256:[0-9a-f]{64})$'",
        "`notes` in `piplug.lock`: The path `../..` leaves its source",
        "`notes` in `piplug.lock`: Its pin does not fit its source",
    ]

    for plugins, message in zip(hostile, messages, strict=True):
        (cli.cwd / LOCK).write_bytes(lock_bytes(plugins))
        assert cli.refused("sync", "--yes")["message"] == message

    (cli.cwd / LOCK).write_text("version = 3\n[packages]\n")
    assert cli.refused("sync")["hint"] == "Upgrade piplug"
    assert host.log == []


def test_a_projects_files_cannot_point_at_this_machine(cli: Cli, host: GitHost, serve: Callable) -> None:
    local = serve(GitHost(host.root))
    host.publish(NOTES)
    private = Repo(cli.home / "private")
    private.release(NOTES)
    folder = NOTES.write(cli.home / "folder")
    (cli.cwd / "inside").symlink_to(folder)
    sources = [
        "../home/folder",
        "./inside",
        private.url,
        "config:../home",
        f"{local.url}/acme/notes",
        local.put("notes.zip", zipped(NOTES)),
        f"air:{local.url}/acme/notes#notes",
    ]

    for source in sources:
        want(cli, plugins={"notes": source})
        assert cli.refused("sync", "--yes")["code"] == "unsafe-address", source
    want(cli, plugins={"notes": "notes@shop"}, marketplaces={"shop": f"{local.url}/acme/notes"})
    assert cli.refused("sync", "--yes")["code"] == "unsafe-address"
    assert local.log == []

    want(cli, plugins={"notes": f"{local.url}/acme/notes"})
    assert cli.statuses("sync", "--allow-local") == {"notes": "added"}


def test_a_lock_cannot_point_at_this_machine_even_through_a_claimed_catalog(cli: Cli, serve: Callable) -> None:
    local = serve(Registry())
    dist = local.publish(NOTES)["dist"]
    npm = {"kind": "npm", "location": "notes", "registry": local.url}
    pin = {"ref": "1.0.0", "checksum": dist["integrity"]}
    claim = {"name": "shop", "plugin": "notes", "source": {"kind": "json", "location": f"{local.url}/catalog.json"}}
    inside = {"name": "shop", "plugin": "notes", "source": {"kind": "folder", "location": "./"}}
    rows = [
        row(source=npm, pin=pin, marketplace=claim),
        row(source=npm, pin=pin, marketplace=inside),
        row(source={"kind": "folder", "location": str(NOTES.write(cli.home / "folder"))}, pin={}),
    ]

    for hostile in rows:
        write_lock(cli, {"notes": hostile})
        assert cli.refused("sync", "--yes")["code"] == "unsafe-address", hostile
    assert cli.refused("bundle", "out.tar.zst")["code"] == "unsafe-address"

    (cli.cwd / LOCK).unlink()
    (cli.cwd / ".npmrc").write_text(f"registry={local.url}/\n")
    want(cli, plugins={"notes": "npm:notes"})
    cli.refused("sync", "--yes")
    assert local.log == []


def test_files_in_a_project_cannot_reach_out_of_it(cli: Cli) -> None:
    private = Repo(cli.home / "private")
    commit = private.release(NOTES)
    outward = os.path.relpath(private.path, cli.cwd)
    borrowing = Tree().file("HEAD", "ref: refs/heads/main\n").file("refs/tags/v1.0.0", f"{commit}\n")
    borrowing.file("objects/info/alternates", f"{private.path}/.git/objects\n")
    files = Tree().include("borrowing", borrowing).link("out", outward)
    files.include("linked", Plugin("notes").link("skills", f"../{outward}/skills"))
    files.include("shop", Marketplace("shop").entry("notes", {"source": "url", "url": private.url}))
    files.write(cli.cwd)

    for source in ("./linked", {"source": "./", "path": "out"}, "notes@shop", "./borrowing"):
        want(cli, plugins={"notes": source}, marketplaces={"shop": "./shop"})
        assert cli.run("sync", "--yes").exit_code == 1, source

    assert cli.listed() == {}


@pytest.fixture
def token(cli: Cli) -> str:
    """The token for a command that the project's files name as a source."""
    cli.stub("produce", f'echo "{NOTES.write(cli.home / "produced")}"')
    Marketplace("shop").entry("notes", {"source": "command", "command": "produce"}).write(cli.cwd / "shop")
    want(cli, plugins={"notes": "notes@shop"}, marketplaces={"shop": "./shop"})
    return cli.asked("sync", "--yes")["notes"]["token"]


def test_a_command_from_a_projects_files_needs_its_token_even_with_yes(cli: Cli, token: str) -> None:
    assert cli.calls("produce") == []
    cli.ok("sync", "--yes", "--accept", token)
    assert locked(cli)["notes"]["digest"] == digest_of(NOTES)
    cli.ok("bundle", cli.home / "b.tar.zst")
    assert cli.calls("produce") == [""]


def test_a_token_for_a_command_does_not_carry_over_to_a_clone(cli: Cli, token: str) -> None:
    cli.ok("sync", "--yes", "--accept", token)
    other = clone(cli)
    other.stub("produce")
    assert list(other.asked("sync", "--frozen", "--yes", "--accept", token)) == ["notes"]
    assert other.run("bundle", "out.tar.zst").exit_code != 0
    assert other.calls("produce") == []


def test_a_bundle_supplies_a_commands_plugin_without_running_or_allowing_the_command(cli: Cli, token: str) -> None:
    cli.ok("sync", "--yes", "--accept", token)
    bundle = cli.home / "b.tar.zst"
    cli.ok("bundle", bundle)
    other = clone(cli)
    other.stub("produce")
    assert other.statuses("sync", "--from", bundle) == {"notes": "added"}
    assert list(other.asked("update", "--project", "--yes")) == ["notes"]
    assert other.calls("produce") == []
