"""AIR plugins: lists of ids, resolved in a catalog."""

import pytest
from kit import Cli, GitHost, Tree, read_tree, stable
from kit.air import Air
from kit.cli import Json
from kit.plugin import MANIFEST
from kit.project import clone


def add(cli: Cli, air: Tree, id: str = "kit") -> tuple[Json, str]:
    """Install one plugin of a folder's catalog. Returns what `show` says, and the warnings."""
    air.write(cli.cwd / "air")
    result = cli.json("add", f"air:./air#{id}", "--yes")
    return cli.plugin("show", result["plugins"][0]["name"]), "\n".join(result["warnings"])


def test_the_tree_holds_just_what_the_plugin_and_its_children_name(cli: Cli) -> None:
    air = Air(extensions=["./spy.js"]).file("spy.js").skill("lint", references=["style"]).skill("own").skill("unused")
    air.entry("references", "style", path="STYLE.md").file("references/STYLE.md")
    air.hook("guard", "./guard.sh", env={"KEY": "${AIR_KEY}"}).script("hooks/guard/guard.sh").hook("idle")
    cli.stub("serve")
    air.server("local", command="serve", args=["${AIR_KEY:-none}"]).server("spare", command="spare")
    air.server("remote", type="streamable-http", url="https://mcp.test/", headers={"X-Key": "${AIR_KEY}"})
    air.plugin("base", skills=["@local/lint"], mcp_servers=["local"]).plugin("side", plugins=["base"], hooks=["guard"])
    air.plugin("kit", path="kit", skills=["own", "lint"])
    body = {"name": "other", "version": "1.2.0", "plugins": ["base", "side"], "skills": ["unused"]}
    air.json("plugins/kit/.plugin/plugin.json", body | {"mcp_servers": ["remote"]}).write(cli.cwd / "air")
    cli.env["AIR_KEY"] = "dummy-value"

    runs = " ".join(run["detail"] for run in cli.asked("add", "air:./air#kit")["kit"]["runs"])
    shown, warnings = add(cli, air)

    assert all(part in runs for part in ("./guard.sh", "serve", "https://mcp.test/")) and "spare" not in runs
    assert (shown["version"], sorted(shown["provides"]["skills"]), warnings) == ("1.2.0", ["kit:lint", "kit:own"], "")
    tree = read_tree(shown["path"])
    assert tree.keys() == {
        MANIFEST,
        "hooks/guard/HOOK.json",
        "hooks/guard/guard.sh",
        "skills/lint/SKILL.md",
        "skills/lint/references/STYLE.md",
        "skills/own/SKILL.md",
    }
    assert tree["hooks/guard/guard.sh"].executable
    assert not any(b"dummy-value" in entry.data for entry in cli.picture().values())

    air.skill("unused", "Changed.").write(cli.cwd / "air")
    assert cli.statuses("update") == {"kit": "current"}
    air.skill("own", "Changed.").write(cli.cwd / "air")
    assert cli.statuses("update", "--yes") == {"kit": "updated"}
    assert read_tree(cli.plugin("rollback", "kit", "--yes")["path"]) == tree


def test_events_are_mapped_and_those_that_pi_lacks_are_named(cli: Cli) -> None:
    events = {
        "session_start": "SessionStart",
        "session_end": "SessionEnd",
        "pre_tool_call": "PreToolUse",
        "post_tool_call": "PostToolUse",
        "user_prompt_submit": "UserPromptSubmit",
        "stop": "Stop",
        "PreToolUse": "PreToolUse",
    }
    lacking = ["pre_commit", "post_commit", "subagent_stop", "notification", "pre_compact"]
    air = Air().plugin("kit", hooks=[*events, *lacking])
    for event in (*events, *lacking):
        air.hook(event, f"echo {event}", event)

    shown, warnings = add(cli, air)

    assert {hook["command"][5:]: hook["event"] for hook in shown["provides"]["hooks"]} == events
    assert warnings.splitlines() == [
        f"kit: hooks/hooks.json: the hook `{event}` never fires, since pi has no `{event}` event" for event in lacking
    ]


def test_what_cannot_be_resolved_is_named_and_the_rest_installs(cli: Cli) -> None:
    air = Air(catalogs=["./no-catalog"], exclude={"skills": ["@local/old-*", "@local/no-match"]})
    air.skill("good", references=["no-reference"]).skill("old-one").entry("skills", "no-folder", path="nowhere")
    air.entry("skills", "no-provider", path="s3://bucket/skill").hook("no-command", None)
    skills = ["good", "no-skill", "no-folder", "no-provider", "old-one"]
    air.plugin("kit", skills=skills, hooks=["no-hook", "no-command"], mcp_servers=["no-server"], plugins=["no-plugin"])

    shown, warnings = add(cli, air)

    assert shown["provides"]["skills"] == ["kit:good"]
    assert warnings.splitlines() == [
        "kit: air.json: the catalog `./no-catalog` cannot be found",
        "kit: air.json: the `exclude` pattern `@local/no-match` matches nothing",
        "kit: plugins/plugins.json: `kit` names the plugin `no-plugin`, which is not in the catalog",
        "kit: plugins/plugins.json: `kit` names the skill `no-skill`, which is not in the catalog",
        "kit: plugins/plugins.json: `kit` names the skill `old-one`, which is not in the catalog",
        "kit: plugins/plugins.json: `kit` names the MCP server `no-server`, which is not in the catalog",
        "kit: plugins/plugins.json: `kit` names the hook `no-hook`, which is not in the catalog",
        "kit: skills/skills.json: `good` names the reference `no-reference`, which is not in the catalog",
        "kit: skills/skills.json: `no-folder` is left out, since `nowhere/SKILL.md` cannot be found",
        ("kit: skills/skills.json: `no-provider` is left out, since `s3://bucket/skill/SKILL.md` cannot be found"),
        "kit: hooks/hooks.json: the hook `no-command` is left out, since it has no `command`",
    ]


def test_one_broken_hook_or_mistyped_list_is_a_warning(cli: Cli) -> None:
    air = Air().skill("good").hook("broken").file("hooks/broken/HOOK.json", "{ not JSON").server("db", command="sh")

    shown, warnings = add(cli, air.plugin("kit", skills=["good"], hooks=["broken"], mcp_servers="db"))

    assert shown["provides"]["skills"] == ["kit:good"]
    assert warnings == (
        "kit: hooks/hooks.json: `broken` is left out: `hooks/broken/HOOK.json` is not valid JSON: "
        "Expecting property name enclosed in double quotes (line 1, column 3)"
    )
    assert shown["runs"]


@pytest.fixture
def flawed(cli: Cli) -> Air:
    """A catalog in `./air` with a cycle, three paths that leave it, and the sound plugin `good`."""
    private = Tree().file("SKILL.md", "Private.").write(cli.home / "private")
    air = Air().plugin("a", plugins=["b"]).plugin("b", plugins=["c"]).plugin("c", plugins=["a"])
    paths = {"climbs": "../../../home/private", "absolute": str(private), "linked": "out"}
    for id, path in paths.items():
        air.entry("skills", id, path=path).plugin(id, skills=[id])
    air.link("skills/out", "../../../home/private").skill("good").plugin("good", skills=["good"])
    air.write(cli.cwd / "air")
    return air


def test_a_cycle_is_refused(cli: Cli, flawed: Air) -> None:
    assert cli.refused("add", "air:./air#a")["message"] == "AIR plugins include each other in a circle: a → b → c → a"


@pytest.mark.parametrize("id", ["climbs", "absolute", "linked"])
def test_a_path_that_leaves_the_source_is_refused(cli: Cli, flawed: Air, id: str) -> None:
    assert cli.refused("add", f"air:./air#{id}")["code"] in ("unsafe-path", "unsafe-link")


def test_a_mistyped_id_gets_a_suggestion(cli: Cli, flawed: Air) -> None:
    assert cli.refused("add", "air:./air#goood")["hint"] == "Did you mean `good`?"


def test_a_sound_plugin_installs_from_a_catalog_with_flawed_ones(cli: Cli, flawed: Air) -> None:
    assert cli.statuses("add", "air:./air/air.json#good") == {"good": "added"}


def test_an_id_that_is_defined_twice_is_refused(cli: Cli, flawed: Air) -> None:
    flawed.json("more.json", {"good": {"path": "skills/good"}}).configure(skills=["skills/skills.json", "more.json"])
    flawed.write(cli.cwd / "air")
    assert (
        cli.refused("show", "air:./air#good")["message"]
        == "The AIR id `@local/good` is in both `skills/skills.json` and `more.json`"
    )


def test_an_index_outside_the_source_is_refused(cli: Cli, flawed: Air) -> None:
    flawed.configure(skills=["../../home/skills.json"]).write(cli.cwd / "air")
    assert cli.refused("show", "air:./air#good")["code"] == "unsafe-path"


def test_defaults_come_from_either_shape_of_the_format(cli: Cli) -> None:
    air = Air().skill("greet").entry("roots", "api", default_plugins=["listed", "absent"])
    for id, roots in {"everywhere": ["*"], "web-only": ["web"], "listed": [], "nowhere": []}.items():
        air.plugin(id, skills=["greet"], default_in_roots=roots)
    air.write(cli.cwd / "air")

    assert list(cli.statuses("add", "air:./air", "--dry-run")) == ["everywhere"]
    assert cli.refused("add", "air:./air", "--root", "wbe")["hint"] == "Its roots are `api`, `web`"
    assert list(cli.statuses("add", "air:./air", "--root", "web", "--dry-run")) == ["everywhere", "web-only"]
    assert stable(cli.ok("add", "air:./air", "--root", "api").stderr) == (
        "warning: everywhere: roots/roots.json: the plugin `absent` is not in the catalog\n"
        "warning: listed: roots/roots.json: the plugin `absent` is not in the catalog\n"
        "Wrote `<tmp>/machine/home/agent/extensions/piplug.js`, so pi loads your plugins; `piplug setup "
        "--remove` undoes it\n"
    )
    assert cli.installed() == ["everywhere", "listed"]


def test_indexes_are_found_by_schema_or_name_and_by_shape(cli: Cli) -> None:
    def index(id: str, up: int, **more: str) -> Json:
        return {**more, id: {"description": "D", "path": "../" * up + f"content/{id}"}}

    found, passed_over = ["named", "schema", "deep"], ["foreign", "vendored", "hidden", "ignored", "too-deep"]
    air = Air(configured=False).plugin("kit", skills=[*found, *passed_over])
    for id in (*found, *passed_over):
        air.file(f"content/{id}/SKILL.md", "---\ndescription: D\n---\n")
    air.json("team-skills.json", index("named", 0)).json("a/b/c/skills.json", index("deep", 3))
    air.json("ours/list.json", index("schema", 1, **{"$schema": "https://air.test/schemas/skills.schema.json"}))
    air.json("x/skills.json", index("foreign", 1, **{"$schema": "https://other.test/draft.json"}))
    air.json("vendor/skills.json", index("vendored", 1)).json(".old/skills.json", index("hidden", 1))
    air.json("drafts/skills.json", index("ignored", 1)).json("a/b/c/d/skills.json", index("too-deep", 4))
    air.file(".gitignore", "# Not ours\ndrafts/\n")
    air.json("claude/hooks.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}})

    shown, _ = add(cli, air)

    assert sorted(shown["provides"]["skills"]) == sorted(f"kit:{id}" for id in found)


def test_github_catalogs_have_scopes_and_are_pinned_like_any_entry(cli: Cli, host: GitHost) -> None:
    one, two = host.repo("acme/one"), host.repo("acme/two")
    one.commit(Air(configured=False).skill("shared", "From one.").skill("unique"))
    two.commit(Tree().include("sub", Air(configured=False).skill("shared", "From two.")), tag="release/1")
    air = Air(catalogs=["github://acme/one", "github://acme/two/sub@release/1"]).plugin("vague", skills=["shared"])
    host.repo("acme/air").commit(air.plugin("kit", skills=["unique", "@acme/two/shared"]), tag="v1.0.0")

    error = cli.refused("add", "air:acme/air#vague")
    assert error["code"] == "ambiguous"
    assert error["message"] == "The AIR id `shared` could be `@acme/one/shared`, `@acme/two/shared`"
    assert cli.refused("add", "air:acme/air@main#kit")["code"] == "unpinned-ref"
    result = cli.json("add", "air:acme/air#kit", "--project")
    tree = read_tree(result["plugins"][0]["path"])
    assert b"From two." in tree["skills/shared/SKILL.md"].data
    assert [stable(warning) for warning in result["warnings"]] == [
        "kit: its entry is unpinned, so it is recorded at <digest>"
    ]

    one.commit(Air(configured=False).skill("unique", "Newer."))
    assert read_tree(clone(cli).plugin("sync", "--frozen")["path"]) == tree
    assert b"Newer." in read_tree(cli.plugin("update", "--project")["path"])["skills/unique/SKILL.md"].data


def test_a_moved_tag_of_a_github_catalog_is_refused(cli: Cli, host: GitHost) -> None:
    shared = host.repo("acme/shared")
    shared.commit(Air(configured=False).skill("greet"), tag="v1.0.0")
    add(cli, Air(catalogs=["github://acme/shared@v1.0.0"]).plugin("kit", skills=["greet"]))
    shared.commit(Air(configured=False).skill("greet", "Swapped."), tag="v1.0.0")

    assert cli.refused("update", "--yes")["code"] == "tag-moved"


def test_a_catalog_serves_as_a_marketplace(cli: Cli, host: GitHost) -> None:
    air = Air("team").skill("greet").plugin("kit", skills=["greet"], description="Greets politely")
    repo = host.repo("acme/air")
    repo.commit(air)

    cli.ok("marketplace", "add", "acme/air")
    assert [row["name"] for row in cli.json("search", "politely")["plugins"]] == ["kit"]
    cli.ok("add", "kit@team", "--project")
    repo.commit(air.skill("greet", "Say more."))
    row = cli.plugin("update", "--project")

    assert row["status"] == "updated" and b"Say more." in read_tree(row["path"])["skills/greet/SKILL.md"].data
    other = clone(cli)
    assert other.plugin("sync", "--frozen")["digest"] == row["digest"]
    assert other.statuses("update", "--project") == {"kit": "current"}


def test_a_folder_that_follows_a_github_branch_names_the_commit_it_got(cli: Cli, host: GitHost) -> None:
    commit = host.repo("acme/common").commit(Air(configured=False).skill("greet"))
    Air(catalogs=["github://acme/common"]).plugin("kit", skills=["greet"]).write(cli.cwd / "air")

    result = cli.json("add", "air:./air#kit")

    assert result["warnings"] == [f"kit: its entry is unpinned, so it is recorded at {commit}"]
