// Draws the picker's menus in the terminal. The child decides what they hold, and has made every text safe to show.

const MOST_ROWS = 10;
const SPARE_LINES = 5; // for pi's footer, and the end of what was printed above
const LABEL_SHARE = 0.3; // of the width
const PATIENCE_MS = 2000;
const COLOURS = { green: "success", yellow: "warning", red: "error", dim: "muted", plain: "text" };

let dialog; // It stays open from one menu to the next, so that no key falls through to the editor.

/** What the person does next: `{ kind, row, typed }`. With no `menu`, the dialog closes. */
export function showMenu(host, { menu }, ctx) {
  if (!menu) return dialog?.close();
  if (dialog) return dialog.show(menu);
  return new Promise((resolve, reject) => {
    const open = (screen, theme, keys, done) => {
      dialog = new Dialog(host, { screen, theme, keys, done });
      resolve(dialog.show(menu));
      return dialog;
    };
    ctx.ui.custom(open).catch(reject);
  });
}

/** The widths that align the rows. A note that only a few of them have gets no column. */
function columnsOf(rows) {
  const described = rows.filter(({ note, about }) => note || about);
  const widest = (field) => described.reduce((most, row) => Math.max(most, row[field].length), 0);
  return { label: widest("label"), note: described.every(({ note }) => note) ? widest("note") : 0 };
}

class Dialog {
  focused = false;
  capturesViewportInput = true;
  #menu;
  #row = 0;
  #columns;
  #answer; // set while the child waits for the person
  #pressed = []; // Keys wait for the child's next menu, so that Enter never acts on rows that typing has outdated.
  #giveUp;

  constructor({ sdk, tui }, { screen, theme, keys, done }) {
    Object.assign(this, { sdk, tui, screen, theme, keys, close: done });
    this.field = new tui.Input({ placeholder: "Type to search", placeholderStyle: (text) => theme.fg("dim", text) });
  }

  show(menu) {
    clearTimeout(this.#giveUp);
    this.#giveUp = undefined;
    [this.#menu, this.#row] = [menu, menu.row];
    if (this.field.getValue() !== (menu.typed ?? "")) {
      this.field.setValue("");
      if (menu.typed) this.field.handleInput(menu.typed); // leaves the caret at the end
    }
    this.#columns = columnsOf(menu.rows);
    return new Promise((resolve) => {
      this.#answer = resolve;
      this.#takeKeys();
    });
  }

  invalidate() {}

  dispose() {
    clearTimeout(this.#giveUp);
    dialog = undefined;
    this.#send("cancel");
  }

  handleInput(data) {
    this.#pressed.push(data);
    // A child that has died sends no next menu, and the person must still get out.
    if (this.#actionOf(data) === "cancel") this.#giveUp ??= setTimeout(() => this.close(), PATIENCE_MS);
    this.#takeKeys();
  }

  #actionOf(data) {
    if (data === "\n") return "confirm";
    if (this.tui.matchesKey(data, "tab")) return "tick";
    const actions = ["cancel", "confirm", "up", "down", "pageUp", "pageDown"];
    return actions.find((action) => this.keys.matches(data, `tui.select.${action}`));
  }

  #takeKeys() {
    const hasTyped = () => this.#menu.typed !== null && this.field.getValue() !== this.#menu.typed;
    while (this.#answer && this.#pressed.length) {
      const action = this.#actionOf(this.#pressed[0]);
      if (action && hasTyped()) break;
      const data = this.#pressed.shift();
      if (action) this.#act(action);
      else if (this.#menu.typed !== null) this.field.handleInput(data);
    }
    if (hasTyped()) this.#send("type");
    this.screen.requestRender();
  }

  #act(action) {
    const count = Math.max(this.#menu.rows.length, 1);
    if (action === "up") this.#row = (this.#row + count - 1) % count;
    else if (action === "down") this.#row = (this.#row + 1) % count;
    else if (action === "pageUp") this.#row = Math.max(this.#row - MOST_ROWS, 0);
    else if (action === "pageDown") this.#row = Math.min(this.#row + MOST_ROWS, count - 1);
    else this.#send(action);
  }

  #send(kind) {
    this.#answer?.({ kind, row: this.#row, typed: this.field.getValue() });
    this.#answer = undefined;
  }

  render(width) {
    const { theme, tui } = this;
    const { title, subtitle, rows, typed } = this.#menu;
    const inner = Math.max(width - 2, 20);
    const place = rows.length > 1 && typed !== null ? `  (${this.#row + 1}/${rows.length})` : "";
    const head = [theme.fg("accent", theme.bold(title)) + theme.fg("muted", (subtitle && `  ${subtitle}`) + place)];
    this.field.focused = this.focused;
    const field = typed === null ? [] : [...this.field.render(inner), ""];
    const foot = [...this.#about(inner), "", this.#hints()];

    // The two borders and a blank line come on top. The rows get their room first, then the facts.
    let room = this.screen.terminal.rows - SPARE_LINES - head.length - field.length - foot.length - 3;
    const wanted = typed === null ? rows.length : Math.min(this.#menu.height, MOST_ROWS);
    const height = Math.max(Math.min(wanted, room), Math.min(wanted, 3));
    room -= height;
    const facts = this.#facts(inner, room);
    const body = [...head, "", ...facts, ...field, ...this.#rows(inner, height), ...foot];
    // Like pi's own dialogs, it has a blank line inside each border where the terminal is tall enough.
    const gap = room - facts.length >= 2 ? [""] : [];
    const border = theme.fg("border", "─".repeat(width));
    return [border, ...gap, ...body.map((line) => tui.truncateToWidth(` ${line}`, width, "…")), ...gap, border];
  }

  /** At most `most` lines, the last of which shows that there was more. */
  #wrap(text, width, most) {
    const lines = this.tui.wrapTextWithAnsi(text, width);
    if (lines.length <= most) return lines;
    return [...lines.slice(0, most - 1), this.#cut(lines.slice(most - 1).join(" "), width)];
  }

  /** pi's function resets the colours before the dots. */
  #cut(text, width) {
    return this.tui.truncateToWidth(text, width, "…").replaceAll("\x1b[0m", "");
  }

  #paint(style, text) {
    return text && this.theme.fg(COLOURS[style], text);
  }

  /** Where they do not fit, the longest is shortened first. Each keeps a line. */
  #facts(width, room) {
    const { facts } = this.#menu;
    const indent = Math.max(0, ...facts.map(({ label }) => label.length + 2));
    const widths = facts.map(({ label }) => Math.max(label ? width - indent : width, 1));
    const hasGap = facts.map(({ label }, at) => at === facts.length - 1 || (!label && Boolean(facts[at + 1].label)));
    const heights = facts.map(({ text }, at) => this.#wrap(text, widths[at], MOST_ROWS).length);
    let excess = heights.reduce((sum, height) => sum + height, 0) + hasGap.filter(Boolean).length - room;
    for (; excess > 0 && Math.max(...heights) > 1; excess -= 1) heights[heights.lastIndexOf(Math.max(...heights))] -= 1;
    return facts.flatMap(({ label, text, style }, at) => {
      const lead = (number) => label && this.#paint("dim", (number ? "" : label).padEnd(indent));
      const lines = this.#wrap(text, widths[at], heights[at]).map((line, n) => lead(n) + this.#paint(style, line));
      return hasGap[at] ? [...lines, ""] : lines;
    });
  }

  #rows(width, height) {
    const { rows } = this.#menu;
    const first = Math.max(0, Math.min(this.#row - Math.floor(height / 2), rows.length - height));
    const lines = rows.slice(first, first + height).map((row, at) => this.#line(row, first + at === this.#row, width));
    if (!rows.length && this.#menu.typed) lines.push(this.theme.fg("muted", "  Nothing matches"));
    // A dialog that shrank as the person typed would move the field.
    while (lines.length < height) lines.push("");
    return lines;
  }

  #line({ label, note, style, about, ticked }, isCurrent, width) {
    const { theme, tui } = this;
    let line = isCurrent ? theme.fg("accent", "→ ") : "  ";
    if (ticked !== null) line += ticked ? theme.fg("success", "[x] ") : theme.fg("dim", "[ ] ");
    else if (this.#menu.tickable) line += "    ";
    // A long name pushes the rest aside, since names that begin alike differ at their ends.
    const column = Math.min(this.#columns.label, Math.round(width * LABEL_SHARE));
    line += theme.fg(isCurrent ? "accent" : "text", label.padEnd(column));
    if (note) line += `  ${this.#paint(style, note.padEnd(this.#columns.note))}`;
    const left = width - tui.visibleWidth(line) - 2;
    return about && left > 8 ? `${line}  ${theme.fg("muted", this.#cut(about, left))}` : line;
  }

  /** The current row in full. It takes the same room for every row. */
  #about(width) {
    if (!this.#menu.explains || this.screen.terminal.rows < 21) return [];
    const { about = "", source = "" } = this.#menu.rows[this.#row] ?? {};
    const height = this.screen.terminal.rows < 30 ? 3 : 4;
    const description = this.#wrap(about, width - 2, height).map((line) => this.#paint("plain", line));
    const lines = [this.#paint("dim", source), ...description];
    while (lines.length <= height) lines.push("");
    return ["", ...lines.map((line) => `  ${line}`)];
  }

  #hints() {
    const { keyHint, rawKeyHint } = this.sdk;
    const { rows, typed, tickable, confirm, cancel } = this.#menu;
    const leave = keyHint("tui.select.cancel", cancel);
    if (!rows.length && typed === null) return leave;
    const hints = [rawKeyHint("↑↓", "navigate"), ...(tickable ? [rawKeyHint("tab", "tick")] : [])];
    return [...hints, keyHint("tui.select.confirm", confirm), leave].join("  ");
  }
}
