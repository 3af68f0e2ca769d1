"""The Node packages that a plugin declares, and whether anything that it runs would use them."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.plugins import Inventory, all_servers, command_words
from piplug.plugin.folder import PluginFolder
from piplug.plugin.roles import NODE_SUFFIXES, role_of
from piplug.store.snapshot import is_generated
from piplug.util.documents import parse_object, read_file
from piplug.util.paths import inside, within

PACKAGE = "package.json"
# pi hands its own copies of these to every extension.
_PI_ITSELF = ("@earendil-works/pi-*", "@mariozechner/pi-*")
_LENT_BY_PI = (*_PI_ITSELF, "typebox", "@sinclair/typebox")
_MODULE_SUFFIXES = (*NODE_SUFFIXES, ".jsx", ".tsx")  # Those two are imported, and rarely run as scripts.
_TOOL_SETTINGS = r"(^|/)(\.\w+rc|[\w.-]+\.config)\.\w+$|\.d\.ts$"
_RUNTIME = r"(?<![\w.-])(node|bun|deno|tsx|ts-node|npm|pnpm|yarn)(?![\w.-])"
_MAX_SCRIPT = 16 << 20  # bytes that are read of each

Ranges = dict[str, str]  # by package name


class Needs(NamedTuple):
    """What a plugin asks for at run time."""

    required: Ranges
    optional: Ranges
    overrides: dict[str, object]
    runs_in_pi: bool

    @property
    def ranges(self) -> Ranges:
        return self.required | self.optional

    def is_lent(self, name: str, *, shared: bool) -> bool:
        """Whether pi supplies it. A library that asks for its own TypeBox, and not a `shared` one, gets that."""
        return self.runs_in_pi and any(fnmatchcase(name, own) for own in (_LENT_BY_PI if shared else _PI_ITSELF))


def read_package_json(root: str) -> dict[str, object]:
    """Empty if it is missing or broken, which the plugin reader reports."""
    with suppress(OSError, PiplugError):
        return parse_object(read_file(f"{root}/{PACKAGE}"), PACKAGE, "bad-manifest")
    return {}


def _object(document: dict[str, object], field: str) -> dict[str, object]:
    value = document.get(field)
    return value if isinstance(value, dict) else {}


def ranges_in(document: dict[str, object], field: str) -> Ranges:
    return {name: str(wanted) for name, wanted in _object(document, field).items()}


def required_peers(document: dict[str, object]) -> Ranges:
    about = _object(document, "peerDependenciesMeta")
    peers = ranges_in(document, "peerDependencies")
    return {name: wanted for name, wanted in peers.items() if not _object(about, name).get("optional")}


def declared_needs(root: str, inventory: Inventory) -> Needs:
    document = read_package_json(root)
    needs = Needs({}, {}, _object(document, "overrides"), bool(inventory["extensions"]))
    optional = ranges_in(document, "optionalDependencies")
    for name, wanted in (required_peers(document) | ranges_in(document, "dependencies") | optional).items():
        if not needs.is_lent(name, shared=True):
            (needs.optional if name in optional else needs.required)[name] = wanted
    return needs


def unbundled_needs(root: str, inventory: Inventory) -> Needs:
    """The disk is asked, since the list of an installed plugin's files leaves `node_modules` out."""

    def absent(ranges: Ranges) -> Ranges:
        return {name: ranges[name] for name in ranges if not os.path.isdir(f"{root}/node_modules/{inside(name)}")}

    needs = declared_needs(root, inventory)
    return needs._replace(required=absent(needs.required), optional=absent(needs.optional))


def missing_packages(folder: PluginFolder, inventory: Inventory) -> list[str]:
    """Those that it declares and would use, and neither bundles nor installs for itself."""
    if not folder.is_file(PACKAGE) or _installs_on_start(folder, inventory):
        return []
    names = sorted(unbundled_needs(folder.root, inventory).ranges)
    return names if names and _uses_any(folder, inventory, names) else []


def _installs_on_start(folder: PluginFolder, inventory: Inventory) -> bool:
    start = str(_object(read_package_json(folder.root), "scripts").get("start"))
    started = any("start" in server["config"].get("args", ()) for server in inventory["mcp_servers"])
    return started and bool(re.match(r"(bun|npm|pnpm|yarn) (install|ci)\b", start))


def _uses_any(folder: PluginFolder, inventory: Inventory, names: Collection[str]) -> bool:
    """By names in its text alone, so it errs towards yes."""
    actions = [*(hook["handler"] for hook in inventory["hooks"]), *(one["config"] for one in all_servers(inventory))]
    commands = "\n".join(" ".join(command_words(action)) for action in actions)
    code = [path for path in folder.files if role_of(path) != "test" and not is_generated(path)]
    modules = [path for path in code if _is_module(folder, path)]
    launchers = [path for path in inventory["scripts"] if path in code and path not in modules]
    callers = "\n".join([commands, *_texts(folder, launchers), *_pages(folder, inventory)])
    if any(f"node_modules/{name}" in callers for name in (".bin/", *names)):
        return True
    homes = ["bin", *(posixpath.dirname(skill["path"]) for skill in inventory["skills"])]
    starts_a_module = (
        inventory["extensions"]
        or re.search(_RUNTIME, commands)
        or re.search(r"\b(npm|pnpm|yarn|bun) (run|start)\b", callers)
        or any(posixpath.basename(path) in callers or any(within(path, home) for home in homes) for path in modules)
    )
    quoted = re.compile(f"[\"'`]({'|'.join(map(re.escape, names))})[\"'`/]")
    return bool(starts_a_module) and any(map(quoted.search, _texts(folder, modules)))


def _is_module(folder: PluginFolder, path: str) -> bool:
    if path.endswith(_MODULE_SUFFIXES):
        return not re.search(_TOOL_SETTINGS, path)
    return bool(re.match(f"#!.*{_RUNTIME}", folder.files[path].head.decode(errors="replace")))


def _pages(folder: PluginFolder, inventory: Inventory) -> Iterator[str]:
    documents = [*inventory["skills"], *inventory["commands"], *inventory["agents"]]
    yield from (document["content"] for document in documents if "content" in document)
    yield from _texts(folder, [document["path"] for document in documents if "content" not in document])


def _texts(folder: PluginFolder, paths: Collection[str]) -> Iterator[str]:
    for path in filter(folder.is_file, paths):
        with open(f"{folder.root}/{path}", "rb") as file:
            yield file.read(_MAX_SCRIPT).decode(errors="replace")
