"""Instruction files in pi. The conformance tests compare which of them arrive; these hold what is piplug's own."""

import re
import subprocess

import pytest
from kit import Cli, Plugin, Tree
from kit.pi import Pi, install
from kit.pi_model import bash, call


def configure(cli: Cli, project: Tree, user: Tree | None = None) -> None:
    project.write(cli.cwd)
    cli.ok("trust", "--yes")
    if user:
        user.write(cli.claude)
    cli.ok("setup", "--yes")


def words(text: str) -> list[str]:
    return re.findall(r"SAID-([\w-]+)", text)


def read(path: str):
    return call("read", path=path)


def nested() -> Tree:
    return Tree().file("CLAUDE.local.md", "SAID-local").file("sub/CLAUDE.md", "SAID-nested").file("sub/a.txt")


def test_the_users_files_come_before_the_projects_and_each_is_labelled(cli):
    project = Tree().file(".claude/rules/a.md", "Ours.\n").file("CLAUDE.local.md", "Here.\n")
    configure(cli, project, user=Tree().file("CLAUDE.md", "Mine.\n"))

    with Pi(cli) as pi:
        system = pi.prompt("Go.").last.system

    assert system[system.index("<instruction_files>") :] == (
        "<instruction_files>\n"
        "Follow these instruction files too. Where instructions disagree, the project's win over the user's, "
        "and local ones win over both.\n\n"
        f'<instructions path="{cli.claude}/CLAUDE.md" scope="user">\nMine.\n</instructions>\n\n'
        f'<instructions path="{cli.cwd}/.claude/rules/a.md" scope="project">\nOurs.\n</instructions>\n\n'
        f'<instructions path="{cli.cwd}/CLAUDE.local.md" scope="local">\nHere.\n</instructions>\n'
        "</instruction_files>"
    )


@pytest.mark.parametrize(
    "project",
    [
        Tree().file("CLAUDE.md", "SAID-once"),
        Tree().file("AGENTS.md", "SAID-once").file("CLAUDE.md", "@AGENTS.md"),
        Tree().file("AGENTS.md", "SAID-once").link("CLAUDE.md", "AGENTS.md"),
        Tree().file("AGENTS.md", "SAID-once\n").file("CLAUDE.md", "SAID-once\r\n"),
        Tree().file("AGENTS.md", "Other.").file("CLAUDE.md", "SAID-once"),
    ],
    ids=["alone", "imported", "linked", "copied", "passed over by pi"],
)
def test_what_pi_loads_itself_arrives_once(cli, project):
    configure(cli, project.file(".claude/rules/a.md", "A rule."))

    with Pi(cli) as pi:
        assert words(pi.prompt("Go.").last.text) == ["once"]


def test_pis_switch_for_context_files_turns_these_off_too(cli):
    configure(cli, nested(), user=Tree().file("CLAUDE.md", "SAID-user"))

    with Pi(cli, "--no-context-files") as pi:
        assert words(pi.prompt("Go.", read("sub/a.txt")).last.text) == []


def test_a_project_that_is_not_trusted_adds_nothing(cli):
    Tree().file("CLAUDE.md", "SAID-user").write(cli.claude)
    cli.ok("setup", "--yes")
    (cli.home / "secret.md").write_text("SAID-secret")
    nested().file(".claude/rules/a.md", "SAID-rule").file("CLAUDE.md", "@~/secret.md").write(cli.cwd)

    pi = Pi(cli)
    pi.print("Go.", read("sub/a.txt"))

    assert words(pi.model.seen[-1].text) == ["user"]


def test_only_an_accepted_file_is_imported_from_outside(cli):
    Tree().file("shared.md", "SAID-shared").file("secret.md", "SAID-secret").write(cli.home)
    configure(cli, Tree().file("CLAUDE.md", "@~/shared.md").file("sub/CLAUDE.md", "@~/secret.md").file("sub/a.txt"))

    with Pi(cli) as pi:
        turn = pi.prompt("Go.", read("sub/a.txt"))

    assert words(turn.last.text) == ["shared"]
    assert turn.notices == [
        f"piplug: The instructions in `{cli.home}/secret.md` are left out, since they are outside the project"
    ]


def test_a_link_that_is_planted_during_a_session_is_not_followed_outside(cli):
    (cli.home / "secret.md").write_text("SAID-secret")
    configure(cli, Tree().file(".claude/rules/a.md", "SAID-rule"))

    with Pi(cli) as pi:
        Tree().link(".claude/rules/b.md", str(cli.home / "secret.md")).write(cli.cwd)
        assert words(pi.prompt("Go.").last.text) == ["rule"]


def test_above_any_project_a_folders_claude_md_imports_only_from_that_folder(cli):
    Tree().file("CLAUDE.md", "Mine.").write(cli.claude)
    cli.ok("setup", "--yes")
    clone = Tree().file("CLAUDE.md", "SAID-page @own.md @../secret.md").file("own.md", "SAID-own").file("a.txt")
    Tree().include("clone", clone.file("CLAUDE.local.md", "SAID-local")).file("secret.md", "SAID-secret").write(cli.cwd)

    with Pi(cli) as pi:
        assert words(pi.prompt("Go.", read("clone/a.txt")).last.text) == ["page", "own"]


def test_a_conversation_that_has_a_nested_file_does_not_get_it_again(cli):
    configure(cli, nested())

    with Pi(cli) as pi:
        assert words("".join(pi.prompt("Go.", [read("sub/a.txt"), bash("cd sub && cat a.txt")]).results)) == ["nested"]
        messages = pi.rpc("get_fork_messages")["data"]["messages"]
        pi.prompt("Again.")
        pi.rpc("clone")
        assert words(pi.tool(read("sub/a.txt"))) == []
        pi.rpc("fork", entryId=messages[0]["entryId"])
        assert words(pi.tool(read("sub/a.txt"))) == ["nested"]


def test_a_hook_that_hides_a_result_still_hides_it(cli):
    answer = '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": "hidden"}}'
    hooks = {"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": f"echo '{answer}'"}]}]}}
    install(cli, Plugin("hider").json("hooks/hooks.json", hooks))
    configure(cli, nested().file("sub/a.txt", "SAID-secret"))

    with Pi(cli) as pi:
        assert words(pi.tool(read("sub/a.txt"))) == ["nested"]


def test_the_file_that_the_model_calls_a_skill_to_attach_brings_its_instructions(cli):
    configure(cli, nested().file(".claude/commands/look.md", "See @sub/a.txt#L1"))

    with Pi(cli) as pi:
        assert words(pi.tool(call("Skill", skill="look"))) == ["nested"]


def test_what_is_too_large_is_left_out_and_named(cli):
    rules = {"a": 600_000, "b": 300_000, "c": 300_000, "d": 1}
    project = Tree()
    for name, size in rules.items():
        project.file(f".claude/rules/{name}.md", f"SAID-{name} " + "x" * size)
    configure(cli, project)

    with Pi(cli) as pi:
        turn = pi.prompt("Go.")

    assert words(turn.first.system) == ["b", "d"]
    assert turn.notices[:2] == [
        f"piplug: The instructions in `{cli.cwd}/.claude/rules/a.md` are left out, since the file is over 512 KiB",
        f"piplug: The instructions in `{cli.cwd}/.claude/rules/c.md` are left out, "
        "since only 512 KiB of instructions are sent at once",
    ]


def test_a_deny_rule_keeps_out_an_import_but_not_the_users_own_files(cli):
    (cli.home / "secret.md").write_text("SAID-secret")
    settings = {"permissions": {"deny": ["Read(~/claude/**)", "Read(~/secret.md)"]}}
    configure(cli, nested(), user=Tree().file("CLAUDE.md", "SAID-user @~/secret.md").json("settings.json", settings))

    with Pi(cli) as pi:
        assert words(pi.prompt("Go.").last.text) == ["user", "local"]


def test_an_agent_in_a_worktree_gets_the_rules_for_its_copy_of_a_file(cli):
    project = nested().file(".claude/rules/a.md", "---\npaths: sub/*.txt\n---\nSAID-rule")
    configure(
        cli, project.file(".claude/agents/apart.md", "---\nname: apart\ndescription: d\nisolation: worktree\n---\nA")
    )
    for command in ("init", "add sub", "-c user.name=a -c user.email=a@example.com commit -m files"):
        subprocess.run(["git", *command.split()], cwd=cli.cwd, env=cli.env, check=True, capture_output=True)

    with Pi(cli) as pi:
        turn = pi.prompt("Go.", call("Agent", subagent_type="apart", prompt="Look."), read("sub/a.txt"), "Seen.")

    assert words(turn.requests[-2].text) == ["local", "rule", "nested"]
    assert words(turn.last.text) == ["local"]
