// Registers the provider and `/claude`. pi's own client for Anthropic's protocol writes each request and reads its
// answer, but its `fetch` leads to the Python child in `child.py`, and never to the network.

import { resolve } from "node:path";
import { Child } from "../../pi/js/child.mjs";

const API = "claude-code";

/** What describes the model carries over. What describes the API's own features, such as cache warming, does not. */
function offered({ id, name, reasoning, thinkingLevelMap, input, cost, contextWindow, maxTokens, compat }) {
  const described = { id, name, reasoning, thinkingLevelMap, input, cost, contextWindow, maxTokens };
  return { ...described, compat: { forceAdaptiveThinking: compat?.forceAdaptiveThinking } };
}

export default function ({ pi, sdk, ai, python, print }) {
  const models = ai.getModels("anthropic").map(offered);
  const client = ai.anthropicMessagesApi();
  let cwd = process.cwd();
  let child; // started by the first request

  /** `receive` gets the parts of the answer as they come. */
  function request(method, params, receive, signal) {
    if (!child || child.failure || child.isOutdated) {
      child?.close();
      const act = (_method, { text }, to) => to(text);
      child = new Child(python, resolve(sdk.getAgentDir()), act, "piplug.headless.provider.child");
    }
    return child.request(method, { ...params, cwd }, receive, signal).catch((error) => {
      throw error === child?.failure ? new Error(`The provider \`claude\` failed, since ${error.message}`) : error;
    });
  }

  const forward = ({ sessionId, cacheRetention, reasoning, signal }) => async (_url, { body }) => {
    const start = (stream) => {
      const params = { body, sessionId, cacheRetention, reasoning };
      request("answer", params, (text) => stream.enqueue(Buffer.from(text)), signal)
        .then(() => stream.close())
        .catch((error) => stream.error(error));
    };
    signal?.throwIfAborted();
    return new Response(new ReadableStream({ start }), { headers: { "content-type": "text/event-stream" } });
  };

  pi.registerProvider("claude", {
    name: "Claude Code",
    api: API,
    // pi wants both of these. Neither leaves this process.
    baseUrl: "http://claude-code.invalid",
    apiKey: "unused",
    models,
    streamSimple: (model, context, options = {}) =>
      client.streamSimple(model, context, { ...options, apiKey: "unused", fetch: forward(options) }),
  });

  pi.registerCommand("claude", {
    description: "Claude Code as a provider: status, models or clear",
    getArgumentCompletions: (typed) =>
      ["status", "models", "clear"].filter((word) => word.startsWith(typed)).map((value) => ({ value, label: value })),
    async handler(typed, ctx) {
      const answer = await request("command", { typed, models: models.map(({ id }) => id) }).then(
        (text) => ({ text }),
        (error) => ({ text: error.message, failed: true }),
      );
      print(answer, ctx);
      if (answer.failed && !ctx.hasUI) process.exitCode = 1;
    },
  });

  // pi tells of the end of a sub-agent's session only in this way.
  const stopListening = ai.registerSessionResourceCleanup((sessionId) => {
    if (child && sessionId) request("end", { sessionId }).catch(() => {});
  });
  pi.on("session_start", (_event, ctx) => void (cwd = ctx.cwd));
  pi.on("session_shutdown", async () => {
    stopListening();
    if (child && !child.failure) await request("close", {}).catch(() => {});
    child?.close();
    child = undefined;
  });
}
