"""`init`: write a new plugin or marketplace, from the working examples in `templates/`."""

import json
import os
import re
from collections.abc import Mapping, Sequence

from piplug.audit.checks.names import check_reserved
from piplug.catalog.marketplaces import rightful_owner
from piplug.errors import PiplugError
from piplug.git.config import load_config, setting
from piplug.install.context import Context
from piplug.model.names import check_name
from piplug.plugin.locations import CATALOG, HOOKS, MANIFEST, MCP
from piplug.results import InitResult
from piplug.store.files import children
from piplug.store.layout import is_home_or_above
from piplug.store.rewriting import rewriting
from piplug.util import text
from piplug.util.documents import parse_object, read_file
from piplug.util.paths import join

KINDS = {
    "skill": ("skills/summarise-changes/SKILL.md",),
    "command": ("commands/explain.md",),
    "agent": ("agents/proofreader.md",),
    "hook": ("hooks/check_command.py", HOOKS),
    "mcp": ("servers/words.py", MCP),
    "output-style": ("output-styles/brief.md",),
}
_TEMPLATES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "templates")
_PLUGINS = "plugins"  # a marketplace's folder for its own plugins

Files = dict[str, bytes]  # by path, in the order of writing


def init(context: Context, folder: str, kinds: Sequence[str], *, marketplace: bool, name: str | None) -> InitResult:
    templates = [path for kind in kinds for path in _templates_of(kind)]
    root = os.path.abspath(os.path.join(context.cwd, os.path.expanduser(folder)))
    if is_home_or_above(root):
        raise PiplugError("unsafe-path", f"`{root}` is or holds your home folder", "Name a folder of the plugin's own")
    name = check_name(name or _name_for(root), "marketplace" if marketplace else "plugin")
    files = _marketplace(root, name, templates) if marketplace else _plugin(name, templates)
    # A file that is already as it should be lets a run that was cut short be repeated.
    new = {path: content for path, content in files.items() if not _holds(f"{root}/{path}", content)}
    if taken := [obstacle for path in new if (obstacle := _obstacle(root, path))]:
        raise _in_the_way(taken)
    if not context.options.dry_run:
        for path, content in new.items():
            with rewriting(f"{root}/{path}") as file:
                file.write(content)
                if obstacle := _obstacle(root, path):
                    raise _in_the_way([obstacle])
    return {**context.result(), "plugins": [], "name": name, "path": root, "files": sorted(new)}


def _templates_of(kind: str) -> tuple[str, ...]:
    if paths := KINDS.get(kind.lower().removesuffix("s")):
        return paths
    hint = text.suggest(kind, KINDS, f"Choose from {text.listing(KINDS)}")
    raise PiplugError("usage", f"`--with` has no kind `{kind}`", hint)


def _name_for(root: str) -> str:
    """Claude Code wants lower case and hyphens."""
    base = os.path.basename(root)
    return re.sub(r"[^a-z0-9]+", "-", base.lower()).strip("-") or base


def _author() -> dict[str, str]:
    """No address, since these files get published."""
    return {"name": setting(load_config(), "user", "name") or "Unknown"}


def _as_json(document: Mapping[str, object]) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def _plugin(name: str, templates: Sequence[str]) -> Files:
    """The manifest comes last, so a folder that has one is whole."""
    if fault := next(check_reserved(name, None), None):
        raise PiplugError("invalid-name", fault.message, "Choose another with `--name`")
    files = {path: read_file(f"{_TEMPLATES}/{path}") for path in templates or KINDS["skill"]}
    manifest = {"name": name, "version": "0.1.0", "description": f"The {name} plugin", "author": _author()}
    return files | {MANIFEST: _as_json(manifest)}


def _marketplace(root: str, name: str, templates: Sequence[str]) -> Files:
    """It lists the plugins that the folder holds. With none, or with `templates`, it gets a new one."""
    if owner := rightful_owner(name, {"kind": "folder", "location": root}):
        message = f"The marketplace name `{name}` belongs to {owner}"
        raise PiplugError("invalid-name", message, "Choose another with `--name`")
    places = ["", *(join(_PLUGINS, child) for child in children(f"{root}/{_PLUGINS}"))]
    manifests = {place: read_file(path) for place in places if os.path.isfile(path := f"{root}/{place}/{MANIFEST}")}
    files: Files = {}
    if templates or not manifests:
        place = "" if "" in manifests else join(_PLUGINS, name)
        files = {join(place, path): content for path, content in _plugin(name, templates).items()}
        manifests[place] = files[join(place, MANIFEST)]
    catalog = {
        "name": name,
        "description": f"The {name} marketplace",
        "owner": _author(),
        "plugins": [_entry(place, manifests[place]) for place in sorted(manifests)],
    }
    return files | {CATALOG: _as_json(catalog)}


def _entry(place: str, data: bytes) -> dict[str, object]:
    """It has no `version`, which would have to be kept in step with the manifest's."""
    manifest = parse_object(data, file := join(place, MANIFEST), "bad-manifest")
    if not isinstance(name := manifest.get("name"), str):
        raise PiplugError("bad-manifest", f"`{file}` has no `name`", "Give the plugin a name there")
    return {"name": name, "source": f"./{place}", "description": manifest.get("description") or f"The {name} plugin"}


def _holds(path: str, content: bytes) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) == len(content) and read_file(path) == content


def _obstacle(root: str, path: str) -> str | None:
    """What stands in the place of the file, or of one of its folders."""
    nearest = target = os.path.join(root, path)
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    return nearest if nearest == target or not os.path.isdir(nearest) else None


def _in_the_way(paths: Sequence[str]) -> PiplugError:
    message = f"`init` overwrites nothing, and would have to replace {text.listing(dict.fromkeys(paths), 3)}"
    return PiplugError("conflict", message, "Name a new folder, and copy from it what you need")
