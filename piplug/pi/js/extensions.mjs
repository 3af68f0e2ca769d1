// Loads a pi package's extension from the store, so that its failure is its own and not pi's.

import { runInNewContext } from "node:vm";

const IMPORT_SECONDS = 30; // pi compiles TypeScript on its first import
const START_SECONDS = 10;
// Whether these are free is known only once pi has loaded its other extensions, and a clash until then ends pi.
const NAMED = ["registerTool", "registerCommand", "registerFlag"];
const PROVIDING = ["registerProvider", "registerVirtualModel"];

/** What `work` resolves to. `vm` is for its time limit, which also ends a loop that never yields. */
async function within(seconds, work) {
  const late = new Error(`it did not finish loading in ${seconds} s`);
  let timer;
  try {
    const result = runInNewContext("work()", { work }, { timeout: seconds * 1000 });
    return await Promise.race([result, new Promise((_, reject) => (timer = setTimeout(reject, seconds * 1000, late)))]);
  } catch (error) {
    throw error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? late : error;
  } finally {
    clearTimeout(timer);
  }
}

export class Extension {
  #host;
  #held = []; // registrations, as `[method, ...arguments]`, until `claimNames`
  #starters = [];
  #subscriptions = [];
  #mine = new Set();
  #others;
  /** The names that it could not have. */
  clashes = [];
  /** Why it is left out, if it is. */
  failure;

  constructor(host) {
    this.#host = host;
  }

  /** Runs its code, and registers all that needs no name of its own. */
  async load(file) {
    try {
      const module = await within(IMPORT_SECONDS, () => this.#host.load(file));
      await within(START_SECONDS, () => (module.default ?? module)(this.#lend()));
      await this.#tryProviders();
      const held = this.#held;
      this.#held = held.filter(([method]) => NAMED.includes(method));
      for (const call of held) if (!NAMED.includes(call[0])) this.#register(...call);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** `others` has `hasTool(name)` and `hasCommand(name)`. */
  claimNames(others) {
    this.#others = others;
    try {
      for (const call of this.#held.splice(0)) this.#register(...call);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** A handler may be waiting for the person, so a slow one goes on while pi does. */
  async start(event, ctx, report) {
    const running = (async () => {
      for (const handler of this.#starters) {
        try {
          await handler(event, ctx);
        } catch (error) {
          report(error?.message ?? error);
        }
      }
    })();
    await within(START_SECONDS, () => running).catch(() => {});
  }

  #lend() {
    const { pi } = this.#host;
    const subscribe = (source, name, handler) => {
      if (this.failure) return () => {};
      this.#subscriptions.push(source.on(name, handler));
      return this.#subscriptions.at(-1);
    };
    const hold = (method) => (...given) => {
      if (this.failure) return;
      if (this.#others) this.#register(method, ...given);
      else this.#held.push([method, ...given]);
    };
    const registering = Object.keys(pi).filter((method) => /^(un)?register/.test(method));
    const provideClaude = async (ai) =>
      (await import("../../headless/provider/extension.mjs")).default({ ...this.#host, pi: lent, ai });
    const lent = {
      ...pi,
      // Installed copies of the plugin `claude-provider` call this, so its name and argument must stay.
      piplug: { provideClaude },
      ...Object.fromEntries(registering.map((method) => [method, hold(method)])),
      events: { ...pi.events, on: (channel, handler) => subscribe(pi.events, channel, handler) },
      on: (name, handler) => {
        if (name !== "session_start") return subscribe(pi, name, handler);
        // These run inside piplug's own start, so that its tools yield to those that they add.
        this.#starters.push(handler);
        return () => (this.#starters = this.#starters.filter((other) => other !== handler));
      },
      getFlag: (name) =>
        pi.getFlag(name) ?? this.#held.find((call) => call[0] === "registerFlag" && call[1] === name)?.[2].default,
    };
    return lent;
  }

  #register(method, ...given) {
    if (method === "registerTool" || method === "registerCommand") {
      const isTool = method === "registerTool";
      const name = isTool ? given[0].name : `/${given[0]}`;
      const isTaken = isTool ? this.#others.hasTool(name) : this.#others.hasCommand(given[0]);
      if (isTaken && !this.#mine.has(name)) return void this.clashes.push(name);
      this.#mine.add(name);
    }
    this.#host.pi[method](...given);
  }

  /** pi exits if it refuses a provider as it starts, so each is first offered to a registry that nothing uses. */
  async #tryProviders() {
    const calls = this.#held.filter(([method]) => PROVIDING.includes(method));
    if (!calls.length) return;
    const trial = await this.#host.sdk.ModelRuntime.create({ refreshOnCreate: false });
    trial.refresh = async () => {}; // It would run the provider's code a second time.
    for (const [method, ...given] of calls) {
      const isNative = method === "registerProvider" && typeof given[0] !== "string";
      trial[isNative ? "registerNativeProvider" : method](...given);
    }
  }

  #fail(error) {
    this.failure = new Error(error?.message ?? error);
    this.#held = [];
    for (const unsubscribe of this.#subscriptions) unsubscribe();
  }
}
