// Forwards pi's events to the Python child and applies its answers. Every rule lives in the child.

import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createActions, drawIfPossible } from "./actions.mjs";
import { Child } from "./child.mjs";
import { createLabelReader } from "./labels.mjs";
import { createMenuSetter, watchLoader } from "./loader.mjs";
import { createPackages } from "./packages.mjs";
import { BackgroundStart, readPrepared } from "./prepared.mjs";

const END_SECONDS = 5; // for which the end of a session waits for its start

// These tools repeat their whole output in their details.
const UNREAD_DETAILS = ["bash", "read", "edit", "grep", "find", "ls"];

// The fields that the child needs of each event that it only observes, or whose answer pi takes as it is.
const FORWARDED = {
  tool_result: ({ toolName, toolCallId, parentToolCallId, input, content, structuredContent, details, isError }) => ({
    toolName, toolCallId, parentToolCallId, input, content, structuredContent, isError,
    details: UNREAD_DETAILS.includes(toolName) ? undefined : details,
  }),
  turn_end: ({ message, toolResults }) => ({ message, toolResults }),
  agent_settled: ({ aborted }) => ({ aborted }),
  session_before_compact: ({ reason, customInstructions }) => ({ reason, customInstructions }),
  session_compact: ({ reason, compactionEntry }) => ({ reason, summary: compactionEntry.summary }),
  session_tree: () => ({}),
  model_select: ({ model, previousModel, source }) => ({ model: model.id, previous: previousModel?.id, source }),
};

// What the child asks to have kept for each session, since a reload or a crash replaces the child.
const memories = (globalThis[Symbol.for("piplug.memories")] ??= new Map());

export default function bridge(host) {
  const { pi, sdk } = host;
  const said = new Set();
  let session; // the context of `session_start`
  let loaded; // the answer to `load`
  let ready; // resolves to a child that has loaded the plugins
  let startKey;
  let starting; // a `BackgroundStart`, where pi has not waited
  let closed = false;
  const startedAt = new Map(); // for each tool call that is running, by id
  const inheritedId = process.env.CLAUDE_CODE_SESSION_ID;

  const act = (method, params, ctx, signal) => actions[method](params, ctx ?? session, signal);
  const start = () => new Child(host.python, resolve(sdk.getAgentDir()), act);
  // Python starts while pi is still loading. An idle child does not keep pi from exiting.
  let child = start();

  const actions = createActions(host, { request, command, guard, forward });
  actions.remember = ({ memory }, ctx) => void memories.set(ctx.sessionManager.getSessionId(), memory);
  const { history } = actions;
  actions.history = (params, ctx) => ({
    ...history(params, ctx),
    model: {
      id: ctx.model?.id,
      provider: ctx.model?.provider,
      contextWindow: ctx.model?.contextWindow,
      thinking: pi.getThinkingLevel(),
    },
  });
  const whenLoaded = watchLoader(host);
  actions.setMenu = createMenuSetter({ pi, whenLoaded });
  const packages = createPackages({ ...host, whenLoaded, print: actions.print });
  actions.loadExtension = (params, ctx) => packages.start(params, ctx, complain);
  actions.toolLabel = createLabelReader(pi);
  actions.openChannel = async ({ server, pipe }, ctx) => {
    const missed = (error) => void complain(`piplug missed a channel's message: ${error.message}`, ctx);
    const ask = (line) => request("channel", { server, line }, ctx).catch(missed);
    (await import("./channels.mjs")).openChannel(host, pipe, ask, ctx);
  };
  actions.listen = ({ event }) => void (loaded.events.includes(event) || loaded.events.push(event));
  // The events that the earlier plugins needed stay on, since a run that began under them may still need them.
  actions.replacePlugins = (next) => adopt({ ...next, events: [...new Set([...loaded.events, ...next.events])] });
  actions.keepPlugins = ({ plugins }) => void (loaded.plugins = plugins);

  function adopt(answer) {
    loaded = answer;
    // Skills name it in commands for the bash tool, which inherits pi's environment.
    if (loaded.events.length) process.env.CLAUDE_CODE_SESSION_ID = session.sessionManager.getSessionId();
  }

  async function load() {
    const id = session.sessionManager.getSessionId();
    const params = { id, cwd: session.cwd, mode: session.mode, memory: memories.get(id), plugins: loaded?.plugins };
    const answer = await child.request("load", { ...params, keepsPluginsLater: true, startKey }, session);
    // A child that cannot read the store has no plugins to hand on, and must not take the place of guards.
    if (answer.failure && loaded && !loaded.failure) throw new Error(answer.failure);
    adopt(answer);
  }

  async function request(method, params, ctx, signal) {
    if (closed) throw new Error("the session has ended");
    if (child.failure || child.isOutdated) {
      child.close();
      [child, ready] = [start(), undefined];
    }
    await (ready ??= load());
    return child.request(method, params, ctx, signal);
  }

  function complain(message, ctx) {
    if (!closed && !said.has(message)) actions.notify({ message, level: "warning" }, ctx);
    said.add(message);
  }

  /** Background work is interrupted by being stopped, and not with the session's run. */
  const signalFor = ({ parentToolCallId }, ctx) => actions.boundsOf(parentToolCallId)?.signal ?? ctx.signal;

  /** Without an answer, pi goes on as if no plugin had anything to say. */
  async function forward(name, params, ctx) {
    if (name === "tool_result") {
      const now = performance.now();
      params = { ...params, durationMs: Math.round(now - (startedAt.get(params.toolCallId) ?? now)) };
      startedAt.delete(params.toolCallId);
    }
    if (!loaded?.events.includes(name)) return undefined;
    try {
      return (await request(name, params, ctx, signalFor(params, ctx))) ?? undefined;
    } catch (error) {
      complain(`piplug missed an event: ${error.message}`, ctx);
      if (name === "tool_result" && loaded.filteredTools?.includes(params.toolName)) {
        const text = `piplug withheld this result, since it could not check it against the deny rules: ${error.message}`;
        return { content: [{ type: "text", text }], isError: true };
      }
    }
  }

  /** A session that ends before it knows its guards gets no stand-ins for them, and pi may still run for a while. */
  const isGuarded = (name) => loaded?.guarded.includes(name) || (closed && (!loaded || Boolean(loaded.failure)));

  async function guard({ toolName, toolCallId, parentToolCallId, input }, ctx) {
    const isBounded = Boolean(actions.boundsOf(parentToolCallId));
    const params = { toolName, toolCallId, parentToolCallId, input, isBounded };
    const answer = isBounded || isGuarded("tool_call") || loaded?.guardedTools.includes(toolName)
      ? await request("tool_call", params, ctx, signalFor(params, ctx)).catch((error) => ({
          block: true,
          reason: `piplug blocked this call, since it could not ask the plugins' hooks about it: ${error.message}`,
        }))
      : await forward("tool_call", params, ctx);
    if (!answer?.block) startedAt.set(toolCallId, performance.now());
    if (!answer?.input) return answer ?? undefined;
    for (const key of Object.keys(input)) delete input[key];
    Object.assign(input, answer.input);
  }

  /** Nothing gets past a start that is under way, or a guard could miss it. */
  function onceStarted(name, handle) {
    pi.on(name, async (event, ctx) => {
      // The start may itself be waiting for one of these, and has loaded the guards by then.
      const mayBeOfStart = loaded && (name === "model_select" || event.parentToolCallId);
      const awaited = mayBeOfStart ? undefined : starting;
      const standIns = await (name === "input" ? awaited?.finishWithStatusLine() : awaited?.finish());
      return (await standIns?.[name]?.(event, ctx)) ?? handle(event, ctx);
    });
  }

  function command(name, description, method = "command") {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: (typed) => request("complete", { command: method, typed }).catch(() => null),
      async handler(typed, ctx) {
        await starting?.finishWithStatusLine();
        const answer = await request(method, { typed, busy: !ctx.isIdle() }, ctx).catch((error) => {
          actions.print({ text: `piplug cannot run \`/${name}\`: ${error.message}`, failed: true }, ctx);
          return { code: 1 };
        });
        if (answer.code && !ctx.hasUI) process.exitCode = answer.code;
        if (!answer.reload) return;
        await ctx.waitForIdle();
        await ctx.reload();
      },
    });
  }

  const about = "Browse, add, update and switch plugins";
  command("piplug", about);
  pi.registerFlag("plugin-setup", { type: "string", description: "Run the plugins' Setup hooks: init or maintenance" });
  pi.registerFlag("plugin-channels", { type: "string", description: "Plugins whose channels may prompt the model" });

  /** Resolves to the stand-ins for the guards, if those could not be loaded. */
  async function startSession(event, taken, ctx) {
    let failure;
    try {
      const flags = { setup: pi.getFlag("plugin-setup"), channels: pi.getFlag("plugin-channels") };
      await request("session_start", { event, taken, ...flags, model: ctx.model?.id }, ctx);
      failure = loaded.failure;
    } catch (error) {
      const state = loaded ? "could not finish starting" : "is off, so no plugin is active";
      complain(`piplug ${state}: ${error.message}. If Python or piplug has moved, run \`piplug setup\``, ctx);
      failure = loaded ? undefined : error.message;
    }
    return failure && !closed ? host.standInForGuards?.(failure) : undefined;
  }

  pi.on("session_start", async (event, ctx) => {
    session = ctx;
    // Registered late and only if free: pi renames both of two commands that share a name.
    const taken = pi.getCommands().some(({ name }) => name === "plugin");
    if (!taken) command("plugin", about);
    const { key, prepared } = readPrepared(host, event, ctx);
    startKey = key;
    if (!prepared) return void (await startSession(event, taken, ctx));
    starting = new BackgroundStart(actions, ctx, prepared, async () => {
      const standIns = await startSession(event, taken, ctx);
      await forward("resources_discover", {}, ctx);
      return standIns;
    });
  });

  // A start in the background begins only here, so that its question cannot displace another extension's.
  pi.on("resources_discover", (_event, ctx) =>
    starting ? void starting.finish() : forward("resources_discover", {}, ctx),
  );

  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (starting && (reason !== "quit" || starting.hasSessionHooks)) {
      await Promise.race([starting.finish(), sleep(END_SECONDS * 1000, undefined, { ref: false })]);
    }
    await forward("session_shutdown", { reason }, ctx);
    closed = true;
    if (inheritedId === undefined) delete process.env.CLAUDE_CODE_SESSION_ID;
    else process.env.CLAUDE_CODE_SESSION_ID = inheritedId;
    child.close();
  });

  onceStarted("tool_call", guard);
  for (const [name, fields] of Object.entries(FORWARDED)) {
    onceStarted(name, (event, ctx) => forward(name, fields(event), ctx));
  }

  async function submit({ text, streamingBehavior }, ctx) {
    const params = { text, queued: Boolean(streamingBehavior) };
    if (!isGuarded("input")) return forward("input", params, ctx);
    return request("input", params, ctx).catch((error) => {
      const text = `piplug held this prompt back, since it could not ask the plugins' hooks about it: ${error.message}`;
      drawIfPossible(() => actions.print({ text, failed: true }, ctx));
      return { action: "handled" };
    });
  }

  // One at a time, or a prompt with quicker hooks would overtake an earlier one.
  let lastPrompt;
  onceStarted("input", (event, ctx) => {
    const answer = Promise.allSettled([lastPrompt]).then(() => submit(event, ctx));
    lastPrompt = answer;
    return answer;
  });

  onceStarted("before_agent_start", async ({ systemPromptOptions: options }, ctx) => {
    const files = options.contextFiles.map(({ path }) => path);
    const withoutFiles = process.argv.some((word) => word === "--no-context-files" || word === "-nc");
    const answer = await forward("before_agent_start", { files, withoutFiles }, ctx);
    Object.assign(options.sections, answer?.sections);
    if (answer?.customPrompt) options.customPrompt = answer.customPrompt;
  });

  onceStarted("agent_before_settle", async ({ outcome, entries }, ctx) => {
    const content = await forward("agent_before_settle", { outcome }, ctx);
    const entry = { type: "custom_message", customType: "piplug", content, display: false };
    return content ? { continue: true, entries: [...entries, entry] } : undefined;
  });

  return {
    /** What goes wrong here goes wrong again as the session starts, and is reported then. */
    loadPackages: () => packages.loadEarly((cwd) => child.request("packages", { cwd })).catch(() => {}),
  };
}
