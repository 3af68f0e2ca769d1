"""Inputs that random search rarely reaches."""

from __future__ import annotations

import json

import pytest
from kit import Cli, Plugin, Registry

from piplug.net.addresses import parse_address, split_login

LOCKED = f'version = 1\n[plugins.notes]\ndigest = "sha256:{"c" * 64}"\n'


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("piplug.toml", '[plugins]\nnotes = "file://%00"'),
        ("piplug.toml", '[plugins]\nnotes = "config:a\\u0000"'),
        ("piplug.toml", "count = " + "9" * 5000),
        ("piplug.lock", LOCKED + 'source = {kind = "folder", location = "file://%00"}'),
    ],
    ids=range(4),
)
def test_a_project_file_with_a_nul_or_an_endless_number_is_refused(cli: Cli, file: str, content: str) -> None:
    (cli.cwd / "piplug.toml").touch()
    (cli.cwd / file).write_text(content)

    assert cli.refused("sync")["code"] in ("bad-config", "invalid-spec")


def test_one_odd_version_hides_no_other(cli: Cli, registry: Registry) -> None:
    sound = registry.publish(Plugin("notes", "1.0.0"))
    for version in ("1.1.0-.", "01.2.0", "1.3.0-" + "9" * 5000):
        registry.packages["notes"]["versions"][version] = sound | {"version": version}
    registry.packages["notes"]["dist-tags"].clear()

    assert cli.plugin("add", "npm:notes@^1")["ref"] == "1.0.0"


def test_a_number_too_large_for_a_float_leaves_the_index_valid_json(cli: Cli) -> None:
    plugin = Plugin("notes").file(".mcp.json", '{"mcpServers": {"notes": {"command": "serve", "extra": 1e999}}}')

    cli.ok("add", plugin.write(cli.cwd / "notes"), "--yes")

    assert "notes" in json.loads(cli.index.read_text(), parse_constant=pytest.fail)["plugins"]


@pytest.mark.parametrize("mark", "#?")
def test_an_at_sign_after_the_host_does_not_name_another_host(mark: str) -> None:
    plain, login = split_login(f"https://git.test{mark}x@other.test/notes")

    assert (parse_address(plain).host, login) == ("git.test", "")


def test_a_login_that_is_not_text_is_refused(cli: Cli, registry: Registry) -> None:
    registry.authorization = "Bearer dummy"
    address = registry.url.replace("//", "//user:\udc80@")

    assert cli.refused("add", "npm:notes", env={"npm_config_registry": address})["code"] in ("auth", "invalid-spec")
