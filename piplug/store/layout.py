"""Where everything lives. `store-layout.md` describes each folder."""

import os
import re
import time
from collections.abc import Sequence
from functools import lru_cache

from piplug.util.documents import fingerprint

USER = "user"
CONTENTS = "contents.json"  # in each set of Node packages
_SET = r"-([0-9a-f]{32})\b"


def _setting(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def agent_folder() -> str:
    return _setting("PI_CODING_AGENT_DIR", "~/.pi/agent")


def claude_folder() -> str:
    return _setting("CLAUDE_CONFIG_DIR", "~/.claude")


def ancestors(folder: str) -> list[str]:
    found = [os.path.realpath(folder)]
    while (above := os.path.dirname(found[-1])) != found[-1]:
        found.append(above)
    return found


def is_same_folder(one: str, other: str) -> bool:
    """By identity, since on macOS `/users/me` is `/Users/me`, and `realpath` keeps either spelling."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return one == other


def is_at_or_above(folder: str, inner: str) -> bool:
    return any(is_same_folder(folder, outer) for outer in ancestors(inner))


def is_home(folder: str) -> bool:
    return is_same_folder(folder, os.path.expanduser("~"))


def is_home_or_above(folder: str) -> bool:
    return is_at_or_above(folder, os.path.expanduser("~"))


def cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return _setting("PIPLUG_CACHE_DIR", os.path.join(base if os.path.isabs(base) else "~/.cache", "piplug"))


def shipped(*parts: str) -> str:
    """A path in `marketplaces/`, which is inside the package in a wheel and beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    top = package if os.path.isdir(os.path.join(package, "marketplaces")) else os.path.dirname(package)
    return os.path.join(top, "marketplaces", *parts)


class Layout:
    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.root = os.path.join(agent, "pi-claude")
        self.plugins = self.path("plugins")
        self.index = self.path("plugins", "index.json")
        self.index_copy = self.path("index.copy.json")
        self.policy = self.path("policy.toml")
        self.lock = self.path("index.lock")
        self.stub = os.path.join(agent, "extensions", "piplug.js")

    def path(self, *parts: str) -> str:
        return os.path.join(self.root, *parts)

    def tree(self, folder: str) -> str:
        return os.path.join(self.plugins, *folder.split("/"))

    def snapshot(self, digest: str) -> str:
        return self.path("snapshots", snapshot_name(digest))

    def package_set(self, name: str) -> str:
        return self.path("packages", name)

    def archive(self, name: str) -> str:
        """A Node package's tarball."""
        return self.path("tarballs", name)

    def aside(self, name: str) -> str:
        """A new place for something that would otherwise be lost."""
        return self.path("set-aside", name, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")

    def data(self, scope: str, name: str, supplier: Sequence[str]) -> str:
        """The plugin's `${CLAUDE_PLUGIN_DATA}`. A plugin of that name from another supplier gets another."""
        return self.path("data", _state_key(scope, name, *supplier))

    def options(self, scope: str, name: str, supplier: Sequence[str]) -> str:
        return self.path("options", _state_key(scope, name, *supplier) + ".json")


def scope_label(key: str) -> str:
    """A project's scope is keyed by its folder."""
    return "user" if key == USER else "project"


def set_of(folder: str) -> str | None:
    """The set of Node packages that a tree's folder is named for. With another set, a tree has another folder."""
    found = re.search(_SET, folder.partition("/")[2])
    return found[1] if found else None


def with_set(folder: str, name: str | None) -> str:
    if set_of(folder) == name:
        return folder
    plugin, _, sha = folder.partition("/")
    return f"{plugin}/{re.sub(_SET, '', sha)}" + (f"-{name}" if name else "")


def has_packages(layout: Layout, folder: str) -> bool:
    """Whether the set that this tree uses, if it uses one, is in the store."""
    return not (name := set_of(folder)) or os.path.isfile(f"{layout.package_set(name)}/{CONTENTS}")


def snapshot_name(digest: str) -> str:
    return digest.removeprefix("sha256:") + ".zst"


def state_prefix(scope: str, name: str) -> str:
    """How the data and options of any plugin of this name in this scope begin."""
    return f"{name}-{fingerprint(scope, name)[:8]}-"


@lru_cache(1024)
def _state_key(scope: str, name: str, *supplier: str) -> str:
    return state_prefix(scope, name) + fingerprint(supplier)[:12]
