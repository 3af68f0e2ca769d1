"""The rules for paths and links, which one tree writer applies to every source."""

import os

from kit import Cli, GitHost, Marketplace, Plugin, Tree, read_tree, zipped


def test_git_trees_with_forbidden_names_are_refused(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/notes")

    for number, name in enumerate(["..", ".git", ".GIT", "git~1", ".g\u200cit"]):
        repo.commit_forged(Plugin("notes").skill(), name, tag=f"v{number}")
        assert cli.refused("add", f"acme/notes@v{number}", "--yes")["code"] == "unsafe-path", name

    assert not list(cli.root.rglob("planted"))


def test_names_that_are_twins_on_another_system_are_refused(cli: Cli) -> None:
    twins = [("README.md", "readme.md"), ("caf\u00e9", "cafe\u0301"), ("Docs/a", "docs/b"), ("data", "data/x")]
    messages = [
        "The path `readme.md` is the same as `README.md` on some file systems",
        "The path `caf\u00e9` is the same as `cafe\u0301` on some file systems",
        "The path `docs` is the same as `Docs` on some file systems",
        "The path `data` appears twice",
    ]

    for (first, second), message in zip(twins, messages, strict=True):
        (cli.cwd / "notes.zip").write_bytes(zipped(Plugin("notes").file(first).file(second)))
        error = cli.refused("add", "./notes.zip")
        assert error["code"] == "unsafe-path"
        assert error["message"] == message


def test_names_that_only_windows_forbids_install_elsewhere(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("notes").file("aux.md").file("what?.txt").file("a..b").file(".github/x").file(".gitkeep")
    host.publish(plugin)

    assert read_tree(cli.plugin("add", "acme/notes")["path"]) == plugin.entries


def test_links_inside_are_kept_and_links_to_shared_files_become_copies(cli: Cli, host: GitHost) -> None:
    def alpha() -> Plugin:
        return Plugin("alpha").file("README.md").link("docs/index.md", "../README.md").link("dangling", "absent")

    shared = Plugin("x", manifest=False).markdown("greet/SKILL.md").script("greet/run.sh")
    shop = Marketplace("shop", alpha().link("skills", "../../shared").link("LICENSE", "../../LICENSE"))
    cli.subscribe(shop.include("shared", shared).file("LICENSE", "terms"))
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"), "--name", "folder")

    from_git = cli.plugin("add", "alpha@shop", "--yes")
    from_folder = cli.plugin("add", "alpha@folder", "--name", "second", "--yes")

    assert read_tree(from_git["path"]) == alpha().include("skills", shared).file("LICENSE", "terms").entries
    assert from_folder["digest"] == from_git["digest"]


def test_a_link_that_leaves_the_source_refuses_the_plugin(cli: Cli, host: GitHost) -> None:
    marker = cli.cwd / "marker.txt"
    os.mkfifo(marker)  # Reading it would never return.
    escapes = {
        "absolute": Plugin("notes").link("notes.md", str(marker)),
        "relative": Plugin("notes").link("notes.md", "../marker.txt"),
        "chained": Plugin("notes").link("a/up", "..").link("notes.md", "a/up/../marker.txt"),
    }

    for name, plugin in escapes.items():
        host.repo(f"acme/{name}").release(plugin)
        for spec in (f"acme/{name}", plugin.write(cli.cwd / name)):
            error = cli.refused("add", spec, "--yes")
            assert error["code"] == "unsafe-link"
            target = f", for `{marker}`" if name == "absolute" else ""
            assert error["message"] == f"The link `notes.md` leaves its source{target}"


def test_a_copied_folder_link_that_loops_is_refused(cli: Cli, host: GitHost) -> None:
    tree = Tree().include("alpha", Plugin("alpha").link("lib", "../shared")).link("shared/again", "../alpha/lib/..")
    host.repo("acme/mono").commit(tree.include("beta", Plugin("beta").link("all", "..")), tag="v1.0.0")

    for folder in ("alpha", "beta"):
        assert cli.refused("add", "acme/mono", "--path", folder)["code"] == "unsafe-link"


def test_a_link_cannot_copy_a_checkouts_git_folder(cli: Cli) -> None:
    shop = Marketplace("shop", Plugin("alpha").link("notes.md", "../../.git/config")).file(".git/config", "secret")
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))

    result = cli.json("add", "alpha")

    assert read_tree(result["plugins"][0]["path"]) == Plugin("alpha").entries
    assert (
        result["warnings"][0] == "alpha: notes.md: this link's target is missing or ignored by git, so it is left out"
    )


def test_a_special_file_in_a_folder_is_refused(cli: Cli) -> None:
    os.mkfifo(Plugin("notes").write(cli.cwd / "notes") / "pipe")

    assert cli.refused("add", "./notes")["message"] == "The path `pipe` is a socket, pipe or device"


def test_an_entry_cannot_leave_its_marketplace(cli: Cli) -> None:
    outside = Plugin("outside").skill().write(cli.cwd / "outside")
    shop = Marketplace("shop").entry("up", "./../outside").entry("absolute", str(outside))
    cli.ok("marketplace", "add", shop.link("door", "../outside").entry("linked", "./door").write(cli.cwd / "shop"))

    codes = [cli.refused("add", f"{name}@shop")["code"] for name in ("up", "absolute", "linked")]

    assert codes == ["unsafe-path", "unsafe-path", "unsafe-link"]
