"""The tool through which the model hands a task to a sub-agent."""

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, Tool, ToolContext

_PARAMETERS = {
    "type": "object",
    "properties": {
        "subagent_type": {"type": "string", "description": "The agent's name"},
        "prompt": {"type": "string", "description": "The whole task; the agent sees nothing else of this conversation"},
        "description": {"type": "string", "description": "The task in a few words"},
        "model": {"type": "string", "description": "In place of the agent's own, such as haiku"},
        "isolation": {"type": "string", "enum": ["worktree"], "description": "To work in a git worktree of its own"},
    },
    "required": ["prompt"],
}


class AgentTool(Tool):
    name = "Agent"
    fallback_name = "PluginAgent"
    parameters = _PARAMETERS
    aliases = ("Task",)

    def is_offered(self, context: ToolContext) -> bool:
        """A skill's text may ask for one of the built-in agents."""
        return bool(context.agents.components or context.skills.components)

    def description(self, context: ToolContext) -> str:
        lead = "Hand a task to an agent, which works in a context of its own and reports back:"
        return f"{lead}\n{context.agents.listing()}"

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> Reply:
        given = call["input"]
        name, model = given.get("subagent_type") or None, given.get("model", "")
        isolation = given.get("isolation", "")
        return context.agents.run(host, call["id"], name, given["prompt"], model=model, isolation=isolation)
