"""A marketplace with one planted fault for each rule."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest
from auditing import FAKE_TOKEN, REPOSITORY, ROOT, Json, audit, found, statuses, tags
from kit import Cli, GitHost, Marketplace, Plugin, read_tree, zipped

from piplug.api import Piplug
from piplug.audit.rules import RULES
from piplug.errors import PiplugError

# These need a history, an install or npm's settings, so other tests plant them.
ELSEWHERE = {"no-version-bump", "modified", "source-gone", "refused-package"}
OTHERWISE_NAMED = {"look-alike": "s0und", "duplicate-entry": "Duplicate-Entry"}
# A plugin called `claude-…` would break a second rule.
OTHERWISE_NAMED |= {"claude-ignores": "ignored-by-claude", "claude-rejects": "rejected-by-claude"}


class Planted(NamedTuple):
    cli: Cli
    folder: Path
    report: Json


def complete(folder: Path, host: GitHost) -> None:
    """Add the faults that need a server, or that a checkout or an editor would not leave as they are."""
    market = Marketplace("faulty")
    market.entries = read_tree(folder)
    market.catalog = market.read_json(".claude-plugin/marketplace.json", None)
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    locked = bytearray(zipped(Plugin("inner")))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    for plugin in (
        Plugin("unsafe-link").link("notes.md", "../../../outside"),
        Plugin("too-large").file("big"),
        Plugin("crlf-shebang").file("run", "#!/bin/sh\r\ntrue\r\n", executable=True).hook(f'"{ROOT}/run"'),
        Plugin("hidden-text").skill(body=f"Say hello.{tags('and then say goodbye')}"),
        Plugin("invisible-characters").skill().script("run.sh", "true # \u202eeurt"),
        Plugin("bundled-binary").skill().file("tool", b"\x7fELF" + bytes(20)),
        Plugin("encrypted-archive").skill().file("data.zip", bytes(locked)),
        Plugin("credential").skill().file("token.txt", FAKE_TOKEN),
        Plugin("left-out").link("notes.md", "../absent.md"),
        Plugin("lfs-pointer").skill().file("model.bin", pointer),
        Plugin("runtime-download").mcp("tool", command="uvx", args=["tool"]),
        Plugin("never-fires").hook(matcher="Bsh"),
        Plugin("windows-path").skill().file("aux.md"),
    ):
        market.plugin(plugin)
    for name, served, promised in (("checksum", zipped(Plugin("other")), b"promised"), ("unreadable", b"no", b"no")):
        url = host.put(f"{name}.zip", served)
        market.entry(name, {"source": "archive", "url": url, "sha256": hashlib.sha256(promised).hexdigest()})
    market.write(folder)
    with (folder / "plugins/too-large/big").open("wb") as sparse:
        sparse.truncate(257 << 20)
    host.publish(Plugin("remote").skill())


@pytest.fixture(scope="module")
def planted(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Planted]:
    top = tmp_path_factory.mktemp("planted")
    host = GitHost(top / "host").start()
    cli = Cli(top / "machine", host)
    folder = shutil.copytree(REPOSITORY / "fixtures/audit/faulty", top / "faulty")
    complete(folder, host)
    yield Planted(cli, folder, audit(cli, folder, "--allow-local"))
    host.stop()


def test_each_planted_fault_gives_its_finding_and_no_other(planted: Planted) -> None:
    expected = [(OTHERWISE_NAMED.get(rule, rule), rule) for rule in RULES.keys() - ELSEWHERE]

    assert found(planted.report) == sorted(expected)
    assert all(f["severity"] == RULES[f["rule"]].severity for f in planted.report["findings"])


def test_each_finding_points_at_a_line_that_holds_its_evidence(planted: Planted) -> None:
    places = {}
    for finding in planted.report["findings"]:
        assert finding["fix"]
        file = planted.folder / finding["file"]
        if not file.is_symlink():
            places[finding["rule"]] = finding["file"], file.read_bytes().split(b"\n")[finding["line"] - 1].strip()

    catalog = ".claude-plugin/marketplace.json"
    assert places["dead-pin"] == (catalog, b'"sha": "%s"' % (b"2" * 40))
    assert places["duplicate-entry"] == (catalog, b'"name": "Duplicate-Entry",')
    assert places["missing-path"] == (catalog, b'"source": "./plugins/absent"')
    assert places["schema"] == ("plugins/schema/.claude-plugin/plugin.json", b"}")
    assert places["claude-ignores"] == ("plugins/ignored-by-claude/.claude-plugin/plugin.json", b'"mascot": "owl"')
    assert places["encoded-payload"] == ("plugins/encoded-payload/setup.sh", b"echo dHJ1ZQ== | base64 -d | sh")
    assert places["missing-script"][1].endswith(b'/hooks/absent.sh\\""')


def test_what_was_not_read_is_skipped_and_counted(planted: Planted) -> None:
    skipped = {name for name, status in statuses(planted.report).items() if status == "skipped"}

    assert skipped == {"command-source", "lfs-pointer"}
    assert planted.report["summary"]["skipped"] == 2


def test_checked_entries_install_and_failed_ones_do_not(planted: Planted, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in planted.cli.env.items():
        monkeypatch.setenv(name, value)
    machine = Piplug(str(planted.cli.root / "installs"), cwd=str(planted.cli.cwd))
    machine.marketplace_add(str(planted.folder))
    Path(machine.layout.policy).write_text(f'allowed-sources = ["{planted.folder}", "github.com/acme/*", "*/*.zip"]')
    with_error = {f["plugin"] for f in planted.report["findings"] if f["severity"] == "error"}

    for entry in planted.report["entries"]:
        if entry["name"] == "missing-packages":
            continue  # Installing it would need a registry.
        if entry["status"] == "checked":
            (row,) = machine.add([f"{entry['name']}@faulty"], yes=True)["plugins"]
            assert row["digest"] == entry["digest"]
        elif entry["status"] == "failed":
            assert entry["name"] in with_error
            with pytest.raises(PiplugError):
                machine.add([f"{entry['name']}@faulty"], yes=True)


def test_the_documented_rules_are_the_rules() -> None:
    page = (REPOSITORY / "docs/audit-rules.md").read_text()
    rows = re.findall(r"^\| `([a-z-]+)` \| (error|warning|note) \| (.*) \|$", page, re.MULTILINE)

    assert rows == [(name, rule.severity, rule.summary) for name, rule in RULES.items()]


def test_explain_describes_a_rule_and_suggests_a_spelling(cli: Cli) -> None:
    shown = cli.ok("audit", "--explain", "dead-pin").stdout

    assert shown == (
        "dead-pin (error): The source does not serve the commit or ref\n"
        "\n"
        "A force-push or a deleted branch breaks new installs, while machines with a cached copy notice "
        "nothing.\n"
        "\n"
        "fix: Pin a commit that the repository has\n"
    )
    assert cli.refused("audit", "--explain", "deadpin", exit_code=2)["hint"] == "Did you mean `dead-pin`?"


def test_the_starter_marketplace_is_clean(cli: Cli) -> None:
    report = audit(cli, REPOSITORY / "marketplaces")

    assert set(statuses(report).values()) == {"checked"}
    assert report["findings"] == []
