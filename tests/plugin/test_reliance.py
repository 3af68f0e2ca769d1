"""Whether a plugin works whole in pi: what it relies on is a gap, and what it mentions is not."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from kit import Marketplace, Plugin, Tree

HISTORY, CLAUDE = "reading of Claude Code's history", "call of the claude command"
TEXTS = {
    "Use `WebSearch` to find prices.": "web search",
    "**Requires:** Web search": "web search",
    'TeamCreate("fixers")': "agent team",
    "Then call ExitPlanMode.": "plan mode",
    "Read the chat history from `~/.claude/history.jsonl`.": HISTORY,
    "Use WebSearch for this. Do not guess.": "web search",
    "Never use WebSearch.": None,
    "Use WebSearch or WebFetch to check the version.": None,
    "Use WebSearch if it is available.": None,
    "| WebSearch | Searches the web |": None,
    "Hooks may match `Edit|NotebookEdit`.": None,
    "Read ~/.claude/projects/app/memory/notes.md.": None,
}
SCRIPTS = {
    "capabilities: { experimental: { 'claude/channel': {} } }": "channel",
    "const all = path.join(os.homedir(), '.claude', 'projects');": HISTORY,
    'answer=$(claude --model haiku -p "$1")': CLAUDE,
    'run(["claude", "-p", prompt])': CLAUDE,
    'cmd = [\n    "claude",\n    "-p", query,\n]': CLAUDE,
    'names = [\n    "claude",\n    "codex",\n]': None,
    'env -u CLAUDECODE DEBUG=1 claude -p "$1"': CLAUDE,
    "const said = execSync(`claude -p ${question}`)": CLAUDE,
    "from claude_agent_sdk import query": CLAUDE,
    "return{model:t.model,pathToClaudeCodeExecutable:i}": CLAUDE,
    'raise Failure(f"claude -p exited")': None,
    'HINT="Run claude -p hello"': None,
    'settings["statusLine"] = line': "status line",
    "# Like `claude -p`, it reads ~/.claude/projects": None,
    'echo "Try claude -p hello"': None,
    'if tool in ("Edit", "NotebookEdit", "WebSearch"):': None,
    "const statusLine = response.split()[0]": None,
}


def gaps_by_part(cli, plugin):
    cli.ok("add", plugin.write(cli.cwd / "kit"), "--yes")
    relies_on = json.loads(cli.index.read_text())["plugins"]["kit"]["inventory"]["relies_on"]
    return {part: gap for gap, parts in relies_on.items() for part in parts}


def test_a_text_relies_on_what_it_tells_the_model_to_use(cli):
    plugin = Plugin("kit").agent("listed", tools="WebSearch, NotebookEdit")
    for number, line in enumerate(TEXTS):
        plugin.command(f"c{number}", line)

    assert gaps_by_part(cli, plugin) == {f"kit:c{n}": gap for n, gap in enumerate(TEXTS.values()) if gap}


def test_a_script_relies_on_what_its_code_uses(cli):
    plugin = Plugin("kit").script("tests/try.sh", "claude -p hello")
    for number, line in enumerate(SCRIPTS):
        plugin.script(f"s{number}", line)

    assert gaps_by_part(cli, plugin) == {f"s{n}": gap for n, gap in enumerate(SCRIPTS.values()) if gap}


def test_the_sdk_is_a_gap_only_where_a_call_names_no_program(cli):
    python, node = "from claude_agent_sdk import query\n", 'import * as sdk from "@anthropic-ai/claude-agent-sdk"\n'
    plugin = Plugin("kit").file("a.py", python + "query(prompt=text)").file("b.js", node + "sdk.query({ prompt })")
    plugin.file("named.py", python + "query(prompt=text, options=Options(cli_path=found))")
    plugin.file("named.js", node + "sdk.query({ prompt, options: { pathToClaudeCodeExecutable } })")
    plugin.file("imports.py", python + "database.query(sql)").file("other.py", "query(sql)")

    assert cli.plugin("show", plugin.write(cli.cwd / "kit"))["unsupported"] == [
        "call of the Agent SDK (`a.py`, `b.js`): "
        "it names no program, so the SDK runs its own Claude Code, which needs a login"
    ]


@pytest.mark.parametrize(
    ("plugin", "place"),
    [
        (Plugin("kit").script("ask.sh", "claude -p Review."), "ask.sh"),
        (Plugin("kit").hook("git diff | claude -p Review.", "Stop"), "Stop hook"),
        (Plugin("kit").hook("claude", "Stop", args=["-p", "Review."]), "Stop hook"),
        (Plugin("kit").command("sum", "!`claude -p Review.`"), "kit:sum"),
        (Plugin("kit").hook("echo Try claude -p", "Stop"), None),
    ],
)
def test_the_consent_question_says_that_a_call_of_claude_spends_tokens(cli, plugin, place):
    said = " ".join(cli.run("add", plugin.write(cli.cwd / "kit")).output.split())

    note = f"It calls `claude` (`{place}`), which spends your tokens: Claude Code's or, without it, those of pi's model"
    assert re.findall(r"! note (.*) token ", said) == ([note] if place else [])


def test_add_show_and_audit_name_a_gap_in_a_page_of_a_skill(cli):
    folder = Plugin("kit").skill().file("skills/greet/more.md", "Use WebSearch.").write(cli.cwd / "kit")
    gap = "web search (`kit:greet`): pi has no search tool"

    assert cli.json("add", folder)["warnings"] == [f"kit: pi cannot use its {gap}"]
    assert cli.ok("show", "kit").stdout.endswith(f"\npi cannot use:\n  {gap}\n")
    assert [found["message"] for found in cli.json("audit", folder)["findings"]] == [f"pi cannot use its {gap}"]


def test_search_names_the_gaps_of_what_is_installed(cli, host):
    plugins = [Plugin("kit-web").skill(body="Use WebSearch."), Plugin("kit-whole").skill(), Plugin("kit-new").skill()]
    cli.subscribe(Marketplace("shop", *plugins))
    cli.ok("add", "kit-web", "kit-whole")

    found = {row["name"]: row["gaps"] for row in cli.json("search", "kit-")["plugins"]}

    assert found == {"kit-new": None, "kit-web": ["web search"], "kit-whole": []}
    assert "pi cannot use its web search." in cli.ok("search", "kit-web").stdout


def test_show_says_that_a_plugin_works_whole(cli):
    assert cli.ok("show", Plugin("kit").skill().write(cli.cwd / "kit")).stdout.endswith("\nIt works whole in pi.\n")


def test_a_server_that_installs_its_own_packages_lacks_none(cli):
    package = {"dependencies": {"lacking": "^1"}, "scripts": {"start": "bun install && bun server.ts"}}
    plugin = Plugin("kit").file("server.ts").json("package.json", package).mcp("chat", command="bun", args=["start"])

    assert cli.plugin("show", plugin.write(cli.cwd / "kit"))["unsupported"] == []


def test_the_census_gives_the_share_and_counts_an_alias_once(tmp_path):
    plugins = [Plugin("whole").skill(), Plugin("web").skill(body="Use WebSearch.")]
    plugins += [Plugin("nested").skill().script("ask.sh", "claude -p hi"), Plugin("plain").command("go")]
    entries = [{"name": plugin.name, "source": f"./{plugin.name}"} for plugin in plugins]
    shop = Tree().json(".claude-plugin/marketplace.json", {"plugins": [*entries, {**entries[0], "name": "alias"}]})
    for plugin in plugins:
        shop.include(plugin.name, plugin)

    command = [sys.executable, "-m", "benchmarks.census", shop.write(tmp_path / "shop")]
    census = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)

    assert census.stdout.splitlines()[2] == "| shop | 4 | 3 (75.0%) |"
