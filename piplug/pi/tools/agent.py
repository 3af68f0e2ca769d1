"""The tool through which the model hands a task to a sub-agent."""

from collections.abc import Mapping

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.plugins import find_component
from piplug.pi.tools.on_demand import starts_jobs
from piplug.pi.tools.protocol import Reply, Tool, ToolContext, calling_agent

_PROPERTIES = {
    "subagent_type": {"type": "string", "description": "The agent's name"},
    "prompt": {"type": "string", "description": "The whole task; the agent sees nothing else of this conversation"},
    "description": {"type": "string", "description": "The task in a few words"},
    "model": {"type": "string", "description": "In place of the agent's own, such as haiku"},
    "isolation": {"type": "string", "enum": ["worktree"], "description": "To work in a git worktree of its own"},
}
_PARAMETERS = {"type": "object", "properties": _PROPERTIES, "required": ["prompt"]}
_IN_BACKGROUND = {"type": "boolean", "description": "Go on meanwhile, and get its report when it ends"}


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

    def parameters_for(self, context: ToolContext) -> Mapping[str, object]:
        if not starts_jobs(context):
            return self.parameters
        return {**self.parameters, "properties": {**_PROPERTIES, "run_in_background": _IN_BACKGROUND}}

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> Reply:
        given = call["input"]
        name, model, isolation = given.get("subagent_type") or None, given.get("model", ""), given.get("isolation", "")

        def work(own: Host) -> Reply:
            return context.agents.run(own, call["id"], name, given["prompt"], model=model, isolation=isolation)

        is_wanted = context.agents.prefers_background(name) or given.get("run_in_background")
        # An agent ends with its report, so it waits for the agents that it starts.
        if not is_wanted or calling_agent(context, call):
            return work(host)
        agent = find_component(context.agents.components, name or "")
        job = context.jobs.start_agent(host, call, agent.name if agent else name or "general-purpose", work)
        details = {"status": "async_launched", "agentId": job.id, "prompt": given["prompt"], "outputFile": job.output}
        return Reply(f"Started {job.id}. {job.outlook}", {**details, "description": given.get("description", "")})
