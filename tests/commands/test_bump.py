"""`marketplace bump`."""

import hashlib
import json
import random
from pathlib import Path

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Registry, Reply, stable, zipped
from markdown_it import MarkdownIt

from piplug.catalog.pinning import with_pins

CATALOG = ".claude-plugin/marketplace.json"
BROKEN = '"${CLAUDE_PLUGIN_ROOT}/absent"'


def github(name: str, **fields: str) -> dict[str, str]:
    return {"source": "github", "repo": f"acme/{name}", **fields}


def behind(host: GitHost, market: Marketplace, new: Plugin, old: Plugin | None = None) -> tuple[str, str]:
    """List a plugin at its first commit, and publish `new` after it. Returns the two commits."""
    repo = host.publish(old or Plugin(new.name).skill())
    market.entry(new.name, github(new.name, sha=(first := repo.head)))
    return first, repo.commit(new)


def sources(cli: Cli) -> dict[str, dict[str, str]]:
    return {entry["name"]: entry["source"] for entry in json.loads((cli.cwd / CATALOG).read_bytes())["plugins"]}


def bump(cli: Cli, *args: str | Path, exit_code: int = 0) -> dict[str, str]:
    return cli.statuses("marketplace", "bump", *args, exit_code=exit_code)


def test_it_moves_a_pin_and_says_what_the_plugin_gains_and_loses(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop", Plugin("inside").skill())
    old, new = behind(host, market, Plugin("notes", "1.1.0").hook("echo saved", "Stop"))
    market.entry("same", github("same", sha=host.publish(Plugin("same").skill()).head.upper()))
    before = (market.write(cli.cwd) / CATALOG).read_text()

    result = cli.ok("marketplace", "bump")

    assert (cli.cwd / CATALOG).read_text() == before.replace(old, new)
    assert stable(result.output) == (
        "notes 1.0.0 (<digest>) → 1.1.0 (<digest>)\n"
        "  + hook    Stop: echo saved\n"
        "  - skill   notes:greet\n"
        "  ~ file    .claude-plugin/plugin.json, hooks/hooks.json, skills/greet/SKILL.md\n"
        "\n"
        "1 moved, 1 current, 1 with no pin to move\n"
    )


def test_a_first_pin_is_not_shown_as_a_move(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    Marketplace("shop").entry("notes", github("notes")).write(cli.home / "shop")

    assert stable(cli.ok("marketplace", "bump", "~/shop").stdout) == (
        "notes is still 1.0.0 (<digest>)\n  note    Only its entry changed; it does the same\n\n1 moved\n"
    )


def test_with_nothing_new_it_asks_each_repository_once_and_writes_nothing(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop")
    for name in ("one", "two"):
        market.entry(name, github(name, sha=host.publish(Plugin(name).skill()).head))
    before = (market.write(cli.cwd) / CATALOG).stat()

    assert bump(cli) == {"one": "current", "two": "current"}
    assert (host.requests, (cli.cwd / CATALOG).stat().st_ino) == (2, before.st_ino)


def test_a_dead_source_fails_and_the_others_move(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop").entry("gone", github("gone", sha="1" * 40)).entry("odd", {"source": "floppy"})
    _, new = behind(host, market, Plugin("notes", "1.1.0").skill())
    market.write(cli.cwd)

    result = cli.run("marketplace", "bump")

    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 moved, 2 failed")
    assert stable(result.stderr) == (
        "error: `gone`: `http://127.0.0.1:<port>/acme/gone.git` answered HTTP 404: not found\n"
        "hint: Check the spelling, and that you have access\n"
        "error: `odd`: Its source is of the kind `floppy`, which piplug does not know\n"
        "hint: Upgrade piplug, or ask the marketplace's owner for another source\n"
    )
    assert (sources(cli)["gone"]["sha"], sources(cli)["notes"]["sha"]) == ("1" * 40, new)


def test_a_source_that_dies_before_its_files_are_read_fails(tmp_path: Path, serve) -> None:
    class RefsOnlyHost(GitHost):
        def answer(self, request) -> Reply:
            return Reply(404) if b"command=fetch" in request.body else super().answer(request)

    cli = Cli(tmp_path / "machine", host := serve(RefsOnlyHost(tmp_path / "host")))
    old, _ = behind(host, market := Marketplace("shop"), Plugin("notes", "1.1.0").skill())
    market.write(cli.cwd)

    assert (bump(cli, exit_code=1), sources(cli)["notes"]["sha"]) == ({"notes": "failed"}, old)


def test_a_version_that_fails_the_audit_is_held_back(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop")
    old, bad = behind(host, market, Plugin("broken", "1.1.0").hook(BROKEN))
    _, new = behind(host, market, Plugin("notes", "1.1.0").skill())
    market.write(cli.cwd)

    result = cli.json("marketplace", "bump")

    assert result["plugins"][0] == {
        "name": "broken",
        "status": "held",
        "field": "sha",
        "previous": old,
        "latest": bad,
        "reason": "its new version fails the audit: `missing-script`",
    }
    assert [(f["plugin"], f["rule"]) for f in result["findings"]] == [("broken", "missing-script")]
    assert [change["name"] for change in result["changes"]] == ["notes"]
    assert (sources(cli)["broken"]["sha"], sources(cli)["notes"]["sha"]) == (old, new)


def test_the_config_and_the_baseline_say_what_fails(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop").file("piplug-audit.toml", 'fail-on = "warning"')
    behind(host, market, Plugin("known", "1.1.0").skill().hook(BROKEN), Plugin("known").hook(BROKEN))
    behind(host, market, Plugin("loose", "1.1.0").mcp("db", command="uvx", args=["db"]))
    cli.ok("audit", "--write-baseline", market.write(cli.cwd))

    assert bump(cli) == {"known": "updated", "loose": "held"}


def test_no_config_lets_through_a_version_that_cannot_be_installed(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop").file("piplug-audit.toml", 'fail-on = "never"')
    behind(host, market, Plugin("notes").file(".claude-plugin/plugin.json", "{"))
    market.write(cli.cwd)

    assert bump(cli) == {"notes": "held"}


def test_a_plugin_stays_with_the_dependency_that_it_needs(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop")
    behind(host, market, Plugin("app", "2.0.0", dependencies=["lib@^2"]).skill())
    behind(host, market, Plugin("lib", "2.0.0").hook(BROKEN))
    market.write(cli.cwd)

    assert bump(cli) == {"app": "held", "lib": "held"}


def test_a_version_that_would_break_a_dependent_is_held_back(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop", Plugin("app", dependencies=["lib@^1"]).skill())
    behind(host, market, Plugin("lib", "2.0.0").skill())
    market.write(cli.cwd)

    assert bump(cli) == {"app": "skipped", "lib": "held"}


def test_an_entry_follows_its_ref_but_not_a_release_tag_that_moved(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    first, second = repo.head, repo.release(Plugin("notes", "1.1.0").skill())
    repo.branch("stable")
    repo.tag("v1", annotated=True)
    repo.commit(Plugin("notes", "2.0.0").skill())
    market = Marketplace("shop")
    for name, ref in {"branch": "stable", "series": "v1", "release": "v1.1.0", "commit": first}.items():
        market.entry(name, github("notes", ref=ref, sha=first))
    market.entry("fresh", github("notes", ref="v1.1.0")).write(cli.cwd)

    shown = cli.ok("marketplace", "bump").stdout

    assert [source["sha"] for source in sources(cli).values()] == [second, second, first, first, second]
    assert shown.splitlines()[-2:] == [
        f"held release stays at `{first[:7]}`, not `{second[:7]}`: "
        "the release tag `v1.1.0` names another commit than its pin",
        "3 moved, 1 held back, 1 with no pin to move",
    ]


def test_an_npm_entry_moves_to_the_latest_version_and_keeps_a_range(cli: Cli, registry: Registry) -> None:
    for version in ("1.0.0", "2.0.0"):
        registry.publish(Plugin("notes", version).skill())
    registry.publish(Plugin("notes", "3.0.0-beta.1").skill(), tag="next")
    market = Marketplace("shop").entry("bare", {"source": "npm", "package": "notes"})
    for name, version in {"exact": "1.0.0", "range": "^1", "ahead": "3.0.0-beta.1"}.items():
        market.entry(name, {"source": "npm", "package": "notes", "version": version})
    market.write(cli.cwd)

    assert bump(cli) == {"bare": "updated", "exact": "updated", "range": "skipped", "ahead": "held"}
    assert [source["version"] for source in sources(cli).values()] == ["2.0.0", "2.0.0", "^1", "3.0.0-beta.1"]


def test_an_archive_gets_its_checksum_unless_a_release_was_replaced(cli: Cli, host: GitHost) -> None:
    archive = zipped(Plugin("notes").skill())
    market = Marketplace("shop").entry("bare", {"source": "archive", "url": host.put("a-1.0.0.zip", archive)})
    for name, file in {"rolling": "latest.zip", "replaced": "b-1.0.0.zip"}.items():
        market.entry(name, {"source": "archive", "url": host.put(file, archive), "sha256": "0" * 64})
    market.write(cli.cwd)
    checksum = hashlib.sha256(archive).hexdigest()

    assert bump(cli, "--allow-local") == {"bare": "updated", "rolling": "updated", "replaced": "held"}
    assert [source["sha256"] for source in sources(cli).values()] == [checksum, checksum, "0" * 64]


def test_a_local_address_a_barred_source_and_a_command_are_left_alone(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    cli.stub("make-plugin")
    market = Marketplace("shop").entry("local", {"source": "url", "url": f"{host.url}/acme/notes"})
    market.entry("barred", github("notes")).entry("made", {"source": "command", "command": "make-plugin"})
    market.file("piplug.toml", '[policy]\nallowed-sources = ["127.0.0.1*"]').write(cli.cwd)

    rows = cli.json("marketplace", "bump", exit_code=1)["plugins"]

    assert [row.get("error", {}).get("code") for row in rows] == ["unsafe-address", "policy", None]
    assert rows[0]["error"]["hint"] == "Use a public HTTPS address; for a private mirror, add `--allow-local`"
    assert (host.requests, cli.calls("make-plugin")) == (0, [])


def test_a_policy_that_requires_pins_lets_an_entry_get_one(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    market = Marketplace("shop").entry("notes", github("notes"))
    market.file("piplug.toml", "[policy]\nrequire-pins = true").write(cli.cwd)

    assert bump(cli) == {"notes": "updated"}


def test_arguments_name_the_folder_or_the_catalog_and_entries(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop").file("notes/README.md")
    for name in ("notes", "other"):
        behind(host, market, Plugin(name, "1.1.0").skill())
    before = (market.write(cli.cwd) / CATALOG).read_bytes()

    assert bump(cli, "notes", "--dry-run") == bump(cli, CATALOG, "NOTES", "--dry-run") == {"notes": "updated"}
    assert (cli.cwd / CATALOG).read_bytes() == before
    assert cli.refused("marketplace", "bump", "ntoes") == {
        "code": "not-found",
        "message": "The marketplace `shop` has no entry `ntoes`",
        "hint": "Did you mean `notes`?",
    }
    assert stable(cli.refused("marketplace", "bump", "./notes")["message"]) == (
        f"There is no `{CATALOG}` in `<tmp>/machine/work/notes`"
    )


def test_a_catalog_that_is_not_json_is_refused(cli: Cli) -> None:
    Marketplace("shop").file(CATALOG, '{"plugins": [}').write(cli.cwd)

    assert cli.refused("marketplace", "bump")["message"] == (
        f"`{CATALOG}` is not valid JSON: Expecting value (line 1, column 14)"
    )


def test_a_linked_catalog_stays_linked_with_its_mode_bom_and_line_ends(cli: Cli, host: GitHost) -> None:
    commit = host.publish(Plugin("notes").skill()).head
    written = (
        '\ufeff{"name":"shop",\r\n"owner":{"name":"Tésts"}, "plugins":[{"source":{\r\n'
        '\t"source" : "github",\r\n\t"repo" : "acme\\/notes"%s\r\n},"name":"notes"}]}'
    )
    Marketplace("shop").file("real.json", written % "").link(CATALOG, "../real.json").write(cli.cwd)
    (cli.cwd / "real.json").chmod(0o660)

    assert bump(cli) == {"notes": "updated"}
    assert (cli.cwd / "real.json").read_bytes() == (written % f',\r\n\t"sha" : "{commit}"').encode()
    assert ((cli.cwd / CATALOG).is_symlink(), (cli.cwd / CATALOG).stat().st_mode & 0o777) == (True, 0o660)


def test_an_edit_made_meanwhile_is_not_overwritten(tmp_path: Path, serve) -> None:
    class EditingHost(GitHost):
        def answer(self, request) -> Reply:
            (cli.cwd / CATALOG).write_text("edited")
            return super().answer(request)

    cli = Cli(tmp_path / "machine", host := serve(EditingHost(tmp_path / "host")))
    behind(host, market := Marketplace("shop"), Plugin("notes", "1.1.0").skill())
    market.write(cli.cwd)

    assert cli.refused("marketplace", "bump")["code"] == "conflict"
    assert [file.read_text() for file in (cli.cwd / ".claude-plugin").iterdir()] == ["edited"]


def test_a_write_that_fails_leaves_the_catalog_whole(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop", description="x" * 2_000_000)
    behind(host, market, Plugin("notes", "1.1.0").skill())
    before = (market.write(cli.cwd) / CATALOG).read_bytes()
    cli.inject("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))")

    assert cli.refused("marketplace", "bump")["code"] == "filesystem"
    assert [file.read_bytes() for file in (cli.cwd / ".claude-plugin").iterdir()] == [before]


def test_the_markdown_says_what_moved_and_what_did_not(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop")
    old, bad = behind(host, market, Plugin("broken", "1.1.0").hook(BROKEN))
    behind(host, market, Plugin("notes", "1.1.0").hook("echo saved", "Stop"))
    market.write(cli.cwd)

    assert stable(cli.ok("marketplace", "bump", "--format=markdown").stdout) == (
        "## Pins of `shop`\n\n"
        "1 moved, 1 held back\n\n"
        "### Held back (1)\n\n"
        f"- `broken` stays at `{old[:7]}`, not `{bad[:7]}`: its new version fails the audit: `missing-script`\n\n"
        "### Errors (1)\n\n"
        "- **missing-script** in `broken`: A `PreToolUse` hook runs `absent`, which the plugin does not have\n"
        '  - At `hooks/hooks.json:9 in github:acme/broken`: `"command": "\\"${CLAUDE_PLUGIN_ROOT}/absent\\""`\n'
        "  - Fix: Add the file, and name it from `${CLAUDE_PLUGIN_ROOT}`\n\n"
        "### Changes in behaviour (1)\n\n"
        "#### `notes` 1.0.0 (<digest>) → 1.1.0 (<digest>)\n\n"
        "- **Gains** hook `Stop: echo saved`\n"
        "- Loses skill `notes:greet`\n"
        "- Changes 3 files: `.claude-plugin/plugin.json`, `hooks/hooks.json`, `skills/greet/SKILL.md`\n"
    )


def test_in_the_markdown_a_plugins_text_stays_text(cli: Cli, host: GitHost) -> None:
    markup = "1\n- item\n===\n\n    code` <img src=x> [a](https://a.test) @everyone #1 GH-2 a:smile: **b** www.a.test"
    market = Marketplace("shop").entry("odd", {"source": markup})
    behind(host, market, Plugin("notes", markup).hook(markup).mcp("db", command="db", args=[markup]))
    behind(host, market, Plugin("broken", "2.0.0", commands=f"./{markup}"))
    market.write(cli.cwd)

    body = cli.run("marketplace", "bump", "--format=markdown").stdout

    blocks = MarkdownIt().parse(body)
    headings = [blocks[at + 1].content for at, block in enumerate(blocks) if block.type == "heading_open"]
    assert [heading.split()[0] for heading in headings] == ["Pins", "Failed", "Held", "Errors", "Changes", "`notes`"]
    assert not {block.type for block in blocks} & {"code_block", "fence", "html_block"}
    in_code = False
    for token in (child for block in blocks for child in block.children or ()):
        assert token.type in ("text", "code_inline", "html_inline", "strong_open", "strong_close")
        if token.type == "html_inline":
            assert token.content in ("<code>", "</code>")
            in_code = token.content == "<code>"
        elif token.type == "text" and not in_code:
            assert not any(live in token.content for live in ("@", "#1", "GH-2", ":smile:", "://", "www."))


@pytest.mark.parametrize("seed", range(5))
def test_no_other_byte_changes_however_the_file_is_written(seed: int) -> None:
    chance = random.Random(seed)

    def gap() -> str:
        return "".join(chance.choices(["", " ", "\t", "\n", "\r\n", "\r"], k=chance.randrange(3)))

    def spell(value) -> str:
        if isinstance(value, dict):
            pairs = chance.sample(list(value.items()), len(value))
            return "{" + ",".join(f"{gap()}{spell(k)}{gap()}:{gap()}{spell(v)}{gap()}" for k, v in pairs) + "}"
        if isinstance(value, list):
            return "[" + ",".join(gap() + spell(item) + gap() for item in value) + "]"
        spelt = json.dumps(value, ensure_ascii=chance.random() < 0.5)
        return spelt.replace('"sha"', '"\\u0073ha"') if isinstance(value, str) and chance.random() < 0.2 else spelt

    decoy = {"description": 'é 😀 "sha": "OLD", \\ ] }', "meta": {"name": "a", "source": {"sha": "OLD"}}, "n": 1.50}
    for _ in range(60):
        first = {"name": "a", "source": github("a", sha="PIN"), **decoy}
        rows = [7, {"name": "b", "source": github("b"), **decoy}, first, {**first, "source": github("a", sha="OLD")}]
        content = gap() + spell({"plugins": rows, "metadata": {"plugins": [first["meta"]]}}) + gap()
        bom, encoding = chance.choice(["", "\ufeff"]), chance.choice(["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
        data = (bom + content).encode(encoding)

        assert with_pins(data, {"a": ("sha", "NEW")}) == (bom + content.replace("PIN", "NEW")).encode(encoding)

        added = with_pins(data, {"b": ("sha", "NEW")})
        rows[1]["source"]["sha"] = "NEW"
        assert json.loads(added)["plugins"] == rows
        at = next(at for at, (old, new) in enumerate(zip(data, added, strict=False)) if old != new)
        assert added[:at] + added[at + len(added) - len(data) :] == data
