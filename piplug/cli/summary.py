"""One plugin's consent question, fitted to a screen. It says so whenever it leaves something out."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from piplug.claude.environment import redirects
from piplug.cli.behaviours import MARKS, scripts_in
from piplug.cli.lines import Line, styled
from piplug.cli.packages import LABEL, package_rows, package_title
from piplug.install.ui import Item
from piplug.model.plugins import Behaviour, short_name
from piplug.plugin.behaviour import AUTOMATIC, HIDDEN_CHANGE, Detail, Difference
from piplug.plugin.roles import code_first, role_of
from piplug.util import text

_INDENT = 12  # the columns that a row's mark and kind take
_INLINE_CODE = 300  # a command this long is an inline program, whose end says more about it than its start
_LEAST_HEIGHT = 5  # what the rest of a question keeps beside a project's redirections
_NAME_ROWS = 3  # the most rows for one list of a new plugin's files or hosts
_LABELS = {"headers-helper": "helper", "main-agent": "agent", "forced-style": "style", "output-style": "style"}
_NOUNS = {"mcp": "MCP server", "lsp": "LSP server", "shell": "shell span", "bin": "program"}
_NOUNS_OF_OFFERS = {"instructions": "instruction source", "deny": "deny rule", "ask": "ask rule"}


class Summary(NamedTuple):
    lines: list[Line]
    shortened: bool
    above: Sequence[Line] = ()  # what must be shown whole and does not fit, to be printed before the question


class SummaryRow(NamedTuple):
    """A row: a text, or a list of names."""

    mark: str
    kind: str
    content: str = ""
    names: Sequence[str] = ()
    lead: str = ""  # stands before `content`, and is kept when the row is cut


class Section(NamedTuple):
    title: str
    entries: list[SummaryRow]


def heading(item: Item) -> Line:
    version = item.version if item.replaces is None else f"{item.replaces} → {item.version}"
    return [styled(item.name, "bold"), f" {version}".rstrip(), f" {item.switch or f'· {item.source}'}"]


def summarise(item: Item, width: int, height: int) -> Summary:
    """The fullest form that fits. Each step merges more, or gives each row fewer lines."""
    title = heading(item)
    height -= (len(text.visible("".join(title))) - 1) // width + 1
    redirections, above = _redirections(item, width, height - _LEAST_HEIGHT)
    height -= len(redirections)
    full, merged = (_sections(item, merged=merged) for merged in (False, True))
    bundled = [Section(name, _merge_long_commands(entries)) for name, entries in merged]
    forms = [(full, height), *((form, rows) for form in (merged, bundled) for rows in (3, 2, 1))]
    for sections, rows in forms:
        page = _Page(sections, width, rows, 1, cut=sections is not full)
        if page.height <= height:
            break
    else:
        sections = _drop_rows(sections, page.height - height)
        page = _Page(sections, width, rows, 1, cut=True)
    # The lists of files and hosts get the room that is left.
    for name_rows in range(2, (height if item.difference else _NAME_ROWS) + 1):
        if not page.names_cut or (fuller := _Page(sections, width, rows, name_rows, cut=page.cut)).height > height:
            break
        page = fuller
    notice = [styled("Some of this is cut short; the full text leaves nothing out.", "yellow")] if page.cut else []
    return Summary([title, *redirections, *page.lines, *notice], page.cut or page.names_cut, above)


def _redirections(item: Item, width: int, height: int) -> tuple[list[Line], list[Line]]:
    """The lines for the summary, and those for above it. No value is cut, since its host may be anywhere in it."""
    if not item.redirections:
        return [], []
    lines: list[Line] = [styled("It can send your traffic or credentials elsewhere:", "bold")]
    # A padded value comes first, where it cannot push a short one off the screen.
    for variable in sorted(item.redirections, key=lambda one: -len(one["detail"])):
        setting = text.visible(f"{variable['name']}={variable['detail']}")
        lines += _row_lines("!", "env", _wrap(setting, width - _INDENT))
    if len(lines) <= height:
        return lines, []
    advice = f"{text.count(len(item.redirections), 'variable')}, printed above: scroll up and read that first"
    return [lines[0], *_row_lines("!", "env", [advice])], lines


def _sections(item: Item, *, merged: bool) -> list[Section]:
    sections = [Section("", [SummaryRow("!", "loss", _with_short_root(loss)) for loss in item.losses])]
    if item.kind == "folder":
        if not item.redirections:  # Those stand for the note that names them.
            sections[0].entries[:0] = [SummaryRow("!", "note", note) for note in item.notes]
        return [*sections, *_folder_sections(item, merged=merged), Section("", [])]
    if item.difference:
        sections += _update_sections(item, item.difference, merged=merged)
    elif not item.switch:
        sections += _install_sections(item, merged=merged)
    packages = [row for mark, names in package_rows(item.packages) for row in _name_row(mark, LABEL, names)]
    sections.append(Section(package_title(item.packages), packages))
    return [*sections, Section("", [SummaryRow("!", "note", note) for note in item.notes])]


def _install_sections(item: Item, *, merged: bool) -> list[Section]:
    automatic = _automatic_rows(" ", item.runs, merged=merged)
    scripts = _named(item.runs, "script")
    tests = [path for path in scripts if role_of(path) == "test"]
    code = _name_row(" ", "code", [path for path in scripts if role_of(path) != "test"], tests)
    if not item.runs and not item.packages:
        title = "It runs nothing."
    else:
        title = "It runs by itself:" if automatic else "Nothing runs by itself, but the model can run its code:"
    return [Section(title, automatic), Section("", [*code, *_name_row(" ", "hosts", item.hosts)])]


def _folder_sections(item: Item, *, merged: bool) -> list[Section]:
    """For a folder of Claude Code's."""
    shown = {("env", variable["name"]) for variable in item.redirections}
    new = item.difference["added"] if item.difference else item.runs
    others = [one for one in new if (one["kind"], one["name"]) not in shown]
    if not (difference := item.difference):
        code = _name_row(" ", "code", _named(item.runs, "script"))
        runs = [*_automatic_rows(" ", item.runs, merged=merged), *code, *_name_row(" ", "hosts", item.hosts)]
        sets = _setting_rows(" ", others, merged=merged)
        offers = [_NOUNS_OF_OFFERS.get(one["kind"], one["kind"]) for one in item.settings]
        return [
            Section("It sets:" if sets else "", sets),
            Section("It runs by itself:" if runs else "It runs nothing by itself.", runs),
            Section("", [SummaryRow(" ", "also", counted_kinds(offers))] if offers else []),
        ]
    added, removed = difference["added"], difference["removed"]
    runs, gained, lost = _changed_fields(added, removed)
    runs += _automatic_rows("+", gained, lost, merged=merged) + _automatic_rows("-", lost, gained, merged=merged)
    runs += _name_row("~", "code", difference["files"])
    sets = _setting_rows("+", others, merged=merged) + _setting_rows("-", removed, merged=merged)
    return [
        Section("What it sets has changed:" if sets else "", sets),
        Section("What runs by itself has changed:" if runs else "", runs),
    ]


def _setting_rows(mark: str, items: Sequence[Behaviour], *, merged: bool) -> list[SummaryRow]:
    """With `merged`, the variables that are not known to redirect anything share a row, without their values."""
    variables = sorted((item for item in items if item["kind"] == "env"), key=lambda item: not redirects(item["name"]))
    whole = [item for item in variables if not merged or redirects(item["name"]) or len(variables) == 1]
    return [
        *_name_row(mark, "import", _named(items, "import")),
        *(SummaryRow(mark, "env", item["detail"], lead=f"{item['name']}=") for item in whole),
        *_name_row(mark, "env", [item["name"] for item in variables if item not in whole]),
        *_name_row(mark, "allow", _named(items, "allow")),
        *_name_row(mark, "exclude", _named(items, "exclude")),
    ]


def _update_sections(item: Item, difference: Difference, *, merged: bool) -> list[Section]:
    added, removed = difference["added"], difference["removed"]
    automatic, gained, lost = _changed_fields(added, removed)
    automatic += _automatic_rows("+", gained, lost, merged=merged) + _automatic_rows("-", lost, gained, merged=merged)
    scripts = scripts_in(difference)
    kinds = [run["kind"] for run in item.runs if run["kind"] in AUTOMATIC]
    started = item.started
    if started is None:  # Nobody has traced the files, so any code may be among them.
        started = [path for path in difference["files"] if kinds and role_of(path, scripts) == "code"]
    automatic += _name_row("~", "files", started)
    if automatic:
        title = "What runs by itself has changed:"
    elif kinds:
        title = f"What runs by itself is unchanged: {counted_kinds(kinds)}."
    else:
        title = "Nothing runs by itself."
    roles: dict[str, list[str]] = {"code": [], "config": [], "prose": [], "test": []}
    for path in code_first(set(difference["files"]) - set(started), scripts):
        roles[role_of(path, scripts)].append(path)
    new, gone = set(_named(added, "script")), set(_named(removed, "script"))
    code = [
        *_name_row("+", "code", [path for path in roles["code"] if path in new]),
        *_name_row("~", "code", [path for path in roles["code"] if path not in new and path not in gone]),
        *_name_row("-", "code", [path for path in roles["code"] if path in gone]),
        *_name_row("+", "hosts", _named(added, "host")),
    ]
    rest = []
    for mark, items in (("+", added), ("-", removed)):
        settings = (item for item in items if item["kind"] == "setting")
        rest += [SummaryRow(mark, "setting", one["detail"], lead=f"{one['name']}: ") for one in settings]
        for kind in ("dependency", "skill", "command", "agent", "output-style"):
            rest += _name_row(mark, "needs" if kind == "dependency" else _LABELS.get(kind, kind), _named(items, kind))
    nouns = {"config": "config file", "prose": "page", "test": "test"}
    counts = ", ".join(text.count(len(roles[role]), noun) for role, noun in nouns.items() if roles[role])
    return [
        Section(title, automatic),
        Section("Other code has changed:" if code else "No other code has changed.", code),
        Section(f"Also changed: {counts}." if counts else "Also changed:" if rest else "", rest),
    ]


def _named(items: Sequence[Behaviour], kind: str) -> list[str]:
    return [item["name"] for item in items if item["kind"] == kind]


def _name_row(mark: str, kind: str, names: Sequence[str], tests: Sequence[str] = ()) -> Iterator[SummaryRow]:
    if names or tests:
        yield SummaryRow(mark, kind, names=[*names, *([text.count(len(tests), "test")] if tests else [])])


def counted_kinds(kinds: Sequence[str]) -> str:
    counts = Counter(kinds).items()
    return ", ".join(text.count(number, _NOUNS.get(kind, kind.replace("-", " "))) for kind, number in counts)


def _with_short_root(command: str) -> str:
    command = re.sub(r"\$\{CLAUDE_PROJECT_DIR\}|\$CLAUDE_PROJECT_DIR\b", "<project>", command)
    return re.sub(r"\$\{CLAUDE_PLUGIN_ROOT\}|\$CLAUDE_PLUGIN_ROOT\b", "<plugin>", command)


def _automatic_rows(
    mark: str, items: Sequence[Behaviour], others: Sequence[Behaviour] = (), *, merged: bool
) -> list[SummaryRow]:
    """With `merged`, the hooks that run one command share a row. `others` are the other version's items."""
    groups: dict[tuple[str, str, int], list[Behaviour]] = {}
    for position, item in enumerate(items):
        if (kind := item["kind"]) in AUTOMATIC:
            detail = item["detail"]
            if not merged:
                action = str(detail)
            elif counterparts := [o["detail"] for o in others if (o["kind"], o["name"]) == (kind, item["name"])]:
                action = _from_first_difference(detail, counterparts)
            else:
                action = _action_and_notes(item)[0]
            groups.setdefault((kind, action, 0 if merged else position), []).append(item)
    return [_command_row(mark, kind, _occasions(group, merged), action) for (kind, action, _), group in groups.items()]


def _command_row(mark: str, kind: str, occasions: str, command: str) -> SummaryRow:
    return SummaryRow(mark, _LABELS.get(kind, kind), _with_short_root(command), lead=f"{occasions}: ")


def _changed_fields(
    added: list[Behaviour], removed: list[Behaviour]
) -> tuple[list[SummaryRow], list[Behaviour], list[Behaviour]]:
    """A row for each command that stays while its fields change, and what is left of both lists."""
    entries, gained, lost = [], [], list(removed)
    for item in added:
        counterpart = next((other for other in lost if _command_of(other) == _command_of(item)), None)
        if item["kind"] not in AUTOMATIC or not counterpart:
            gained.append(item)
            continue
        lost.remove(counterpart)
        (action, new), (_, old) = _action_and_notes(item), _action_and_notes(counterpart)
        now = ", ".join(note for note in new if note not in old)
        was = ", ".join(note for note in old if note not in new)
        changes = [now if now == HIDDEN_CHANGE else now and f"now {now}", was and f"no longer {was}"]
        command = f" ({action})" if len(action) < _INLINE_CODE // 3 else ""
        entries.append(_command_row("~", item["kind"], item["name"], "; ".join(filter(None, changes)) + command))
    return entries, gained, lost


def _command_of(item: Behaviour) -> tuple[str, str, str]:
    return item["kind"], item["name"], _action_and_notes(item)[0]


def _action_and_notes(item: Behaviour) -> tuple[str, list[str]]:
    """What it does, and the notes on when and how."""
    detail = item["detail"]
    return (detail.action, detail.notes) if isinstance(detail, Detail) else (detail, [])


def _from_first_difference(detail: str, counterparts: list[str]) -> str:
    same = max(len(os.path.commonprefix([detail, counterpart])) for counterpart in counterparts)  # noqa: RUF071 - these are no paths
    return f"…{detail[same - 12 :]}" if same > 24 else str(detail)


def _occasions(group: list[Behaviour], merged: bool) -> str:
    """When these run: their events or names. A merged row has no notes, so a lone hook's short matcher goes here."""
    first = group[0]
    when = first["detail"].when if isinstance(first["detail"], Detail) else ""
    if merged and len(group) == 1 and first["kind"] == "hook" and 0 < len(when) < 20:
        return f"{first['name']} {when}"
    counts = Counter(short_name(item["name"]) if item["kind"] == "shell" else item["name"] for item in group)
    return ", ".join(name if number == 1 else f"{name} ({number})" for name, number in counts.items())


def _merge_long_commands(entries: list[SummaryRow]) -> list[SummaryRow]:
    """Commands too long to read share a row, which still names every occasion."""
    groups: dict[object, list[SummaryRow]] = {}
    for position, entry in enumerate(entries):
        inline = entry.lead and entry.kind != "env" and len(entry.content) >= _INLINE_CODE
        groups.setdefault((entry.mark, entry.kind) if inline else position, []).append(entry)
    rows = []
    for first, *others in groups.values():
        if others:
            occasions = ", ".join(dict.fromkeys(entry.lead.removesuffix(": ") for entry in (first, *others)))
            size = text.size(sum(len(entry.content) for entry in (first, *others)))
            rows.append(SummaryRow(first.mark, first.kind, f"{len(others) + 1} long commands ({size}) for {occasions}"))
        else:
            rows.append(first)
    return rows


def _drop_rows(sections: list[Section], excess: int) -> list[Section]:
    """Each section that is cut ends in a count of what it leaves out.

    Before anything is cut to one row, each keeps a few, so that a list of losses cannot push new code off the screen.
    """
    losses, *middle, notes = range(len(sections))
    order = (*reversed(middle), notes, losses)
    kept = [len(section.entries) for section in sections]
    for floor, at in ((floor, at) for floor in (2, 0) for at in order):
        is_whole = kept[at] == len(sections[at].entries)
        saving = min(excess, kept[at] - floor - (1 if is_whole else 0))  # The count takes a row itself.
        if saving > 0:
            kept[at] -= saving + (1 if is_whole else 0)
            excess -= saving
    thinned = []
    for (title, entries), number in zip(sections, kept, strict=True):
        counts = ", ".join(f"{kind} ({n})" for kind, n in Counter(entry.kind for entry in entries[number:]).items())
        more = [SummaryRow("!", "more", f"not shown: {counts}")] if counts else []
        thinned.append(Section(title, [*entries[:number], *more]))
    return thinned


def _wrap(content: str, room: int) -> list[str]:
    return textwrap.wrap(content, room - 2, break_on_hyphens=False) or [""]


def _row_lines(mark: str, kind: str, content: Sequence[str]) -> list[Line]:
    first: Line = [styled(f"  {mark} ", MARKS[mark]), styled(f"{kind:<7} ", "cyan"), content[0]]
    return [first, *(" " * _INDENT + line for line in content[1:])]


class _Page:
    """The sections as lines, with at most `rows` lines for a text and `name_rows` for a list of names."""

    def __init__(self, sections: list[Section], width: int, rows: int, name_rows: int, *, cut: bool) -> None:
        self.room = width - _INDENT
        self.rows = max(rows, 1)  # for each entry
        self.cut = cut
        self.name_rows = name_rows
        self.names_cut = False
        self.lines = self._draw(sections)
        self.height = len(self.lines) + (1 if self.cut else 0)  # with the line that says so

    def _draw(self, sections: list[Section]) -> list[Line]:
        lines: list[Line] = []
        for title, entries in sections:
            lines += [styled(text.shorten(title, self.room + _INDENT), "bold")] if title else []
            for entry in entries:
                content = self._names(entry.names) if entry.names else self._text(entry)
                lines += _row_lines(entry.mark, entry.kind, content)
        return lines

    def _names(self, names: Sequence[str]) -> list[str]:
        rows = self.name_rows
        for shown in range(min(len(names), rows * self.room // 3), 0, -1):
            if len(lines := _wrap(text.visible(text.first_few(names, shown)), self.room)) <= rows:
                self.names_cut |= shown < len(names)
                return lines
        self.names_cut = True
        more = f" {text.and_more(len(names) - 1)}" if len(names) > 1 else ""
        return [f"…{text.visible(names[0])[len(more) + 3 - self.room :]}{more}"]

    def _text(self, entry: SummaryRow) -> list[str]:
        lead, content = text.visible(entry.lead), text.visible(entry.content)
        if len(content) < _INLINE_CODE and len(lines := _wrap(lead + content, self.room)) <= self.rows:
            return lines
        self.cut = True
        if len(lead) > (most := self.rows * self.room * 2 // 3):
            lead = f"{lead[: most - 3]}…: "
        for keep in range(min(self.rows, 3) * self.room, 0, -1):
            if content.startswith("…") or entry.kind == "env":  # An address has its host at the start.
                short = f"{content[:keep]}…"
            elif len(content) >= _INLINE_CODE:
                words = content[-keep:].split(" ", 1)[-1]
                short = f"[{text.size(len(entry.content))}] … {words}"
            else:
                short = f"{content[: keep // 3]}…{content[keep // 3 - keep :]}" if keep < len(content) else content
            if len(lines := _wrap(lead + short, self.room)) <= self.rows:
                break
        return lines
