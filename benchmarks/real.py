"""Real plugins, read from the marketplaces of `repos.py` and served on the loopback host."""

from __future__ import annotations

import hashlib
import json
import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

from kit import Marketplace, Tree
from kit.marketplace import CATALOG
from kit.plugin import MANIFEST, File

from benchmarks.inputs import TAG, Catalog, Hosted, Inputs, git, read_folder
from benchmarks.machine import Failure, expect
from benchmarks.repos import COMMITS, HELD_OUT, PROFILED, TINY, is_fetched

# With these, an install would fetch more than the plugin, or pi would start code that `disable` cannot turn off.
UNWANTED_FILES = ("package.json", "monitors/monitors.json")
UNWANTED_FIELDS = ("dependencies", "monitors", "experimental")
REFUSED_BY_CLAUDE_CODE = ("pptx-deck-creation",)


def size(plugin: Tree) -> int:
    return sum(len(entry.data) for entry in plugin.entries.values() if isinstance(entry, File))


def is_usable(name: str, plugin: Tree) -> bool:
    """It is plain files, has a manifest that agrees with its entry, and needs nothing else."""
    try:
        manifest = plugin.read_json(MANIFEST, {})
    except ValueError:
        return False
    return (
        manifest.get("name") == name
        and name not in REFUSED_BY_CLAUDE_CODE
        and all(isinstance(entry, File) for entry in plugin.entries.values())
        and not any(path in plugin.entries for path in UNWANTED_FILES)
        and not any(field in manifest for field in UNWANTED_FIELDS)
    )


class RealPlugins:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    def clone(self, repo: str) -> Path:
        if (clone := self.inputs.real(repo)) and is_fetched(repo, clone):
            return clone
        raise Failure(f"{repo} is not in the folder that --repos names; `python -m benchmarks.repos` fetches it")

    def plugins_of(self, repo: str) -> Iterator[tuple[str, Tree]]:
        """The usable plugins that lie in the repository, in an order that their names fix and nobody chose."""
        clone, commit = self.clone(repo), COMMITS[repo]
        entries = json.loads(git(clone, "show", f"{commit}:{CATALOG}"))["plugins"]
        paths = git(clone, "ls-tree", "-r", "-z", "--name-only", commit).decode().split("\0")
        folders = {path.removesuffix(f"/{MANIFEST}") for path in paths if path.endswith(f"/{MANIFEST}")}
        for entry in sorted(entries, key=lambda entry: hashlib.sha256(entry["name"].encode()).digest()):
            if isinstance(entry["source"], str) and (folder := posixpath.normpath(entry["source"])) in folders:
                plugin = read_folder(clone, commit, folder)
                if is_usable(entry["name"], plugin):
                    yield entry["name"], plugin

    def sample(self, repos: Iterable[str], count: int, then: Iterable[str] = ()) -> dict[str, Tree]:
        """One plugin from each of `repos` in turn, and from `then` once those have run out."""
        in_turn = filter(None, chain.from_iterable(zip_longest(*map(self.plugins_of, repos))))
        found: dict[str, Tree] = {}
        for name, plugin in chain(in_turn, *map(self.plugins_of, then)):
            found.setdefault(name, plugin)
            if len(found) == count:
                break
        expect(len(found) == count, f"the repositories have only {len(found)} usable plugins")
        return found

    def note(self, name: str, plugins: dict[str, Tree]) -> None:
        files = sum(len(plugin.entries) for plugin in plugins.values())
        megabytes = sum(map(size, plugins.values())) / 1e6
        self.inputs.notes.append(f"The {name} set has {len(plugins)} plugins, {files:,} files and {megabytes:.1f} MB.")

    def forty(self, name: str, repos: Iterable[str]) -> Catalog:
        """Each plugin gets a repository of its own, and the catalog pins it."""
        plugins = self.sample(repos, 40)
        self.note(name, plugins)
        hosted = []
        for plugin, files in plugins.items():
            repo = f"{name}/{plugin}"
            hosted.append(Hosted(plugin, repo, self.inputs.publish(repo, {TAG: files}), files))
            # `fast-import` makes each file a delta of the one before it, however unlike, as no real host would.
            git(self.inputs.host.root / repo, "repack", "-a", "-d", "-f", "--quiet")
        return self.inputs.catalog(name, hosted)

    @cached_property
    def profiled(self) -> Catalog:
        return self.forty("profiled", PROFILED)

    @cached_property
    def held_out(self) -> Catalog:
        return self.forty("held-out", HELD_OUT)

    def median(self, catalog: Catalog) -> Catalog:
        """The same catalog, of which only the plugin of median size is to be installed."""
        by_size = sorted(catalog.plugins, key=lambda plugin: size(plugin.files))
        return Catalog(catalog.name, catalog.url, [by_size[len(by_size) // 2]])

    @cached_property
    def six_hundred(self) -> Catalog:
        """One marketplace that holds them all."""
        name = "six-hundred"
        plugins = self.sample(PROFILED, 600, then=TINY)
        self.note("large", plugins)
        tree = Marketplace(name)
        for plugin, files in plugins.items():
            tree.include(f"plugins/{plugin}", files).entry(plugin, f"./plugins/{plugin}")
        repo = f"catalogs/{name}"
        commit = self.inputs.publish(repo, {TAG: tree})
        hosted = [Hosted(plugin, repo, commit, files, folder=f"plugins/{plugin}") for plugin, files in plugins.items()]
        return Catalog(name, hosted[0].url, hosted)
