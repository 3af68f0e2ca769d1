"""The tool through which the model asks a language server about code."""

from piplug.pi.channel import Host
from piplug.pi.messages import ToolRequest
from piplug.pi.tools.protocol import Reply, Tool, ToolContext

WITHOUT_POSITION = ("documentSymbol", "workspaceSymbol")
_OPERATIONS = (
    *("goToDefinition", "goToImplementation", "findReferences", "hover", *WITHOUT_POSITION),
    *("prepareCallHierarchy", "incomingCalls", "outgoingCalls"),
)
_PARAMETERS = {
    "type": "object",
    "properties": {
        "operation": {"type": "string", "enum": _OPERATIONS},
        "filePath": {"type": "string", "description": "For workspaceSymbol, any file in the language"},
        "line": {"type": "integer", "description": "From 1. Not needed for documentSymbol and workspaceSymbol"},
        "character": {"type": "integer", "description": "The column of the symbol in that line, from 1"},
        "query": {"type": "string", "description": "For workspaceSymbol, the name or a part of it"},
    },
    "required": ["operation", "filePath"],
}


class LspTool(Tool):
    name = "LSP"
    parameters = _PARAMETERS

    def is_offered(self, context: ToolContext) -> bool:
        return bool(context.language_servers.extensions)

    def description(self, context: ToolContext) -> str:
        return (
            "Ask a language server about code: where a symbol is defined, implemented or used, its type and "
            "documentation (hover), what calls it and what it calls, or which symbols a file or the project has. "
            "Unlike a text search, it follows imports and scopes. "
            f"It takes these files: {' '.join(context.language_servers.extensions)}"
        )

    def run(self, context: ToolContext, host: Host, call: ToolRequest) -> Reply:
        return context.language_servers.answer(host, call)
