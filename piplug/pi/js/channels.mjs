// Messages that a plugin's MCP server pushes. pi holds the pipe, so that they outlast the child.

import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const PAUSE_MS = 100;

/** `ask(line)` resolves to the prompt that a message becomes, if any. */
export function openChannel({ pi }, pipe, ask, ctx) {
  // With a writer of its own the pipe stays open while the server restarts.
  const input = new Socket({ fd: openSync(pipe, constants.O_RDWR | constants.O_NONBLOCK), writable: false }).unref();
  pi.on("session_shutdown", () => void input.destroy());
  const waiting = [];

  /** pi refuses a prompt during a compaction, so messages wait until it is idle, and then go together. */
  async function deliver() {
    while (!input.destroyed && !ctx.isIdle()) await setTimeout(PAUSE_MS);
    if (!input.destroyed) pi.sendUserMessage(waiting.splice(0).join("\n"), { deliverAs: "followUp" });
  }

  async function listen() {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      const prompt = await ask(line);
      if (prompt && waiting.push(prompt) === 1) deliver().catch(() => {}); // Only a session that has ended throws.
    }
  }
  listen().catch(() => {});
}
