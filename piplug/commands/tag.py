"""`tag`: the release tag for a plugin's version, in the form that version ranges read."""

import os
from collections.abc import Iterator

from piplug.catalog.catalog import Catalog
from piplug.catalog.entries import read_entry
from piplug.catalog.marketplaces import new_marketplace
from piplug.errors import PiplugError
from piplug.git.checkout import Checkout
from piplug.install.context import Context
from piplug.install.links import read_in_place
from piplug.model.names import is_name
from piplug.model.sources import Source
from piplug.plugin.locations import CATALOG, MANIFEST
from piplug.results import TagResult
from piplug.sources.registry import working_folder
from piplug.sources.requests import SourceRequest
from piplug.store.layout import ancestors, is_same_folder
from piplug.util import text
from piplug.util.documents import Json, parse_object, read_file
from piplug.util.paths import is_inside
from piplug.util.versions import is_semver, latest_tag


def tag(context: Context, path: str | None) -> TagResult:
    typed = os.path.abspath(os.path.join(context.cwd, os.path.expanduser(path or ".")))
    folder = os.path.realpath(typed.removesuffix(f"/{MANIFEST}"))
    if path and not os.path.exists(folder) and is_semver(path.removeprefix("v")):
        raise PiplugError(
            "usage", "`tag` takes a folder, not a version", f"Set `version` in `{MANIFEST}`, and commit that"
        )
    name, version = _release(folder)
    if not any(os.path.exists(f"{above}/.git") for above in ancestors(folder)):
        raise PiplugError("not-found", f"`{folder}` is not in a git checkout", "Run `git init`, and commit the plugin")
    checkout = Checkout(folder)
    catalogs = _catalogs_around(folder, checkout.top())
    listing = [file for file, catalog in catalogs.items() if _lists(catalog, file, folder, name, version)]
    commit = _committed(checkout, listing)
    release = f"{name}--v{version}"
    if not (tagged := _tagged(checkout, release, commit)):
        _warn_of_problems(context, folder, name)
        series = [other for other in checkout.tags() if other.startswith(f"{name}--v")]
        if (latest := latest_tag([*series, release], lambda: [name], whole_repository=True)) != release:
            context.warn(f"`add` and `update` will still choose `{latest}`")
        if not context.options.dry_run:
            try:
                checkout.create_tag(release, commit, f"{name} {version}")
            except PiplugError:
                if not (tagged := _tagged(checkout, release, commit)):  # else another process was first
                    raise
    status = "current" if tagged else "added"
    return {**context.result(), "plugins": [], "tag": release, "commit": tagged or commit, "status": status}


def _tagged(checkout: Checkout, release: str, commit: str) -> str | None:
    """The commit that has the tag already. Raises if the plugin is another there than at `commit`."""
    tagged = checkout.object_id(f"refs/tags/{release}^{{commit}}")
    if tagged and checkout.object_id(f"{tagged}:./") != checkout.object_id(f"{commit}:./"):
        message = f"The tag `{release}` exists, and the plugin has changed since"
        raise PiplugError("conflict", message, f"Raise `version` in `{MANIFEST}`, and commit that")
    return tagged


def _release(folder: str) -> tuple[str, str]:
    """The manifest's name and version."""
    if not os.path.isfile(file := f"{folder}/{MANIFEST}"):
        hint = "Run this in the plugin's own folder, or give that folder"
        raise PiplugError("not-found", f"There is no `{MANIFEST}` in `{folder}`", hint)
    manifest = parse_object(read_file(file), MANIFEST, "bad-manifest")
    name, version = manifest.get("name"), manifest.get("version")
    if not isinstance(name, str) or not is_name(name):
        raise PiplugError("bad-manifest", f"`{MANIFEST}` has no usable `name`", "Write one such as `my-plugin`")
    if not isinstance(version, str) or not is_semver(version):
        found = "no `version`" if version is None else f"the version `{version}`, which no range can match"
        raise PiplugError("bad-manifest", f"`{MANIFEST}` has {found}", 'Write one such as `"version": "1.0.0"`')
    return name, version


def _warn_of_problems(context: Context, folder: str, name: str) -> None:
    """What everyone who installs the release would be told, while the tag can still be deleted."""
    source: Source = {"kind": "folder", "location": folder}
    try:
        _, _, problems = read_in_place(context, SourceRequest(source), name)
    except PiplugError as error:
        context.warn(f"piplug would refuse to install `{name}`: {error.message}")
        return
    for problem in problems:
        context.warn(f"{name}: {problem}")


def _catalogs_around(folder: str, top: str) -> dict[str, Catalog]:
    """Those of the checkout that are at or above the plugin, by their file."""
    catalogs = {}
    for root in ancestors(folder):
        if is_inside(root, top) and os.path.isfile(file := f"{root}/{CATALOG}"):
            catalogs[file] = Catalog(new_marketplace("", {"kind": "folder", "location": root}), read_file(file))
    return catalogs


def _lists(catalog: Catalog, file: str, folder: str, name: str, version: str) -> bool:
    """Whether the catalog lists the plugin. Raises if an entry of it says otherwise than the manifest."""
    here = [entry["name"] for entry in _entries_for(catalog, folder)]
    entry = catalog.get(name)
    # A range looks for the tags of the entry's name. One folder may also be listed under further names.
    if here and name not in here:
        difference = f"calls the plugin `{here[0]}`, but its manifest says `{name}`"
    elif entry and not here and isinstance(entry.get("source"), str):
        difference = f"has `{name}` in `{entry['source']}`, which is not this folder"
    elif entry and entry.get("version", version) != version:
        difference = f"has `{name}` at version `{entry['version']}`, but its manifest says `{version}`"
    else:
        return entry is not None
    raise PiplugError("bad-catalog", f"`{file}` {difference}", "Make the two agree, and commit that")


def _entries_for(catalog: Catalog, folder: str) -> Iterator[Json]:
    for entry in catalog.entries.values():
        try:
            source = read_entry(catalog, entry).request.source
        except PiplugError:
            continue  # `validate` reports it.
        if (root := working_folder(source)) and is_same_folder(os.path.join(root, source.get("path", "")), folder):
            yield entry


def _committed(checkout: Checkout, catalogs: list[str]) -> str:
    """The current commit, which must hold the plugin and its catalogs as they are on disk."""
    if paths := checkout.uncommitted(".", *catalogs):
        message = f"The tag would lack the uncommitted changes to {text.listing(paths, 5)}"
        raise PiplugError("conflict", message, "Commit them, or have git ignore them")
    # A manifest may also be a link, or lie behind one.
    manifest = os.path.relpath(os.path.realpath(f"{checkout.folder}/{MANIFEST}"), checkout.folder)
    if not (commit := checkout.object_id("HEAD")) or not checkout.object_id(f"{commit}:./{manifest}"):
        raise PiplugError(
            "conflict", f"The tag would lack `{MANIFEST}`, which git ignores", "Commit it with `git add -f`"
        )
    return commit
