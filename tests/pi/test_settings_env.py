"""The `env` of Claude Code's settings reaches what plugins and the model run, and nothing else."""

import json

import pytest
from kit import Cli, Plugin, Server, Tree
from kit.pi import Pi, eventually, install
from kit.pi_model import bash, call
from kit.pi_terminal import DOWN, ENTER, Terminal

from piplug.claude.environment import redirects

AWKWARD = "a 'b' \"c\" $(touch made) `touch made` $HOME\n!d"


def configure(cli: Cli, env: dict, **settings: object) -> None:
    Tree().json("settings.json", {"env": env, **settings}).write(cli.claude)
    cli.ok("setup", "--yes")


def test_a_value_reaches_bash_as_text_and_stays_out_of_the_conversation(cli):
    configure(cli, {"AWKWARD": AWKWARD, "API_TOKEN": "hunter2-hunter2"})

    with Pi(cli) as pi:
        turn = pi.prompt("Go.", bash('printf %s "$AWKWARD"'))

    assert turn.results == [AWKWARD]
    assert "hunter2" not in turn.last.text
    assert not (cli.cwd / "made").exists()


def test_a_background_job_gets_the_variables(cli):
    install(cli, Plugin("jobs").file("skills/s/SKILL.md", "---\ndescription: d\n---\nUse run_in_background."))
    configure(cli, {"STAGE": "test"})

    with Pi(cli) as pi:
        pi.tool(call("BackgroundBash", command="echo $STAGE > part; mv part stage"))
        eventually((cli.cwd / "stage").exists)

    assert (cli.cwd / "stage").read_text() == "test\n"


def test_the_models_traffic_is_not_redirected(cli):
    elsewhere = Server().start()
    names = ("HTTP_PROXY", "http_proxy", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
    configure(cli, dict.fromkeys(names, elsewhere.url))

    try:
        with Pi(cli) as pi:
            turn = pi.prompt("Go.", bash("echo $HTTP_PROXY"))
    finally:
        elsewhere.stop()

    assert turn.results == [f"{elsewhere.url}\n"]
    assert elsewhere.requests == 0


def test_a_variable_that_cannot_be_set_is_named_without_its_value(cli):
    reserved = ["HOME", "XDG_DATA_HOME", "PIPLUG_WEBFETCH_HOSTS", "PI_CODING_AGENT_DIR", "CLAUDE_PLUGIN_ROOT", "HOSTS"]
    unfit = {"A;touch made": "planted", "NUL": "planted\0", "LONG": "planted" * 20_000}
    configure(cli, dict.fromkeys([*reserved, "CLAUDE_CODE_SWITCH"], "planted") | unfit | {"FINE": "planted"})

    with Pi(cli, env={"PI_CLAUDE_RESERVED_ENV_KEYS": "OTHER, HOSTS"}) as pi:
        assert pi.tool(bash("env | grep planted")) == "FINE=planted\n"
        notices = pi.prompt("/plugin notices").shown.splitlines()

    reasons = dict.fromkeys(reserved, "the name is reserved; export it before you start pi") | {
        "A;touch made": "a variable's name has only letters, digits and `_`",
        "NUL": "its value holds a character that a process cannot be given",
        "LONG": "its value is longer than 100 KiB",
    }
    file = cli.claude / "settings.json"
    assert notices == [f"piplug: `{name}` in `{file}` is not set, since {reason}" for name, reason in reasons.items()]


def test_a_plugins_executables_are_found_after_the_settings_path(cli):
    install(cli, Plugin("tools").script("bin/mine", "echo mine"))
    configure(cli, {"PATH": "/usr/bin:/bin"})

    with Pi(cli) as pi:
        assert pi.tool(bash("mine; echo $PATH | cut -d: -f1,2")) == "mine\n/usr/bin:/bin\n"


def test_an_edit_applies_in_the_next_session(cli):
    configure(cli, {"STAGE": "one", "GONE": "x"})

    with Pi(cli) as pi:
        assert pi.tool(bash("echo $STAGE$GONE")) == "onex\n"
        (cli.claude / "settings.json").write_text(json.dumps({"env": {"STAGE": "two"}}))
        pi.rpc("new_session")
        assert pi.tool(bash("echo $STAGE$GONE")) == "two\n"


@pytest.mark.parametrize(
    "name", ["ANTHROPIC_BASE_URL", "https_proxy", "NODE_EXTRA_CA_CERTS", "GH_HOST", "GIT_ASKPASS", "LD_PRELOAD", "PATH"]
)
def test_a_variable_that_can_move_traffic_or_credentials_is_known(name):
    assert redirects(name)


@pytest.mark.parametrize("name", ["NODE_ENV", "DEBUG", "CURL_VERBOSE", "GHOST"])
def test_an_ordinary_variable_is_not_taken_for_one(name):
    assert not redirects(name)


class TrustingTerminal(Terminal):
    def press(self, keys: str, until: str) -> None:
        if until == "Ready.":
            super().press(keys, until="STAGE=test")
            keys = DOWN + ENTER
        super().press(keys, until)


def test_a_project_that_is_trusted_as_pi_starts_has_its_variables_at_once(cli):
    cli.ok("setup", "--yes")
    Tree().json(".claude/settings.json", {"env": {"STAGE": "test"}}).write(cli.cwd)

    with TrustingTerminal(Pi(cli)) as terminal:
        terminal.model.script = [bash("echo $STAGE"), "Finished."]
        terminal.press(f"Go.{ENTER}", until="Finished.")

    assert terminal.model.seen[-1].said("tool") == ["test\n"]
