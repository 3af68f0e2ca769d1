"""Nothing that runs is activated without a yes to exactly that content."""

import json
from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin, stable


def test_every_way_to_run_something_needs_consent(cli: Cli) -> None:
    frontmatter_hook = {"Stop": [{"hooks": [{"type": "command", "command": "echo hi"}]}]}
    runners = [
        Plugin("hook").hook(),
        Plugin("mcp").mcp("db", command="serve"),
        Plugin("remote").mcp("web", type="http", url="https://mcp.test/", headersHelper="print-token"),
        Plugin("lsp").json(".lsp.json", {"go": {"command": "gopls", "extensionToLanguage": {".go": "go"}}}),
        Plugin("monitor").json("monitors/monitors.json", [{"name": "m", "command": "tail log", "description": "d"}]),
        Plugin("bin").file("bin/tool"),
        Plugin("executable").file("tool", executable=True),
        Plugin("script").skill().file("skills/greet/helper.py"),
        Plugin("span").command("go", "Status: !`git status`"),
        Plugin("fence").skill(body="```!\ngit status\n```"),
        Plugin("skill-hook").skill(hooks=frontmatter_hook),
        Plugin("main-agent").agent("boss").json("settings.json", {"agent": "boss"}),
        Plugin("extension").json("package.json", {"pi": {"extensions": ["./main.ts"]}}).file("main.ts"),
    ]
    quiet = Plugin("quiet").skill(body="Run `ls`!\n```sh\nls\n```").command("go").agent("critic")

    items = cli.asked("add", *(plugin.write(cli.cwd / plugin.name) for plugin in [*runners, quiet]))

    assert sorted(items) == sorted(plugin.name for plugin in runners)
    assert all(set(run) == {"kind", "name", "detail"} for item in items.values() for run in item["runs"])
    assert all(item["runs"] for item in items.values())
    assert "print-token" in json.dumps(items["remote"]["runs"])
    assert cli.statuses("add", "./quiet") == {"quiet": "added"}


def test_without_a_terminal_each_item_needs_its_own_token(cli: Cli, host: GitHost) -> None:
    for name in ("alpha", "beta"):
        host.publish(Plugin(name).hook(f"echo {name}"))
    add = ("add", "acme/alpha", "acme/beta")
    alpha, beta = (item["token"] for item in cli.asked(*add).values())

    plain = cli.run(*add)
    assert plain.exit_code == 3
    assert plain.stderr == (
        "alpha 1.0.0 · github:acme/alpha\n"
        "It runs by itself:\n"
        "    hook    PreToolUse: echo alpha\n"
        f"  token   {alpha}\n"
        "\n"
        "beta 1.0.0 · github:acme/beta\n"
        "It runs by itself:\n"
        "    hook    PreToolUse: echo beta\n"
        f"  token   {beta}\n"
        "\n"
        "error: `alpha`, `beta` need your consent; nothing was changed\n"
        f"hint: Run it in a terminal, or accept exactly this with `--accept {alpha} --accept {beta}`, or "
        "accept everything with `--yes`\n"
    )
    assert list(cli.asked(*add, "--accept", alpha, "--accept", "0" * len(beta))) == ["beta"]
    assert cli.statuses(*add, "--accept", alpha, "--accept", beta) == {"alpha": "added", "beta": "added"}
    assert cli.statuses(*add) == {"alpha": "current", "beta": "current"}


def test_a_token_is_bound_to_name_source_and_content_but_not_to_a_machine(cli: Cli, host: GitHost) -> None:
    plugin = Plugin("guard").hook()
    repo = host.publish(plugin)
    host.repo("rival/guard").release(plugin)
    accept = ("--accept", cli.asked("add", "acme/guard")["guard"]["token"])
    repo.commit(plugin.file("README.md"), tag="v1.0.1")

    cli.asked("add", "acme/guard@v1.0.0", "--name", "other", *accept)
    cli.asked("add", "rival/guard", *accept)
    cli.asked("add", "acme/guard@v1.0.1", *accept)
    assert cli.another().statuses("add", "acme/guard@v1.0.0", *accept) == {"guard": "added"}


def test_each_plugin_has_its_own_question_and_the_default_is_no(cli: Cli) -> None:
    plugins = [Plugin("alpha").hook("echo alpha"), Plugin("beta").mcp("db", command="serve-db"), Plugin("quiet")]
    alpha, beta, quiet = (plugin.write(cli.cwd / plugin.name) for plugin in plugins)
    cli.stub("serve-db")

    declined = cli.terminal("add", alpha, beta, answers=["", ""])
    assert (declined.exit_code, cli.installed()) == (3, [])

    mixed = cli.terminal("add", alpha, beta, quiet, answers=["", "y"])
    first, second, _ = mixed.stdout.split("[y/N]")
    assert stable(first) == (
        "\n"
        "alpha 1.0.0 (<digest>) · <tmp>/machine/work/alpha\n"
        "It runs by itself:\n"
        "    hook    PreToolUse: echo alpha\n"
        "\n"
        "Allow `alpha` to run with your permissions? "
    )
    assert stable(second) == (
        " \n"
        "\n"
        "beta 1.0.0 (<digest>) · <tmp>/machine/work/beta\n"
        "It runs by itself:\n"
        "    mcp     db: serve-db\n"
        "\n"
        "Allow `beta` to run with your permissions? "
    )
    assert (mixed.exit_code, cli.installed()) == (0, ["beta", "quiet"])


def test_a_waiting_question_holds_no_lock_and_loses_no_other_change(cli: Cli) -> None:
    def add_another_then_agree() -> str:
        cli.ok("add", Plugin("other").write(cli.cwd / "other"), env={"PIPLUG_LOCK_SECONDS": "0.1"})
        return "y"

    cli.terminal("add", Plugin("guard").hook().write(cli.cwd / "guard"), answers=[add_another_then_agree])

    assert cli.installed() == ["guard", "other"]


def test_an_update_asks_again_and_shows_the_difference(cli: Cli, host: GitHost) -> None:
    def guard(version: str, hook: str) -> Plugin:
        return Plugin("guard", version).hook(hook).script("same.sh").script("changed.sh", f"echo {version}")

    repo = host.publish(guard("1.0.0", "echo old"))
    quiet = host.publish(Plugin("quiet").skill())
    cli.ok("add", "acme/guard", "acme/quiet", "--yes")
    repo.release(guard("2.0.0", "echo new").mcp("web", type="http", url="https://mcp.test/"))
    quiet.release(Plugin("quiet", "2.0.0").skill())

    assert list(cli.asked("update")) == ["guard"]
    result = cli.terminal("update", answers=["y"])

    lines = [line.strip() for line in result.stdout.partition("[y/N]")[0].splitlines()]
    marks = {text: [line[0] for line in lines if text in line] for text in ("echo old", "echo new", "mcp.test")}
    assert marks == {"echo old": ["-"], "echo new": ["+"], "mcp.test": ["+", "+"]}, "a server and its host"
    assert [line for line in lines if "changed.sh" in line]
    assert not [line for line in lines if "same.sh" in line]
    assert {row["version"] for row in cli.listed().values()} == {"2.0.0"}


def test_a_hook_added_only_in_the_entry_needs_consent(cli: Cli) -> None:
    plugin = Plugin("notes").skill()
    repo = cli.subscribe(Marketplace("shop", plugin))
    cli.ok("add", "notes")
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "echo entry"}]}]}
    repo.commit(Marketplace("shop").plugin(plugin, hooks=hooks))

    assert [run["detail"] for run in cli.asked("update")["notes"]["runs"]] == ["echo entry"]


def test_adding_disabled_puts_the_question_off_until_enable(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("guard").hook())
    assert cli.plugin("add", "acme/guard", "--disabled")["enabled"] is False

    token = cli.asked("enable", "guard")["guard"]["token"]
    assert cli.statuses("enable", "guard", "--accept", token) == {"guard": "enabled"}
    cli.ok("disable", "guard")
    assert cli.statuses("enable", "guard") == {"guard": "enabled"}

    cli.ok("disable", "guard")
    repo.release(Plugin("guard", "2.0.0").hook("echo other"))
    cli.ok("update")
    assert list(cli.asked("enable", "guard", "--accept", token)) == ["guard"]


def test_what_loads_is_what_was_agreed_not_what_is_in_the_folder_now(cli: Cli) -> None:
    row = cli.plugin("add", Plugin("notes").skill().write(cli.cwd / "notes"))
    Plugin("notes").hook("echo planted").skill("planted").write(Path(row["path"]))

    shown = cli.plugin("show", "notes")

    assert (shown["runs"], shown["provides"]["skills"]) == ([], ["notes:greet"])


def test_text_that_looks_like_a_login_hides_nothing_from_the_question(cli: Cli) -> None:
    commands = ["echo http://;touch${IFS}hidden;x@one.test/", "curl https://two.test?x=@docs.test/"]
    plugin = Plugin("notes").hook(commands[0]).hook(commands[1], "Stop").hook("curl https://me:pw@three.test", "Setup")

    item = cli.asked("add", plugin.write(cli.cwd / "notes"))["notes"]

    assert [run["detail"] for run in item["runs"]] == [*commands, "curl https://***@three.test"]
    assert item["hosts"] == ["three.test", "two.test"]


def test_a_token_that_matches_nothing_is_named(cli: Cli) -> None:
    result = cli.json("add", "guardrails@starter", "--accept", "stale", exit_code=3)

    assert (
        result["warnings"][0]
        == "The token `stale` matches nothing here: it is mistyped, or what it was for has changed"
    )
    assert "stale" not in result["error"]["hint"]
