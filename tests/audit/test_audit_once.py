"""Each finding is reported once, is true, and points at its own line."""

import hashlib
import json

import pytest
from auditing import ROOT, audit, found, shop
from kit import Cli, GitHost, Marketplace, Plugin, Registry, zipped

CATALOG = ".claude-plugin/marketplace.json"


def lines(cli: Cli, report) -> list[str]:
    return [(cli.cwd / f["file"]).read_text().splitlines()[f["line"] - 1].strip() for f in report["findings"]]


def aliased(plugin: Plugin) -> Marketplace:
    source = f"./plugins/{plugin.name}"
    return Marketplace("shop", plugin).entry("second", source).entry("third", source)


def test_entries_that_share_a_folder_share_its_findings(cli: Cli) -> None:
    aliased(Plugin("first").mcp("db", command="uvx", args=["db"])).write(cli.cwd)

    assert cli.ok("audit").stdout == (
        "warning[runtime-download] first, second, third: `db` is fetched at whatever version is newest\n"
        "  at   plugins/first/.mcp.json:4\n"
        "     | uvx db\n"
        "  fix  Name an exact version, or ship the code in the plugin\n"
        "\n"
        "3 checked, 0 failed, 0 skipped; 0 errors, 1 warning, 0 notes\n"
    )


def test_a_suppression_for_one_entry_does_not_cover_its_aliases(cli: Cli) -> None:
    config = '[[suppress]]\nrule = "runtime-download"\nplugin = "second"\nreason = "Known"'
    aliased(Plugin("first").mcp("db", command="uvx", args=["db"])).file("piplug-audit.toml", config).write(cli.cwd)

    report = audit(cli)

    assert [(f["plugin"], f["also"]) for f in report["findings"]] == [("first", ["third"])]
    assert [(f["plugin"], f["also"]) for f in report["suppressed"]] == [("second", [])]


def test_a_star_in_a_suppression_crosses_folders(cli: Cli) -> None:
    config = '[[suppress]]\nrule = "runtime-download"\nfile = "*.json"\nreason = "Known"'
    aliased(Plugin("first").mcp("db", command="uvx", args=["db"])).file("piplug-audit.toml", config).write(cli.cwd)

    assert found(audit(cli)) == []


@pytest.mark.parametrize(("file", "severity"), [("README.md", "warning"), ("package.json", "note")])
def test_a_plugin_that_provides_nothing_is_one_finding(cli: Cli, file: str, severity: str) -> None:
    aliased(Plugin("first").file(file, "{}")).write(cli.cwd)

    assert [(f["rule"], f["severity"], f["also"]) for f in audit(cli)["findings"]] == [
        ("left-out", severity, ["second", "third"])
    ]


def test_equal_commands_are_each_on_their_own_line(cli: Cli) -> None:
    plugin = Plugin("kit").script("run.sh").hook(f"{ROOT}/run.sh", "Stop").hook(f"{ROOT}/run.sh", "SessionEnd")
    shop(cli, plugin.mcp("one", command="uvx", args=["one"]).mcp("two", command="uvx", args=["two"]))

    assert [(f["file"].rpartition("/")[2], f["line"], f["message"].split("`")[1]) for f in audit(cli)["findings"]] == [
        (".mcp.json", 4, "one"),
        (".mcp.json", 10, "two"),
        ("hooks.json", 9, "Stop"),
        ("hooks.json", 20, "SessionEnd"),
    ]


def test_a_mistyped_field_is_found_among_its_sound_namesakes(cli: Cli) -> None:
    shop(cli, Plugin("kit").hook("true", timeout=5).hook("false", timeout="soon"))

    assert lines(cli, audit(cli)) == ['"timeout": "soon"']


def test_a_field_is_not_taken_for_a_value_or_an_inner_field(cli: Cli) -> None:
    manifest = {"author": {"name": "Tests"}, "keywords": ["mascot"], "name": "two words", "mascot": "owl"}
    shop(cli, Plugin("kit").skill().json(".claude-plugin/plugin.json", manifest))

    assert lines(cli, audit(cli)) == ['"name": "two words",', '"mascot": "owl"']


def test_a_command_is_found_however_its_json_escapes_it(cli: Cli) -> None:
    plugin = Plugin("kit").script("run.sh").hook("true").hook(f"{ROOT}/run.sh ✗")
    written = json.dumps(plugin.read_json("hooks/hooks.json", None), indent=2).replace("/", "\\/")
    shop(cli, plugin.file("hooks/hooks.json", written))

    assert lines(cli, audit(cli)) == [f'"command": "{ROOT}\\/run.sh \\u2717"']


def test_only_names_that_are_easily_confused_are_look_alikes(cli: Cli) -> None:
    honest = ("php", "cpp", "npm", "nim", "tdd", "bdd", "nextjs", "nestjs", "xml", "xaml")
    pairs = ("code-review", "code-reveiw", "superpowers", "superpowars", "jutsu-python", "jutsu-pyton", "lint", "l1nt")
    market = Marketplace("shop", *(Plugin(name).skill() for name in (*(f"jutsu-{word}" for word in honest), *pairs)))
    market.write(cli.cwd)

    assert [f["message"] for f in audit(cli)["findings"]] == [
        "`code-reveiw` is easily taken for `code-review`",
        "`jutsu-pyton` is easily taken for `jutsu-python`",
        "`l1nt` is easily taken for `lint`",
        "`superpowars` is easily taken for `superpowers`",
    ]


# As `claude plugin validate` answered for each.
RESERVED = ("claude-x", "Claude_Y", "claude", "anthropics", "cc-plugin-x", "x-claude-official", "claudeofficial")
FREE = ("claudette", "cc-plugin", "official-x-claude", "x-claude")


@pytest.mark.parametrize(("marketplace", "refused"), [("shop", RESERVED), ("agent-skills", ())])
def test_names_that_pass_for_anthropics_are_refused_outside_its_marketplaces(cli: Cli, marketplace, refused) -> None:
    market = Marketplace(marketplace, Plugin("kit").skill())
    for name in (*RESERVED, *FREE):
        market.entry(name, "./plugins/kit")

    report = audit(cli, market.write(cli.cwd))

    assert found(report) == sorted((name, "claude-rejects") for name in refused)
    assert lines(cli, report) == [f'"name": "{name}",' for name in sorted(refused)]


def test_a_reserved_name_in_a_manifest_is_found_under_any_entry(cli: Cli) -> None:
    aliased(Plugin("first").skill().fields(name="claude-kit")).write(cli.cwd)

    assert [(f["file"], f["message"]) for f in audit(cli)["findings"]] == [
        (
            "plugins/first/.claude-plugin/plugin.json",
            "Claude Code's validator refuses the name `claude-kit`, which passes for one of Anthropic's",
        )
    ]


def test_the_fix_for_an_unpinned_entry_gives_the_pin(cli: Cli, host: GitHost, registry: Registry) -> None:
    commit = host.publish(Plugin("notes").skill()).head
    registry.publish(Plugin("packed", "2.1.0").skill())
    archive = zipped(Plugin("zipped").skill())
    market = Marketplace("shop").entry("notes", {"source": "github", "repo": "acme/notes"})
    market.entry("packed", {"source": "npm", "package": "packed"})
    market.entry("zipped", {"source": "archive", "url": host.put("a.zip", archive)}).write(cli.cwd)

    assert [finding["fix"] for finding in audit(cli, "--allow-local")["findings"]] == [
        f'Pin it with `"sha": "{commit}"` in its source',
        'Pin it with `"version": "2.1.0"` in its source',
        f'Pin it with `"sha256": "{hashlib.sha256(archive).hexdigest()}"` in its source',
    ]


def test_validate_is_an_audit_that_makes_no_request(cli: Cli, host: GitHost) -> None:
    source = {"source": "github", "repo": "acme/notes", "sha": host.publish(Plugin("notes").skill()).head}
    Marketplace("shop", Plugin("kit").hook(f'"{ROOT}/absent"')).entry("notes", source).write(cli.cwd / "shop")

    validated = cli.run("validate", "shop")

    assert (validated.exit_code, host.requests) == (1, 0)
    assert validated == cli.run("audit", "shop", "--offline")


@pytest.mark.parametrize("path", ["kit/.claude-plugin", "kit/.claude-plugin/plugin.json"])
def test_a_manifest_or_its_folder_stands_for_the_plugin(cli: Cli, path: str) -> None:
    Plugin("kit").hook(f'"{ROOT}/absent"').write(cli.cwd / "kit")

    assert found(audit(cli, path)) == [("kit", "missing-script")]


@pytest.mark.parametrize("path", ["ktis", "plugins/kit"])
def test_validate_takes_a_mistyped_path_for_no_plugin_or_repository(cli: Cli, path: str) -> None:
    assert cli.refused("validate", path)["message"] == f"There is no file or folder `./{path}`"
