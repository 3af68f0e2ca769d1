// pi resolves its own modules only in a file that it loads itself, so every such import is here.
import { readFileSync } from "node:fs";
import * as sdk from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";

const paths = {};

export default async function (pi) {
  const standInForGuards = (cause) => standIn(pi, cause);
  try {
    const bridge = await import(paths.bridge);
    const host = { pi, sdk, tui, python: paths.python, load: (file) => import(file), standInForGuards };
    await bridge.default(host)?.loadPackages(); // A running pi may still hold an earlier bridge, which returns nothing.
  } catch (error) {
    const cause = String(error.message).split("\n")[0];
    const notice = `piplug is off, so no plugin is active: ${cause}. Install it and run \`piplug setup\`, ` +
      "or delete `extensions/piplug.js` in pi's agent folder";
    pi.on("session_start", (_event, ctx) => say(notice, ctx));
    standInForGuards(cause);
  }
}

const say = (text, ctx) => (ctx.hasUI ? ctx.ui.notify(text, "warning") : console.error(text));

/**
 * Guards that cannot be loaded have allowed nothing. This is in the stub, since all the rest of piplug may be gone.
 * Returns the handlers by event, since pi does not give them one that is already on its way.
 */
function standIn(pi, cause) {
  const [BLOCK, GO_ON] = ["No, block what they cannot check", "Yes, go on without them"];
  const problem = `piplug cannot run your plugins' guards: ${cause}`;
  const reason = `This is blocked, since ${problem}`;
  let choice;

  async function blocks(ctx) {
    const title = `${problem}\n\nGo on without them in this session?`;
    choice ??= ctx.hasUI ? await ctx.ui.select(title, [BLOCK, GO_ON]) : BLOCK;
    return choice !== GO_ON;
  }

  const handlers = {};
  if (hasGuard("PreToolUse")) {
    handlers.tool_call = async (_event, ctx) => ((await blocks(ctx)) ? { block: true, reason } : undefined);
  }
  if (hasGuard("UserPromptSubmit")) {
    handlers.input = async (_event, ctx) => {
      if (!(await blocks(ctx))) return undefined;
      say(reason, ctx);
      return { action: "handled" };
    };
  }
  for (const [name, handler] of Object.entries(handlers)) pi.on(name, handler);
  return handlers;
}

/** The index has one row to a line, so it can be searched even when it is damaged. */
function hasGuard(event) {
  return ["plugins/index.json", "index.copy.json"].some((name) => {
    try {
      const rows = readFileSync(`${sdk.getAgentDir()}/pi-claude/${name}`, "utf8").split("\n");
      const isOff = (row) => row.includes('"enabled": false') && !row.includes('"enabled": true');
      return rows.some((row) => row.includes(`"event": "${event}"`) && !isOff(row));
    } catch {
      return false;
    }
  });
}
