"""What the audit says of a plugin's Node packages, without fetching any."""

from auditing import ROOT, audit, shop, statuses
from kit import Cli, Plugin, Registry


def needing(wanted: str, **locked: str) -> Plugin:
    plugin = Plugin("kit").file("run.js", 'require("left");').hook(f'node "{ROOT}/run.js"')
    plugin.json("package.json", {"name": "kit", "dependencies": {"left": wanted}})
    if locked:
        rows = {"": {"dependencies": {"left": wanted}}, "node_modules/left": {"version": "1.0.0", **locked}}
        plugin.json("package-lock.json", {"lockfileVersion": 3, "packages": rows})
    return plugin


def said(report) -> list[tuple[str, str, str]]:
    return [(f["rule"], f["message"], f["evidence"]) for f in report["findings"]]


def test_a_package_from_a_repository_fails_the_plugin(cli: Cli) -> None:
    report = audit(cli, shop(cli, needing("github:acme/left")))

    message = "`package.json` takes `left` from `github:acme/left`, which is not one of your npm registries"
    assert said(report) == [("refused-package", message, '"left": "github:acme/left"')]
    assert statuses(report) == {"kit": "failed"}


def test_a_locked_package_needs_a_hash(cli: Cli, registry: Registry) -> None:
    report = audit(cli, shop(cli, needing("^1", resolved=f"{registry.url}/left.tgz")))

    message = "`package-lock.json` has no integrity hash for `left`"
    assert said(report) == [("refused-package", message, '"node_modules/left": {')]


def test_packages_with_no_lockfile_are_a_note(cli: Cli) -> None:
    report = audit(cli, shop(cli, needing("^1")))

    message = "It needs Node packages that it neither bundles nor locks: `left`"
    assert (report["ok"], said(report)) == (True, [("missing-packages", message, '"left": "^1"')])


def test_soundly_locked_packages_are_no_finding(cli: Cli, registry: Registry) -> None:
    plugin = needing("^1", resolved=f"{registry.url}/left.tgz", integrity=f"sha512-{'A' * 86}==")

    assert (said(audit(cli, shop(cli, plugin))), registry.requests) == ([], 0)
