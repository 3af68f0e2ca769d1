"""What every command shares: streams, exit codes, `--json`, `--dry-run`, suggestions and completion."""

import json
import re

from kit import Cli, GitHost, Marketplace, Plugin, read_tree

from piplug import Piplug


def test_a_plugin_is_disabled_enabled_and_removed_and_repeating_is_harmless(cli: Cli) -> None:
    Plugin("notes").skill().write(cli.cwd / "notes")
    assert cli.statuses("install", "./notes") == {"notes": "added"}

    for command, enabled in (("disable", False), ("enable", True)):
        row = cli.plugin(command, "notes")
        assert (row["status"], row["enabled"]) == (f"{command}d", enabled)
        assert cli.plugin(command, "notes")["enabled"] is enabled

    assert cli.statuses("uninstall", "notes") == {"notes": "removed"}
    assert cli.installed() == []
    (warning,) = cli.json("remove", "notes")["warnings"]
    assert warning == "`notes` is not installed. Run `piplug list` to see what is"


def test_reading_an_empty_store_creates_nothing(cli: Cli) -> None:
    assert cli.json("list") == {"ok": True, "warnings": [], "plugins": [], "prompt_tokens": 0}
    assert cli.json("outdated")["plugins"] == []
    assert not cli.agent.exists()


def test_the_store_is_under_the_home_folder_by_default(cli: Cli) -> None:
    del cli.env["PI_CODING_AGENT_DIR"]
    Plugin("notes").skill().write(cli.cwd / "notes")

    row = cli.plugin("add", "./notes")

    assert row["path"] == f"{cli.home}/.pi/agent/pi-claude/plugins/notes/{row['sha']}"
    assert re.fullmatch("sha256:[0-9a-f]{64}", row["digest"])


def test_a_pipe_gets_plain_results_on_stdout_and_the_rest_on_stderr(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes", mascot="owl").skill())

    added = cli.ok("add", "acme/notes")
    listed = cli.ok("list")
    failed = cli.run("enable", "nots")

    assert added.stdout == "added  notes  1.0.0  github:acme/notes\n" and "mascot" not in added.stdout
    assert re.search("^warning: .*`mascot`", added.stderr, re.MULTILINE)
    assert listed.stdout == "notes  1.0.0  enabled  github:acme/notes\n"
    assert "\x1b" not in added.output + listed.output + failed.output
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert failed.stderr == "error: `nots` is not installed\nhint: Did you mean `notes`?\n"


def test_a_terminal_shows_progress(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())

    assert "Fetching" in cli.terminal("add", "acme/notes").stdout
    assert "Fetching" not in cli.another().ok("add", "acme/notes").output


def test_wrong_usage_exits_2_and_is_json_when_asked(cli: Cli) -> None:
    assert cli.refused("add", exit_code=2)["code"] == "usage"
    assert cli.refused("list", "--nonsense", exit_code=2)["code"] == "usage"
    assert cli.refused("add", "./a", "./b", "--name", "c", exit_code=2)["code"] == "usage"

    result = cli.run("updat")
    assert result.exit_code == 2
    assert re.search("Did you mean .update", result.stderr)


def test_a_dry_run_reports_the_plan_and_changes_nothing(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    host.publish(Plugin("guard").hook())
    host.publish(Marketplace("shop"))
    cli.ok("add", "acme/notes")
    repo.release(Plugin("notes", "2.0.0").hook())
    before = read_tree(cli.agent)
    plans = {"add acme/guard": "added", "update": "updated", "disable notes": "disabled", "remove notes": "removed"}

    for command, status in plans.items():
        result = cli.json(*command.split(), "--dry-run")
        assert (result["dry_run"], [row["status"] for row in result["plugins"]]) == (True, [status])
    assert cli.json("marketplace", "add", "acme/shop", "--dry-run")["dry_run"] is True

    assert read_tree(cli.agent) == before


def test_completion_knows_commands_installed_plugins_and_catalog_entries(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", Plugin("notes").skill(), Plugin("novel").skill()))
    cli.ok("add", "notes")

    def complete(line: str) -> list[str]:
        env = {"_PIPLUG_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return [row.partition(",")[2] for row in cli.ok(env=env).stdout.split()]

    assert complete("piplug mark") == ["marketplace"]
    assert complete("piplug remove no") == ["notes"]
    assert complete("piplug add nov") == ["novel@shop"]
    assert complete("piplug marketplace remove sh") == ["shop"]


def test_small_commands_import_no_network_or_validation_library(cli: Cli) -> None:
    Plugin("notes").skill().write(cli.cwd / "notes")
    cli.ok("add", "./notes", "--disabled")
    cli.at_exit("""
        import json, pathlib, sys
        pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
    """)

    for command in ("list", "enable notes", "--help"):
        cli.ok(*command.split())
        modules = set(json.loads((cli.cwd / "modules.json").read_text()))
        assert modules & {"dulwich", "httpx", "pydantic_core", "urllib3", "yaml"} == set(), command


def test_control_and_bidi_characters_from_outside_are_made_visible(cli: Cli) -> None:
    tricks = "\x1b[2J\r\x9b\u202e"
    plugin = Plugin("guard", f"1{tricks}", description=f"tricky{tricks}", **{f"key{tricks}": 1}).hook(f"echo {tricks}")
    cli.subscribe(Marketplace("shop").plugin(plugin, description=f"tricky{tricks}"))

    for command in ("search tricky", "show guard@shop", "add guard", "add guard --yes", "list"):
        output = cli.run(*command.split()).output
        assert "guard" in output
        assert not set(output) & set("\x1b\x9b\u202e"), command


def test_json_may_stand_anywhere_and_a_bad_setting_is_named(cli: Cli) -> None:
    assert json.loads(cli.ok("--json", "show", "guardrails@starter").stdout)["plugins"][0]["name"] == "guardrails"
    assert "_PIPLUG_COMPLETE" in cli.json("completion", "bash")["script"]
    for variable, spec in (("PIPLUG_LOCK_SECONDS", "git-workflow"), ("PIPLUG_STALL_SECONDS", "acme/notes")):
        assert cli.refused("add", spec, env={variable: "1m"})["message"] == f"`{variable}` is `1m`"


def test_the_api_takes_one_name_as_a_list_of_one(tmp_path, monkeypatch) -> None:
    for variable in ("HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    piplug = Piplug(agent=str(tmp_path / "agent"), cwd=str(tmp_path))

    assert [row["status"] for row in piplug.add("git-workflow@starter")["plugins"]] == ["added"]
    assert [row["name"] for row in piplug.remove("git-workflow")["plugins"]] == ["git-workflow"]
