"""The table of what pi can do, in the messages and in the docs."""

from __future__ import annotations

import re
from pathlib import Path

from kit import Cli, Plugin
from kit.pi import install

from piplug.model import events
from piplug.plugin.support import GAPS

EVENTS = {name: event.fires for name, event in events.EVENTS.items() if event.fires}
DOCS = Path(__file__).parents[2] / "docs"
TOLD = (
    *("Use WebSearch.", "Use TeamCreate.", "Call ExitPlanMode.", "Use NotebookEdit.", "Use CronCreate."),
    *("Use EnterWorktree.", "Call the Artifact tool.", "Read ~/.claude/history.jsonl."),
    "claude mcp add db serve",
)


def table(page: str, heading: str) -> dict[str, str]:
    """The first two columns of the table under a heading."""
    section = (DOCS / page).read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]
    return dict(re.findall(r"^\| (.+?) \| (.+?) \|", section, re.MULTILINE)[2:])


def test_the_docs_hold_the_same_tables() -> None:
    assert table("hooks.md", "Events") == EVENTS
    assert table("components.md", "What pi cannot do") == GAPS


def test_every_hook_event_is_either_carried_or_named_as_a_gap() -> None:
    assert all((event in EVENTS) != (f"{event} hook" in GAPS) for event in events.EVENTS)


def test_add_and_show_name_every_kind_of_gap(cli: Cli) -> None:
    options = {"key": {"type": "string", "sensitive": True}}
    plugin = (
        Plugin("odd", userConfig=options, channels=[{"server": "old"}], settings={"subagentStatusLine": "x"})
        .fields(mcpServers="./db.mcpb")
        .hook(type="mcp_tool", tool="check")
        .hook(shell="powershell")
        .file("ask.py", "from claude_agent_sdk import query\nquery(prompt=text)")
        .hook(matcher="(unclosed")
        .hook("echo ${user_config.key}")
        .mcp("old", type="sse", url="https://mcp.test/")
        .mcp("socket", type="ws", url="wss://mcp.test/")
        .mcp("leaky", command="server", args=["--key=${user_config.key}"])
        .json(".lsp.json", {"go": {"command": "gopls"}})
        .file("workflows/ship.js")
        .mcp("login", type="http", url="https://mcp.test/", oauth={"xaa": True})
        .command("all", "\n".join(TOLD))
        .file("chat.js", "experimental = {'claude/channel/permission': {}}")
        .file("line.js", "settings.statusLine = line")
        .json("themes/dark.json", {})
    )
    for event in set(events.EVENTS) - EVENTS.keys():
        plugin.hook(event=event)
    small = Plugin("small").mcp("old", type="sse", url="https://mcp.test/")

    shown = cli.plugin("show", plugin.write(cli.root / "odd"))["unsupported"]
    added = cli.json("add", small.write(cli.root / "small"), "--yes")["warnings"]

    # Only an install with `--no-packages` lacks them.
    assert {re.split(r" \(|:", line)[0] for line in shown} == GAPS.keys() - {"Node packages"}
    assert added == ["small: pi cannot use its sse MCP server (`old`): pi speaks only stdio and streamable HTTP"]


def test_the_prompt_cost_counts_only_what_the_model_is_told(cli: Cli) -> None:
    hidden = {"description": "y" * 400, "disable-model-invocation": True}
    install(cli, Plugin("cost").skill("a", description="x" * 389).skill("b", **hidden).agent("c", description="z" * 29))

    assert cli.plugin("show", "cost")["prompt_tokens"] == 110
    cli.ok("disable", "cost:a")
    assert cli.plugin("show", "cost")["prompt_tokens"] == 10
