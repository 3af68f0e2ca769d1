"""Which version of a package npm would choose. Unlike npm, it does not weigh `engines`."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

from piplug.util.documents import Json
from piplug.util.versions import highest, is_range, is_semver


class Packument(NamedTuple):
    """What a registry knows of one package."""

    versions: dict[str, Json]
    tags: dict[str, str]
    times: dict[str, str]  # when each version was published; only the full document has them


def read_packument(document: Json) -> Packument:
    """Versions that the registry's own policy restricts are left out."""
    restricted = (document.get("policyRestrictions") or {}).get("versions") or ()
    versions = {
        version: release
        for version, release in document["versions"].items()
        if isinstance(release, dict) and version not in restricted
    }
    tags = {tag: str(version) for tag, version in document.get("dist-tags", {}).items()}
    times = document["time"] if isinstance(document.get("time"), dict) else {}
    return Packument(versions, tags, {version: str(time) for version, time in times.items() if time})


def parse_time(spelling: str) -> float | None:
    """An ISO 8601 time. As in JavaScript, a bare date is in UTC, and a time with no zone is local."""
    try:
        moment = datetime.fromisoformat(spelling)
        return (moment if ":" in spelling else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def _is_old_enough(published: str | None, before: float) -> bool:
    """npm allows a version that has no date, but not one whose date it cannot read."""
    if not published or before == math.inf:
        return True
    moment = parse_time(published)
    return moment is not None and moment <= before


def choose(document: Packument, wanted: str | None, default_tag: str, before: float = math.inf) -> str | None:
    """`wanted` is a version, a range or a dist-tag. Versions published after the time `before` are passed over."""
    allowed = [version for version in document.versions if _is_old_enough(document.times.get(version), before)]
    wanted = wanted or "*"
    if is_semver(exact := wanted.lstrip("=v").partition("+")[0]):
        return exact if exact in allowed else None
    if not is_range(wanted):
        if (tagged := document.tags.get(wanted)) not in document.versions:
            return None
        if tagged in allowed:
            return tagged
        wanted = f"<={tagged}"
    current = [version for version in allowed if not document.versions[version].get("deprecated")]
    preferred = document.tags.get(default_tag)
    if preferred and preferred in current and (wanted == "*" or highest([preferred], [wanted])):
        return preferred
    return highest(current, [wanted]) or highest(allowed, [wanted])


def as_of(document: Packument, default_tag: str, before: float) -> Packument:
    """Without the versions published after the time `before`, and with `latest` standing for `default_tag`."""
    versions = {v: release for v, release in document.versions.items() if _is_old_enough(document.times.get(v), before)}
    tags = {tag: version for tag, version in document.tags.items() if version in versions}
    for tag in document.tags.keys() - tags.keys():
        if earlier := choose(document, tag, default_tag, before):
            tags[tag] = earlier
    if default_tag in tags:
        tags["latest"] = tags[default_tag]
    return Packument(versions, tags, {})
