"""Secrets that must reach neither the model nor a helper."""

import json

from kit import Cli, Plugin
from kit.pi import Pi, bash, eventually, install


def test_a_stored_secret_too_short_to_hide_is_withheld_and_named(cli: Cli) -> None:
    plugin = Plugin("notes", userConfig={"key": {"type": "string", "sensitive": True, "required": True}})
    install(cli, plugin.hook('echo "key is [$CLAUDE_PLUGIN_OPTION_KEY]" >&2; exit 2'))
    cli.ok("config", "notes", "key=long-enough")
    (file,) = (cli.agent / "pi-claude" / "options").iterdir()
    file.write_text(json.dumps({"key": {"value": "z9q", "sensitive": True}}))

    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == "key is []"
        notices = pi.prompt("/plugin notices").shown.splitlines()
        assert "piplug: `notes` needs its option `key`; set it with `/plugin config notes key`" in notices
    assert cli.json("config", "notes")["warnings"] == [
        "`notes` does not get its sensitive option `key`, which is too short to hide; "
        "set a value of at least 4 characters"
    ]


def test_a_headers_helper_gets_plain_variables_and_no_secret(cli: Cli) -> None:
    assert cli.host
    seen = cli.root / "environment"
    helper = f"env > '{seen}.part'; mv '{seen}.part' '{seen}'; echo '{{}}'"
    install(cli, Plugin("db").mcp("remote", type="http", url=f"{cli.host.url}/mcp", headersHelper=helper))
    plain = {"AUTHOR": "someone", "MAX_TOKENS": "4096", "KEYBOARD": "us"}
    secret = {
        "SESSION_COOKIE": "made-up",
        "DATABASE": "Server=db.test;Password=made-up",
        "ALERTS": "https://hooks.slack.com/services/T1/B2/made-up",
        "PROXY": "http://me:made-up@proxy.test",
    }

    with Pi(cli, env=plain | secret):
        eventually(seen.exists)

    names = {line.partition("=")[0] for line in seen.read_text().splitlines()}
    assert names & {*plain, *secret, "PATH"} == {*plain, "PATH"}
