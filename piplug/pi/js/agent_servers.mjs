// An MCP server that serves one agent. Its tools can be lent, and are never declared to the main model.

import { setTimeout as sleep } from "node:timers/promises";

const PAUSE = 20;

/** Resolves once its tools are there, and rejects with why they will not come. */
export async function connectServer({ pi }, { name, namespace, config, seconds }, _ctx, signal) {
  const hadSearch = pi.getActiveTools().includes("tool_search");
  const isOwn = (one) => one?.name.replace(/\W/g, "_") === namespace;
  const hasTools = () => pi.getAllTools().some((tool) => isOwn(tool.namespace) && tool.exposure !== "hidden");
  const deadline = performance.now() + seconds * 1000;
  let ended; // once pi no longer waits for the server
  let watched;
  pi.registerMcpServer(name, { ...config, exposure: "deferred" });
  try {
    while (!hasTools() && !ended) {
      if (performance.now() > deadline) throw new Error(`it did not answer in ${seconds} s`);
      watched ??= pi
        .getPendingNamespaces()
        .find((pending) => isOwn(pending.namespace))
        ?.ready.then(() => (ended = {}), (error) => (ended = { error }));
      await sleep(PAUSE, undefined, { signal });
    }
    if (ended?.error) throw ended.error;
  } finally {
    // pi switches this on for such a server, and the main model would find the agent's tools with it.
    if (!hadSearch) pi.setActiveTools(pi.getActiveTools().filter((tool) => tool !== "tool_search"));
  }
}
