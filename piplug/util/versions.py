"""Ordering versions, matching npm ranges, and choosing among a repository's tags."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.util import text

MAX_LENGTH = 256
_SEMVER = re.compile(r"(\d{1,18})\.(\d{1,18})\.(\d{1,18})(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?", re.ASCII)
_TAG = re.compile(r"(?:(.+?)(?:--[vV]|[-/_][vV]|@[vV]?|[-/](?=\d+\.)))??[vV]?(\d[\w.+-]{0,100})", re.ASCII)
_NUMBERS = re.compile(r"[vV]?\d+(\.\d+)+")


class Version(NamedTuple):
    """Compares by semver's precedence."""

    numbers: tuple[int, ...]
    stable: bool
    labels: tuple[tuple[int, int | str], ...]


def parse_version(spelling: str) -> Version | None:
    if len(spelling) > MAX_LENGTH:
        return None
    if found := _SEMVER.fullmatch(spelling):
        parts = found[4].split(".") if found[4] else []
        labels = tuple((0, int(part)) if part.isdigit() else (1, part) for part in parts)
        return Version((int(found[1]), int(found[2]), int(found[3])), not parts, labels)
    # Only now: `packaging` takes semver's `1.0.0-1` for a post-release.
    from packaging.version import InvalidVersion
    from packaging.version import Version as Pep440

    try:
        other = Pep440(spelling)
    except InvalidVersion:
        return None
    stage, number = other.pre or (("", other.dev) if other.dev is not None else ("post", other.post))
    numbers = other.release + (0,) * (3 - len(other.release))
    return Version(numbers, not other.is_prerelease, () if number is None else ((1, stage), (0, number)))


def split_tag(tag: str) -> tuple[str, str] | None:
    """A tag's series, which is empty for a plain one, and its version."""
    if _NUMBERS.match(tag) and "@" not in tag:
        return "", tag.lstrip("vV")
    found = _TAG.fullmatch(tag)
    return (found[1] or "", found[2]) if found else None


def _latest(tags: Iterable[tuple[str, str]]) -> str | None:
    # A date or build number such as `20260105` must not outrank a real release.
    ranked = [("." in version, key.stable, key, tag) for tag, version in tags if (key := parse_version(version))]
    return max(ranked)[-1] if ranked else None


def latest_tag(tags: Iterable[str], names: Callable[[], Sequence[str]], whole_repository: bool) -> str | None:
    """The plugin's own series wins, then the plain one. `names` may be slow, so it is asked only if needed."""
    series: dict[str, list[tuple[str, str]]] = {}
    for tag in tags:
        if parts := split_tag(tag):
            series.setdefault(parts[0].lower(), []).append((tag, parts[1]))
    if whole_repository and len(series) == 1:
        return _latest(*series.values())
    own = [name.lower() for name in names()] if series.keys() - {""} else []
    scoped = [key for name in own for key in series if key.rpartition("/")[2] == name]
    for key in (*own, *scoped, ""):
        if best := _latest(series.get(key, ())):
            return best
    if not (newest := [best for members in series.values() if (best := _latest(members))]):
        return None
    raise PiplugError(
        "ambiguous",
        f"The repository has no plain tags and none named after the plugin; its series end in {text.listing(newest)}",
        "Name the tag after `@`, or use `--pin` for the current commit",
    )


def lower_tags(tags: Iterable[str], chosen: str) -> dict[str, bool]:
    """The lower versions in the series of `chosen`, highest first, and whether each has another major number."""

    def rank(tag: str) -> tuple[str, Version] | None:
        parts = split_tag(tag)
        version = parse_version(parts[1]) if parts and "." in parts[1] else None
        return (parts[0].lower(), version) if parts and version else None

    if not (top := rank(chosen)):
        return {}
    lower = [(found[1], tag) for tag in tags if (found := rank(tag)) and found[0] == top[0] and found[1] < top[1]]
    return {tag: version.numbers[0] != top[1].numbers[0] for version, tag in sorted(lower, reverse=True)}


def is_range(spelling: str) -> bool:
    import nodesemver

    return len(spelling) <= MAX_LENGTH and nodesemver.valid_range(spelling, loose=False) is not None


def is_semver(version: str) -> bool:
    return bool(_SEMVER.fullmatch(version))


def highest(versions: Iterable[str], ranges: Sequence[str]) -> str | None:
    """The highest semantic version that fits every range."""
    import nodesemver

    def fits(version: str, spelling: str) -> bool:
        numbers = re.split(r"[-+]", version)[0]
        # The library lets `2.0.0-rc.1` under `<2`, which npm reads as `<2.0.0-0`.
        spelling = re.sub(
            r"<\s*(\d+(?:\.\d+)?)(?![\d.])",
            lambda bound: f"<{numbers}-0" if f"{bound[1]}.0.0".startswith(numbers) else bound[0],
            spelling,
        )
        with suppress(ValueError):  # such as `01.0.0`, which npm does not take for a version
            return bool(nodesemver.satisfies(version, spelling, loose=False))
        return False

    ranked = sorted(((key, v) for v in versions if is_semver(v) and (key := parse_version(v))), reverse=True)
    return next((version for _, version in ranked if all(fits(version, spelling) for spelling in ranges)), None)
