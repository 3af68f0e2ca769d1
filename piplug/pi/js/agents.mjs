// Model calls and sub-agents, which only pi's SDK can run.

/** Part of a tool's definition: requests leave these tools out, though a call of one still works. */
export const undeclared = (names) => (names.length ? { prepareLoadout: () => ({ hiddenDeclarations: names }) } : {});

export function createAgentActions({ pi, sdk }, { guard, forward }) {
  const sessions = new Map();
  // The calls whose own calls must not run unless the child has seen them, each with the signal that stops it.
  const bounded = new Map();
  const modelOf = (model, ctx) => (model ? ctx.modelRegistry.find(...model) : ctx.model);
  const within = (seconds, signal) =>
    AbortSignal.any([signal, seconds && AbortSignal.timeout(Math.ceil(seconds * 1000))].filter(Boolean));

  /** pi's totals hold only the main conversation's own messages. */
  function countUsage(kind, { role, provider, model, usage }) {
    if (role === "assistant" && usage) pi.appendUsage({ kind, provider, model, usage });
  }

  /** A borrowed tool runs in the main session, where hooks, `bin/` and MCP connections apply to it. */
  const borrow = ({ name, description, parameters, prepareArguments }, aliases, ctx) => ({
    name, label: name, description, parameters, prepareArguments,
    ...undeclared(aliases.filter((alias) => alias === name)),
    async execute(_id, input, signal) {
      const { result, isError } = await ctx.executeTool(name, input, { signal });
      return { ...result, isError };
    },
  });

  /** The tools that cannot be borrowed still pass the hooks. */
  const watch = (names, parentToolCallId, ctx) => (inner) => {
    const on = (name, handle) =>
      inner.on(name, (event) => (names.includes(event.toolName) ? handle({ ...event, parentToolCallId }) : undefined));
    on("tool_call", (event) => guard(event, ctx));
    on("tool_result", (event) => forward("tool_result", event, ctx));
  };

  return {
    async complete({ system, prompt, model, seconds }, ctx, signal) {
      const messages = [{ role: "user", content: prompt, timestamp: Date.now() }];
      const options = { signal: within(seconds, signal) };
      const answer = await ctx.modelRegistry.complete(modelOf(model, ctx), { systemPrompt: system, messages }, options);
      countUsage("hook", answer);
      return answer;
    },

    guardCalls: ({ under }, _ctx, signal) => void bounded.set(under, { signal }),
    releaseCalls: ({ under }) => void bounded.delete(under),
    boundsOf: (parent) => parent && [...bounded].find(([id]) => `${parent}/`.startsWith(`${id}/`))?.[1],

    lendable: (_params, ctx) => ctx.tools.map(({ name }) => name),

    async openAgent({ id, system, model, borrowed, builtIn, aliases = [], cwd }, ctx) {
      // The person's settings hold for an agent too, less what would load or install things a second time.
      const { packages, extensions, skills, prompts, themes, ...settings } = pi.getSettings();
      const settingsManager = sdk.SettingsManager.inMemory(settings);
      const base = { cwd: cwd ?? ctx.cwd, agentDir: sdk.getAgentDir(), settingsManager };
      const resourceLoader = new sdk.DefaultResourceLoader({
        ...base,
        noExtensions: true, noSkills: true, noPromptTemplates: true, noThemes: true,
        // Given as `systemPrompt`, a text that names a file would be replaced by that file.
        systemPromptOverride: () => system,
        appendSystemPromptOverride: () => [],
        extensionFactories: [watch(builtIn, id, ctx)],
      });
      await resourceLoader.reload();
      const { session } = await sdk.createAgentSession({
        ...base,
        resourceLoader,
        model: modelOf(model, ctx),
        thinkingLevel: pi.getThinkingLevel(),
        modelRuntime: ctx.modelRegistry.runtime, // knows the providers that extensions have registered
        tools: [...borrowed, ...builtIn],
        customTools: borrowed.map((name) => borrow(ctx.tools.find((tool) => tool.name === name), aliases, ctx)),
        sessionManager: sdk.SessionManager.inMemory(base.cwd),
      });
      sessions.set(id, session);
    },

    async promptAgent({ id, prompt, turns, seconds }, _ctx, signal) {
      const session = sessions.get(id);
      const limit = within(seconds, signal);
      const abort = () => void session.abort();
      limit.throwIfAborted();
      limit.addEventListener("abort", abort);
      const unsubscribe = session.subscribe(({ type, message, toolResults }) => {
        if (type === "message_end") countUsage("subagent", message);
        if (type === "turn_end" && toolResults.length && --turns === 0) abort();
      });
      try {
        await session.prompt(prompt, { expandPromptTemplates: false });
        return session.sessionManager.getBranch();
      } finally {
        unsubscribe();
        limit.removeEventListener("abort", abort);
      }
    },

    steerAgent: ({ id, text }) => sessions.get(id)?.steer(text),

    closeAgent({ id }) {
      sessions.get(id)?.dispose();
      sessions.delete(id);
    },
  };
}
