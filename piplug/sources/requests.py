"""What a source is asked for, and the checks on the parts of a request."""

import re
from typing import Literal, NamedTuple

from piplug.errors import PiplugError
from piplug.model.sources import Source
from piplug.net.addresses import AddressScope
from piplug.secrets import redact
from piplug.util.paths import inside, join

_FORMS = "Give `owner/repo`, a git address, `./folder`, `name@marketplace`, `npm:package` or a `.zip`"


class SourceRequest(NamedTuple):
    """A request that may move: a tag, a range, a branch, or whatever is latest."""

    source: Source
    ref: str | None = None
    exact: str | None = None  # a commit or checksum; it wins over `ref`
    # Which refs will do. `person`: a tag or commit. `pin`: a branch too, pinned to its commit.
    # `look`: the latest tag, or else the branch. `entry`: whatever a marketplace entry names.
    rule: Literal["person", "pin", "look", "entry"] = "person"
    max_scope: AddressScope = AddressScope.ANY
    name: str | None = None  # the plugin's, which picks among tag series
    login: str = ""  # a login, or a signed `?query`, that was typed inside the address; never stored
    retry: str = ""  # the command that led here, with `{}` where a ref goes
    may_run: bool = False  # a command source runs only once this is set, after consent


class Direct(NamedTuple):
    """A spec that names a source."""

    source: Source
    ref: str | None = None
    login: str = ""


class Listed(NamedTuple):
    """A spec that names a marketplace entry."""

    name: str
    marketplace: str | None


def invalid(spec: str, reason: str = "is not something piplug can install", hint: str = _FORMS) -> PiplugError:
    return PiplugError("invalid-spec", f"`{redact(spec)}` {reason}", hint)


def is_commit(ref: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{40}", ref))


def check_ref(ref: str) -> str:
    if not ref.isprintable() or not re.fullmatch(r"[^ ~^:?*\[\\]{1,255}", ref) or ".." in ref:
        raise invalid(ref, "is not a valid ref", "After `@`, give a tag or a full commit id")
    return ref


def with_path(source: Source, path: str) -> Source:
    if (clean := inside(path)) is None:
        raise PiplugError("unsafe-path", f"The path `{path}` leaves its source", "Give a relative path with no `..`")
    return {**source, "path": join(source.get("path", ""), clean)} if clean else source


def bad_entry(reason: str) -> PiplugError:
    return PiplugError("bad-catalog", f"Its marketplace entry {reason}", "Ask the marketplace's owner to fix the entry")


def marketplace_hint(spec: str) -> PiplugError:
    import shlex

    hint = f"Run `piplug marketplace add {shlex.quote(spec)}`, then add its plugins by name"
    return PiplugError("invalid-spec", f"`{spec}` is a marketplace, not a plugin", hint)
