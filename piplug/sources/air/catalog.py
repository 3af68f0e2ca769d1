"""An AIR catalog's artifacts, and how ids find them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.plugins import Problem
from piplug.sources.view import View
from piplug.util import text
from piplug.util.documents import Json

TYPES = ("skills", "references", "mcp", "plugins", "roots", "hooks")
LOCAL = "local"


class Place(NamedTuple):
    view: View
    path: str
    scope: str


class Artifact(NamedTuple):
    short: str
    entry: Json
    file: Place  # the file that lists it

    @property
    def full(self) -> str:
        return f"@{self.file.scope}/{self.short}"


def ids(entry: Mapping[str, object], field: str) -> list[str]:
    """One id counts as a list of one. Anything else is spelled out, so that a warning can name it."""
    value = entry.get(field)
    return [str(item) for item in (value if isinstance(value, list) else [] if value is None else [value])]


def bad(message: str) -> PiplugError:
    return PiplugError("bad-catalog", message, "Ask the AIR catalog's owner to fix it")


class AirCatalog:
    def __init__(self, name: str) -> None:
        self.name = name
        self.artifacts: dict[str, dict[str, Artifact]] = {kind: {} for kind in TYPES}
        self.paths: dict[tuple[str, str], Place | PiplugError] = {}  # each artifact's `path`, by type and full id
        self.includes: dict[str, str] = {}
        self.unpinned = False
        self.problems: list[Problem] = []

    def warn(self, file: str, message: str, marker_text: str) -> None:
        self.problems.append(Problem("air-unresolved", file, message, marker_text))

    def add(self, kind: str, artifact: Artifact) -> None:
        if (twin := self.artifacts[kind].setdefault(artifact.full, artifact)).file != artifact.file:
            raise bad(f"The AIR id `{artifact.full}` is in both `{twin.file.path}` and `{artifact.file.path}`")

    def matches(self, kind: str, spelling: str, scope: str) -> list[Artifact]:
        """A short id means the one in its owner's scope, else any of that name."""
        known = self.artifacts[kind]
        if found := known.get(spelling if spelling.startswith("@") else f"@{scope}/{spelling}"):
            return [found]
        return [artifact for artifact in known.values() if artifact.short == spelling]

    def find(self, kind: str, spelling: str, scope: str) -> Artifact | None:
        if len(found := self.matches(kind, spelling, scope)) > 1:
            choices = text.listing(artifact.full for artifact in found)
            raise PiplugError("ambiguous", f"The AIR id `{spelling}` could be {choices}", "Write the full id")
        return found[0] if found else None

    def spelling(self, plugin: Artifact) -> str:
        """The shortest id that finds this plugin."""
        return plugin.short if self.matches("plugins", plugin.short, LOCAL) == [plugin] else plugin.full

    def _offered(self) -> list[str]:
        return [self.spelling(plugin) for plugin in self.artifacts["plugins"].values()]

    def plugin(self, spelling: str) -> Artifact:
        if found := self.find("plugins", spelling, LOCAL):
            return found
        hint = text.suggest(spelling, self._offered(), f"It has {text.listing(self._offered()) or 'none'}")
        raise PiplugError("not-found", f"The AIR catalog has no plugin `{spelling}`", hint)

    def defaults(self, root: str | None) -> list[Artifact]:
        """By each plugin's `default_in_roots`, or by the root's `default_plugins` in the older shape."""
        place = self.find("roots", root, LOCAL) if root else None
        spellings = {"*", root, *((place.short, place.full) if place else ())}
        plugins = self.artifacts["plugins"].values()
        chosen = [plugin for plugin in plugins if spellings.intersection(ids(plugin.entry, "default_in_roots"))]
        roots = {name for plugin in plugins for name in ids(plugin.entry, "default_in_roots")} - {"*"}
        roots |= {known.short for known in self.artifacts["roots"].values()}
        if root and not place and root not in roots:
            hint = text.suggest(root, roots, f"Its roots are {text.listing(sorted(roots)) or 'none'}")
            raise PiplugError("not-found", f"The AIR catalog has no root `{root}`", hint)
        if place:
            chosen += [plugin for plugin in self._root_defaults(place) if plugin not in chosen]
        if not chosen:
            hint = f"Name one after `#`: {text.listing(self._offered())}"
            if roots and not root:
                hint += "; or give `--root`"
            where = f"`{root}`" if root else "every root"
            raise PiplugError("not-found", f"No plugin is on by default in {where}", hint)
        return chosen

    def _root_defaults(self, root: Artifact) -> Iterator[Artifact]:
        for spelling in ids(root.entry, "default_plugins"):
            if plugin := self.find("plugins", spelling, root.file.scope):
                yield plugin
            else:
                self.warn(root.file.path, f"the plugin `{spelling}` is not in the catalog", spelling)
