"""Which tools the model gets, and pi's search tools, in real pi."""

import json
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, Tree
from kit.hooks import RECORD, recorded
from kit.late_tools import LateTools
from kit.marks import searches
from kit.pi import Pi, call, eventually, install

OWN = {"read", "bash", "edit", "write"}
EXTENSION = """export default (pi) => {
  const execute = async () => ({ content: [{ type: "text", text: "From the extension" }] });
  const parameters = { type: "object", properties: {} };
  const add = (name, description, more) => pi.registerTool({ name, description, parameters, execute, ...more });
  add("TodoWrite", "Theirs");
  add("Glob", "Theirs");
  add("forecast", "Tells tomorrow's weather", { exposure: "deferred" });
  add("tides", "Tells the tides", { exposure: "deferred" });
}"""


def offered(pi: Pi) -> set[str]:
    return set(pi.prompt("Go.").first.tools) - {"Skill", "Agent", "Task"}


def naming(tools: str) -> Plugin:
    return Plugin("kit").command("work", f"Use {tools}.")


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    plugin = naming("TodoWrite, Grep, Glob and WebFetch").agent("seeker", tools="ToolSearch, Read")
    install(shared_cli, plugin.hook(RECORD, "PostToolUse"))
    (shared_cli.agent / "extensions" / "other.js").write_text(EXTENSION)
    with Pi(shared_cli) as pi:
        yield pi


def test_a_plugin_that_names_no_tool_adds_none_and_imports_none(cli: Cli) -> None:
    install(cli, naming("your head").hook(matcher="WebFetch"))
    cli.at_exit(f"import sys; open({str(cli.root / 'modules')!r}, 'w').write(' '.join(sys.modules))")
    with Pi(cli) as pi:
        assert offered(pi) == OWN
    eventually(lambda: (cli.root / "modules").exists() and (cli.root / "modules").read_text())
    modules = set((cli.root / "modules").read_text().split())
    assert "piplug.pi.tools.registry" in modules
    unneeded = ("ask_user_question", "task_board", "web_fetch", "tool_search", "selection")
    assert not modules & {"httpx", "bs4", *(f"piplug.pi.tools.{name}" for name in unneeded)}


def test_hooks_that_follow_a_list_bring_its_tools(cli: Cli) -> None:
    install(cli, Plugin("kit").hook(event="TaskCompleted").hook(event="PostToolUse", matcher="Edit|TodoWrite"))
    with Pi(cli) as pi:
        assert offered(pi) - OWN == {"TodoWrite", "TaskCreate", "TaskGet", "TaskUpdate", "TaskList"}


def test_the_tools_leave_with_their_plugin(cli: Cli) -> None:
    install(cli, naming("Grep, Glob and TodoWrite"))
    with Pi(cli, "--tools", "+find") as pi:
        assert offered(pi) - OWN == {"grep", "find", "TodoWrite"}
        pi.prompt("/plugin disable kit")
        assert offered(pi) - OWN == {"find"}


@pytest.mark.parametrize(
    ("flags", "setting", "expected"),
    [
        (["--tools", "read,bash"], None, {"read", "bash"}),
        (["--tools", "-grep,-WebFetch,-tool_search"], None, {*OWN, "find"}),
        (["--exclude-tools", "find,Web*,tool_search"], None, {*OWN, "grep"}),
        (["--no-builtin-tools"], None, {"WebFetch", "ToolSearch"}),
        ([], ["read"], {"read", "WebFetch", "ToolSearch"}),
        ([], ["-find", "-WebFetch"], {*OWN, "grep", "ToolSearch"}),
    ],
)
def test_the_persons_choice_of_tools_holds(cli: Cli, flags: list, setting: list | None, expected: set) -> None:
    install(cli, naming("Grep, Glob, ToolSearch and WebFetch"))
    if setting:
        (cli.agent / "settings.json").write_text(json.dumps({"defaultTools": setting}))
    with Pi(cli, *flags) as pi:
        assert offered(pi) == expected


def test_a_tool_yields_to_another_extensions(pi: Pi) -> None:
    assert pi.tool(call("TodoWrite")) == "From the extension"
    assert "find" not in offered(pi)


@searches
def test_grep_passes_hooks_under_claude_codes_name(pi: Pi) -> None:
    (pi.cwd / "birds.txt").write_text("wren\n")
    assert pi.tool(call("grep", pattern="wren", glob="*.txt")) == "birds.txt:1: wren"
    assert recorded(pi.cli)[-1]["tool_name"] == "Grep"


def test_a_search_loads_a_deferred_tool(pi: Pi) -> None:
    turn = pi.prompt("Go.", call("ToolSearch", query="weather"))
    assert turn.results == ["You can now call `forecast`"]
    assert turn.last.tools.keys() - turn.first.tools.keys() == {"forecast"}


def test_select_loads_by_name_and_finds_what_is_loaded(pi: Pi) -> None:
    turn = pi.prompt("Go.", call("ToolSearch", query="select:WebFetch, tides,LS"))
    assert recorded(pi.cli)[-1]["tool_response"]["matches"] == ["WebFetch", "tides"]
    assert turn.last.tools.keys() - turn.first.tools.keys() == {"tides"}


def test_an_agent_finds_only_its_own_tools(pi: Pi) -> None:
    task = call("Agent", subagent_type="kit:seeker", prompt="Look.")
    turn = pi.prompt("Go.", task, call("ToolSearch", query="select:Read,Bash,tides"))
    assert turn.requests[2].said("tool") == ["You can now call `read`"]


def test_a_tool_that_arrives_while_piplug_switches_others_stays_on(cli: Cli) -> None:
    install(cli, naming("Grep"))
    Tree().json("settings.json", {"permissions": {"deny": ["Write"]}}).write(cli.claude)
    cli.ok("setup", "--yes")
    late = LateTools(cli)
    with Pi(cli) as pi:
        pi.prompt("Go.")

        assert offered(pi) == (OWN - {"write"}) | {"grep"} | late.names()
