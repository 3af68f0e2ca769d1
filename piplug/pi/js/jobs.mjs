// Background work. Each job is a request that stays open, and so keeps the context of the call that started it.

const WIDGET = "piplug-jobs";
const MAX_ROWS = 4;

export function createJobs({ tui }, request) {
  const jobs = new Map();

  function draw(ctx) {
    const rows = [...jobs.values()];
    if (!rows.length) return ctx.ui.setWidget(WIDGET, undefined);
    const title = `${rows.length} running`;
    const hint = `${rows[0].command} to stop`;
    const shown = rows.slice(-MAX_ROWS);
    if (ctx.mode !== "tui") {
      return ctx.ui.setWidget(WIDGET, [`Background: ${title}`, ...shown.map(({ kind, label }) => `${kind}: ${label}`)]);
    }
    ctx.ui.setWidget(WIDGET, (_screen, theme) => ({
      render: (width) =>
        [
          `${theme.fg("accent", theme.bold("Background"))} ${theme.fg("dim", `${title} · ${hint}`)}`,
          ...shown.map(({ kind, label }) => `${theme.fg("accent", "●")} ${label} ${theme.fg("dim", kind)}`),
        ].map((line) => tui.truncateToWidth(` ${line}`, width, "…")),
      invalidate() {},
    }));
  }

  return {
    startJob({ id, ...row }, ctx) {
      const controller = new AbortController();
      controller.signal.endJob = () => controller.abort(); // for a hook that stops the run that it is asked about
      jobs.set(id, { ...row, controller });
      draw(ctx);
      request("job", { id }, ctx, controller.signal)
        .catch(() => controller.abort()) // The child is gone, and nothing may go on without it.
        .then(() => jobs.delete(id) && draw(ctx))
        .catch(() => {}); // A session that has ended has nothing to draw on.
    },

    stopJob: ({ id }) => jobs.get(id)?.controller.abort(),

    /** Through pi's own bash tool, so that every extension's guards and the person's shell settings apply. */
    async runBash({ input }, ctx, signal) {
      const { result } = await ctx.executeTool("bash", input, { signal });
      return { content: result.content, code: result.structuredContent?.exit_code };
    },
  };
}
