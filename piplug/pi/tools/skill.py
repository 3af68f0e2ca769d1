"""The tool through which the model loads a skill or a command."""

from piplug.pi.channel import Host, Refused
from piplug.pi.messages import ToolRequest
from piplug.pi.plugins import Component, find_component
from piplug.pi.tools.protocol import Reply, Tool, ToolContext
from piplug.util import text

_PARAMETERS = {
    "type": "object",
    "properties": {
        "skill": {"type": "string", "description": "The skill's name"},
        "args": {"type": "string", "description": "Its arguments, if any"},
    },
    "required": ["skill"],
}


class SkillTool(Tool):
    name = "Skill"
    fallback_name = "PluginSkill"
    parameters = _PARAMETERS

    def is_offered(self, context: ToolContext) -> bool:
        return bool(context.skills.listed) or any(skill.is_forked for skill in context.skills.components.values())

    def description(self, context: ToolContext) -> str:
        return "Load the instructions of one of the plugins' skills or commands, to follow them."

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> Reply:
        name, run = call["input"]["skill"].strip().removeprefix("/"), context.session.run
        if typed := name in run.typed_skills:
            skill, arguments = run.typed_skills.pop(name)
        else:
            skill, arguments = _listed_skill(context, name), call["input"].get("args", "")
        # pi gives an agent's calls the id of the call that started it, and a number.
        caller = call["id"].rpartition("/")[0]
        instructions = context.skills.use(host, skill, arguments, typed=typed, agent_id=caller or None)
        details = {"success": True, "commandName": skill.name}
        inside = run.agents.get(caller)
        if not skill.is_forked or (inside and (not inside.may_delegate or inside.skill == skill.name)):
            return Reply(instructions, details)
        agent = str(skill.meta["agent"]) if "agent" in skill.meta else None
        report = context.agents.run(host, call["id"], agent, instructions, skill=skill).text
        return Reply(report, {**details, "status": "forked", "agentId": call["id"], "result": report})


def _listed_skill(context: ToolContext, name: str) -> Component:
    if skill := find_component(context.skills.listed, name):
        return skill
    if find_component(context.skills.components, name):
        raise Refused(f"Only the user can invoke `{name}`")
    raise Refused(f"There is no skill `{name}`. {text.suggest(name, context.skills.listed, '')}".strip())
