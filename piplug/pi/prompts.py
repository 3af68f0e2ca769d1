"""What the plugins do as a run begins: with its prompt, and with the system prompt."""

import os

from piplug.errors import PiplugError
from piplug.pi.channel import Host, Refused
from piplug.pi.components.server_instructions import server_instructions
from piplug.pi.hooks.answers import Verdict
from piplug.pi.messages import Input, PromptChanges, RunStart
from piplug.pi.plugin_set import PluginSet
from piplug.pi.plugins import Component


def submit(active: PluginSet, host: Host, event: Input) -> dict[str, str]:
    """Pass a prompt through the hooks, and expand the skill or command that it names."""
    session, hooks, line = active.session, active.hooks, event["text"]
    session.await_start(host)
    hooks.state.continuations = 0
    verdict = hooks.fire(host, "UserPromptSubmit", {"prompt": line})
    skill, arguments = active.skills.typed(host, line) or (None, "")
    if skill and not verdict.reason("block", "stop"):
        fields = {"expansion_type": "slash_command", "command_source": "plugin", "prompt": line}
        fields |= {"command_name": skill.name, "command_args": arguments}
        if skill.own_name and (alias := f"{skill.plugin.inventory['prefix']}:{skill.own_name}") != skill.name:
            fields["command_alias"] = alias
        verdict = Verdict(verdict.answers + hooks.fire(host, "UserPromptExpansion", fields).answers)
    try:
        if reason := verdict.reason("block", "stop"):
            raise Refused(f"A hook blocked this prompt: {reason}")
        expanded = _expand(active, host, skill, arguments, queued=event["queued"]) if skill else None
    except (Refused, PiplugError, OSError) as error:
        session.say(host, str(error), "error")
        return {"action": "handled"}
    context = verdict.texts("context")
    if expanded and active.instructions and (note := active.instructions.after_expansion(host, expanded)):
        context.append(note)
    session.add_context(host, context, deliverAs="steer" if event["queued"] else "nextTurn")
    return {"action": "continue"} if expanded is None else {"action": "transform", "text": expanded}


def _expand(active: PluginSet, host: Host, skill: Component, arguments: str, *, queued: bool) -> str:
    if skill.is_forked:
        # Only a tool call can lend tools to an agent, so the model is asked to make one.
        active.session.run.typed_skills[skill.name] = skill, arguments
        return f"Call the {active.skills.tool_name} tool with the skill `{skill.name}`, and pass on its result."
    instructions = active.skills.use(host, skill, arguments, typed=True)
    if not queued:
        active.main_agent.borrow_model(host, skill)
    # pi would take a leading slash for another command.
    return f" {instructions}" if instructions.startswith("/") else instructions


def start(active: PluginSet, host: Host, event: RunStart) -> PromptChanges:
    for path in event["files"] if active.hooks.has("InstructionsLoaded") else ():
        if active.session.remember(host, "instructions", path):
            kind = "User" if os.path.dirname(path) == active.session.layout.agent else "Project"
            fields = {"file_path": path, "memory_type": kind, "load_reason": "session_start"}
            active.hooks.fire(host, "InstructionsLoaded", fields)
    changes = active.main_agent.start_run(host)
    if active.instructions:
        is_off = event.get("withoutFiles", False)
        changes["sections"]["instruction_files"] = active.instructions.section(host, event["files"], is_off=is_off)
    if style := active.styles.built_in_text():
        changes["sections"]["output_style"] = style
    return changes


def before_request(active: PluginSet, host: Host, _: object) -> dict[str, str] | None:
    """The sections to add to the system prompt of one request."""
    said = server_instructions(host, active.plugins)
    return {"plugin_servers": f"<plugin_servers>\n{said}\n</plugin_servers>"} if said else None
