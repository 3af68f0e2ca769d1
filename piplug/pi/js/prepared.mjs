// The commands that the last start like this one offered, so that pi need not wait for the child.
// `piplug/pi/prepared.py` writes them. They only fill the menu: nothing runs or is allowed because of them.

import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { drawIfPossible } from "./actions.mjs";
import { installation } from "./child.mjs";

/**
 * `key` stands for this folder, pi's other commands, the index and this copy of piplug. It must be taken before the
 * child reads the index. `prepared` is what was kept under it, if that is fit for this session.
 */
export function readPrepared({ pi, sdk }, event, ctx) {
  const isPlain = ctx.hasUI && event.reason === "startup" && !pi.getFlag("plugin-setup") && !process.env.PIPLUG_CALLER;
  // pi draws a resumed session's tool calls as soon as it has started, and needs the tools for that.
  if (!isPlain || ctx.sessionManager.getBranch().some(({ type }) => type === "message")) return {};
  const store = `${sdk.getAgentDir()}/pi-claude`;
  let key;
  try {
    const { ino, size, ctimeMs } = statSync(`${store}/plugins/index.json`, { throwIfNoEntry: false }) ?? {};
    const stamps = [ino, size, ctimeMs, installation()];
    const commands = pi.getCommands().map(({ name }) => name);
    key = createHash("sha256").update(JSON.stringify([ctx.cwd, commands, stamps])).digest("hex").slice(0, 32);
    const prepared = JSON.parse(readFileSync(`${store}/cache/starts/${key}.json`, "utf8"));
    // The terminal's menu is put right a moment later, but an RPC client may ask only once.
    const isFit = Array.isArray(prepared.commands) && (prepared.isExact || ctx.mode === "tui");
    return isFit ? { key, prepared } : { key };
  } catch {
    return { key };
  }
}

/** A start that goes on while pi is already up. `start()` is the whole of the usual one, and does not throw. */
export class BackgroundStart {
  #actions;
  #ctx;
  #prepared;
  #start;
  #done;
  #isOver = false;

  constructor(actions, ctx, prepared, start) {
    [this.#actions, this.#ctx, this.#prepared, this.#start] = [actions, ctx, prepared, start];
  }

  get hasSessionHooks() {
    return this.#prepared.hasSessionHooks;
  }

  /** Begins it, if nothing has yet. Those that had to wait get what `start` gave. */
  async finish() {
    return this.#isOver ? undefined : (this.#done ??= this.#run());
  }

  /** The same, for something that the person has typed. The terminal looks ready, so it says why nothing happens. */
  async finishWithStatusLine() {
    if (this.#isOver) return undefined;
    const ctx = this.#ctx;
    const show = (text) => drawIfPossible(() => ctx.mode === "tui" && ctx.ui.setStatus("piplug-start", text));
    show("Waiting for the plugins to start…");
    return this.finish().finally(() => show(undefined));
  }

  async #run() {
    const actions = this.#actions;
    const { names, setMenu } = actions;
    // The child must find the prepared names free, and the menu must not be empty meanwhile.
    const { commands } = names();
    let isStale = false;
    try {
      setMenu(this.#prepared.menu, this.#ctx);
      isStale = true;
      for (const command of this.#prepared.commands) actions.registerCommand(command);
    } catch {
      // The child's own answer follows.
    }
    const own = new Set(names().commands).difference(new Set(commands));
    actions.names = () => {
      const all = names();
      return { ...all, commands: all.commands.filter((name) => !own.has(name)) };
    };
    actions.setMenu = (...given) => ((isStale = false), setMenu(...given));
    try {
      return await this.#start();
    } finally {
      Object.assign(actions, { names, setMenu });
      this.#isOver = true;
      if (isStale) drawIfPossible(() => setMenu({ rows: [] }, this.#ctx));
    }
  }
}
