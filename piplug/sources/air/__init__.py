"""AIR plugins. One is a list of ids, so reading it means collecting what they name into an ordinary plugin."""

import json
import os
from collections.abc import Iterable

from piplug.errors import PiplugError
from piplug.model.names import to_name
from piplug.model.sources import Pin
from piplug.net.addresses import AddressScope
from piplug.sources import folder, git
from piplug.sources.air.assembly import assemble
from piplug.sources.air.catalog import AirCatalog
from piplug.sources.air.discovery import Loader
from piplug.sources.base import Fetcher, Reading
from piplug.sources.requests import SourceRequest
from piplug.sources.view import View
from piplug.store.entries import Entry
from piplug.util.documents import fingerprint


def _is_folder(request: SourceRequest) -> bool:
    """Else a repository holds the catalog. A checkout's committed files are written as `file://`."""
    return os.path.isabs(request.source["location"])


def view(request: SourceRequest, pin: Pin, fetcher: Fetcher) -> View:
    return folder.view(request, pin, fetcher) if _is_folder(request) else git.view(request, pin, fetcher)


def load(request: SourceRequest, pin: Pin, fetcher: Fetcher) -> AirCatalog:
    """`pin["includes"]` holds the commit of each `github://` address; one that is not there is resolved now."""

    def open_github(repo: str, ref: str | None, commit: str | None) -> tuple[View, Pin]:
        inner = SourceRequest({"kind": "git", "location": f"github:{repo}"}, ref, commit, "entry", AddressScope.PUBLIC)
        fetcher.vet(inner.source)
        found = git.resolve(inner, fetcher)
        return git.view(inner, found, fetcher), found

    source = request.source
    key = ("air", source["location"], source.get("path"), fingerprint(pin.get("commit"), pin.get("includes")))
    return fetcher.memo.get(
        key, lambda: Loader(open_github, pin.get("includes", {})).load(view(request, pin, fetcher), source)
    )


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    pin = folder.resolve(request, fetcher) if _is_folder(request) else git.resolve(request, fetcher)
    catalog = load(request, pin, fetcher)
    if catalog.includes:
        pin = {**pin, "includes": dict(sorted(catalog.includes.items()))}
    return {**pin, "unpinned": True} if catalog.unpinned else pin


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    catalog = load(request, pin, fetcher)
    if "select" not in request.source:
        raise PiplugError("invalid-spec", "An AIR source needs a plugin's id", "Write it after `#`")
    return assemble(catalog, catalog.plugin(request.source["select"]), reading)


def as_marketplace(request: SourceRequest, pin: Pin, fetcher: Fetcher) -> bytes:
    """The catalog's plugins as a `marketplace.json`."""
    catalog = load(request, pin, fetcher)
    entries = [
        {
            **{field: plugin.entry[field] for field in ("description", "version", "keywords") if field in plugin.entry},
            "name": to_name(catalog.spelling(plugin)),
            "source": {"source": "air", "select": catalog.spelling(plugin)},
        }
        for plugin in catalog.artifacts["plugins"].values()
    ]
    return json.dumps({"name": catalog.name, "plugins": entries}, indent=1).encode()
