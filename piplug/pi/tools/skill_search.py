"""The tool through which the model finds the skills and agents that the listings have no room for."""

from collections.abc import Sequence

from piplug.model.plugins import Document
from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.naming import names_of
from piplug.pi.plugins import Component
from piplug.pi.tools.protocol import Tool, ToolContext
from piplug.plugin.listing import listing_line

MAX_MATCHES = 10
_WIDTH = 300
_PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "A few keywords, or a name"}},
    "required": ["query"],
}


class SkillSearchTool(Tool):
    name = "SkillSearch"
    fallback_name = "PluginSkillSearch"
    parameters = _PARAMETERS

    def is_offered(self, context: ToolContext) -> bool:
        return context.skills.fitted.is_cut or context.agents.fitted.is_cut

    def description(self, context: ToolContext) -> str:
        return "Search all of the plugins' skills and agents, including those that are not listed."

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> str:
        lines = []
        for heading, components in (("Skills:", context.skills.listed), ("Agents:", context.agents.components)):
            if found := _matches(list(components.values()), call["input"]["query"]):
                lines += [heading, *(listing_line(document, _WIDTH) for document in found[:MAX_MATCHES])]
                if len(found) > MAX_MATCHES:
                    lines.append(f"({len(found) - MAX_MATCHES:,} more match less well)")
        return "\n".join(lines) or "No skill or agent matches. Try other words."


def _matches(components: Sequence[Component], query: str) -> list[Document]:
    """One that is called by any of its names comes first, and then the best."""
    from piplug.catalog.ranking import Item, Ranking

    called = query.strip().removeprefix("/").casefold()
    named = [at for at, component in enumerate(components) if called in map(str.casefold, names_of(component))]
    ranking = Ranking(Item(each.name, each.own_name or "", listing_line(each.document)) for each in components)
    return [components[position].document for position in dict.fromkeys([*named, *ranking.best_first(query)])]
