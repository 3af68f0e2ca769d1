"""`index.json`: read without a lock, replaced in one step under it."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from types import UnionType
from typing import Any, Literal, NotRequired, TypedDict, TypeVar, Union, cast, get_args, get_origin, is_typeddict

from piplug.errors import ForeignIndex, PiplugError
from piplug.model.records import Marketplace, Record
from piplug.model.sources import Origin, Source
from piplug.store.files import FILE_MODE, make_folders, replacing, write_atomic
from piplug.store.layout import USER, Layout, scope_label
from piplug.store.migrations import FIRST_INVENTORY_KEYS, migrate_record

FORMAT = "piplug"
VERSION = 1
REPAIR = "Run `piplug verify --repair`; it keeps the damaged file"

Row = TypeVar("Row")


class StoredScope(TypedDict):
    """A scope as the file holds it. Any row may be damaged, until `Scope` has checked it."""

    plugins: dict[str, object]
    marketplaces: dict[str, object]
    synced: NotRequired[str]


class StoredIndex(StoredScope):
    projects: dict[str, StoredScope]
    trees: dict[str, str]
    settings: dict[str, object]


def _json_types(annotation: Any) -> tuple[type, ...]:
    """The types that `json.loads` can give for a field with this annotation."""
    origin: object = get_origin(annotation)
    if origin is Literal:
        return (str,)
    if origin in (Union, UnionType):
        return tuple(kind for choice in get_args(annotation) for kind in _json_types(choice))
    return (dict,) if is_typeddict(annotation) else (get_origin(annotation) or annotation,)


def _required_fields(model: Any) -> dict[str, tuple[type, ...]]:
    fields = model.__annotations__.items()
    return {name: _json_types(annotation) for name, annotation in fields if name in model.__required_keys__}


_RECORD, _MARKETPLACE = _required_fields(Record), _required_fields(Marketplace)
_FOLDER = re.compile(r"[A-Za-z0-9][\w.-]*/[0-9a-f-]+")


def _is_table_of_texts(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())


def _fault(name: str, record: Any, fields: dict[str, tuple[type, ...]]) -> str | None:
    """The first field that makes a record unusable."""
    if not isinstance(record, dict) or record.get("name") != name:
        return "name"
    for field, kind in fields.items():
        if not isinstance(record.get(field, ...), kind):
            return field
    if not record["source"].keys() >= Source.__required_keys__:
        return "source"
    if fields is _RECORD:
        if not _FOLDER.fullmatch(record["folder"]):
            return "folder"
        if not record["inventory"].keys() >= FIRST_INVENTORY_KEYS:
            return "inventory"
        if record["marketplace"] and not record["marketplace"].keys() >= Origin.__required_keys__:
            return "marketplace"
        if (packages := record.get("packages", False)) and not _is_table_of_texts(packages):
            return "packages"
    return None


class Scope:
    """The plugins and marketplaces of the user, or of one project."""

    def __init__(self, key: str, data: StoredScope) -> None:
        self.key = key
        self.synced: str | None = data.get("synced")
        # Damaged records are written back as they are, so that a repair can still read them.
        self.damaged: dict[str, dict[str, object]] = {"plugins": {}, "marketplaces": {}}
        self.faults: list[str] = []
        self.plugins: dict[str, Record] = self._sound_rows("plugins", data["plugins"], _RECORD)
        self.marketplaces: dict[str, Marketplace] = self._sound_rows("marketplaces", data["marketplaces"], _MARKETPLACE)
        for record in self.plugins.values():
            migrate_record(record)

    def _sound_rows(self, table: str, rows: dict[str, object], fields: dict[str, tuple[type, ...]]) -> dict[str, Row]:
        for name, row in rows.items():
            if field := _fault(name, row, fields):
                self.damaged[table][name] = row
                self.faults.append(f"The record of `{name}` is damaged (no valid `{field}`) and is not used. {REPAIR}")
        return {name: cast(Row, row) for name, row in rows.items() if name not in self.damaged[table]}

    @property
    def label(self) -> str:
        return scope_label(self.key)

    def find(self, name: str) -> Record | None:
        """Names are unique ignoring case."""
        folded = name.lower()
        return self.plugins.get(name) or next((r for key, r in self.plugins.items() if key.lower() == folded), None)

    def to_json(self) -> StoredScope:
        data: StoredScope = {
            "plugins": self.damaged["plugins"] | self.plugins,
            "marketplaces": self.damaged["marketplaces"] | self.marketplaces,
        }
        return {**data, "synced": self.synced} if self.synced else data


class Index:
    def __init__(self, data: StoredIndex | None = None) -> None:
        data = data or {"plugins": {}, "marketplaces": {}, "projects": {}, "trees": {}, "settings": {}}
        self.user = Scope(USER, data)
        self.projects = {root: Scope(root, project) for root, project in data["projects"].items()}
        self.trees: dict[str, str] = dict(data["trees"].items())  # every published folder and its digest
        self.settings = dict(data["settings"].items())

    def scope(self, key: str) -> Scope:
        if key == USER:
            return self.user
        return self.projects.setdefault(key, Scope(key, {"plugins": {}, "marketplaces": {}}))

    def scopes(self) -> list[Scope]:
        return [self.user, *self.projects.values()]

    def to_bytes(self) -> bytes:
        user = self.user.to_json()
        projects = {root: scope.to_json() for root, scope in self.projects.items()}
        tables: dict[str, Mapping[str, object]] = {
            "plugins": user["plugins"],
            "marketplaces": user["marketplaces"],
            "projects": {root: data for root, data in projects.items() if any(data.values())},
            "trees": self.trees,
            "settings": self.settings,
        }
        # One row to a line: readable with grep, and `indent` would use the slow encoder.
        parts = [f'{{"format": "{FORMAT}", "version": {VERSION}']
        for table, rows in tables.items():
            lines = ",".join(f"\n  {json.dumps(key)}: {json.dumps(rows[key])}" for key in sorted(rows))
            parts.append(f' "{table}": {{{lines}}}')
        return (",\n".join(parts) + "}\n").encode()


def parse_index(raw: bytes, path: str) -> Index:
    try:
        data = json.loads(raw)
        ours = data.get("format") == FORMAT
        if ours and data["version"] == VERSION:
            return Index(data)
        newer = ours and data["version"] > VERSION
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        ours, newer = True, False
    if newer:
        message = f"The index `{path}` has format version {data['version']}, from a newer piplug"
        raise ForeignIndex("index-damaged", message, "Upgrade piplug")
    if not ours:
        raise ForeignIndex(
            "index-damaged",
            f"The index `{path}` was written by another program, such as `@anthara/pi-claude`",
            "Move that file aside to let piplug start its own, or set `PI_CODING_AGENT_DIR` to another folder",
        )
    raise PiplugError("index-damaged", f"The index `{path}` is damaged", REPAIR)


def read_index(layout: Layout) -> Index:
    # The copy is written after the index, so seeing it first proves that an index was there.
    had_index = os.path.exists(layout.index_copy)
    try:
        with open(layout.index, "rb") as file:
            return parse_index(file.read(), layout.index)
    except FileNotFoundError:
        if had_index:
            raise PiplugError(
                "index-damaged", f"The index `{layout.index}` is missing", "Run `piplug verify --repair` to restore it"
            ) from None
        return Index()


def read_copy(layout: Layout) -> Index | None:
    with suppress(OSError, PiplugError), open(layout.index_copy, "rb") as file:
        return parse_index(file.read(), layout.index_copy)
    return None


def read_index_or_copy(layout: Layout, warn: Callable[[str], None]) -> Index:
    """For pi, which must not start without its guards: the spare copy stands in for whatever is damaged."""
    try:
        index = read_index(layout)
    except PiplugError as error:
        if isinstance(error, ForeignIndex) or not (copy := read_copy(layout)):
            raise
        warn(f"{error.message}, so its spare copy is used. {error.hint}")
        return copy
    copy = read_copy(layout) if any(scope.faults for scope in index.scopes()) else None
    for scope in index.scopes():
        spares = copy.scope(scope.key).plugins if copy else {}
        for name in [*scope.damaged["plugins"]]:
            if name in spares:
                scope.plugins[name] = spares[name]
                warn(f"The record of `{name}` is damaged, so its spare copy is used. {REPAIR}")
            else:
                warn(f"The record of `{name}` is damaged, so it does not load. {REPAIR}")
    return index


def write_index(layout: Layout, index: Index, along: Sequence[tuple[str, bytes]] = ()) -> None:
    """The caller holds the lock. The files `along` are replaced first, once all the new bytes are on disk."""
    data = index.to_bytes()
    make_folders(layout.plugins)
    with ExitStack() as stack:
        for path, content in ((layout.index, data), *along):
            mode = FILE_MODE if path == layout.index else 0o666
            file = stack.enter_context(replacing(path, mode=mode, exclusive=True))
            file.write(content)
            file.flush()
    # The change is committed by now; failing to refresh the spare copy must not report otherwise.
    with suppress(OSError):
        write_atomic(layout.index_copy, _spare(layout, index, data), durable=False)


def _spare(layout: Layout, index: Index, data: bytes) -> bytes:
    """The copy keeps its good version of a record that is damaged in the index."""
    if not any(scope.faults for scope in index.scopes()) or not (old := read_copy(layout)):
        return data
    copy = parse_index(data, layout.index_copy)
    for scope in copy.scopes():
        good = old.scope(scope.key).to_json()
        for table in ("plugins", "marketplaces"):
            scope.damaged[table] = {name: good[table].get(name) for name in scope.damaged[table]}
    return copy.to_bytes()
