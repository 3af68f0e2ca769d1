"""A plugin's files on disk, and the problems found while reading them."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from piplug.errors import BadDocument, PiplugError
from piplug.model.plugins import Problem
from piplug.store.tree import FileFacts
from piplug.util import text
from piplug.util.documents import MAX_DOCUMENT, parse_json, read_file
from piplug.util.paths import inside, join


class PluginFolder:
    def __init__(self, root: str, files: Mapping[str, FileFacts]) -> None:
        self.root = root
        self.files = files
        self.problems: list[Problem] = []
        # Without links, `files` answers every question, and the disk is asked only for content.
        self._has_links = any(facts.kind == "link" for facts in files.values())
        self._folders: dict[str, set[str]] = {"": set()}  # the names in each
        for path in files:
            known = False
            while not known:
                path, _, name = path.rpartition("/")
                known = path in self._folders
                self._folders.setdefault(path, set()).add(name)

    def report(
        self, rule: str, file: str, message: str, marker_text: str = "", *, broken: bool = False, under: str = ""
    ) -> None:
        problem = Problem(rule, file, message, marker_text, broken, under)
        if problem not in self.problems[-50:]:
            self.problems.append(problem)

    def mistyped(self, file: str, subject: str = "", under: str = "") -> Callable[[str, str], None]:
        """A reporter for `Shape.clean`."""

        def report(field: str, fault: str) -> None:
            self.report("field-type", file, f"{subject}{fault}; it is ignored", f'"{field}"', under=under)

        return report

    def is_file(self, path: str) -> bool:
        return os.path.isfile(f"{self.root}/{path}") if self._has_links else path in self.files

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(f"{self.root}/{path}") if self._has_links else path in self._folders

    def names(self, folder: str) -> list[str]:
        if not self.is_folder(folder):
            return []
        return sorted(os.listdir(f"{self.root}/{folder}") if self._has_links else self._folders[folder])

    def walk(self, folder: str, suffix: str, seen: set[str] | None = None) -> Iterator[str]:
        """Files below `folder`. Each real folder is entered once, however links lead to it."""
        seen = set() if seen is None else seen
        if (real := os.path.realpath(f"{self.root}/{folder}") if self._has_links else folder) in seen:
            return
        seen.add(real)
        for name in self.names(folder):
            if self.is_folder(path := join(folder, name)):
                yield from self.walk(path, suffix, seen)
            elif name.lower().endswith(suffix) and self.is_file(path):
                yield path

    def read(self, path: str) -> bytes | None:
        return read_file(f"{self.root}/{path}", path) if self.is_file(path) else None

    def json(self, path: str, kind: type = dict) -> Any:
        """The file's content; `None`, and a report, if it is not JSON of that kind."""
        try:
            if (data := self.read(path)) is None:
                return None
            if isinstance(value := parse_json(data, path, "bad-manifest"), kind):
                return value
            reason = f"it should hold a JSON {'list' if kind is list else 'object'}"
        except BadDocument as error:
            reason = f"it is not valid JSON: {error.reason}"
        except PiplugError:
            reason = f"it is larger than the limit of {text.size(MAX_DOCUMENT)}"
        self.report("bad-json", path, f"{reason}; it is ignored", broken=True)
        return None

    def declared(self, path: str, field: str, file: str) -> str | None:
        """A component path from a manifest, if it stays in the plugin and exists."""
        if (clean := inside(path)) is None:
            self.report("component-path", file, f"`{field}` path `{path}` leaves the plugin", path, broken=True)
        elif not (self.is_file(clean) or self.is_folder(clean)):
            self.report("component-path", file, f"`{field}` path `{path}` does not exist", path, broken=True)
        else:
            if not path.startswith("./") and path != ".":
                self.report("claude-rejects", file, f"Claude Code wants `./` before the `{field}` path `{path}`", path)
            return clean
        return None
