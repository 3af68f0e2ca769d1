// The terminal's dialog for `AskUserQuestion`. The child has made every text safe to show.

const PREVIEW_LINES = 8;

/** For each question, the positions that were picked and the text that was typed; undefined if cancelled. */
export function askQuestions(host, { questions }, ctx, signal) {
  if (signal?.aborted) return undefined;
  const open = (screen, theme, keys, done) => {
    const cancel = () => done(undefined);
    signal?.addEventListener("abort", cancel);
    const dialog = new Dialog(host, { screen, theme, keys, done }, questions);
    return Object.assign(dialog, { dispose: () => signal?.removeEventListener("abort", cancel) });
  };
  return ctx.ui.custom(open, { blocked: { kind: "question", message: questions[0].question } });
}

/** One question, and how far it is answered. The row after its options is for typing. */
class Page {
  row = 0;
  picked = new Set();
  isAnswered = false;

  constructor(question, field) {
    Object.assign(this, question, { field });
  }

  get isTyping() {
    return this.row === this.options.length;
  }

  get typed() {
    return this.field.getValue().trim();
  }

  toggle() {
    if (!this.picked.delete(this.row)) this.picked.add(this.row);
    this.isAnswered = false;
  }

  /** With nothing ticked, the row under the cursor is the answer. */
  confirm() {
    if (!this.multiSelect) {
      this.picked.clear();
      if (!this.isTyping) this.field.setValue("");
    }
    if (!this.isTyping && !this.picked.size && !this.typed) this.picked.add(this.row);
    this.isAnswered = this.picked.size > 0 || this.typed !== "";
  }
}

class Dialog {
  focused = false;
  #at = 0;

  constructor({ sdk, tui }, { screen, theme, keys, done }, questions) {
    Object.assign(this, { sdk, tui, screen, theme, keys, done });
    const field = { prompt: "", placeholder: "Type an answer…", placeholderStyle: (text) => theme.fg("dim", text) };
    this.pages = questions.map((question) => new Page(question, new tui.Input(field)));
  }

  invalidate() {}

  handleInput(data) {
    const page = this.pages[this.#at];
    const is = (action) => this.keys.matches(data, `tui.select.${action}`);
    const isKey = (key) => this.tui.matchesKey(data, key);
    const rows = page.options.length + 1;
    if (is("cancel")) this.done(undefined);
    else if (is("confirm") || data === "\n") this.#confirm(page);
    else if (is("up")) page.row = (page.row + rows - 1) % rows;
    else if (is("down")) page.row = (page.row + 1) % rows;
    else if (isKey("tab") || (isKey("right") && !page.isTyping)) this.#turn(1);
    else if (isKey("shift+tab") || (isKey("left") && !page.isTyping)) this.#turn(-1);
    else if (page.isTyping) {
      page.field.handleInput(data);
      page.isAnswered = false;
    } else if (isKey("space") && page.multiSelect) page.toggle();
    this.screen.requestRender();
  }

  #turn(step) {
    this.#at = (this.#at + step + this.pages.length) % this.pages.length;
  }

  #confirm(page) {
    page.confirm();
    if (!page.isAnswered) return;
    if (this.pages.every(({ isAnswered }) => isAnswered)) {
      return this.done(this.pages.map(({ picked, typed }) => ({ picked: [...picked], typed })));
    }
    while (this.pages[this.#at].isAnswered) this.#turn(1);
  }

  render(width) {
    const { theme, tui } = this;
    const page = this.pages[this.#at];
    const inner = Math.max(width - 2, 12);
    const wrap = (text) => tui.wrapTextWithAnsi(text, inner);
    const body = [
      ...wrap(this.#headers()),
      ...wrap(theme.fg("accent", theme.bold(page.question))),
      "",
      ...page.options.flatMap((option, row) => this.#option(page, option, row, inner)),
      this.#typingRow(page, inner),
      ...this.#preview(page.options[page.row]?.preview),
      "",
      ...wrap(this.#hints(page)),
    ];
    const border = theme.fg("border", "─".repeat(width));
    return [border, "", ...body.map((line) => tui.truncateToWidth(` ${line}`, width, "…")), "", border];
  }

  #headers() {
    const { theme } = this;
    if (this.pages.length === 1) return theme.fg("muted", this.pages[0].header);
    const header = ({ header, isAnswered }, at) => {
      if (at === this.#at) return `${theme.fg("accent", "●")} ${theme.fg("text", header)}`;
      return `${isAnswered ? theme.fg("success", "✓") : theme.fg("dim", "○")} ${theme.fg("muted", header)}`;
    };
    return this.pages.map(header).join("   ");
  }

  /** The cursor, and the box where several rows can be ticked. */
  #lead(page, row, isTicked) {
    const cursor = row === page.row ? this.theme.fg("accent", "→ ") : "  ";
    if (!page.multiSelect) return cursor;
    return cursor + (isTicked ? this.theme.fg("success", "[x] ") : this.theme.fg("dim", "[ ] "));
  }

  #option(page, { label, description }, row, width) {
    const { theme, tui } = this;
    const lead = this.#lead(page, row, page.picked.has(row));
    const indent = " ".repeat(tui.visibleWidth(lead));
    const wrap = (colour, text) => tui.wrapTextWithAnsi(theme.fg(colour, text), width - indent.length - 2);
    const lines = wrap(row === page.row ? "accent" : "text", label);
    if (description) lines.push(...wrap("muted", description).map((line) => `  ${line}`));
    return lines.map((line, at) => (at ? indent : lead) + line);
  }

  #typingRow(page, width) {
    const lead = this.#lead(page, page.options.length, page.typed);
    page.field.focused = this.focused && page.isTyping;
    if (page.isTyping) return lead + page.field.render(width - this.tui.visibleWidth(lead))[0];
    return lead + (page.typed ? this.theme.fg("text", page.typed) : this.theme.fg("dim", "Type an answer…"));
  }

  #preview(text) {
    if (!text) return [];
    const lines = text.split("\n");
    const hidden = lines.splice(PREVIEW_LINES).length;
    if (hidden) lines.push(this.theme.fg("dim", `… and ${hidden} more`));
    return ["", ...lines.map((line) => `  ${this.theme.fg("borderMuted", "│")} ${line}`)];
  }

  #hints(page) {
    const { keyHint, rawKeyHint } = this.sdk;
    const hints = [rawKeyHint("↑↓", "navigate")];
    if (page.multiSelect && !page.isTyping) hints.push(rawKeyHint("space", "tick"));
    hints.push(keyHint("tui.select.confirm", page.multiSelect || page.isTyping ? "submit" : "select"));
    if (this.pages.length > 1) hints.push(rawKeyHint("tab", "next"));
    return [...hints, keyHint("tui.select.cancel", "cancel")].join("  ");
  }
}
