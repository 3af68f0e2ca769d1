"""The files of two versions of a plugin, side by side."""

from __future__ import annotations

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.plugin.behaviour import AUTOMATIC, Difference, compare, identity, runs
from piplug.plugin.roles import code_first, role_of
from piplug.resolve.changes import Change
from piplug.secrets import mask
from piplug.store.snapshot import damaged, list_snapshot, read_snapshot

_MODES = {"file": "100644", "exec": "100755", "link": "120000"}
_IMPORT = r"\b(?:import|from|require|require_relative)\b[^\n;]{0,200}"
_ROOT_AS_ARGUMENT = (
    r"(?:--directory|--prefix|--project|--cwd|--from|-C|\bcd)[ =]\W{0,3}CLAUDE_PLUGIN_ROOT\}?/?(?![\w/}])"
)
_MODULES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".lua")


class File(NamedTuple):
    kind: str
    content: bytes


class Comparison:
    """Both versions are read from their snapshots, since a plugin may have written to its folder."""

    def __init__(self, context: Context, change: Change) -> None:
        self._context = context
        self._change = change
        self._old, self._new = change.before or change.record, change.record
        self._scripts = {*self._old["inventory"]["scripts"], *self._new["inventory"]["scripts"]}

    def _snapshot(self, digest: str) -> str:
        tree = self._change.candidate.tree if self._change.candidate else None
        return tree.snapshot if tree and tree.digest == digest else self._context.layout.snapshot(digest)

    def _read(self, digest: str) -> dict[str, File]:
        try:
            with open(self._snapshot(digest), "rb") as file:
                return {entry.path: File(entry.kind, b"".join(entry.chunks())) for entry in read_snapshot(file, digest)}
        except FileNotFoundError as error:
            raise damaged(digest) from error

    @cached_property
    def difference(self) -> Difference:
        """If the old snapshot is lost, every file counts as changed."""
        digests = self._old["digest"], self._new["digest"]
        old, new = (list_snapshot(self._snapshot(d), d) if digests[0] != digests[1] else None for d in digests)
        return compare(self._old["inventory"], self._new["inventory"], old or {}, new or {})

    def started(self) -> list[str]:
        """The changed files that what runs by itself names, directly or through other files."""
        automatic = [item for item in runs(self._new["inventory"]) if item["kind"] in AUTOMATIC]
        if not (automatic and (changed := self.difference["files"])):
            return []
        files = self._read(self._new["digest"])
        roots = [f"{item['name']} {item['detail']}" for item in automatic if item["kind"] in ("bin", "extension")]
        roots += [identity(item)[2] + item["detail"] for item in automatic]
        reached = _reached("\n".join(roots), files, {*files, *changed}, self._scripts)
        return code_first(reached.intersection(changed), self._scripts)

    def patch(self) -> str:
        if not (changed := self.difference["files"]):
            return ""
        try:
            old = self._read(self._old["digest"])
        except PiplugError as error:
            self._context.warn(f"{error.message}, so the patch shows every file as new. {error.hint}")
            old = {}
        new = self._read(self._new["digest"])
        paths = dict.fromkeys([*self.started(), *code_first(changed, self._scripts)])
        return "".join(line for path in paths for line in _unified(path, old.get(path), new.get(path)))


def _reached(commands: str, files: dict[str, File], paths: set[str], scripts: set[str]) -> set[str]:
    """By name alone, so it errs towards too many. A name that several files have needs its folder too."""
    twins = Counter(map(posixpath.basename, paths))
    reached: set[str] = set()
    pending = [commands]
    while pending:
        code = re.sub(r"(?m)^[ \t]*(#|//) .*", "", pending.pop())
        words = set(re.findall(r"[\w.-]+", code))
        imported = set(re.findall(r"[\w-]+", " ".join(re.findall(_IMPORT, code))))
        # A program that is given the plugin's whole folder, or a pattern in one of its folders, may run anything there.
        whole = bool(re.search(_ROOT_AS_ARGUMENT, code))
        globbed = set(re.findall(r"([\w.-]+)[\"']?/[\"']?\*", code))
        for path in paths - reached:
            folder, name = posixpath.split(path)
            stem, suffix = posixpath.splitext(name)
            is_code = path in scripts or role_of(name) == "code"
            module = posixpath.basename(folder) if stem in ("index", "__init__") else stem
            named = name in words and (is_code or twins[name] == 1 or "/".join(path.split("/")[-2:]) in code)
            in_folder = (whole and role_of(path, scripts) == "code") or posixpath.basename(folder) in globbed
            if not (named or in_folder or (suffix in _MODULES and module in imported)):
                continue
            reached.add(path)
            if is_code and path in files:
                pending.append(files[path].content.decode(errors="replace"))
    return reached


def _unified(path: str, old: File | None, new: File | None) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    if old and new and old.kind != new.kind:
        yield f"old mode {_MODES[old.kind]}\nnew mode {_MODES[new.kind]}\n"
    elif new and not old:
        yield f"new file mode {_MODES[new.kind]}\n"
    elif old and not new:
        yield f"deleted file mode {_MODES[old.kind]}\n"
    names = f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null"
    contents = [file.content if file else b"" for file in (old, new)]
    # A shell runs a script that has a NUL further down, so only the first line decides.
    if contents[0] != contents[1] and any(map(_is_binary, contents)):
        yield f"Binary files {names[0]} and {names[1]} differ\n"
        return
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", content.decode(errors="backslashreplace")) for content in contents)
    for line in difflib.unified_diff(before, after, *names):
        yield mask(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")


def _is_binary(content: bytes) -> bool:
    return b"\0" in content.partition(b"\n")[0] or content.startswith((b"\x89PNG", b"%PDF"))
