"""Names of plugins and marketplaces, and how sources are compared and shown."""

from __future__ import annotations

import re

from piplug.errors import PiplugError
from piplug.model.records import Marketplace, Release
from piplug.model.sources import Origin, Source

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
STARTER = "starter"


def is_name(name: str) -> bool:
    return bool(re.fullmatch(NAME, name)) and not re.match(r"(?i)index\.(json|lock)", name) and name[-1] != "."


def check_name(name: str, what: str = "plugin") -> str:
    if not is_name(name):
        raise PiplugError(
            "invalid-name",
            f"`{name}` cannot be the name of a {what}",
            "Choose one with `--name`: up to 100 letters, digits, `.`, `_` and `-`, starting with a letter or digit",
        )
    return name


def clone_url(location: str) -> str:
    return f"https://github.com/{location[7:]}.git" if location.startswith("github:") else location


def repository(location: str) -> str:
    """The same text for every spelling of one repository: HTTPS or SSH, with or without `.git`."""
    address = re.match(r"(?:\w+://)?(?:[^@/]+@)?([^/:]+(?::\d+(?=/))?)[:/]+(.*)", clone_url(location))
    if not address or location.startswith(("/", "file:", ".")):
        return location.removeprefix("file://").rstrip("/")
    host, path = address[1].lower(), address[2].rstrip("/").removesuffix(".git")
    return f"{host}/{path.lower() if host == 'github.com' else path}"


def identity(source: Source) -> list[str]:
    location = repository(source["location"]) if source["kind"] in ("git", "air") else source["location"]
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
    location = source["location"]
    if source["kind"] == "air":
        return f"air:{location}#{source['select']}" if "select" in source else f"air:{location}"
    return f"{source['kind']}:{location}" if source["kind"] in ("npm", "command") else location


def describe(source: Source) -> str:
    return f"{spell(source)} ({source['path']})" if "path" in source else spell(source)


def spec_of(release: Release) -> str:
    origin = release["marketplace"]
    return f"{origin['plugin']}@{origin['name']}" if origin else spell(release["source"])
