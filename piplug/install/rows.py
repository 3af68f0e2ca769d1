"""Plugins and changes as the rows of a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from piplug.claude.config import ClaudeInstall
from piplug.model.records import PackageChanges, Record, Release, package_lock
from piplug.results import OccasionalKeys, PluginRow, ReleaseRow
from piplug.sources.identity import spec_of
from piplug.sources.registry import is_linked
from piplug.store.layout import Layout

if TYPE_CHECKING:
    from piplug.resolve.changes import Change


def version_label(release: Release) -> str:
    """The shortest text that tells a person which version this is."""
    if is_linked(release["source"]):
        return release["version"] or ""
    pin = release["pin"]
    commit = pin.get("commit", "")
    exact = pin["ref"] if pin.get("ref", commit) != commit else (commit or release["digest"][7:])[:7]
    version = release["version"]
    return exact if not version else version if exact.endswith(version) else f"{version} ({exact})"


def package_changes(old: Release | None, new: Release) -> PackageChanges | None:
    """`None` if neither has Node packages. Those for other platforms are named only if nothing else differs."""
    before, after = package_lock(old) if old else {}, package_lock(new)
    if not (before or after):
        return None
    from piplug.model.package_pins import compare_pins, read_pins
    from piplug.packages.platforms import for_this_machine

    everywhere = [read_pins(before), read_pins(after)]
    here = [for_this_machine(pins) for pins in everywhere]
    return compare_pins(*(everywhere if before != after and here[0] == here[1] else here))


def release_row(release: Release) -> ReleaseRow:
    pin = release["pin"]
    return {
        "source": spec_of(release),
        "ref": pin.get("ref") or (pin.get("follows") if pin.get("follows") != "HEAD" else None),
        "version": release["version"],
        "commit": pin.get("commit"),
        "sha": release["folder"].partition("/")[2],
        "digest": release["digest"],
        "label": version_label(release),
    }


def plugin_row(layout: Layout, scope: str, record: Record, status: str | None = None) -> PluginRow:
    """Without a `status`, the row says whether the plugin is enabled."""
    origin = record["marketplace"]
    row: PluginRow = {
        "name": record["name"],
        "status": status or ("enabled" if record["enabled"] else "disabled"),
        "enabled": record["enabled"] and status != "removed",
        "origin": "piplug",
        "scope": scope,
        **release_row(record),
        **OccasionalKeys(),  # mypy wants every optional key accounted for next to a `**`
        "path": layout.tree(record["folder"]),
        "marketplace": origin["name"] if origin else None,
        "subfolder": record["source"].get("path"),
        "unpinned": record["pin"].get("unpinned", False),
        "held": record["held"],
        "auto": record["auto"],
        "dependencies": list(dict.fromkeys(dependency["name"] for dependency in record["inventory"]["dependencies"])),
        "disabled_components": record["off"],
    }
    if is_linked(record["source"]):
        return {**row, "linked": True, "path": record["source"]["location"], "sha": None, "digest": None}
    return row


def change_row(layout: Layout, scope: str, change: Change) -> PluginRow:
    result = plugin_row(layout, scope, change.record, change.status)
    if is_linked(change.record["source"]):  # The recorded version may be long out of date.
        result["version"], result["label"] = None, ""
    if change.before and change.status in ("updated", "rolled-back"):
        result["previous"] = release_row(change.before)
    if change.error:
        result["error"] = change.error.to_json()
    return result


def claude_row(install: ClaudeInstall) -> PluginRow:
    return {
        "name": install.name,
        "status": "enabled" if install.enabled else "disabled",
        "enabled": install.enabled,
        "origin": "claude",
        "scope": install.scope,
        "source": install.spec,
        "ref": None,
        "version": install.version,
        "commit": install.commit,
        "sha": install.commit,
        "digest": None,
        "label": install.version or "",
        "path": install.path,
        "marketplace": install.marketplace,
        "dependencies": [],
    }
