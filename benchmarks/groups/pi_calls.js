// Gives pi a tool that makes many calls of a tool that does nothing, so that only their way through pi takes time.

import { writeSync } from "node:fs";

export default function (pi) {
  const tool = (name, execute) =>
    pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, execute });
  const nothing = async () => ({ content: [], details: {} });
  tool("unhooked", nothing);
  tool("hooked", nothing);
  tool("repeat", async (_id, { name, times }, _signal, _onUpdate, ctx) => {
    let passed = 0;
    for (let call = 0; call < times; call++) passed += (await ctx.executeTool(name, {})).isError ? 0 : 1;
    writeSync(1, `${passed} calls passed\n`);
    return { ...(await nothing()), terminate: true };
  });
}
