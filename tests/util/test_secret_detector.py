"""What counts as a secret, and that imports, messages and the audit agree on it. Every value here is made up."""

import json
import random

import pytest
from kit import Cli, Plugin, Tree

from piplug import secrets
from piplug.secrets import mask, redact

MARK = "q7Zk2mWv9Rt4Lp8Xc3Nb6Hs1"
SLACK = f"https://hooks.slack.com/services/T01AB/B02CD/{MARK}"
NAMES = """
    SESSION_COOKIE API_KEY apiKey APIKEY X-Api-Key GITHUB_TOKEN PGPASSWORD MYSQL_PWD DB_PASS clientSecret SENTRY_DSN
    Authorization Cookie GH_PAT AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID X-Amz-Signature sig OP_SESSION JSESSIONID
    SLACK_WEBHOOK_URL --access-token API_KEY2 GOOGLE_CREDENTIALS SSH_PASSPHRASE API_TOKENS OPENAIKEY SSHPASS
""".split()  # noqa: SIM905
PLAIN_NAMES = """
    PATH AUTHOR GIT_AUTHOR_NAME MAX_TOKENS MAX_THINKING_TOKENS KEYBOARD PWD OLDPWD MONKEY COMPASS BYPASS TOKENIZER
    TOKEN_FILE AUTH_MODE AUTH_URL OAUTH_CLIENT_ID PUBLIC_KEY SORT_KEY --no-auth XDG_SESSION_TYPE SIGNAL KEYWORDS
""".split()  # noqa: SIM905
VALUES = [
    f"Server=db.test;User Id=sa;Password={MARK};",
    f"Pwd={MARK};Server=db.test",
    f"Driver={{SQL}};Server=db.test;PWD={{{MARK}}}",
    f"host=db.test user=me password={MARK}",
    f"AccountName=a;AccountKey={MARK}==;EndpointSuffix=db.test",
    f"jdbc:postgresql://db.test/x?user=me&password={MARK}",
    f"redis://:{MARK}@db.test",
    SLACK,
    f"https://discord.com/api/webhooks/1029384756/{MARK}",
    f"https://api.telegram.org/bot10293:{MARK}/sendMessage",
    f"https://chat.test/hooks/{MARK}",
    json.dumps({"Authorization": f"Bearer {MARK}"}),
    f"Bearer {MARK}",
    f"ghp_{MARK}{MARK}",
]
PLAIN_VALUES = [
    "/usr/local/bin:/usr/bin",
    "Server=db.test;Database=shop;Integrated Security=true",
    "https://api.test/v1?page=2&max_tokens=100",
    "ssh://git@code.test/acme/notes",
    "https://code.test/acme/hooks/blob/main/pre-tool-use-guard-version-2.sh",
    "--max-old-space-size=4096",
]


def test_names_are_judged_by_their_whole_words() -> None:
    assert [name for name in NAMES if not secrets.is_secret_name(name)] == []
    assert [name for name in PLAIN_NAMES if secrets.is_secret_name(name)] == []


def import_server(cli: Cli, **server: object) -> tuple[str, dict]:
    """All that the import printed and stored, and the server as it was copied."""
    Tree().json(".claude.json", {"mcpServers": {"db": {"command": "serve", **server}}}).write(cli.claude)
    output = cli.run("import", "--config").output + cli.ok("import", "--config", "--yes").output
    (copy,) = cli.store.rglob(".mcp.json")
    return output + str(cli.picture()), json.loads(copy.read_text())["mcpServers"]["db"]


def test_import_copies_no_secret_whatever_it_is_called(cli: Cli) -> None:
    env = dict.fromkeys(NAMES, MARK) | {f"V{number}": value for number, value in enumerate(VALUES)}

    seen, server = import_server(cli, env=env, args=VALUES, auth={"token": MARK})

    assert MARK not in seen
    assert all(value.startswith("${user_config.") for value in server["env"].values())


def test_import_leaves_plain_settings_as_they_are(cli: Cli) -> None:
    env = dict.fromkeys(PLAIN_NAMES, "something") | {f"V{number}": value for number, value in enumerate(PLAIN_VALUES)}
    settings = {
        "env": env | {"AUTH": "no", "API_KEY": "${API_KEY:-}"},
        "args": ["--no-auth", "serve", "--max-tokens", "4096", "--author=someone", *PLAIN_VALUES],
        "headers": {"X-Api-Version": "2"},
    }

    assert import_server(cli, **settings)[1] == {"command": "serve", **settings}


def test_import_leaves_out_a_hook_whose_command_spells_out_a_secret(cli: Cli) -> None:
    commands = [
        f"curl -d done {SLACK}",
        f"SESSION_COOKIE={MARK} notify",
        f"curl -H 'Cookie: sid={MARK}' https://hook.test/",
        f"curl -u me:{MARK} https://hook.test/",
        f"sqlcmd 'Server=db.test;Password={MARK}'",
    ]
    plain = ['curl -d done "$SLACK_WEBHOOK"', "MAX_TOKENS=100000 AUTHOR=someone check", "grep -q 'Password=' && exit 2"]
    hooks = [{"type": "command", "command": command} for command in commands + plain]
    Tree().json("settings.json", {"hooks": {"Stop": [{"hooks": hooks}]}}).write(cli.claude)

    output = cli.ok("import", "--config", "--yes").output

    assert MARK not in output + str(cli.picture())
    assert [hook["command"] for hook in cli.plugin("show", "claude-config")["provides"]["hooks"]] == plain


def test_the_audit_names_a_webhook_and_repeats_no_secret(cli: Cli) -> None:
    plugin = Plugin("kit").hook(f"curl -d done {SLACK}").mcp("db", command="serve", env={"SESSION_COOKIE": MARK})
    plugin.file("README.md", "Use https://hooks.slack.com/services/YOUR/WEBHOOK/URL")

    report = cli.json("audit", plugin.write(cli.cwd / "kit"), "--offline")

    assert [(row["file"], row["message"]) for row in report["findings"] if row["rule"] == "credential"] == [
        ("hooks/hooks.json", "This looks like a Slack webhook")
    ]
    assert MARK not in str(report)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (f"Cannot reach {SLACK}", "Cannot reach https://hooks.slack.com/…"),
        (f"`https://a.test/x.zip?v=2&sig={MARK}` is gone", "`https://a.test/x.zip?v=2&sig=…` is gone"),
        (f"It said: Server=a;Password={MARK};Port=1", "It said: Server=a;Password=…;Port=1"),
        ("Run `piplug config notes token=VALUE password=VALUE`",) * 2,
    ],
)
def test_messages_lose_their_secrets_and_nothing_else(message: str, shown: str) -> None:
    assert redact(message) == shown


def test_masking_hides_no_code() -> None:
    pieces = ["://", "@", ":", "$(run)", "`run`", ";run;", "|run|", " run ", "TOKEN=", f"ghp_{MARK}{MARK}", SLACK, "a"]
    choose = random.Random(1)
    for _ in range(2000):
        code = "".join(choose.choices(pieces, k=8))
        masked = mask(code)
        assert masked.count("run") == code.count("run")
        assert "@" in code or masked == code


@pytest.mark.parametrize(
    "command",
    ["guard --session default1", "KEY_PATTERN=private scan --keys staged", "uvx git+https://git@code.test/a/b"],
)
def test_import_keeps_a_guard_whose_command_holds_no_secret(cli: Cli, command: str) -> None:
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    Tree().json("settings.json", {"hooks": hooks}).write(cli.claude)

    cli.ok("import", "--config", "--yes")

    (copy,) = cli.store.rglob("hooks.json")
    assert json.loads(copy.read_text()) == {"hooks": hooks}


def test_import_keeps_a_mode_and_a_key_files_path_but_no_key(cli: Cli) -> None:
    env = {"GOOGLE_APPLICATION_CREDENTIALS": "/keys/service.json", "TOKEN_HEADER": "X-Token"}

    seen, server = import_server(cli, env={**env, "OPENAI": f"sk-{MARK}{MARK}"}, args=["--auth", "oauth"])

    assert MARK not in seen
    assert (server["env"], server["args"]) == ({**env, "OPENAI": "${user_config.db_openai}"}, ["--auth", "oauth"])
