// Loads a pi package's extension from the store, so that its failure is its own and not pi's.

/** Resolves to the names that the extension could not have. If it throws, none of its handlers remain. */
export async function loadExtension({ pi, load }, file, startEvent, ctx) {
  const clashes = [];
  const mine = new Set();
  const starters = [];
  let held = []; // until its factory has returned
  const hold = (register) => (...given) => (held ? void held.push(() => register(...given)) : register(...given));
  const subscriptions = [];

  const lent = {
    ...pi,
    on(name, handler) {
      // pi's `session_start` is already under way, and would pass this handler by.
      if (name === "session_start") starters.push(handler);
      subscriptions.push(pi.on(name, handler));
      return subscriptions.at(-1);
    },
    registerTool: hold((tool) => {
      const owner = pi.getAllTools().find(({ name }) => name === tool.name)?.sourceInfo.source;
      if (owner && owner !== "builtin" && !mine.has(tool.name)) return void clashes.push(tool.name);
      mine.add(tool.name);
      pi.registerTool(tool);
    }),
    registerCommand: hold((name, options) => {
      const taken = pi.getCommands().some((command) => command.name === name);
      if (taken && !mine.has(`/${name}`)) return void clashes.push(`/${name}`);
      mine.add(`/${name}`);
      pi.registerCommand(name, options);
    }),
  };

  try {
    const module = await load(file);
    await (module.default ?? module)(lent);
    for (const register of held) register();
    held = undefined;
    for (const start of starters) await start(startEvent, ctx);
  } catch (error) {
    for (const unsubscribe of subscriptions) unsubscribe();
    throw error;
  }
  return clashes;
}
