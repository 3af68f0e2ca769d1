"""Finding and reading instruction files: `CLAUDE.md` and its kin, `rules/`, and what they import."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from piplug.claude.configuration import FolderScope
from piplug.claude.instruction_text import imports_in, mentions_in, patterns_in
from piplug.plugin.frontmatter import parse_markdown
from piplug.util import text
from piplug.util.paths import is_inside, walk_through_links

MAX_FILE = 512 << 10
MAX_FILES, MAX_TOTAL = 1000, 4 << 20  # for one folder, which is read before it is trusted
MAX_PARSED = 256 << 10  # of the files that import; awkward Markdown takes 10 µs a character
MAX_HOPS = 4  # of imports, as in Claude Code
MAX_RULE_ENTRIES = 5000  # A link in `rules/` may lead to a folder of any size.
_SENTENCE_ENDS = ".,;:!?)_"
# Prose can name a key or a picture after `@` without meaning to import it.
_TEXT_SUFFIXES = """
    adoc astro bash bat c cc cfg cjs clj cmake conf cpp cs css csv cts dart diff env erl ex exs fish go gql gradle
    graphql h hpp hs html ini java js json jsonc jsx kt kts less lock log lua markdown md mdc mdx mjs ml mts org patch
    php pl prisma properties proto ps1 py pyi r rb rs rst scala scss sh sql svelte swift tex toml ts tsx txt vue xml
    yaml yml zsh
"""


class Instruction(NamedTuple):
    path: str
    body: str  # without its frontmatter
    scope: FolderScope
    patterns: tuple[str, ...] = ()  # the files that a rule is for; none if it is for all
    parent: str | None = None  # the file that imports it


class Reader:
    """Reads each file once, whatever leads to it. `admits` is asked first, and `warn` is told of one that is unfit."""

    def __init__(self, admits: Callable[[str], bool], warn: Callable[[str], None]) -> None:
        self._admits, self._warn = admits, warn
        self._seen: set[str] = set()
        self._size = self._parsed = 0

    def folder(self, folder: str, scope: FolderScope, name: str = "CLAUDE.md") -> list[Instruction]:
        """Its files in the order that the model gets them, each followed by its imports."""
        if scope == "local":
            return list(self._with_imports(os.path.join(folder, "CLAUDE.local.md"), scope))
        own = folder if scope == "user" else os.path.join(folder, ".claude")
        pages = dict.fromkeys(os.path.join(place, name) for place in (folder, own))
        found = [file for page in pages for file in self._with_imports(page, scope)]
        for rule in self._rules(os.path.join(own, "rules")):
            found += self._with_imports(rule, scope, is_rule=True)
        return found

    def page(self, path: str) -> list[Instruction]:
        return list(self._with_imports(path, "project"))

    def _rules(self, folder: str) -> list[str]:
        entries = list(islice(_entries(folder), MAX_RULE_ENTRIES + 1))
        if len(entries) > MAX_RULE_ENTRIES:
            self._warn(f"Only the first {MAX_RULE_ENTRIES:,} entries of `{folder}` are searched for rules")
        return [path for path in entries if path.endswith(".md")]

    def _with_imports(
        self, path: str, scope: FolderScope, *, is_rule: bool = False, parents: tuple[str, ...] = ()
    ) -> Iterator[Instruction]:
        if not (data := self._read(path)):
            return
        fields, body, *_ = parse_markdown(data)
        if "\0" in body:
            if not parents:  # Prose can name a program after `@`.
                self._warn(f"The instructions in `{path}` are left out, since the file is not text")
            return
        patterns = patterns_in(fields.get("paths")) if is_rule else ()
        yield Instruction(path, body, scope, patterns, parents[-1] if parents else None)
        beside = os.path.dirname(os.path.realpath(path))
        if len(parents) < MAX_HOPS and any(_targets(beside, mentions_in(body))) and self._may_parse(path, body):
            for target in _targets(beside, imports_in(body)):
                yield from self._with_imports(target, scope, is_rule=is_rule, parents=(*parents, path))

    def _may_parse(self, path: str, body: str) -> bool:
        if self._parsed + len(body) > MAX_PARSED:
            limit = f"a folder's files that import may have {text.size(MAX_PARSED)} together"
            self._warn(f"The imports of `{path}` are left out, since {limit}")
            return False
        self._parsed += len(body)
        return True

    def _read(self, path: str) -> bytes | None:
        if not os.path.isfile(path) or (real := os.path.realpath(path)) in self._seen or not self._admits(path):
            return None
        if len(self._seen) == MAX_FILES or self._size > MAX_TOTAL:
            self._warn(f"Only the first {MAX_FILES:,} instruction files, or {text.size(MAX_TOTAL)}, are read")
            return None
        self._seen.add(real)
        try:
            with open(real, "rb") as file:
                data = file.read(MAX_FILE + 1)
        except OSError as error:
            self._warn(f"The instructions in `{path}` are left out: {error.strerror}")
            return None
        self._size += len(data)
        if len(data) > MAX_FILE:
            self._warn(f"The instructions in `{path}` are left out, since the file is over {text.size(MAX_FILE)}")
            return None
        return data


def _entries(top: str) -> Iterator[str]:
    for folder, folders, files in walk_through_links(top):
        folders.sort()
        yield from (os.path.join(folder, name) for name in (*sorted(files), *folders))


def _targets(folder: str, names: Iterable[str]) -> Iterator[str]:
    """The files of text that these names lead to. A name may end a sentence."""
    for name in names:
        written = os.path.normpath(os.path.join(folder, os.path.expanduser(name) if name.startswith("~/") else name))
        for path in (written, written.rstrip(_SENTENCE_ENDS)):
            suffix = os.path.splitext(path)[1][1:].lower()
            if os.path.isfile(path) and (not suffix or suffix in _TEXT_SUFFIXES.split()):
                yield path
                break


def page_name(projects: Iterable[str]) -> str:
    """Where there is no `CLAUDE.md` of any kind, Claude Code reads `AGENTS.md` in its place."""
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    has_own = any(os.path.isfile(os.path.join(project, name)) for project in projects for name in names)
    return "CLAUDE.md" if has_own else "AGENTS.md"


def outside_imports(project: str, scope: FolderScope) -> list[str]:
    """The real paths of the files outside a project that its instructions import, or that they are links to."""
    root, asked = os.path.realpath(project), []

    def note(path: str) -> bool:
        asked.append(os.path.realpath(path))
        return True

    Reader(note, warn=lambda _: None).folder(project, scope, page_name([project]))
    return sorted({path for path in asked if not is_inside(path, root)})
