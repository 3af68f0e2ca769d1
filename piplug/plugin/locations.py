"""Where a plugin keeps its parts when its manifest does not say otherwise."""

MANIFEST = ".claude-plugin/plugin.json"
CATALOG = ".claude-plugin/marketplace.json"
HOOKS = "hooks/hooks.json"
MCP = ".mcp.json"
LSP = ".lsp.json"
MONITORS = "monitors/monitors.json"

# A folder that holds one of these at its top is a plugin.
MARKERS = frozenset(
    (
        *(".claude-plugin", "commands", "skills", "agents", "hooks", "themes", "output-styles", "monitors"),
        *("workflows", "SKILL.md", MCP, LSP),
    )
)

# The manifest fields that name components, which a marketplace entry may declare too.
COMPONENT_FIELDS = ("skills", "commands", "agents", "hooks", "outputStyles", "themes")
SERVER_FIELDS = ("mcpServers", "lspServers")
OTHER_FIELDS = ("workflows", "monitors", "experimental", "settings", "userConfig", "channels")
