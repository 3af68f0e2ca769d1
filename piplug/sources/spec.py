"""What a person types after `add` or `marketplace add`."""

from piplug.model.sources import Source
from piplug.net.addresses import split_git_login, split_login
from piplug.plugin.locations import CATALOG
from piplug.sources.plain_specs import parse_plain_spec
from piplug.sources.registry import kind_of_spec
from piplug.sources.requests import Direct, Listed
from piplug.util.documents import Json


def parse_spec(spec: str, cwd: str, *, must_exist: bool = True) -> Direct | Listed:
    spec = spec.strip()
    prefixed = kind_of_spec(spec).parse(spec.partition(":")[2], cwd, must_exist) if spec.isprintable() else None
    return prefixed or parse_plain_spec(spec, cwd, must_exist=must_exist)


def parse_project_spec(spec: str, root: str) -> Direct | Listed:
    """A `source` in `piplug.toml`."""
    return kind_of_spec(spec).parse_in_project(spec.partition(":")[2], root) or parse_spec(spec, root, must_exist=False)


def claude_marketplace_source(known: Json) -> tuple[Source, str | None] | None:
    """A row of Claude Code's `known_marketplaces.json` as a source and a ref."""
    raw = known["source"] if isinstance(known.get("source"), dict) else {}
    kind = str(raw.get("source"))
    location = raw.get({"github": "repo", "directory": "path", "file": "path"}.get(kind, "url"))
    ref = raw["ref"] if isinstance(raw.get("ref"), str) else None
    if not isinstance(location, str) or not location.isprintable():
        return None
    if kind in ("github", "git"):
        location = f"github:{location}" if kind == "github" else split_git_login(location)[0]
        return {"kind": "git", "location": location}, ref
    if kind == "directory" or (kind == "file" and location.endswith(f"/{CATALOG}")):
        return {"kind": "folder", "location": location.removesuffix(f"/{CATALOG}")}, None
    return ({"kind": "json", "location": split_login(location)[0]}, None) if kind in ("url", "file") else None
