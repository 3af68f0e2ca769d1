// Model calls and sub-agents, which only pi's SDK can run.

export function createAgentActions({ sdk }, { guard, forward }) {
  const sessions = new Map();
  const modelOf = (model, ctx) => (model ? ctx.modelRegistry.find(...model) : ctx.model);
  const within = (seconds, signal) =>
    AbortSignal.any([signal, seconds && AbortSignal.timeout(Math.ceil(seconds * 1000))].filter(Boolean));

  /** A borrowed tool runs in the main session, where hooks, `bin/` and MCP connections apply to it. */
  const borrow = ({ name, description, parameters, prepareArguments }, ctx) => ({
    name, label: name, description, parameters, prepareArguments,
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
    complete({ system, prompt, model, seconds }, ctx, signal) {
      const messages = [{ role: "user", content: prompt, timestamp: Date.now() }];
      const options = { signal: within(seconds, signal) };
      return ctx.modelRegistry.complete(modelOf(model, ctx), { systemPrompt: system, messages }, options);
    },

    lendable: (_params, ctx) => ctx.tools.map(({ name }) => name),

    async openAgent({ id, system, model, borrowed, builtIn, watched }, ctx) {
      const base = { cwd: ctx.cwd, agentDir: sdk.getAgentDir(), settingsManager: sdk.SettingsManager.inMemory() };
      const resourceLoader = new sdk.DefaultResourceLoader({
        ...base,
        noExtensions: true, noSkills: true, noPromptTemplates: true, noThemes: true,
        // Given as `systemPrompt`, a text that names a file would be replaced by that file.
        systemPromptOverride: () => system,
        appendSystemPromptOverride: () => [],
        extensionFactories: watched ? [watch(builtIn, id, ctx)] : [],
      });
      await resourceLoader.reload();
      const { session } = await sdk.createAgentSession({
        ...base,
        resourceLoader,
        model: modelOf(model, ctx),
        modelRuntime: ctx.modelRegistry.runtime, // knows the providers that extensions have registered
        tools: [...borrowed, ...builtIn],
        customTools: borrowed.map((name) => borrow(ctx.tools.find((tool) => tool.name === name), ctx)),
        sessionManager: sdk.SessionManager.inMemory(ctx.cwd),
      });
      sessions.set(id, session);
    },

    async promptAgent({ id, prompt, turns, seconds }, _ctx, signal) {
      const session = sessions.get(id);
      const limit = within(seconds, signal);
      const abort = () => void session.abort();
      limit.throwIfAborted();
      limit.addEventListener("abort", abort);
      const unsubscribe = session.subscribe(({ type, toolResults }) => {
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

    closeAgent({ id }) {
      sessions.get(id)?.dispose();
      sessions.delete(id);
    },
  };
}
