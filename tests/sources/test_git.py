"""Every way to name git content, and what arrives."""

import os

from kit import Cli, GitHost, Plugin, Repo, Tree, read_tree, stable


def test_add_stores_the_tagged_files_under_name_and_commit(cli: Cli, host: GitHost) -> None:
    plugin = (
        Plugin("notes", "1.2.0").skill().script("scripts/run.sh").file("data/café.bin", b"\0\r\n\xff").file("e", "")
    )
    commit = host.publish(plugin).head

    row = cli.plugin("add", "github:acme/notes", "--yes")

    expected = {
        "name": "notes",
        "status": "added",
        "enabled": True,
        "origin": "piplug",
        "scope": "user",
        "source": "github:acme/notes",
        "ref": "v1.2.0",
        "version": "1.2.0",
        "sha": commit,
        "commit": commit,
        "path": str(cli.store / "notes" / commit),
    }
    assert {key: row[key] for key in expected} == expected
    assert read_tree(row["path"]) == plugin.entries
    assert cli.plugin("add", "acme/notes") == row | {"status": "current"}


def test_shorthand_urls_and_refs_name_the_same_content(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    specs = ["acme/notes", "github:acme/notes@v1.0.0", f"{repo.url}.git@{repo.head}", repo.path.as_uri()]

    rows = [cli.plugin("show", spec) for spec in specs]

    assert {row["commit"] for row in rows} == {repo.head}
    assert len({row["digest"] for row in rows}) == 1
    assert cli.installed() == []


def test_a_subfolder_comes_from_path_or_a_pasted_github_address(cli: Cli, host: GitHost) -> None:
    alpha, beta = Plugin("alpha").skill("a"), Plugin("beta").skill("b")
    host.repo("acme/mono").commit(Tree().include("plugins/alpha", alpha).include("plugins/beta", beta), tag="v1.0.0")

    first = cli.plugin("add", "acme/mono", "--path", "plugins/alpha")
    second = cli.plugin("add", "https://github.com/acme/mono/tree/v1.0.0/plugins/beta")
    missing = cli.refused("add", "acme/mono", "--path", "plugins/gamma")

    assert (first["name"], read_tree(first["path"])) == ("alpha", alpha.entries)
    assert (second["name"], read_tree(second["path"])) == ("beta", beta.entries)
    assert missing["code"] == "not-found"
    assert missing["message"] == "The source has no folder `plugins/gamma`"


def test_a_local_checkout_gives_only_its_committed_files(cli: Cli) -> None:
    plugin = Plugin("notes").skill().file(".gitignore", ".env\nnode_modules/\n")
    repo = Repo(cli.cwd / "notes")
    commit = repo.release(plugin)
    Tree().file(".env").file("node_modules/a/index.js").file("draft.md").file("skills/greet/SKILL.md").write(repo.path)

    row = cli.plugin("add", "./notes")

    assert (row["ref"], row["sha"]) == ("v1.0.0", commit)
    assert read_tree(row["path"]) == plugin.entries


def test_a_plain_folder_is_copied_without_what_git_ignores(cli: Cli) -> None:
    plugin = Plugin("notes").skill().file(".gitignore", ".env\nbuild/\n").file("docs/.gitignore", "*.tmp\n")
    folder = plugin.write(cli.cwd / "notes")
    Tree().file(".env").file("build/out.txt").file("docs/a.tmp").file("docs/.git/config").write(folder)

    row = cli.plugin("add", "./notes")
    assert row["digest"] == f"sha256:{row['sha']}"
    assert read_tree(row["path"]) == plugin.entries

    plugin.skill("more").write(folder)
    updated = cli.plugin("update", "notes", cwd=cli.home)
    assert (updated["status"], read_tree(updated["path"])) == ("updated", plugin.entries)


def test_a_public_source_needs_no_git_program(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())

    assert cli.statuses("add", "acme/notes", env={"PATH": str(cli.bin)}) == {"notes": "added"}


def test_line_ending_settings_filters_and_hooks_never_touch_the_bytes(cli: Cli, host: GitHost) -> None:
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    plugin = Plugin("notes").skill().file("model.bin", pointer).file("extra.md")
    plugin.file(".gitattributes", "*.md text eol=crlf\n*.bin filter=lfs\nextra.md export-ignore\n")
    host.publish(plugin)
    cli.git_config("core", autocrlf="true", hooksPath=cli.bin)
    cli.git_config('filter "lfs"', smudge=cli.stub("smudge"), required="true")
    cli.stub("post-checkout")

    result = cli.json("add", "acme/notes")

    assert read_tree(result["plugins"][0]["path"]) == plugin.entries
    assert cli.calls("smudge") == cli.calls("post-checkout") == []
    assert result["warnings"] == [
        "notes: Git LFS files are left as pointers: `model.bin`",
    ]


def test_a_submodule_with_components_follows_its_recorded_commit(cli: Cli, host: GitHost) -> None:
    skills = host.repo("acme/skills")
    old, new, _ = (skills.commit(Plugin("s", manifest=False).markdown(f"{name}/SKILL.md")) for name in "abc")
    repo = host.repo("acme/alpha")
    vendor = ("https://git.test/acme/absent", old)
    repo.commit(Plugin("alpha"), tag="v1.0.0", submodules={"skills": (skills.url, old), "vendor/lib": vendor})

    added = cli.json("add", "acme/alpha")
    assert sorted(read_tree(added["plugins"][0]["path"])) == [
        ".claude-plugin/plugin.json",
        ".gitmodules",
        "skills/a/SKILL.md",
    ]
    assert added["warnings"] == [
        "alpha: vendor/lib: this submodule holds no component, so it is not fetched",
    ]
    assert not [request for request in host.log if "absent" in request.path]

    repo.commit(Plugin("alpha"), tag="v1.1.0", submodules={"skills": ("../skills", new)})
    assert os.listdir(cli.plugin("update", "alpha")["path"] + "/skills") == ["b"]


def test_a_remote_submodule_cannot_name_a_local_repository(cli: Cli, host: GitHost) -> None:
    private = Repo(cli.home / "private")
    commit = private.commit(Tree().file("secret/SKILL.md"))
    host.repo("acme/alpha").commit(Plugin("alpha"), tag="v1.0.0", submodules={"skills": (private.url, commit)})

    assert cli.refused("add", "acme/alpha")["code"] == "unsafe-address"


def test_a_subfolder_is_fetched_without_the_rest_of_a_large_repository(cli: Cli, host: GitHost) -> None:
    alpha = Plugin("alpha").skill()
    host.repo("acme/mono").commit(Tree().include("alpha", alpha).file("big.bin", os.urandom(3 << 20)), tag="v1.0.0")

    row = cli.plugin("add", "acme/mono", "--path", "alpha")

    assert read_tree(row["path"]) == alpha.entries
    assert host.bytes_sent < 100_000


def test_many_plugins_are_added_all_or_nothing(cli: Cli, host: GitHost) -> None:
    for name in ("alpha", "beta"):
        host.publish(Plugin(name).skill())

    error = cli.refused("add", "acme/alpha", "acme/absent", "acme/beta")

    assert error["code"] == "not-found"
    assert (
        stable(error["message"])
        == "`github:acme/absent`: `http://127.0.0.1:<port>/acme/absent.git` answered HTTP 404: not found"
    )
    assert cli.statuses("add", "acme/alpha", "acme/beta", "acme/alpha") == {"alpha": "added", "beta": "added"}


def test_a_known_pin_needs_no_network(cli: Cli, host: GitHost) -> None:
    spec = f"acme/notes@{host.publish(Plugin('notes').skill()).head}"
    cli.ok("add", spec)
    host.log.clear()

    assert cli.statuses("add", spec) == {"notes": "current"}
    assert cli.statuses("update") == {"notes": "pinned"}
    assert cli.plugin("show", "notes")["provides"]["skills"] == ["notes:greet"]
    assert host.log == []


def test_specs_that_name_nothing_get_one_clear_error(cli: Cli, host: GitHost) -> None:
    host.repo("acme/empty")
    expected = {"": "invalid-spec", "github:acme": "invalid-spec", "./absent": "not-found", "npm:": "invalid-spec"}

    assert {spec: cli.refused("add", spec)["code"] for spec in expected} == expected
    assert cli.refused("add", "acme/empty")["message"] == "`github:acme/empty` has no commits on a default branch"


def test_a_plugin_folder_that_looks_like_a_bare_repository_is_read_as_files(cli: Cli) -> None:
    plugin = Plugin("notes").skill().file("HEAD", "ref: refs/heads/main\n").file("objects/keep").file("refs/keep")

    assert read_tree(cli.plugin("add", plugin.write(cli.cwd / "notes"))["path"]) == plugin.entries
