"""The reports. Whatever a plugin says stays text in each of them."""

from __future__ import annotations

import gzip
import html
import json
import os
import random
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
from auditing import ROOT, audit, pinned, program, shop
from kit import Cli, GitHost, Marketplace, Plugin, Tree
from sarif_schema import sarif_schema

from piplug.audit.formats import sarif

MARKUP = "</code></pre><img src=x onerror=document.title=1><script>document.title=1</script>`[a](//b.test)@team{0}"
CONTROLS = "\x1b[31m\u202e"
SUFFIXES = ("txt", "json", "sarif", "md", "html")

# Drives the report inside a frame, and writes what it saw where `--dump-dom` prints it.
DRIVER = """<pre></pre><iframe src="report.html"></iframe><script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  const shown = (selector) => [...page.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const choose = (field, value) => {
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    const seen = shown("tbody button").map((button) => button.textContent);
    field.value = "";
    return seen;
  };
  const [search, status, severity, runs] = page.querySelectorAll("input, select");
  const seen = {
    search: choose(search, "NOTES.test"),
    status: choose(status, "failed"),
    severity: choose(severity, "warning"),
    runs: choose(runs, "Hooks"),
    all: choose(search, ""),
    closed: shown(".details").length,
  };
  [...page.querySelectorAll("button")].find((button) => button.textContent == "marked").click();
  seen.details = shown(".details")[0].innerText;
  seen.title = page.title;
  seen.elements = page.querySelectorAll("img, a, script, [src], [href]").length;
  seen.sticky = getComputedStyle(page.querySelector("thead th")).position;
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory: pytest.TempPathFactory) -> Path:
    top = tmp_path_factory.mktemp("formats")
    host = GitHost(top / "host").start()
    cli, repo = Cli(top / "machine", host), host.repo("acme/shop")
    remote = host.publish(Plugin("remote", mascot="owl").mcp("notes", type="http", url="https://notes.test/"))
    excuse = '[[suppress]]\nrule = "field-type"\nreason = "Known"\n'
    repo.commit(Tree().include("my shop", Marketplace("shop", Plugin("gone")).file("piplug-audit.toml", excuse)))
    marked = Plugin("marked", MARKUP, description=MARKUP + CONTROLS, keywords=1, **{MARKUP + CONTROLS: 1})
    marked.hook(f"npx a@latest {MARKUP}\n# heading{CONTROLS}").script("<b>[a](b).sh")
    market = Marketplace("shop", marked).entry("remote", pinned("remote", remote.head)).entry("absent", "./absent")
    repo.commit(Tree().include("my shop", market.entry("made", {"source": "command", "command": "true"})))
    cli.run("audit", repo.path / "my shop", "--base", "HEAD~1", *(f"--save={top}/report.{end}" for end in SUFFIXES))
    host.stop()
    return top


def test_the_text_report_in_full(cli: Cli) -> None:
    Marketplace("shop", Plugin("alpha").script("run").hook(f"{ROOT}/run")).entry("beta", "./plugins/alhpa").entry(
        "far", pinned("far", "1" * 40)
    ).write(cli.cwd)

    result = cli.run("audit", "--offline")

    assert result.stdout == (
        "warning[unquoted-root] alpha: A `PreToolUse` hook breaks where the plugin's path has a space\n"
        "  at   plugins/alpha/hooks/hooks.json:9\n"
        '     | "command": "${CLAUDE_PLUGIN_ROOT}/run"\n'
        "  fix  Put the path in double quotes\n"
        "\n"
        "error[missing-path] beta: The source has no folder `plugins/alhpa`\n"
        "  at   .claude-plugin/marketplace.json:13\n"
        '     | "source": "./plugins/alhpa"\n'
        "  fix  Did you mean `plugins/alpha`?\n"
        "\n"
        "skipped `far`: it was not fetched, since piplug is offline\n"
        "1 checked, 1 failed, 1 skipped; 1 error, 1 warning, 0 notes\n"
    )
    assert (result.exit_code, result.stderr.splitlines()[0]) == (1, "error: The audit found 1 error")


def test_format_json_is_one_object_on_failure_too(cli: Cli) -> None:
    assert json.loads(cli.run("audit", "./absent", "--format", "json").stdout)["error"]["code"] == "not-found"
    assert json.loads(cli.ok("audit", shop(cli, Plugin("alpha")), "--format", "json").stdout) == audit(cli)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_control_characters_are_made_visible(reports: Path, suffix: str) -> None:
    content = (reports / f"report.{suffix}").read_text()
    if suffix in ("json", "sarif"):
        content = json.dumps(json.loads(content), ensure_ascii=False)
        assert not re.search(r"(?<!\\)\\u001b", content)

    assert "u202e" in content
    assert not re.search(r"[\x1b\u202e]", content)


def test_sarif_follows_its_schema(reports: Path) -> None:
    log, schema = json.loads((reports / "report.sarif").read_text()), sarif_schema()

    jsonschema.validate(log, schema)

    log["runs"][0]["results"][0]["level"] = "grave"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def sarif_run(reports: Path) -> dict:
    (run,) = json.loads((reports / "report.sarif").read_text())["runs"]
    return run


def sarif_result(reports: Path, plugin: str, rule: str) -> dict:
    results = {(r["message"]["text"].partition(":")[0], r["ruleId"]): r for r in sarif_run(reports)["results"]}
    return results[plugin, rule]


def test_sarif_gives_its_version_and_each_results_rule_and_level(reports: Path) -> None:
    assert json.loads((reports / "report.sarif").read_text())["version"] == "2.1.0"
    run = sarif_run(reports)
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["level"] in ("error", "warning", "note")


def test_sarif_places_every_result_in_the_checkout(reports: Path) -> None:
    for result in sarif_run(reports)["results"]:
        (location,) = result["locations"]
        assert location["physicalLocation"]["region"]["startLine"] >= 1
        assert re.fullmatch(r"my%20shop/[\w%./-]+", location["physicalLocation"]["artifactLocation"]["uri"])


def test_sarif_places_a_remote_plugins_result_at_its_entry(reports: Path) -> None:
    remote = sarif_result(reports, "remote", "claude-ignores")
    assert remote["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("/marketplace.json")
    assert remote["message"]["text"] == (
        "remote: `mascot` is not a field that Claude Code defines, and is ignored (at "
        ".claude-plugin/plugin.json:5 in github:acme/remote). Fix: Correct or remove it"
    )


def test_sarif_escapes_links_and_placeholders(reports: Path) -> None:
    assert sarif_result(reports, "marked", "claude-ignores")["message"]["text"] == (
        "marked: `</code></pre><img src=x "
        "onerror=document.title=1><script>document.title=1</script>`\\[a\\](//b.test)@team{{0}}\\\\x1b\\[31m\\\\u202e` "
        "is not a field that Claude Code defines, and is ignored. Fix: Correct or remove it"
    )


def test_sarif_leaves_out_a_suppressed_finding(reports: Path) -> None:
    report = json.loads((reports / "report.json").read_text())

    assert [finding["rule"] for finding in report["suppressed"]] == ["field-type"]
    assert [result["ruleId"] for result in sarif_run(reports)["results"]] == [f["rule"] for f in report["findings"]]


def test_sarif_keeps_the_gravest_25000_findings_and_counts_the_rest(cli: Cli) -> None:
    fields = {f"field-{number}": 1 for number in range(251)}
    shop(cli, *(Plugin(f"p{number}", **fields) for number in range(100)), Plugin("zulu").hook(f'"{ROOT}/absent"'))

    total = len(audit(cli, "--save", "report.sarif")["findings"])

    run = sarif_run(cli.cwd)
    assert len(run["results"]) == 25_000
    assert run["results"][0]["ruleId"] == "missing-script"
    assert [note["message"]["text"] for note in run["invocations"][0]["toolExecutionNotifications"]] == [
        f"{total - 25_000} findings did not fit; the JSON and HTML reports have them all"
    ]


def test_sarif_stays_under_10_mb_compressed(cli: Cli) -> None:
    shop(cli, Plugin("alpha", mascot=1))
    report = audit(cli)
    noise = random.Random(0).randbytes
    report["findings"] = [report["findings"][0] | {"message": noise(5000).hex()} for _ in range(2000)]

    log = sarif.render(report)

    assert len(gzip.compress(log.encode())) < 10_000_000
    assert len(json.loads(log)["runs"][0]["results"]) == 1000


def test_sarif_names_a_plugin_that_was_not_examined(reports: Path) -> None:
    assert (
        sarif_run(reports)["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
        == "Skipped `made`: it comes from a command, which an audit never runs"
    )


def test_markdown_holds_no_markup_of_a_plugins(reports: Path) -> None:
    content = (reports / "report.md").read_text()
    outside_code = re.sub(r"<code>[^<>`\[\]\n]*</code>|`[^`\n]+`", "", content)

    assert "\n# heading" not in content
    assert "&#60;script&#62;" in content
    assert not re.search(r"[<>`\[\]@]|://", outside_code)
    assert "- **Gains** mcp `notes: https://notes.test/`" in content


def test_markdown_fits_a_comment_and_says_what_it_left_out(cli: Cli) -> None:
    shop(cli, Plugin("alpha", **{f"field-{n}-{'é' * 100}": 1 for n in range(300)}).hook(f'"{ROOT}/absent"'))

    content = cli.run("audit", "--format", "markdown").stdout

    assert len(content.encode()) < 65_536
    assert content.index("**missing-script**") < content.index("### Warnings (300)")
    assert re.search(r"\n\d+ more did not fit", content)


def test_the_html_report_filters_and_unfolds_in_a_browser(reports: Path) -> None:
    (reports / "driver.html").write_text(DRIVER)
    command = [
        program("chromium", "chromium-browser", "google-chrome"),
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *(f"--user-data-dir={reports}/profile", "--allow-file-access-from-files", "--dump-dom"),
        (reports / "driver.html").as_uri(),
    ]
    environment = {"PATH": os.environ["PATH"], "HOME": str(reports)}
    page = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(page.partition("<pre>")[2].partition("</pre>")[0]))

    assert MARKUP in seen.pop("details")
    assert seen == {
        "all": ["absent", "marked", "remote", "made", "gone"],
        "search": ["remote"],
        "status": ["absent"],
        "severity": ["marked", "remote", "made"],
        "runs": ["marked"],
        "closed": 0,
        "title": "Audit of shop",
        "elements": 1,
        "sticky": "sticky",
    }
