// Loaded into the pi that `piplug-claude` starts. It only asks; `piplug/pi/caller_protocol.py` says how.

import { createMcpExtension } from "@earendil-works/pi-coding-agent";

const MARK = "\x1fpiplug-claude";
const STRUCTURED = "StructuredOutput";
const TOOLS_OFF = "piplug-claude-tools-off";

export default async function (pi) {
  let turnedOffEarlier = [];
  process.env.PIPLUG_CALLER_PI = process.pid;
  // pi's own client is off then, since it would also start the person's servers.
  if (JSON.parse(process.env.PIPLUG_CALLER).needsClient) {
    await createMcpExtension({ loadConfig: () => ({ servers: [], errors: [] }) })(pi);
  }

  /** Throws without an answer, which makes pi block a call. */
  async function ask(topic, fields, ctx) {
    const answer = await ctx.ui.select(JSON.stringify({ topic, ...fields }), [MARK], { signal: ctx.signal });
    if (answer === undefined) throw new Error("The run was interrupted");
    return JSON.parse(answer);
  }

  async function askWithTools(topic, ctx) {
    const answer = await ask(topic, { tools: pi.getActiveTools() }, ctx);
    if (answer.off.length) {
      pi.appendEntry(TOOLS_OFF, answer.off);
      // Read again, since an MCP server may have added its tools meanwhile.
      pi.setActiveTools(pi.getActiveTools().filter((name) => !answer.off.includes(name)));
    }
    return answer;
  }

  // pi resumes a conversation with the tools that it ended with, but an earlier run's limits are not this one's.
  pi.on("session_start", (_event, ctx) => {
    const entries = ctx.sessionManager.getBranch().filter(({ customType }) => customType === TOOLS_OFF);
    turnedOffEarlier = entries.flatMap(({ data }) => data);
  });

  // After a reload the bridge may be gone, so it must introduce itself again.
  pi.on("session_start", (_event, ctx) => ctx.ui.notify(`${MARK}null`));

  // A command, since pi reads no answer while it starts.
  pi.registerCommand("piplug-claude-setup", {
    handler(typed, ctx) {
      const { servers, schema } = JSON.parse(typed);
      for (const [name, config] of Object.entries(servers)) pi.registerMcpServer(name, config);
      if (!schema) return;
      pi.registerTool({
        name: STRUCTURED,
        label: STRUCTURED,
        description: "Give your final answer. Call this exactly once, last: nothing else that you write is passed on.",
        parameters: schema,
        exposure: "model-only",
        async execute(_id, value, _signal, _onUpdate, ctx) {
          await ask("structured", { value }, ctx);
          return { content: [{ type: "text", text: "The answer is accepted." }], details: {}, terminate: true };
        },
      });
      pi.on("agent_before_settle", async ({ outcome, entries }, ctx) => {
        const { reminder } = outcome === "completed" ? await ask("settle", {}, ctx) : {};
        const entry = { type: "custom_message", customType: "piplug-claude", content: reminder, display: false };
        return reminder ? { continue: true, entries: [...entries, entry] } : undefined;
      });
    },
  });

  pi.on("before_agent_start", async ({ systemPromptOptions: options }, ctx) => {
    if (turnedOffEarlier.length) pi.setActiveTools([...new Set([...pi.getActiveTools(), ...turnedOffEarlier.splice(0)])]);
    const { system, appended } = await askWithTools("run", ctx);
    if (system) options.customPrompt = system;
    if (appended) options.appendSystemPrompt = [options.appendSystemPrompt, appended].filter(Boolean).join("\n\n");
  });

  pi.on("turn_start", async (_event, ctx) => {
    const { goOn } = await askWithTools("turn", ctx).catch(() => ({}));
    if (!goOn) ctx.abort();
  });

  pi.on("tool_call", async ({ toolName, toolCallId, parentToolCallId, input }, ctx) => {
    const answer = await ask("call", { id: toolCallId, tool: toolName, parent: parentToolCallId, input }, ctx);
    if (answer.refusal) return { block: true, reason: answer.refusal };
    if (!answer.input) return undefined;
    for (const key of Object.keys(input)) delete input[key];
    Object.assign(input, answer.input);
  });
}
