"""The tool through which the model finds the skills and agents that the listings have no room for."""

import math
import re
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
_NAME_WEIGHT = 3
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
    """The best first. A rare word counts for more than a common one, and more in a name than in a description."""
    documents = [component.document for component in components]
    spellings = [[name.casefold() for name in names_of(component)] for component in components]
    names = [" ".join(each) for each in spellings]
    lines = [f"{name} {listing_line(document).casefold()}" for name, document in zip(names, documents, strict=True)]
    scores = [math.inf if query.strip().removeprefix("/").casefold() in each else 0.0 for each in spellings]
    for word in dict.fromkeys(re.findall(r"[^\W_]+", query.casefold())):
        pattern = re.compile(rf"(?<![a-z0-9]){_forms(word)}")
        having = [position for position, line in enumerate(lines) if pattern.search(line)]
        for position in having:
            weight = _NAME_WEIGHT if pattern.search(names[position]) else 1
            scores[position] += weight * math.log(1 + len(documents) / len(having))
    ranked = sorted(range(len(documents)), key=lambda position: -scores[position])
    return [documents[position] for position in ranked if scores[position]]


def _forms(word: str) -> str:
    """A pattern for how the word begins in its usual English forms."""
    if changing := re.fullmatch(r"(\w+[^aeiou])(?:y|ying|ies|ied)", word):
        return f"{changing[1]}(?:y|ie)"
    stem = re.sub(r"(?<=\w{3})(?:ing|e?s|ed|(?<=\w{4})e)$", "", word)
    # `debugging` has doubled its last letter.
    return re.sub(r"(?<=\w\w)([bdgmnprt])\1$", r"\1", stem) if stem != word else stem
