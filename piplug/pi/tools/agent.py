"""The tool through which the model hands a task to a sub-agent."""

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Tool, ToolContext

_PARAMETERS = {
    "type": "object",
    "properties": {
        "subagent_type": {"type": "string", "description": "The agent's name"},
        "prompt": {"type": "string", "description": "The whole task; the agent sees nothing else of this conversation"},
        "description": {"type": "string", "description": "The task in a few words"},
    },
    "required": ["prompt"],
}


class AgentTool(Tool):
    name = "Agent"
    fallback_name = "PluginAgent"
    parameters = _PARAMETERS
    aliases = ("Task",)
    for_agents = False

    def is_offered(self, context: ToolContext) -> bool:
        """A skill's text may ask for one of the built-in agents."""
        return bool(context.agents.components or context.skills.components)

    def description(self, context: ToolContext) -> str:
        lead = "Hand a task to an agent, which works in a context of its own and reports back:"
        return f"{lead}\n{context.agents.listing()}"

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> str:
        return context.agents.run(host, call["id"], call["input"].get("subagent_type") or None, call["input"]["prompt"])
