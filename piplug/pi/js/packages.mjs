// pi packages. They load before pi reads its command line, chooses a model and applies its theme.

import { readFileSync, writeSync } from "node:fs";

/** Only a hint of whether to wait for the child, which decides what loads. The index has one row to a line. */
function mayHavePackages(agentFolder) {
  return ["plugins/index.json", "index.copy.json"].some((name) => {
    try {
      const rows = readFileSync(`${agentFolder}/pi-claude/${name}`, "latin1").split("\n");
      const isOff = (row) => row.includes('"enabled": false') && !row.includes('"enabled": true');
      return rows.some((row) => /"(extensions|pi_themes)": \["/.test(row) && !isOff(row));
    } catch {
      return false;
    }
  });
}

export function createPackages(host) {
  const { pi, sdk } = host;
  const early = new Map(); // by file, until the session starts

  async function load(file) {
    const { Extension } = await import("./extensions.mjs");
    const extension = new Extension(host);
    await extension.load(file);
    return extension;
  }

  /** `--list-models` and an unknown model or flag end pi before there is a session to say this in. */
  function explainExit() {
    for (const { extension, label } of early.values()) {
      if (extension.failure) writeSync(2, `piplug: ${label} does not load: ${extension.failure.message}\n`);
    }
  }

  return {
    /** `ask(cwd)` resolves to the child's list of what may load. */
    async loadEarly(ask) {
      if (!mayHavePackages(sdk.getAgentDir())) return;
      // A resumed session may belong to another folder than the process, and only `exec` knows which by now.
      const { stdout } = await pi.exec("/bin/sh", ["-c", "pwd"]);
      if (!stdout) return;
      const { extensions, themes } = await ask(stdout.slice(0, -1));
      for (const { file, label } of extensions) early.set(file, { label, extension: await load(file) });
      if (early.size) process.once("exit", explainExit);
      host.whenLoaded((loader, all) => {
        const others = {
          hasTool: (name) => all.some(({ tools, hidden }) => !hidden && tools.has(name)),
          hasCommand: (name) => name === "plugin" || all.some(({ commands }) => commands.has(name)),
        };
        for (const { extension } of early.values()) extension.claimNames(others);
        const metadata = { source: "extension:piplug", scope: "temporary", origin: "top-level" };
        loader.extendResources({ themePaths: themes.map((path) => ({ path, metadata })) });
      });
    },

    /** Resolves to the names that the extension could not have. One that did not load early loads now. */
    async start({ file, event, label }, ctx, complain) {
      process.off("exit", explainExit);
      const extension = early.get(file)?.extension ?? (await load(file));
      extension.claimNames({
        hasTool: (name) => pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.source !== "builtin"),
        hasCommand: (name) => pi.getCommands().some((command) => command.name === name),
      });
      if (extension.failure) throw extension.failure;
      await extension.start(event, ctx, (cause) => complain(`piplug: ${label} failed to start: ${cause}`, ctx));
      return extension.clashes;
    },
  };
}
