// pi's own `/reload` exists only on a terminal.

export default function (pi) {
  pi.registerCommand("reload-now", { description: "Reload", handler: (_arguments, ctx) => ctx.reload() });
}
