"""The tool through which the model loads tools that pi has and does not declare, such as those of an MCP server.

pi's `tool_search` does the ranking. By itself it knows no `select:`, and finds nothing when a tool is loaded already,
from which a plugin concludes that there is no such tool.
"""

from typing import TypedDict

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, ToolContext, calling_agent
from piplug.pi.tools.rules import is_named
from piplug.util import text

DESCRIPTION = "Find and load tools that you do not have yet, by keywords or with `select:Name,Other`."
PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string"}, "max_results": {"type": "integer", "minimum": 1}},
    "required": ["query"],
}


class _Tools(TypedDict):
    active: list[str]
    deferred: list[str]  # those that a search may load


def run(context: ToolContext, host: Host, call: ToolRequest) -> Reply:
    query, limit = call["input"]["query"].strip(), call["input"].get("max_results", 5)
    tools: _Tools
    if agent := calling_agent(context, call):  # It has had all its tools from the start.
        tools = {"active": context.session.run.agents[agent].tools, "deferred": []}
    else:
        tools = host.ask("searchableTools")
    if query.startswith("select:"):
        names = [name.strip() for name in query.removeprefix("select:").split(",")]
        matches = [tool for tool in tools["active"] + tools["deferred"] if any(is_named(tool, name) for name in names)]
        if loaded := [tool for tool in matches if tool in tools["deferred"]]:
            host.ask("loadTools", names=loaded)
    else:
        matches = host.ask("searchTools", query=query, limit=limit) if query and tools["deferred"] else []
        words = query.lower().replace("+", " ").split()
        present = [tool for tool in tools["active"] if any(word in tool.lower() for word in words)]
        matches += present[: limit - len(matches)]
    summary = f"You can now call {text.listing(matches, len(matches))}" if matches else "No tool matches"
    return Reply(summary, {"matches": matches, "query": query, "total_deferred_tools": len(tools["deferred"])})
