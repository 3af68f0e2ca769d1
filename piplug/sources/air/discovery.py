"""Reading `air.json` and the indexes that it leads to. Its `extensions` are code, and never run."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from dulwich.ignore import IgnoreFilter, read_ignore_patterns

from piplug.errors import NoCatalog, PiplugError
from piplug.model.sources import Pin, Source
from piplug.sources.air.catalog import LOCAL, TYPES, AirCatalog, Artifact, Place, bad, ids
from piplug.sources.locations import repository_key, spell_air
from piplug.sources.view import FOLDERS, View, find_folder, locate, read_document
from piplug.store.entries import check_caps
from piplug.util.documents import Json, parse_object
from piplug.util.paths import join

MAX_INCLUDES = 50
_SKIPPED = {"node_modules", "dist", "build", "coverage", "target", "vendor"}
_URI = re.compile(r"github://([\w.-]+/[\w.-]+)(?:@([\w.-]+))?(?:/([\w./-]*))?(?:@([\w./-]+))?", re.ASCII)
_ID = re.compile(r"[\w$\[\]-]{1,100}", re.ASCII)

OpenGithub = Callable[[str, "str | None", "str | None"], tuple[View, Pin]]


class Loader:
    def __init__(self, open_github: OpenGithub, pinned: dict[str, str]) -> None:
        self._open_github = open_github
        self._pinned = pinned
        self._catalog = AirCatalog("")

    def load(self, view: View, source: Source) -> AirCatalog:
        top = find_folder(view, source.get("path", ""))
        catalog = self._catalog
        catalog.name = posixpath.basename(top or repository_key(source["location"]))
        for file in (join(top, "air.json"), join(top, ".air/air.json")):
            if (data := read_document(view, file)) is not None:
                self._configured(parse_object(data, file, "bad-catalog"), Place(view, file, LOCAL))
                break
        else:
            self._search(Place(view, top, LOCAL))
            if not catalog.artifacts["plugins"]:
                spec = spell_air(source) + (f" ({source['path']})" if "path" in source else "")
                message = f"`{spec}` has no `air.json` and no index of AIR plugins"
                raise NoCatalog("not-found", message, "Check the source, and `--path`")
        for kind in ("skills", "references", "hooks", "plugins"):
            for full, artifact in catalog.artifacts[kind].items():
                if isinstance(path := artifact.entry.get("path"), str):
                    # A bad path refuses only the plugins that use it.
                    try:
                        catalog.paths[kind, full] = self._place(artifact.file, path)
                    except PiplugError as error:
                        catalog.paths[kind, full] = error
        return catalog

    def _place(self, file: Place, spelling: str) -> Place:
        """Where a path or `github://` address that is written in `file` leads."""
        if not spelling.startswith("github://"):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), spelling))
            if re.match(r"\w+://", spelling):
                return Place(file.view, f"\0{spelling}", file.scope)  # another provider's: it is never found
            if path.startswith(("/", "../", "~")) or path == ".." or "\\" in path:
                message = f"The path `{spelling}` in `{file.path}` leaves its source"
                raise PiplugError("unsafe-path", message, "Add the folder or repository that holds both, with `--path`")
            return Place(file.view, "" if path == "." else path, file.scope)
        uri = _URI.fullmatch(spelling)
        if not uri or ".." in spelling or (uri[2] and uri[4]):
            raise bad(f"`{spelling}` in `{file.path}` is not a valid `github://` address")
        repo, ref = uri[1], uri[2] or uri[4]
        # `repo@tag` must stay where it was found; `repo#branch` may move.
        fixed, moving = (f"{repo}{mark}{ref or 'HEAD'}" for mark in "@#")
        includes = self._catalog.includes
        if len(includes) >= MAX_INCLUDES and includes.keys().isdisjoint((fixed, moving)):
            raise bad(f"The AIR catalog names more than {MAX_INCLUDES} repositories")
        view, pin = self._open_github(repo, ref, self._pinned.get(fixed) or self._pinned.get(moving))
        unpinned = pin.get("unpinned", moving in self._pinned)
        includes[moving if unpinned else fixed] = pin["commit"]
        self._catalog.unpinned |= unpinned
        return Place(view, (uri[3] or "").strip("/"), repo)

    def _configured(self, config: Json, file: Place) -> None:
        if isinstance(config.get("name"), str):
            self._catalog.name = config["name"]
        for spelling in ids(config, "catalogs"):
            place = self._place(file, spelling)
            if (landing := locate(place.view, place.path)).kind in FOLDERS:
                self._search(place._replace(path=landing.path))
            else:
                self._catalog.warn(file.path, f"the catalog `{spelling}` cannot be found", spelling)
        for kind in TYPES:
            for spelling in ids(config, kind):
                place = self._place(file, spelling)
                if (data := read_document(place.view, place.path)) is None:
                    self._catalog.warn(file.path, f"the index `{spelling}` cannot be found", spelling)
                else:
                    self._index(kind, parse_object(data, place.path, "bad-catalog"), place)
        if not isinstance(excluded := config.get("exclude", {}), dict):
            raise bad(f"`exclude` in `{file.path}` should map each type to a list of ids")
        for kind, artifacts in self._catalog.artifacts.items():
            for pattern in ids(excluded, kind):
                rule = "[^/]*".join(map(re.escape, re.split(r"\*+", pattern)[:8]))
                if not (dropped := [full for full in artifacts if re.fullmatch(rule, full)]):
                    self._catalog.warn(file.path, f"the `exclude` pattern `{pattern}` matches nothing", pattern)
                for full in dropped:
                    del artifacts[full]

    def _index(self, kind: str, document: Json, file: Place) -> None:
        for short, entry in document.items():
            if _ID.fullmatch(short) and short != "$schema" and isinstance(entry, dict):
                self._catalog.add(kind, Artifact(short, entry, file))
            elif short != "$schema":
                self._catalog.warn(file.path, f"`{short}` is not a valid entry", short)

    def _search(self, top: Place) -> None:
        files = list(_json_files(top))
        top.view.prefetch(files)
        for path in files:
            document: Json = {}
            try:
                document = parse_object(read_document(top.view, path) or b"", path, "bad-catalog")
            except PiplugError as error:
                if _type_word(path):
                    self._catalog.warn(path, f"{error.message}, so it is left out", "")
            schema = document.get("$schema")
            kind = _type_word(schema, r"(\w+)\.schema\.json") if isinstance(schema, str) else _type_word(path)
            # Claude Code's `hooks.json` and `mcp.json` have such names too, but not such entries.
            rows = [row for row in document.values() if isinstance(row, dict)]
            if kind and any(
                isinstance(row.get(key), str) for row in rows for key in ("description", "path", "command", "url")
            ):
                self._index(kind, document, top._replace(path=path))


def _type_word(path: str, pattern: str = r"(.*)\.json") -> str | None:
    found = re.fullmatch(pattern, posixpath.basename(path))
    return next((word for word in re.split(r"[^a-z]+", found[1].lower()) if word in TYPES), None) if found else None


def _json_files(top: Place) -> Iterator[str]:
    rules = IgnoreFilter([])
    with suppress(PiplugError):
        content = read_document(top.view, join(top.path, ".gitignore")) or b""
        rules = IgnoreFilter(read_ignore_patterns(io.BytesIO(content)))
    folders = [""]
    for seen, folder in enumerate(folders):
        check_caps(seen, what="folders")
        for name, kind in top.view.list(join(top.path, folder)).items():
            path = join(folder, name)
            as_git_matches = f"{path}/" if kind == "folder" else path
            if name.startswith(".") or name in _SKIPPED or rules.is_ignored(as_git_matches):
                continue
            if kind == "folder" and path.count("/") < 3:
                folders.append(path)
            elif kind in ("file", "exec") and name.endswith(".json"):
                yield join(top.path, path)
