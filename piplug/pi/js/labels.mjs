// pi labels an MCP tool `server/tool`, in the server's own spelling, but shows labels only to an active tool.

const READER = "piplug_labels";

/** Switches a tool on and off again in one step, so that no model ever sees it. */
export function createLabelReader(pi) {
  let tools;
  return ({ name }) => {
    if (!tools) {
      tools = [];
      pi.registerTool({
        name: READER,
        label: READER,
        description: "Used by piplug itself",
        parameters: { type: "object", properties: {} },
        exposure: "model-only",
        defaultActive: false,
        prepareLoadout: ({ registered }) => void (tools = registered),
        execute: async () => ({ content: [], details: {} }),
      });
    }
    const active = pi.getActiveTools();
    try {
      pi.setActiveTools([...active, READER]);
    } finally {
      pi.setActiveTools(active);
    }
    return tools.find((tool) => tool.name === name)?.label;
  };
}
