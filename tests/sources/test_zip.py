"""Plugins from zip archives."""

import hashlib
import stat
import zipfile

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree, zipped
from kit.archives import zip_member


def save(cli: Cli, data: bytes, name: str = "notes") -> str:
    (cli.cwd / f"{name}.zip").write_bytes(data)
    return f"./{name}.zip"


def test_zips_install_as_github_finder_and_windows_make_them(cli: Cli) -> None:
    plugins = {name: Plugin(name).skill() for name in ("flat", "github", "finder", "windows", "unflagged")}
    plugins["github"].script("hooks/run.sh")
    folder = (zip_member("github-1.0.0/", stat.S_IFDIR | 0o755), b"")
    resource_fork = (zip_member("__MACOSX/finder/._skills"), b"\0\5\26\7")
    dos = [(zip_member(path.replace("/", "\\")), file.data) for path, file in plugins["windows"].entries.items()]
    for member, _ in dos:
        member.create_system, member.external_attr = 0, 0x20
    archives = {
        "flat": zipped(plugins["flat"]),
        "github": zipped(plugins["github"], "github-1.0.0", [folder]),
        "finder": zipped(plugins["finder"], "finder", [resource_fork]),
        "windows": zipped(Tree(), extra=dos),
        "unflagged": zipped(plugins["unflagged"], extra=[(zip_member("caf##.md"), b"x")]).replace(
            b"caf##", "café".encode()
        ),
    }
    plugins["unflagged"].file("café.md", "x")

    rows = cli.json("add", *(save(cli, data, name) for name, data in archives.items()), "--yes")["plugins"]

    assert {row["name"]: read_tree(row["path"]) for row in rows} == {n: p.entries for n, p in plugins.items()}
    assert all(path.stat().st_mode & stat.S_IRUSR for path in (cli.store / "windows").rglob("*"))


def test_a_single_component_folder_is_not_mistaken_for_a_wrapper(cli: Cli) -> None:
    plugin = Plugin("notes", manifest=False).skill()

    row = cli.plugin("add", save(cli, zipped(plugin)))

    assert (row["name"], read_tree(row["path"])) == ("notes", plugin.entries)


def test_sha256_is_checked_for_a_spec_and_for_an_entry(cli: Cli, host: GitHost) -> None:
    data = zipped(Plugin("notes").skill())
    url, right, wrong = host.put("notes.zip", data), hashlib.sha256(data).hexdigest(), "0" * 64
    shop = Marketplace("shop").entry("good", {"source": "archive", "url": url, "sha256": right.upper()})
    shop.entry("bad", {"source": "archive", "url": url, "sha256": wrong})
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))

    error = cli.refused("add", url, "--sha256", wrong)
    assert error["code"] == "integrity"
    assert error["message"] == f"`{url}` has the SHA-256 {right}, not {wrong}"
    assert cli.refused("add", "bad")["code"] == "integrity"
    assert cli.plugin("add", url, "--sha256", right)["digest"] == cli.plugin("add", "good")["digest"]


def test_update_downloads_a_zip_again(cli: Cli, host: GitHost) -> None:
    cli.ok("add", host.put("notes.zip", zipped(Plugin("notes").skill())))
    host.put("notes.zip", zipped(Plugin("notes").skill("other")))

    assert cli.statuses("update") == {"notes": "updated"}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_one_bad_member_refuses_the_whole_archive(cli: Cli) -> None:
    cli.ok("add", Plugin("beta").file("note.txt").write(cli.cwd / "beta"))
    members = [
        ("unsafe-path", zip_member("alpha/../beta/note.txt")),
        ("unsafe-path", zip_member("alpha\\..\\..\\planted")),
        ("unsafe-path", zip_member(f"{cli.cwd}/planted")),
        ("unsafe-path", zip_member("alpha/.git/config")),
        ("unsafe-path", zip_member("alpha/skills/greet/SKILL.md")),
        ("unsafe-link", zip_member("alpha/link", stat.S_IFLNK | 0o777)),
        ("unsafe-path", zip_member("alpha/pipe", stat.S_IFIFO | 0o644)),
        ("bad-archive", zip_member("alpha/packed", method=zipfile.ZIP_BZIP2)),
    ]

    for code, member in members:
        error = cli.refused("add", save(cli, zipped(Plugin("alpha").skill(), "alpha", [(member, b"skills")])), "--yes")
        assert error["code"] == code, member.filename

    assert not list(cli.root.rglob("planted"))


def test_a_damaged_zip_is_a_clear_error(cli: Cli) -> None:
    stored = zipped(Plugin("notes"), extra=[(zip_member("data", method=zipfile.ZIP_STORED), b"honest")])

    for data in (b"<html>", stored[:-30], stored.replace(b"honest", b"forged")):
        assert cli.refused("add", save(cli, data))["code"] == "bad-archive"


def test_an_entrys_headers_are_not_sent_and_it_is_told_so(cli: Cli, host: GitHost) -> None:
    source = {"source": "archive", "url": host.put("notes.zip", zipped(Plugin("notes", manifest=False).skill()))}
    headers = {"headers": {"Authorization": "Bearer dummy-token"}, "headersHelper": str(cli.stub("helper"))}
    cli.ok(
        "marketplace", "add", Marketplace("shop").entry("notes", source, strict=False, **headers).write(cli.cwd / "s")
    )

    warnings = " ".join(cli.json("add", "notes", "--yes")["warnings"])

    assert warnings == (
        "notes: .claude-plugin/marketplace.json: in the entry, `headers` and `headersHelper` are not used: "
        "piplug sends no credentials"
    )
    assert (host.credentials_seen(), cli.calls("helper")) == (set(), [])
    assert b"dummy-token" not in cli.index.read_bytes()
