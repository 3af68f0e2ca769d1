"""How sources are compared and shown. Consent tokens and data folders derive from identities, so keep them stable."""

from piplug.model.records import Marketplace, Release
from piplug.model.sources import Origin, Pin, Source
from piplug.sources.registry import kind_of
from piplug.util.documents import fingerprint


def identity(source: Source) -> list[str]:
    location = kind_of(source).canonical_location(source)
    return [source["kind"], location, source.get("path", ""), source.get("registry", ""), source.get("select", "")]


def same_catalog(one: Marketplace, other: Marketplace) -> bool:
    return (identity(one["source"]), one["ref"]) == (identity(other["source"]), other["ref"])


def provenance(source: Source, origin: Origin | None) -> list[str]:
    """Who supplies a plugin. A marketplace may move an entry's files and remain its supplier."""
    return [*identity(origin["source"]), origin["plugin"]] if origin else identity(source)


def supplier(release: Release) -> list[str]:
    return provenance(release["source"], release["marketplace"])


def spell(source: Source) -> str:
    """The source as a spec."""
    return kind_of(source).spell(source)


def spell_with_path(source: Source) -> str:
    return f"{spell(source)} ({source['path']})" if "path" in source else spell(source)


def spec_of(release: Release) -> str:
    origin = release["marketplace"]
    return f"{origin['plugin']}@{origin['name']}" if origin else spell(release["source"])


def pin_key(source: Source, pin: Pin, entry: object) -> str | None:
    """`None` for a source with no versions. The entry counts, since it decides which submodules are fetched."""
    version = pin.get("commit") or pin.get("checksum")
    return fingerprint(identity(source), version, pin.get("includes"), entry or {}) if version else None
