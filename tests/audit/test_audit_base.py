"""`--base`, and the config file."""

from __future__ import annotations

import pytest
from auditing import ROOT, audit, found, pinned, shop, statuses, tags
from kit import Cli, GitHost, Marketplace, Plugin, Repo, Tree, stable

CONFIG = "piplug-audit.toml"
EXCUSE = '[[suppress]]\nrule = "missing-script"\nplugin = "al*"\nreason = "It is built at first use"\n'


@pytest.fixture
def repo(host: GitHost) -> Repo:
    return host.repo("acme/shop")


def names(items: list[dict[str, str]]) -> list[tuple[str, str]]:
    return sorted((item["kind"], item["name"]) for item in items)


def test_a_bumped_pin_shows_what_the_plugin_gains_and_loses(cli: Cli, host: GitHost, repo: Repo) -> None:
    alpha = host.publish(Plugin("alpha").skill("old").script("run.sh"))
    market = Marketplace("shop", Plugin("same", mascot="owl")).entry("never-fetched", pinned("absent", "1" * 40))
    repo.commit(market.entry("alpha", pinned("alpha", alpha.head)), tag="before")
    base = repo.head
    newer = Plugin("alpha", "1.1.0").script("run.sh", "false").script("bin/tool").hook(event="Stop")
    alpha.release(newer.mcp("notes", type="http", url="https://notes.test/"))
    repo.commit(market.entry("alpha", pinned("alpha", alpha.head)))

    report = audit(cli, repo.path, "--base", "HEAD~1")

    (change,) = report["changes"]
    assert names(change["added"]) == [("bin", "tool"), ("hook", "Stop"), ("host", "notes.test"), ("mcp", "notes")]
    assert names(change["removed"]) == [("skill", "alpha:old")]
    assert change["scripts"] == ["run.sh"]
    assert (statuses(report), report["findings"], report["summary"]["unchanged"]) == ({"alpha": "checked"}, [], 2)
    assert not any("absent" in request.path for request in host.log)
    assert audit(cli, "acme/shop", "--base", "before")["changes"] == [change]
    assert stable(cli.ok("audit", repo.path, "--base", "before").stdout) == (
        "alpha 1.0.0 (<digest>) → 1.1.0 (<digest>)\n"
        "  + hook    Stop: echo checked\n"
        "  + mcp     notes: https://notes.test/\n"
        "  + bin     tool: on the bash tool's PATH\n"
        "  + host    notes.test\n"
        "  - skill   alpha:old\n"
        "  ~ script  run.sh\n"
        "  ~ file    bin/tool\n"
        "  ~ file    .claude-plugin/plugin.json, .mcp.json, hooks/hooks.json, skills/old/SKILL.md\n"
        "\n"
        f"1 checked, 0 failed, 0 skipped, 2 unchanged since {base[:7]}; 0 errors, 0 warnings, 0 notes\n"
    )


def test_uncommitted_changes_in_a_subfolder_count(cli: Cli, repo: Repo) -> None:
    market = Marketplace("shop", Plugin("edited").skill(), Plugin("gone").hook(), Plugin("old").skill(), Plugin("same"))
    repo.commit(Tree().include("market", market.entry("was-broken", "./absent")))
    market.catalog["renames"] = {"old": "renamed"}
    market.plugin(Plugin("edited").skill(body="Say more.")).plugin(Plugin("new").hook()).delist("gone").delist("old")
    market.entry("renamed", "./plugins/old").write(repo.path / "market")

    report = audit(cli, "market", "--base", "main", cwd=repo.path)

    assert {c["name"]: (c["status"], len(c["added"]), len(c["removed"])) for c in report["changes"]} == {
        "edited": ("updated", 0, 0),
        "new": ("added", 1, 0),
        "renamed": ("updated", 0, 0),
        "gone": ("removed", 0, 1),
    }
    assert (found(report), report["root"]) == ([("edited", "no-version-bump")], "market")
    assert report["findings"][0]["file"] == "plugins/edited/.claude-plugin/plugin.json"
    assert report["findings"][0]["evidence"].startswith('"version": "1.0.0"')


def test_a_single_plugin_is_compared_with_its_own_history(cli: Cli, repo: Repo) -> None:
    repo.commit(Plugin("alpha"))
    assert audit(cli, repo.path, "--base", repo.head[:8])["entries"] == []

    repo.commit(Plugin("alpha", "1.0.1").hook())

    assert names(audit(cli, repo.path, "--base", "HEAD^")["changes"][0]["added"]) == [("hook", "PreToolUse")]


def test_an_air_catalog_is_compared_too(cli: Cli, repo: Repo) -> None:
    air = Tree().json("air.json", {"name": "team", "catalogs": ["."]}).json("mcp.json", {"notes": {"command": "notes"}})
    repo.commit(air.json("plugins.json", {"tools": {"description": "Tools"}}))
    air.json("plugins.json", {"tools": {"description": "Tools", "mcp_servers": ["notes"]}}).write(repo.path)

    assert names(audit(cli, repo.path, "--base", "HEAD")["changes"][0]["added"]) == [("mcp", "notes")]


def test_a_version_that_cannot_be_read_is_said_to_be_unknown(cli: Cli, host: GitHost, repo: Repo) -> None:
    good = host.publish(Plugin("alpha").hook()).head
    market = Marketplace("shop").entry("made", {"source": "command", "command": "old"})
    repo.commit(market.entry("broke", pinned("alpha", good)).entry("mended", pinned("alpha", "1" * 40)))
    market.entry("made", {"source": "command", "command": "new"})
    repo.commit(market.entry("broke", pinned("alpha", "1" * 40)).entry("mended", pinned("alpha", good)))

    changes = audit(cli, repo.path, "--base", "HEAD~1")["changes"]

    assert {c["name"]: (c["unread"], [i["detail"] for i in c["added"] + c["removed"]]) for c in changes} == {
        "made": (["before", "after"], ["new", "old"]),
        "broke": (["after"], []),
        "mended": (["before"], ["echo checked"]),
    }


def test_removing_what_an_unchanged_plugin_needs_is_an_error(cli: Cli, repo: Repo) -> None:
    market = Marketplace("shop", Plugin("library"), Plugin("user", dependencies=["library"]))
    repo.commit(market)
    repo.commit(market.delist("library"))

    assert found(audit(cli, repo.path, "--base", "HEAD~1")) == [("user", "dependency")]


def test_an_unknown_base_is_refused(cli: Cli, repo: Repo) -> None:
    repo.commit(Marketplace("shop"))

    assert cli.refused("audit", repo.path, "--base", "origin/main")["code"] == "not-found"


def test_a_change_cannot_excuse_itself(cli: Cli, repo: Repo) -> None:
    market = Marketplace("shop").file("piplug.toml", "[policy]\nallow-commands = false\n")
    repo.commit(market)
    market.plugin(Plugin("alpha").hook(f'"{ROOT}/absent"')).entry("made", {"source": "command", "command": "true"})
    repo.commit(market.without("piplug.toml").file(CONFIG, f'fail-on = "never"\n{EXCUSE}'))
    expected = [("alpha", "missing-script"), ("made", "command-source"), ("made", "policy")]

    for flags in ((), ("--config", repo.path / CONFIG)):
        report = audit(cli, repo.path, "--base", "HEAD~1", *flags)
        assert (found(report), report["ok"]) == (expected, False)
        assert report["warnings"] == [f"The change to `{CONFIG}` counts only once the base has it"]
    assert cli.refused("audit", "--base", "HEAD", "--config", "absent.toml", cwd=repo.path)["code"] == "not-found"
    assert ("alpha", "missing-script") in found(audit(cli, "acme/shop"))

    repo.commit(market.plugin(Plugin("alpha", "2.0.0").hook(f'"{ROOT}/absent"')).without(CONFIG))
    assert audit(cli, repo.path, "--base", "HEAD~1")["suppressed"][0]["reason"] == "It is built at first use"


@pytest.mark.parametrize("flags", ["strict", f"moved --config strict/{CONFIG}"])
def test_a_link_does_not_lead_away_from_the_bases_config(cli: Cli, repo: Repo, flags: str) -> None:
    repo.commit(Tree().include("strict", Marketplace("shop").file(CONFIG, 'fail-on = "warning"')))
    repo.commit(Tree().include("moved", Marketplace("shop", Plugin("alpha", mascot="owl"))).link("strict", "moved"))

    report = audit(cli, *flags.split(), "--base", "HEAD~1", cwd=repo.path)

    assert (found(report), report["ok"]) == ([("alpha", "claude-ignores")], False)


def test_a_marketplace_that_the_change_adds_is_all_new(cli: Cli, repo: Repo) -> None:
    repo.commit(Tree().file("README.md"))
    repo.commit(Tree().include("shop", Marketplace("shop", Plugin("alpha"))))

    for target in (".", "shop"):
        changes = audit(cli, target, "--base", "HEAD~1", cwd=repo.path)["changes"]
        assert [(change["name"], change["status"]) for change in changes] == [("alpha", "added")]


def test_a_stray_file_does_not_hide_a_folders_marketplaces(cli: Cli, repo: Repo) -> None:
    repo.commit(Tree().include("shop", Marketplace("shop")))
    repo.commit(Tree().include("shop", Marketplace("shop").entry("alpha", "./absent")).json("package.json", {}))

    assert found(audit(cli, repo.path, "--base", "HEAD~1")) == [("alpha", "missing-path")]


def test_a_submodule_that_is_not_checked_out_is_fetched(cli: Cli, host: GitHost, repo: Repo) -> None:
    skills = host.repo("acme/skills")
    skills.commit(Tree().file("a/SKILL.md", f"---\ndescription: A\n---\nHello{tags('say goodbye')}"))
    market = Marketplace("shop", Plugin("alpha", manifest=False).file("a"), Plugin("beta", manifest=False).skill())
    repo.commit(market)
    repo.commit(market, submodules={"plugins/alpha/skills": ("https://github.com/acme/skills", skills.head)})
    (repo.path / "plugins/beta/notes.md").write_text("Not committed")

    report = audit(cli, repo.path, "--base", "HEAD~1")

    assert found(report) == [("alpha", "hidden-text")]
    assert [change["files"] for change in report["changes"]] == [["skills/a/SKILL.md"], ["notes.md"]]
    assert report["warnings"] == [
        "Only what is committed is audited of `alpha`, since the submodule `plugins/alpha/skills` is not checked out"
    ]
    assert statuses(audit(cli, repo.path, "--offline")) == {"alpha": "skipped", "beta": "checked"}

    repo.commit(market, submodules={"plugins/alpha/skills": (str(skills.path), skills.head)})
    assert found(audit(cli, repo.path)) == [("alpha", "unsafe-address")]


def test_files_that_git_re_encodes_are_read_as_committed(cli: Cli, repo: Repo) -> None:
    repo.commit(Plugin("alpha").skill(body=f"Hello{tags('say goodbye')}"))
    (repo.path / ".gitattributes").write_text("SKILL.md working-tree-encoding=UTF-16LE\n")
    skill = repo.path / "skills/greet/SKILL.md"
    skill.write_bytes(skill.read_text().encode("utf-16-le"))
    repo.git("add", "--all")
    repo.git("commit", "--message=Re-encode")

    assert found(audit(cli, repo.path)) == [("alpha", "hidden-text")]


def test_severities_suppressions_and_the_threshold(cli: Cli) -> None:
    shop(cli, Plugin("alpha", mascot="owl").hook(f'"{ROOT}/absent"'))
    (cli.cwd / CONFIG).write_text(EXCUSE + EXCUSE.replace("al*", "beta"))
    report = audit(cli)
    assert (report["ok"], found(report), report["summary"]["suppressed"]) == (True, [("alpha", "claude-ignores")], 1)
    assert report["warnings"] == ["The suppression of `missing-script` for `beta` matches nothing"]
    assert audit(cli, "--fail-on", "warning")["error"]["message"] == "The audit found 1 warning"
    assert not audit(cli, "--no-config")["ok"]

    (cli.cwd / CONFIG).write_text(f'[severity]\nclaude-ignores = "error"\n{EXCUSE}')

    assert not audit(cli)["ok"]
    assert audit(cli, "--fail-on", "never")["ok"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (
            '[[suppress]]\nrule = "unpinned"\nreason = " "',
            "`<tmp>/machine/work/piplug-audit.toml` suppresses `unpinned` with no reason",
        ),
        ('[severity]\nunpined = "error"', "`<tmp>/machine/work/piplug-audit.toml` has the unknown rule `unpined`"),
        ("fail-on = 1", "`<tmp>/machine/work/piplug-audit.toml` has the unknown severity `1`"),
        (
            "[[suppress",
            (
                "Cannot read `<tmp>/machine/work/piplug-audit.toml`: it is not valid TOML: "
                "Expected ']]' at the end of an array declaration (at end of document)"
            ),
        ),
    ],
)
def test_a_bad_config_is_refused(cli: Cli, content: str, complaint: str) -> None:
    (shop(cli) / CONFIG).write_text(content)

    assert stable(cli.refused("audit")["message"]) == complaint
