"""One `marketplace.json`. Entries are checked one at a time, when used, so a broken one spoils no other."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from piplug.errors import BadDocument, PiplugError
from piplug.model.names import is_name
from piplug.model.plugins import Problem
from piplug.model.records import Marketplace
from piplug.plugin import locations
from piplug.sources.registry import kind_of, kind_of_entry
from piplug.util import text
from piplug.util.documents import Json, parse_object

FILE = locations.CATALOG


def entry_gap(entry: Mapping[str, object]) -> str | None:
    """Why an entry cannot be installed, as far as a glance tells."""
    source = entry.get("source")
    kind = source.get("source") if isinstance(source, dict) else None
    if isinstance(source, str) or kind_of_entry(str(kind)):
        return None
    return f"its source is of the unsupported kind `{kind}`" if isinstance(source, dict) else "it has no source"


class Catalog:
    def __init__(self, marketplace: Marketplace, data: bytes, login: str = "") -> None:
        self.marketplace = marketplace
        self.data = data
        self.login = login
        source = marketplace["source"]
        file = kind_of(source).catalog_file(source)
        self.document = parse_object(data, file, "bad-catalog")
        if not isinstance(rows := self.document.get("plugins"), list):
            message = f"`{file}` has no `plugins` list"
            raise BadDocument("bad-catalog", message, "Check that it is a Claude Code marketplace", file=FILE, line=1)
        renames = self.document.get("renames")
        self.renames: dict[str, object] = renames if isinstance(renames, dict) else {}
        self.entries: dict[str, Json] = {}
        self.problems: list[Problem] = []
        self._folded: dict[str, Json] = {}
        for number, row in enumerate(rows, 1):
            name = row.get("name") if isinstance(row, dict) else None
            if not isinstance(name, str) or not is_name(name):
                message = f"entry {number} has no usable name{f' (`{name}`)' if name else ''}, and is left out"
                self.problems.append(Problem("entry-name", FILE, message, f'"{name}"', broken=True))
            elif name.lower() in self._folded:
                message = f"`{name}` is listed twice; the first is used"
                self.problems.append(Problem("duplicate-entry", FILE, message, f'"{name}"', broken=True))
            else:
                self.entries[name] = self._folded[name.lower()] = row

    @property
    def name(self) -> str:
        return self.marketplace["name"]

    @property
    def file_name(self) -> str:
        """It is stored under its hash, so that the old catalog stays whole until the index moves on."""
        import hashlib

        return f"{hashlib.sha256(self.data).hexdigest()}.json"

    def setting(self, field: str) -> object:
        """Some fields may stand at the top or under `metadata`."""
        metadata = self.document.get("metadata")
        return self.document.get(field, metadata.get(field) if isinstance(metadata, dict) else None)

    def get(self, name: str) -> Json | None:
        return self._folded.get(name.lower())

    def find(self, name: str) -> Json | None:
        """The entry of this name, or the one that it has been renamed to."""
        return self.get(name) or self.get(self.renamed(name) or "")

    def trusts(self, marketplace: str) -> bool:
        """Whether this catalog's plugins may bring dependencies from `marketplace`."""
        allowed = self.document.get("allowCrossMarketplaceDependenciesOn")
        return marketplace == self.name or (isinstance(allowed, list) and marketplace in allowed)

    def renamed(self, name: str) -> str | None:
        """The listed name that `name` has become, if `renames` leads to one."""
        for _ in self.renames:
            if not isinstance(following := self.renames.get(name), str):
                break
            name = following
            if entry := self.get(name):
                return str(entry["name"])
        return None

    def missing(self, name: str) -> PiplugError:
        if name in self.renames:
            return PiplugError("not-found", f"`{self.name}` has withdrawn `{name}`", "Run `piplug search` for another")
        hint = text.suggest(name, self.entries, f"Run `piplug search --marketplace {self.name}` to see what it has")
        return PiplugError("not-found", f"The marketplace `{self.name}` has no plugin `{name}`", hint)

    @cached_property
    def folder_users(self) -> Counter[str]:
        """How many entries name each relative source."""
        sources = (entry.get("source") for entry in self.entries.values())
        return Counter(source.rstrip("/") for source in sources if isinstance(source, str))
