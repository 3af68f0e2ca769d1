"""A bare `hooks.json`, and `import --config`."""

import json

from kit import Cli, Plugin, Tree, read_tree
from kit.plugin import MANIFEST
from kit.project import clone, locked


def hooks(*commands: str, **settings: object) -> dict:
    groups = [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]} for command in commands]
    return {"hooks": {"PreToolUse": groups}, **settings}


def commands(cli: Cli, name: str) -> list[str]:
    return [hook["command"] for hook in cli.plugin("show", name)["provides"]["hooks"]]


def components() -> Plugin:
    return Plugin("", manifest=False).skill("plan").command("ship").agent("critic").markdown("output-styles/terse.md")


def leaks(cli: Cli, output: str, secrets: list[str]) -> list[str]:
    stored = output + "".join(repr(entry) for entry in cli.picture().values())
    return [secret for secret in secrets if secret in stored]


def test_a_hooks_file_is_a_plugin_that_update_reads_again(cli: Cli) -> None:
    file = Tree().json("guard.json", hooks("echo one", env={"KEY": "dummy"})).file("beside.txt").write(cli.cwd)
    file /= "guard.json"

    assert [run["detail"] for run in cli.asked("add", "./guard.json")["guard"]["runs"]] == ["echo one (on Bash)"]
    row = cli.plugin("add", "./guard.json", "--yes")
    assert read_tree(row["path"]).keys() == {MANIFEST, "hooks/hooks.json"} and leaks(cli, "", ["dummy"]) == []

    file.write_text(json.dumps(hooks("echo two")))
    assert list(cli.asked("update")) == ["guard"]
    cli.ok("update", "--yes")
    assert commands(cli, "guard") == ["echo two"]

    file.write_text("{ half saved")
    assert cli.refused("update", "--yes")["code"] == "bad-manifest"
    file.write_text(json.dumps(hooks("echo two", disableAllHooks=True)))
    assert cli.ok("update", "--yes").stderr == "warning: guard: `disableAllHooks` is set, so its hooks are left out\n"
    assert commands(cli, "guard") == []


def test_import_copies_only_components_and_changes_no_original(cli: Cli) -> None:
    config = components().json(
        "settings.json", hooks("echo one", env={"KEY": "dummy-env"}, apiKeyHelper="dummy-helper")
    )
    state = {"oauthAccount": "dummy-account", "projects": {"/work": {"mcpServers": {"x": {"command": "dummy-other"}}}}}
    config.json(".claude.json", state | {"mcpServers": {"db": {"command": "serve", "env": {"MODE": "fast"}}}})
    for path in (".credentials.json", "history.jsonl", "projects/a/log.md", "CLAUDE.md", "commands/.env"):
        config.file(path, "dummy-private")
    config.file("skills/plan/.env", "dummy-private").link("commands/keys.md", "../.credentials.json")
    components().skill("linked").write(cli.home / "dotfiles")
    config.link("skills/linked", "../../dotfiles/skills/linked").write(cli.claude)

    (item,) = cli.asked("import", "--config").values()
    row = cli.plugin("import", "--config", "--accept", item["token"])

    tree = read_tree(row["path"])
    assert tree.keys() == {*components().skill("linked").entries, MANIFEST, "hooks/hooks.json", ".mcp.json"}
    assert json.loads(tree[".mcp.json"].data) == {"mcpServers": {"db": {"command": "serve", "env": {"MODE": "fast"}}}}
    assert leaks(cli, str(item), ["dummy"]) == []
    assert read_tree(cli.claude) == config.entries

    config.file("history.jsonl", "more").write(cli.claude)
    assert cli.statuses("update") == {row["name"]: "current"}
    config.skill("later").write(cli.claude)
    assert "skills/later/SKILL.md" in read_tree(cli.plugin("update", "--yes")["path"])


def test_credentials_in_servers_and_hooks_are_never_copied(cli: Cli) -> None:
    servers = {
        "env": {"command": "serve", "env": {"API_KEY": "dummy-env", "DB": "postgres://me:dummy-login@db.test/x"}},
        "dollar": {"command": "serve", "env": {"PASSWORD": "dummy-dollar$X9", "TOKEN": "${TOKEN:-dummy-default}"}},
        "args": {
            "command": "serve",
            "args": ["--token", "dummy-flag", "--api-key=dummy-equals", "-e", "PAT=dummy-pat"],
        },
        "joined": {"command": "serve", "args": ["--header=Authorization: Bearer dummy-joined"]},
        "header": {"type": "http", "url": "https://mcp.test/", "headers": {"Authorization": "Bearer dummy-header"}},
        "query": {"type": "http", "url": "https://mcp.test/?api_key=dummy-query"},
        "oauth": {"type": "http", "url": "https://mcp.test/", "oauth": {"clientSecret": "dummy-oauth"}},
        "field": {"type": "http", "url": "https://mcp.test/", "apiKey": "dummy-field"},
        "named": {"command": "serve", "env": {"API_KEY": "${FROM_THE_SHELL}"}},
    }
    settings = hooks("curl -H 'Authorization: Bearer dummy-curl' https://hook.test/", "API_TOKEN=dummy-prefix notify")
    harmless = [
        'curl -H "Authorization: Bearer $HOOK_TOKEN" https://hook.test/',
        "grep -qE 'API_KEY=|password' && exit 2",
    ]
    settings["hooks"]["PostToolUse"] = hooks(*harmless)["hooks"]["PreToolUse"]
    settings["hooks"]["Stop"] = [{"hooks": [{"type": "http", "url": "https://me:dummy-hook@hook.test/"}]}]
    config = components().json(".claude.json", {"mcpServers": servers}).json("settings.json", settings)
    config.file("skills/plan/.env.local", "KEY=dummy-dotenv").write(cli.claude)
    kinds = "env login dollar default flag equals pat joined header query oauth field curl prefix hook dotenv"

    result = cli.ok("import", "--config", "--yes")

    assert leaks(cli, result.output, [f"dummy-{kind}" for kind in kinds.split()]) == []
    assert "piplug config" in result.output
    assert set(harmless) <= set(commands(cli, "claude-config"))
    assert "${FROM_THE_SHELL}" in str(cli.picture())


def test_a_projects_config_is_shared_without_its_local_settings(cli: Cli) -> None:
    claude = components().json("settings.json", hooks("echo shared"))
    claude.json("settings.local.json", hooks("echo shared", "echo local"))
    project = Tree().include(".claude", claude).json(".mcp.json", {"mcpServers": {"db": {"command": "serve"}}})
    project.write(cli.cwd)

    cli.ok("import", "--config", ".", "--name", "mine", "--yes")
    assert commands(cli, "mine") == ["echo shared", "echo local"]
    row = cli.plugin("import", "--config", "--project", "--yes")
    assert commands(cli, row["name"]) == ["echo shared"] and ".mcp.json" in read_tree(row["path"])

    # A colleague's checkout has another folder name, and other local settings.
    other = clone(cli)
    other.cwd = other.cwd.rename(other.root / "checkout")
    Tree().json(".claude/settings.local.json", {"disableAllHooks": True}).write(other.cwd)
    assert other.plugin("sync", "--frozen", "--yes")["digest"] == locked(cli)[row["name"]]["digest"]
    assert commands(other, other.plugin("import", "--config", ".", "--name", "mine", "--yes")["name"]) == []


def test_a_link_in_a_projects_config_cannot_reach_other_files(cli: Cli) -> None:
    Tree().file("private.md", "dummy").json("settings.json", hooks("dummy")).write(cli.home)
    links = {
        ".claude/commands/notes.md": cli.home / "private.md",
        ".claude/settings.json": cli.home / "settings.json",
        ".claude/skills/plan/notes.md": "../../settings.local.json",
    }

    for number, (path, target) in enumerate(links.items()):
        project = (
            Tree().include(".claude", components()).json(".claude/settings.local.json", {}).link(path, str(target))
        )
        assert cli.refused("import", "--config", project.write(cli.cwd / str(number)))["code"] == "unsafe-link"


def test_a_skill_whose_files_are_links_into_a_dotfiles_folder_is_imported(cli: Cli) -> None:
    dotfiles = Plugin("", manifest=False).skill("plan", "Plan it.").script("skills/plan/bin/run.sh").command("ship")
    dotfiles.write(cli.home / "dotfiles")
    places = {path: path for path in dotfiles.entries} | {"commands/git/ship.md": "commands/ship.md"}
    config = Tree()
    for path, target in places.items():
        config.link(path, str(cli.home / "dotfiles" / target))
    config.write(cli.claude)

    imported = read_tree(cli.plugin("import", "--config", "--yes")["path"])

    assert {path: imported[path] for path in places} == {path: dotfiles.entries[places[path]] for path in places}


def test_a_linked_skill_opens_no_way_to_other_files(cli: Cli) -> None:
    Plugin("", manifest=False).skill("plan").file("token.json", "dummy").write(cli.home / "dotfiles")
    config = Tree().link("skills/plan/SKILL.md", str(cli.home / "dotfiles/skills/plan/SKILL.md"))
    config.link("skills/plan/notes.md", str(cli.home / "dotfiles/token.json")).write(cli.claude)

    assert cli.refused("import", "--config")["code"] == "unsafe-link"


def test_a_second_config_folder_with_a_servers_file_keeps_its_other_components(cli: Cli) -> None:
    config = components().json(".mcp.json", {"mcpServers": {"db": {"command": "serve"}}}).json("settings.json", {})

    row = cli.plugin("import", "--config", config.write(cli.home / "claude-work"), "--yes")

    assert read_tree(row["path"]).keys() == {*components().entries, MANIFEST, ".mcp.json"}
