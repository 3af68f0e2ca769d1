// pi's resource loader, which pi hands to no extension.

/**
 * Returns `whenLoaded(use)`. That calls `use(loader, extensions)` once pi has loaded all its extensions, and before it
 * uses any. pi has no event for that moment, so this watches for its first look at them. A program that embeds pi
 * with a loader of its own never gets there.
 */
export function watchLoader({ pi, sdk }) {
  const uses = [];
  // An extension may run sessions of its own, each with another loader and another piplug. This marks ours.
  const mark = () => undefined;
  pi.registerEntryRenderer("piplug-loader", mark);
  const isOwn = ({ entryRenderers }) => entryRenderers?.get("piplug-loader") === mark;
  const { prototype } = sdk.DefaultResourceLoader;
  const { getExtensions } = prototype;
  let isDone = false;
  prototype.getExtensions = function watching() {
    const result = getExtensions.call(this);
    if (!isDone && result.extensions.some(isOwn)) {
      isDone = true;
      if (prototype.getExtensions === watching) prototype.getExtensions = getExtensions;
      for (const use of uses) use(this, result.extensions);
    }
    return result;
  };
  return (use) => void uses.push(use);
}

/**
 * The action that puts the plugins' commands in pi's menu, as prompt templates. pi's own way reads a file for each,
 * and only at a start or a reload.
 */
export function createMenuSetter({ pi, whenLoaded }) {
  const sourceInfo = { path: "<piplug>", source: "extension:piplug", scope: "temporary", origin: "top-level" };
  let templates; // until there is a loader, there is no place for them
  let restore;

  whenLoaded((loader) => {
    const { getPrompts } = loader;
    templates = [];
    loader.getPrompts = () => {
      const own = getPrompts.call(loader);
      const taken = new Set(own.prompts.map(({ name }) => name));
      return { ...own, prompts: [...own.prompts, ...templates.filter(({ name }) => !taken.has(name))] };
    };
    restore = () => (loader.getPrompts = getPrompts);
  });
  pi.on("session_shutdown", () => void restore?.()); // The loader outlasts a reload.

  return ({ rows, content }, ctx) => {
    if (!templates) throw new Error("pi's resource loader is not known");
    templates = rows.map(([name, description, argumentHint]) => (
      { name, description, argumentHint, content, sourceInfo, filePath: `<piplug:${name}>` }
    ));
    // The terminal's editor reads the commands again only when it gets another provider.
    ctx.ui.addAutocompleteProvider((provider) => provider);
  };
}
