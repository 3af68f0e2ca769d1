// What the question, task and search tools need of pi. It is loaded when a plugin first needs one of them.

export const askQuestions = async (...given) => (await import("./questions.mjs")).askQuestions(...given);

export const appendEntry = ({ pi }, { type, data }) => void pi.appendEntry(type, data);

export const entries = (_host, { type }, ctx) =>
  ctx.sessionManager
    .getBranch()
    .filter((entry) => entry.type === "custom" && entry.customType === type)
    .map(({ data }) => data);

export function showTasks({ tui }, { title, rows }, ctx) {
  if (!title) return ctx.ui.setWidget("piplug-tasks", undefined);
  if (ctx.mode !== "tui") {
    return ctx.ui.setWidget("piplug-tasks", [`Tasks: ${title}`, ...rows.map(({ mark, text }) => `${mark} ${text}`)]);
  }
  const colours = { pending: ["dim", "muted"], in_progress: ["accent", "text"], completed: ["success", "dim"] };
  ctx.ui.setWidget("piplug-tasks", (_screen, theme) => ({
    render: (width) =>
      [
        `${theme.fg("accent", theme.bold("Tasks"))} ${theme.fg("dim", title)}`,
        ...rows.map(({ status, mark, text }) => {
          const [markColour, textColour] = colours[status];
          return `${theme.fg(markColour, mark)} ${theme.fg(textColour, text)}`;
        }),
      ].map((line) => tui.truncateToWidth(` ${line}`, width, "…")),
    invalidate() {},
  }));
}

// What follows a tool's name where the terminal shows its call. The input may still be streaming in.
const HEADLINES = {
  AskUserQuestion: ({ questions }) => Array.isArray(questions) && questions.map((one) => one?.header).join(", "),
  TodoWrite: () => "",
  TaskCreate: ({ subject }) => subject,
  TaskGet: ({ taskId }) => taskId,
  TaskUpdate: ({ taskId }) => taskId,
  TaskList: () => "",
  WebFetch: ({ url }) => url,
  ToolSearch: ({ query }) => query,
  BackgroundBash: ({ command }) => command,
  Monitor: ({ command }) => command,
  TaskStop: ({ task_id }) => task_id,
};

/** Without this, pi shows a call's whole input as JSON. */
export function drawCalls({ pi, tui }, { names }) {
  pi.registerToolRenderer((name, next) => {
    if (!names.includes(name)) return next();
    const renderCall = (input, theme) => {
      const headline = String(HEADLINES[name](input ?? {}) || "").replace(/[\p{Cc}\p{Cf}]/gu, " ");
      return new tui.Text(`${theme.fg("toolTitle", theme.bold(name))} ${theme.fg("accent", headline)}`, 0, 0);
    };
    return { ...next(), renderCall };
  });
}

/** pi tells an extension its settings, but not its flags. */
export function toolSelection({ pi, sdk }) {
  const { tools = [], excludeTools = [], noBuiltinTools = false } = sdk.parseArgs(process.argv.slice(2));
  const flag = [...tools, ...excludeTools.map((name) => `-${name}`)];
  return { flag, setting: pi.getSettings().defaultTools, noBuiltIns: noBuiltinTools };
}

export function searchableTools({ pi }) {
  const active = pi.getActiveTools();
  const isDeferred = ({ name, exposure }) => ["codemode", "deferred"].includes(exposure) && !active.includes(name);
  return { active, deferred: pi.getAllTools().filter(isDeferred).map(({ name }) => name) };
}

export const loadTools = ({ pi }, { names }) => pi.setActiveTools([...pi.getActiveTools(), ...names]);

/** No tool may call pi's `tool_search`, but its extension hands the tool to whoever loads it. */
export async function searchTools({ pi, sdk }, input) {
  let search;
  sdk.createToolSearchExtension()({ ...pi, registerTool: (tool) => (search = tool) });
  return (await search.execute("", input)).details.loaded;
}
