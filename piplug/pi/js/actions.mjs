// What the child can ask of pi. Each action takes its parameters, pi's context and the request's abort signal.

import { writeSync } from "node:fs";
import { createAgentActions, undeclared } from "./agents.mjs";

const OUTPUT = "piplug-output";
// The actions of `tools.mjs`, which most sessions never load.
const TOOL_ACTIONS = [
  "askQuestions", "appendEntry", "entries", "showTasks", "drawCalls",
  "toolSelection", "searchableTools", "loadTools", "searchTools",
];
const JOB_ACTIONS = ["startJob", "stopJob", "runBash"]; // the same for `jobs.mjs`

/** pi's context throws once its session is replaced, and pi lets a prompt through if a handler throws. */
export function drawIfPossible(work) {
  try {
    work();
  } catch {
    // There is nobody left to show it to.
  }
}

export function createActions(host, { request, command, guard, forward }) {
  const { pi, tui } = host;
  pi.registerEntryRenderer(OUTPUT, ({ data }) => new tui.Text(data.text, 1, 0));

  // pi waits for MCP servers only after `before_agent_start`, which is too early to know what they say.
  pi.on("context_with_system", async ({ messages }, ctx) => {
    const added = await forward("before_request", {}, ctx);
    if (!added || messages[0]?.role !== "system") return undefined;
    return { messages: messages.with(0, { ...messages[0], sections: { ...messages[0].sections, ...added } }) };
  });

  const toolAction = (name) => [name, async (...given) => (await import("./tools.mjs"))[name](host, ...given)];
  let jobs;
  const loadJobs = () => (jobs ??= import("./jobs.mjs").then(({ createJobs }) => createJobs(host, request)));
  const jobAction = (name) => [name, async (...given) => (await loadJobs())[name](...given)];

  return {
    ...Object.fromEntries(JOB_ACTIONS.map(jobAction)),
    ...Object.fromEntries(TOOL_ACTIONS.map(toolAction)),
    ...createAgentActions(host, { guard, forward }),

    notify: ({ message, level }, ctx) => (ctx.hasUI ? ctx.ui.notify(message, level) : console.error(message)),
    status: ({ text }, ctx) => ctx.ui.setStatus("piplug", text ?? undefined),
    select: ({ title, options }, ctx, signal) => ctx.ui.select(title, options, { signal }),
    showMenu: async (...given) => (await import("./menu.mjs")).showMenu(host, ...given),
    input: ({ title, secret }, ctx, signal) =>
      secret && ctx.mode === "tui" ? askHidden(tui, title, ctx) : ctx.ui.input(title, undefined, { signal }),

    print({ text, failed, aside = failed }, ctx) {
      // In the terminal a notice would not outlast the next one, or a reload.
      if (ctx.mode === "tui") pi.appendEntry(OUTPUT, { text });
      else if (ctx.hasUI) ctx.ui.notify(text, failed ? "error" : "info");
      else writeAll(aside || ctx.mode === "json" ? 2 : 1, `${text}\n`);
    },

    send: ({ content, options }) => pi.sendMessage({ customType: "piplug", content, display: false }, options),
    abort: (_params, ctx, signal) => (signal?.endJob ? signal.endJob() : ctx.abort()),

    history({ after }, ctx) {
      const entries = ctx.sessionManager.getBranch();
      const start = entries.findLastIndex(({ id }) => id === after) + 1;
      return { whole: start === 0, entries: entries.slice(start) };
    },

    names: () => ({
      commands: pi.getCommands().map(({ name }) => name),
      tools: pi.getAllTools().map(({ name }) => name),
      active: pi.getActiveTools(),
      namespaces: namespacesOf(pi.getAllTools()),
    }),
    shell: () => ({ path: pi.getSettings().shellPath, prefix: pi.getSettings().shellCommandPrefix }),
    /** `names` replace the tools that the child has `seen`. An MCP server may have added others since. */
    setTools({ names, seen = pi.getActiveTools() }) {
      const arrived = pi.getActiveTools().filter((name) => !seen.includes(name));
      pi.setActiveTools([...new Set([...names, ...arrived])]);
    },

    models: (_params, ctx) => ({
      current: ctx.model && [ctx.model.provider, ctx.model.id],
      thinking: pi.getThinkingLevel(),
      available: ctx.modelRegistry.getAvailable().map(({ provider, id }) => [provider, id]),
    }),
    setModel: ({ model }, ctx) => pi.setModel(ctx.modelRegistry.find(...model)),

    registerCommand: ({ name, description, method }) => command(name, description, method),
    registerServer: ({ name, config }) => pi.registerMcpServer(name, config),
    connectServer: async (...given) => (await import("./agent_servers.mjs")).connectServer(host, ...given),
    disconnectServer: ({ name }) => pi.unregisterMcpServer(name),
    registerTool: ({ method, isAlias, ...tool }) =>
      pi.registerTool({
        ...tool,
        ...undeclared(isAlias ? [tool.name] : []),
        label: tool.name,
        async execute(id, input, signal, _onUpdate, ctx) {
          const { text, details } = await request(method, { id, input, takesDetails: true }, ctx, signal);
          return { content: [{ type: "text", text }], details };
        },
      }),
  };
}

/** An MCP server is one of these. */
function namespacesOf(tools) {
  const groups = Map.groupBy(tools.filter(({ namespace }) => namespace), ({ namespace }) => namespace.name);
  return [...groups].map(([name, group]) => ({
    name,
    instructions: group[0].namespace.instructions,
    tools: group.map((tool) => tool.name),
  }));
}

/** pi sends `process.stdout` to stderr outside the terminal, and a pipe can take less than it is given. */
function writeAll(descriptor, text) {
  for (let rest = Buffer.from(text); rest.length; ) {
    try {
      rest = rest.subarray(writeSync(descriptor, rest));
    } catch (error) {
      if (error.code !== "EAGAIN") return;
    }
  }
}

/** pi's own input dialog shows what is typed. */
function askHidden(tui, title, ctx) {
  return ctx.ui.custom((screen, theme, _keys, done) => {
    const field = Object.assign(new tui.Input(), { onSubmit: done, onEscape: () => done(undefined) });
    const dots = () => "•".repeat(field.getValue().length);
    return {
      render: (width) => new tui.Text(`${theme.fg("accent", title)}\n\n> ${dots()}`, 1, 1).render(width),
      invalidate() {},
      handleInput(data) {
        field.handleInput(data);
        screen.requestRender();
      },
    };
  });
}
