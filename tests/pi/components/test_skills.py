"""Skills, commands, agents and output styles, in real pi."""

from __future__ import annotations

import json
from pathlib import Path

from kit import Cli, Plugin
from kit.pi import Pi, bash, call, install


def test_skills_and_commands_are_offered_and_expanded(cli: Cli) -> None:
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
        .command("span", "A !`printf '<%s>' $ARGUMENTS` B !`echo \"$0\"` C !`hello; exit 3`")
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
    root = cli.listed()["kit"]["path"]
    (cli.cwd / "notes.txt").write_text("The notes. !`touch owned`")
    (cli.cwd / "more.txt").write_text("More of them.")
    (cli.home / "private.txt").write_text("Private matters.")
    (cli.cwd / "link.txt").symlink_to(cli.home / "private.txt")
    with Pi(cli) as pi:
        menu = pi.commands()
        assert menu["kit:greet"]["description"] == "Use when: greeting"
        assert {"kit:manual", "kit:deep:vars"} <= menu.keys() and not {"kit:inner", "kit:unwanted"} & menu.keys()

        turn = pi.prompt("/kit:greet Ada", call("Skill", skill="inner"), call("Skill", skill="kit:manual"))
        assert f"Greet Ada from {root}/skills/greet." in turn.prompt
        assert "- kit:greet: Use when: greeting\n" in turn.first.system and "kit:inner" in turn.first.system
        assert "kit:manual" not in turn.first.text and "kit:unwanted" not in turn.first.text
        assert "Inside." in turn.results[0] and turn.results[1] == "Only the user can invoke `kit:manual`"
        assert "By hand.\n\nARGUMENTS: now" in pi.prompt("/skill:manual now").prompt

        assert pi.prompt('/kit:args "a b" $0').prompt == '$0|a b|$0|"a b" $0|$5|$0|$HOME'
        assert pi.prompt("/kit:deep:vars").prompt == f"In {root} {cli.cwd} dry [sensitive option]"
        assert pi.prompt("/kit:slash").prompt == " /kit:greet me"

        inside = pi.prompt("/kit:read more.txt").prompt
        assert "The notes." in inside and "More of them." in inside
        assert "`../home/private.txt` is outside the project" in pi.prompt("/kit:read ../home/private.txt").prompt
        assert "More of them." not in pi.tool(call("Skill", skill="kit:read", args="more.txt"))

        spans = pi.prompt("/kit:span '$(touch owned)' ; !`touch owned`").prompt
        assert spans == (
            "A <$(touch owned)><;><!`touch><owned`> B $(touch owned) C hello from kit\n"
            "[The command exited with status 3]"
        )
        assert pi.prompt("/kit:span").prompt.startswith("A <> B  C hello")
        assert pi.prompt("/kit:evals plain words").prompt == "plain words"
        assert pi.prompt("/kit:evals x; touch owned").prompt.startswith("[A shell command was not run")
        assert "was not run" in pi.tool(call("Skill", skill="kit:evals", args="plain words"))
        assert pi.tool(call("Skill", skill="kit:evals", args="12")) == "12"
        assert pi.tool(call("Skill", skill="kit:span", args="a b")).startswith("A <a><b> B a")
        assert "was not run" in pi.tool(call("Skill", skill="kit:runs", args="touch owned"))
        assert pi.prompt("/kit:runs echo typed").prompt == "typed"
        Path(root, "commands/quick.md").write_text("!`touch owned`")
        quick = pi.prompt("/kit:quick")
        assert "it was not there when the plugin was accepted" in quick.prompt
        assert (quick.first.body["model"], pi.prompt("hi").first.body["model"]) == ("m2-haiku", "m1")

        assert pi.prompt("/kit:careful", bash("rm more.txt")).results == ["`kit:careful` does not allow `Bash(rm *)`"]
        Path(root, "bin/added").write_text("#!/bin/sh\necho added")
        Path(root, "bin/added").chmod(0o755)
        assert (
            pi.tool(bash("hello; cat more.txt; rm more.txt; command -v added || true"))
            == "hello from kit\nMore of them."
        )

        cli.claude.mkdir()
        (cli.claude / "settings.json").write_text(json.dumps({"disableSkillShellExecution": True}))
        assert "`disableSkillShellExecution` is set" in pi.prompt("/kit:evals plain").prompt
        assert not (cli.cwd / "owned").exists()
        assert "hunter2" not in pi.model.seen[-1].text and "Private matters" not in pi.model.seen[-1].text


def test_agents_work_under_the_same_hooks(cli: Cli) -> None:
    again = 'grep -q \'"last_assistant_message":"Draft' + "\"' || exit 0; echo Check again. >&2; exit 2"
    plugin = (
        Plugin("team")
        .agent(
            "reviewer", "You review in ${CLAUDE_PROJECT_DIR}.", tools="Read, LS, Bash(git *), WebFetch", model="haiku"
        )
        .agent("brief", maxTurns=2, disallowedTools=["Write", "Edit"], skills=["rules"])
        .skill("rules", "Follow the rules.")
        .skill("apart", "Study $0.", context="fork", agent="brief", **{"disable-model-invocation": True})
        .skill("loop", "Once more.", context="fork")
        .hook('grep -o \'"agent_type":"[^"]*"\' >&2; exit 2', matcher="LS|Bash")
        .hook("""echo '{"hookSpecificOutput": {"additionalContext": "Be quick."}}'""", "SubagentStart", "reviewer")
        .hook(again, "SubagentStop", "team:reviewer")
    )
    install(cli, plugin)
    (cli.cwd / "a.txt").write_text("content")
    read = call("read", path="a.txt")
    with Pi(cli) as pi:
        task = call("Task", subagent_type="team:reviewer", prompt="Review a.txt.", description="Review")
        turn = pi.prompt("go", task, [read, call("ls"), bash("ls")], "Draft", "Final")
        main, inner, after_tools, again_asked, _ = turn.requests
        assert "- team:reviewer: For tests" in main.tools["Agent"]
        assert inner.system.startswith(f"You review in {cli.cwd}.") and inner.body["model"] == "m2-haiku"
        assert sorted(inner.tools) == ["bash", "ls", "read"]
        assert inner.user == "Review a.txt.\n\nBe quick."
        assert after_tools.said("tool") == ["content", *['"agent_type":"team:reviewer"'] * 2]
        assert again_asked.user.endswith("Check again.")
        assert turn.results == ["Final"]

        turn = pi.prompt("/team:apart birds", call("Skill", skill="team:apart"), read, read)
        inner = turn.requests[1]
        assert "Study birds." in inner.user and "Follow the rules." in inner.system
        assert not {"write", "edit", "Agent", "Task"} & inner.tools.keys()
        assert "its limit of 2 turns" in turn.results[0]

        turn = pi.prompt("go", call("Skill", skill="loop"), call("Skill", skill="loop"), "Report")
        assert "Once more." in turn.requests[2].said("tool")[0] and turn.results == ["Report"]
        assert pi.tool(call("Agent", subagent_type="nobody", prompt="x")).startswith("There is no agent `nobody`")


def test_a_main_agent_and_output_styles_shape_the_system_prompt(cli: Cli) -> None:
    styles = (
        Plugin("styles")
        .markdown("output-styles/pirate.md", "Talk like a pirate.")
        .markdown("output-styles/terse.md", "Use few words.", **{"keep-coding-instructions": True})
    )
    boss = Plugin("boss", settings={"agent": "chief"}).agent("chief", "You only read.", tools="Read, LS", model="haiku")
    install(cli, styles, boss)
    own = "You are a coding assistant"
    with Pi(cli) as pi:
        first = pi.prompt("hi").first
        assert first.system.startswith("You only read.") and own not in first.system
        assert (sorted(first.tools), first.body["model"]) == (["ls", "read"], "m2-haiku")

        pi.prompt("/plugin disable boss")
        pi.prompt("/output-style", answers=["styles:terse"])
        seen = pi.prompt("hi").first
        assert own in seen.system and "Use few words." in seen.system
        assert sorted(seen.tools) == ["bash", "edit", "read", "write"] and seen.body["model"] == "m1"
        assert "There is no output style `loud`" in pi.prompt("/output-style loud").shown
        pi.prompt("/output-style Pirate")
        pi.rpc("new_session")
        system = pi.prompt("hi").first.system
        assert system.startswith("Talk like a pirate.") and own not in system
        pi.prompt("/output-style default")
        pi.rpc("new_session")
        assert "pirate" not in pi.prompt("hi").first.system
        pi.prompt("/output-style pirate")
        Path(cli.listed()["styles"]["path"], "output-styles/pirate.md").unlink()
        turn = pi.prompt("hi")
        assert own in turn.first.system and "`styles:pirate` cannot be read" in turn.shown
