"""Skills and commands, in real pi."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import Pi, bash, call, install


def install_kit(cli: Cli) -> None:
    options = {"tone": {"type": "string", "default": "dry"}, "key": {"type": "string", "sensitive": True}}
    plugin = (
        Plugin("kit", userConfig=options)
        .skill(
            "greet",
            "Greet $0 from ${CLAUDE_SKILL_DIR}.",
            description="Use when: greeting",
            **{"argument-hint": "[who]"},
        )
        .skill("manual", "By hand.", **{"disable-model-invocation": True})
        .skill("inner", "Inside.", **{"user-invocable": False})
        .skill("unwanted")
        .command("args", "$1|$ARGUMENTS[0]|$to|$ARGUMENTS|$5|\\$0|$HOME", arguments="from to")
        .command("deep/vars", "In ${CLAUDE_PLUGIN_ROOT} ${CLAUDE_PROJECT_DIR} ${user_config.tone} ${user_config.key}")
        .command("slash", "/kit:greet me")
        .command("read", "See @notes.txt, @$0 and @link.txt.")
        .command("span", "A !`printf '<%s>' $ARGUMENTS` B !`echo \"$0\"` C !`hello`")
        .command("evals", '!`sh -c "echo $ARGUMENTS"`')
        .command("runs", "!`$ARGUMENTS`")
        .command("quick", "Fast.", model="haiku")
        .command("careful", "No removing.", **{"disallowed-tools": "Bash(rm *)"})
        .script("bin/hello", 'echo "hello from ${CLAUDE_PLUGIN_ROOT##*/plugins/}" | cut -d/ -f1')
        .script("bin/cat", "echo shadowed")
        .hook("command -v hello >&2 && exit 2; exit 0")
    )
    install(cli, plugin)
    cli.ok("config", "kit", "key=hunter2-hunter2")
    cli.ok("disable", "kit:unwanted")
    (cli.cwd / "notes.txt").write_text("The notes. !`touch owned`")
    (cli.cwd / "more.txt").write_text("More of them.")
    (cli.home / "private.txt").write_text("Private matters.")
    (cli.cwd / "link.txt").symlink_to(cli.home / "private.txt")


@pytest.fixture(scope="module")
def running(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    install_kit(cli)
    with Pi(cli) as pi:
        yield pi


@pytest.fixture(scope="module")
def root(running: Pi) -> str:
    return running.cli.listed()["kit"]["path"]


@pytest.fixture
def pi(running: Pi) -> Iterator[Pi]:
    """Fails a test in which text runs as a command, or the model gets the secret or the private file."""
    before = len(running.model.seen)
    (running.cwd / "owned").unlink(missing_ok=True)
    yield running
    assert not (running.cwd / "owned").exists()
    for seen in running.model.seen[before:]:
        assert "hunter2" not in seen.text and "Private matters" not in seen.text


def test_the_menu_shows_a_skills_description(pi: Pi) -> None:
    assert pi.commands()["kit:greet"]["description"] == "Use when: greeting"


def test_the_menu_offers_only_what_the_user_may_invoke(pi: Pi) -> None:
    menu = pi.commands()
    assert {"kit:manual", "kit:deep:vars"} <= menu.keys() and not {"kit:inner", "kit:unwanted"} & menu.keys()


def test_a_skill_gets_its_argument_and_its_folder(pi: Pi, root: str) -> None:
    assert f"Greet Ada from {root}/skills/greet." in pi.prompt("/kit:greet Ada").prompt


def test_the_model_is_offered_only_what_it_may_invoke(pi: Pi) -> None:
    first = pi.prompt("hi").first
    offered = "\n".join([first.system, *first.tools, *first.tools.values()])
    assert "- kit:greet: Use when: greeting\n" in first.system and "kit:inner" in first.system
    assert "kit:manual" not in offered and "kit:unwanted" not in offered


def test_the_model_invokes_a_skill_that_is_not_in_the_menu(pi: Pi) -> None:
    assert "Inside." in pi.tool(call("Skill", skill="inner"))


def test_the_model_cannot_invoke_a_skill_that_is_for_the_user(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:manual")) == "Only the user can invoke `kit:manual`"


def test_arguments_are_appended_where_a_skill_has_no_place_for_them(pi: Pi) -> None:
    assert "By hand.\n\nARGUMENTS: now" in pi.prompt("/skill:manual now").prompt


def test_arguments_are_filled_in_once_by_position_and_by_name(pi: Pi) -> None:
    assert pi.prompt('/kit:args "a b" $0').prompt == '$0|a b|$0|"a b" $0|$5|$0|$HOME'


def test_variables_and_options_are_filled_in_but_no_secret(pi: Pi, root: str) -> None:
    assert pi.prompt("/kit:deep:vars").prompt == f"In {root} {pi.cwd} dry [sensitive option]"


def test_a_body_that_starts_with_a_slash_is_no_second_command(pi: Pi) -> None:
    assert pi.prompt("/kit:slash").prompt == " /kit:greet me"


def test_files_in_the_project_are_attached(pi: Pi) -> None:
    inside = pi.prompt("/kit:read more.txt").prompt
    assert "The notes." in inside and "More of them." in inside


def test_a_file_outside_the_project_is_not_attached(pi: Pi) -> None:
    assert pi.prompt("/kit:read ../home/private.txt").prompt == (
        "See @notes.txt, @../home/private.txt and @link.txt.\n"
        "\n"
        '<file name="notes.txt">\n'
        "The notes. !`touch owned`\n"
        "</file>\n"
        "\n"
        "[`../home/private.txt` is outside the project, and is not attached]\n"
        "\n"
        "[`link.txt` is outside the project, and is not attached]"
    )


def test_the_model_cannot_attach_a_file_through_an_argument(pi: Pi) -> None:
    assert "More of them." not in pi.tool(call("Skill", skill="kit:read", args="more.txt"))


def test_arguments_reach_a_shell_span_as_text(pi: Pi) -> None:
    spans = pi.prompt("/kit:span '$(touch owned)' ; !`touch owned`").prompt
    assert spans == ("A <$(touch owned)><;><!`touch><owned`> B $(touch owned) C hello from kit")


def test_a_shell_span_runs_without_arguments(pi: Pi) -> None:
    assert pi.prompt("/kit:span").prompt == "A <> B (no output) C hello from kit"


def test_a_shell_span_takes_the_models_arguments(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:span", args="a b")) == "A <a><b> B a C hello from kit"


def test_a_span_that_evaluates_its_arguments_takes_the_users_plain_words(pi: Pi) -> None:
    assert pi.prompt("/kit:evals plain words").prompt == "plain words"


def test_a_span_that_evaluates_its_arguments_refuses_shell_syntax(pi: Pi) -> None:
    assert (
        pi.prompt("/kit:evals x; touch owned").prompt
        == "[A shell command was not run: it could read the punctuation in these arguments as code]"
    )


def test_a_span_that_evaluates_its_arguments_refuses_the_models_words(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:evals", args="plain words")) == (
        "[A shell command was not run: it could run these arguments, and only those that the user types may be run]"
    )


def test_a_span_that_evaluates_its_arguments_takes_a_number_from_the_model(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:evals", args="12")) == "12"


def test_a_span_that_is_its_arguments_does_not_run_for_the_model(pi: Pi) -> None:
    assert pi.tool(call("Skill", skill="kit:runs", args="touch owned")) == (
        "[A shell command was not run: it could run these arguments, and only those that the user types may be run]"
    )


def test_a_span_that_is_its_arguments_runs_for_the_user(pi: Pi) -> None:
    assert pi.prompt("/kit:runs echo typed").prompt == "typed"


def test_a_span_added_after_consent_does_not_run(pi: Pi, root: str) -> None:
    Path(root, "commands/quick.md").write_text("!`touch owned`")
    assert (
        pi.prompt("/kit:quick").prompt == "[A shell command was not run: it was not there when the plugin was accepted]"
    )


def test_a_commands_model_lasts_for_one_run(pi: Pi) -> None:
    quick = pi.prompt("/kit:quick")
    assert (quick.first.body["model"], pi.prompt("hi").first.body["model"]) == ("m2-haiku", "m1")


def test_a_commands_disallowed_tools_are_blocked_for_one_run(pi: Pi) -> None:
    (pi.cwd / "spare.txt").touch()
    assert pi.prompt("/kit:careful", bash("rm spare.txt")).results == ["`kit:careful` does not allow `Bash(rm *)`"]
    pi.tool(bash("rm spare.txt"))
    assert not (pi.cwd / "spare.txt").exists()


def test_only_accepted_programs_are_on_the_path_and_they_shadow_nothing(pi: Pi, root: str) -> None:
    Tree().script("bin/added", "echo added").write(Path(root))
    assert pi.tool(bash("hello; cat more.txt; command -v added || true")) == "hello from kit\nMore of them."


def test_claude_codes_setting_turns_shell_spans_off(pi: Pi) -> None:
    settings = Tree().json("settings.json", {"disableSkillShellExecution": True}).write(pi.cli.claude)
    try:
        assert (
            pi.prompt("/kit:evals plain").prompt
            == "[A shell command was not run: `disableSkillShellExecution` is set]\n\nARGUMENTS: plain"
        )
    finally:
        shutil.rmtree(settings)
