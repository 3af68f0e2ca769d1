"""The settings' `deny` and `ask` rules in real pi. The conformance tests hold which commands and paths they cover."""

import json
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Tree
from kit.hooks import RECORD, on, recorded, specific
from kit.lsp import lsp, toy_plugin
from kit.marks import searches
from kit.pi import ACCEPT, DECLINE, Pi, bash, call, install
from kit.repo import Repo

DENY = ["Read(./.env)", "Read(private/**)", "Edit(docs/kept.md)", "Bash(touch denied)", "Skill(typed)"]
DENY += ["WebFetch(domain:localhost)"]
ASK = ["Bash(echo asked*)"]


def configure(cli: Cli, **permissions: list[object]) -> None:
    Tree().json("settings.json", {"permissions": permissions}).write(cli.claude)
    cli.ok("setup", "--yes")


def denied(cli: Cli, rule: str) -> str:
    return f"This call is denied by the rule `{rule}` in `{cli.claude}/settings.json`"


def asks(cli: Cli) -> str:
    return f"The rule `Bash(echo asked*)` in `{cli.claude}/settings.json` asks first"


def decision(**fields: object) -> str:
    return specific(hookEventName="PermissionRequest", decision=fields)


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    cli.cwd.rmdir()
    files = Tree().file(".env", "word SECRET\nmore SECRET\n").file("open.txt", "word\n").file("docs/kept.md")
    files.file("private/a.toy", "SECRET\n").file("private/odd:1: name", "word SECRET\n").file("odd", "word\n")
    Repo(cli.cwd).commit(files)
    plugin = Plugin("kit").agent("apart", isolation="worktree").agent("plain")
    plugin.command("names", "Use WebFetch, Grep, Glob, the Monitor tool and Bash with run_in_background.")
    plugin.command("span", "Say !`echo asked in a span`").command("attach", "See @.env")
    plugin.skill("typed", "Do the typed thing.", context="fork")
    plugin.hook(on("disputed", decision(behavior="allow")), "PermissionRequest")
    plugin.hook(on("disputed", decision(behavior="deny", message="Not so.")), "PermissionRequest")
    plugin.hook(on("crashing", "kill -9 $$"), "PermissionRequest")
    plugin.hook(on("misspelt", decision(behavior="Allow")), "PermissionRequest")
    plugin.hook(on("doubted", specific(permissionDecision="ask", permissionDecisionReason="Sure?")))
    install(cli, plugin.hook(RECORD, "PermissionRequest"), toy_plugin())
    configure(cli, deny=DENY, ask=ASK, allow=["Bash"])
    with Pi(cli, "--tools", "+ls") as pi:
        yield pi


def seen_by_agent(pi: Pi, name: str, step) -> str:
    pi.rpc("new_session")
    return pi.prompt("go", call("Agent", subagent_type=name, prompt="Work."), step).requests[2].said("tool")[-1]


@pytest.mark.parametrize(
    ("step", "rule"),
    [
        (call("read", path=".env"), "Read(./.env)"),
        (call("read", path="docs/../.env"), "Read(./.env)"),
        (call("edit", path="docs/kept.md", edits=[{"oldText": "text", "newText": "x"}]), "Edit(docs/kept.md)"),
        (call("ls", path="private"), "Read(private/**)"),
        (call("find", pattern="*", path="private"), "Read(private/**)"),
        (lsp("hover", "private/a.toy", 1, 1), "Read(private/**)"),
        (call("WebFetch", url="http://LocalHost.:1/", prompt="p"), "WebFetch(domain:localhost)"),
        (call("BackgroundBash", command="touch denied"), "Bash(touch denied)"),
        (call("Monitor", command="cat .env", description="d"), "Read(./.env)"),
        (call("Skill", skill="typed"), "Skill(typed)"),
    ],
)
def test_a_denied_call_is_refused_with_its_rule(pi: Pi, step, rule: str) -> None:
    assert pi.tool(step) == denied(pi.cli, rule)
    assert not (pi.cwd / "denied").exists()


def test_a_refusal_names_the_file_that_a_glob_took_in(pi: Pi) -> None:
    said = f"{denied(pi.cli, 'Read(./.env)')} (the command reaches `{pi.cwd}/.env`)"

    assert pi.tool(bash("cat .e*")) == said


@searches
def test_a_search_leaves_denied_files_out(pi: Pi) -> None:
    found = pi.tool(call("grep", pattern="word", context=1))

    assert sorted(found.splitlines()) == ["odd:1: word", "open.txt:1: word"]


@searches
def test_a_search_that_finds_only_denied_files_finds_nothing(pi: Pi) -> None:
    assert pi.tool(call("grep", pattern="SECRET", glob="{.env,*.toy}")) == "No matches found"
    assert pi.tool(call("find", pattern="*.toy")) == "No files found matching pattern"


def test_a_listing_leaves_denied_files_out(pi: Pi) -> None:
    assert set(pi.tool(call("ls")).splitlines()) - {"events"} == {".git/", "docs/", "odd", "open.txt"}


@searches
@pytest.mark.parametrize("name", ["plain", "apart"])
def test_an_agents_search_leaves_them_out_too(pi: Pi, name: str) -> None:
    assert seen_by_agent(pi, name, call("grep", pattern="SECRET", glob="{.env,*.toy}")) == "No matches found"


@pytest.mark.parametrize("name", ["plain", "apart"])
def test_the_rules_hold_for_an_agent_and_its_worktree(pi: Pi, name: str) -> None:
    assert seen_by_agent(pi, name, bash("echo > docs/kept.md")) == denied(pi.cli, "Edit(docs/kept.md)")


def test_a_denied_file_is_not_attached(pi: Pi) -> None:
    said = f"See @.env\n\n[`.env` is not attached: {denied(pi.cli, 'Read(./.env)')}]"

    assert pi.prompt("/kit:attach").prompt == said


def test_the_person_may_type_a_forked_skill_that_the_model_is_denied(pi: Pi) -> None:
    assert pi.prompt("/kit:typed", call("Skill", skill="kit:typed"), "Forked.").results == ["Forked."]


def test_an_ask_rule_asks_even_against_allow(pi: Pi) -> None:
    turn = pi.prompt("go", bash("echo asked"), answers=[ACCEPT])

    assert [dialog["title"] for dialog in turn.dialogs] == [f"{asks(pi.cli)}\n\nbash: echo asked"]
    assert turn.results == ["asked\n"]


@pytest.mark.parametrize("answer", [DECLINE, None])
def test_a_call_that_is_declined_does_not_run(pi: Pi, answer) -> None:
    said = f"The user declined this call. A rule had asked: {asks(pi.cli)}"

    assert pi.tool(bash("echo asked"), answers=[answer]) == said


def test_a_span_is_asked_about(pi: Pi) -> None:
    turn = pi.prompt("/kit:span", answers=[ACCEPT])

    assert (len(turn.dialogs), turn.prompt) == (1, "Say asked in a span")


def test_a_hooks_denial_wins_over_anothers_permission(pi: Pi) -> None:
    assert pi.tool(bash("echo asked disputed")) == "Not so."


@pytest.mark.parametrize("manner", ["crashing", "misspelt"])
def test_a_hook_without_a_valid_answer_leaves_the_question_to_the_person(pi: Pi, manner: str) -> None:
    turn = pi.prompt("go", bash(f"echo asked {manner}"), answers=[DECLINE])

    assert (len(turn.dialogs), len(turn.notices)) == (1, 1)


def test_permission_request_fires_for_a_hooks_question_and_for_no_free_call(pi: Pi) -> None:
    pi.prompt("go", bash("echo free"), bash("echo doubted"))

    commands = [row["tool_input"]["command"] for row in recorded(pi.cli, "PermissionRequest")]
    assert ("echo doubted" in commands, "echo free" in commands) == (True, False)


def test_the_model_cannot_take_a_rule_out_unasked(pi: Pi) -> None:
    file = pi.cli.claude / "settings.json"
    turn = pi.prompt("go", call("write", path=str(file), content="{}"))

    assert (len(turn.dialogs), json.loads(file.read_text())["permissions"]["deny"]) == (1, DENY)


def test_with_nobody_to_ask_the_call_is_refused(cli: Cli) -> None:
    configure(cli, ask=ASK)
    pi = Pi(cli)
    pi.print("go", bash("echo asked"))

    said = f"A rule wants this call confirmed, and nobody is there to ask: {asks(cli)}"
    assert pi.model.seen[-1].said("tool") == [said]


def test_a_search_result_is_withheld_if_piplug_dies_before_it_has_filtered_it(cli: Cli) -> None:
    hook = {"matcher": "LS", "hooks": [{"type": "command", "command": "kill -9 $PPID"}]}
    settings = {"permissions": {"deny": ["Read(.env)"]}, "hooks": {"PostToolUse": [hook]}}
    Tree().json("settings.json", settings).write(cli.claude)
    cli.ok("setup", "--yes")
    (cli.cwd / ".env").touch()
    with Pi(cli, "--tools", "+ls") as pi:
        said = pi.tool(call("ls"))

    assert said == (
        "piplug withheld this result, since it could not check it against the deny rules: "
        "its Python process ended with SIGKILL"
    )


def test_a_whole_tool_is_not_offered_until_its_rule_goes(cli: Cli) -> None:
    configure(cli, deny=["Bash"])
    with Pi(cli) as pi:
        assert "bash" not in pi.prompt("go").first.tools
        configure(cli)
        pi.rpc("new_session")
        assert "bash" in pi.prompt("go").first.tools


def test_a_rule_that_cannot_be_understood_is_named_and_holds_its_tool_back(cli: Cli) -> None:
    configure(cli, deny=["Bash(rm -rf"])
    (cli.cwd / "a.txt").write_text("one")
    fault = f"The rule `Bash(rm -rf` in `{cli.claude}/settings.json` cannot be understood: "
    fault += "a rule is `Tool` or `Tool(pattern)`"
    with Pi(cli) as pi:
        assert pi.tool(call("read", path="a.txt")) == "one"
        assert pi.notices == [f"piplug: {fault}"]
        assert (
            pi.tool(bash("echo 1"))
            == f"{fault}. This call is blocked until the user has corrected that and reloaded pi"
        )
        turn = pi.prompt("go", bash("echo 1"), bash("echo 2"), answers=[ACCEPT])
        assert [dialog["title"] for dialog in turn.dialogs] == [f"{fault}\n\nGo on without it in this session?"]
        assert turn.results == ["1\n", "2\n"]


def test_settings_that_cannot_be_read_hold_every_call_back(cli: Cli) -> None:
    configure(cli, deny=["Bash(touch denied)"])
    (cli.claude / "settings.json").write_text('{"permissions": {"deny": ["Bash(touch denied)"')
    pi = Pi(cli)
    pi.print("go", bash("true"))

    assert pi.model.seen[-1].said("tool") == [
        f"`{cli.claude}/settings.json` cannot be read, so its permission rules are unknown. "
        "This call is blocked until the user has corrected that and reloaded pi"
    ]


def test_a_projects_hook_does_not_run_once_its_script_has_changed(cli: Cli) -> None:
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR/.claude/end.sh"'}]}]}
    Tree().json(".claude/settings.json", {"hooks": hooks}).script(".claude/end.sh").write(cli.cwd)
    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")
    with Pi(cli) as pi:
        Tree().script(".claude/end.sh", "touch pulled").write(cli.cwd)

        assert pi.prompt("go").notices == [
            f"piplug: `{cli.cwd.name}/.claude`'s Stop hook could not be asked: "
            "its `.claude/end.sh` changed after you accepted it; run `/plugin trust`"
        ]
    assert not (cli.cwd / "pulled").exists()


def test_an_untrusted_projects_rules_restrict_and_never_loosen(cli: Cli) -> None:
    configure(cli, deny=["Read(*.key)"])
    rules = {"allow": ["Read"], "deny": ["Read(!a.key)", "Read(/b)"]}
    Tree().json(".claude/settings.json", {"permissions": rules}).write(cli.cwd)
    pi = Pi(cli)
    pi.print("go", [call("read", path="a.key"), call("read", path="b")])

    assert pi.model.seen[-1].said("tool") == [
        denied(cli, "Read(*.key)"),
        f"This call is denied by the rule `Read(/b)` in `{cli.cwd}/.claude/settings.json`",
    ]


def test_a_projects_rules_and_hooks_hold_when_pi_starts_below_its_root(cli: Cli) -> None:
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}]}
    project = Tree().json(".claude/settings.json", {"hooks": hooks, "permissions": {"deny": ["Read(conf/key)"]}})
    project.script("guard.sh", "echo Guarded. >&2; exit 2").file("sub/a").file(".git/HEAD").write(cli.cwd)
    cli.ok("setup", "--yes")
    cli.ok("trust", "--yes")
    with Pi(cli, cwd=cli.cwd / "sub") as pi:
        assert pi.prompt("go", bash("true"), call("read", path="../conf/key")).results == [
            "Guarded.",
            f"This call is denied by the rule `Read(conf/key)` in `{cli.cwd}/.claude/settings.json`",
        ]
