"""What a person types after `add` or `marketplace add`."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.sources import Source, SourceKind
from piplug.names import NAME
from piplug.net.addresses import parse_address, split_login, split_signature
from piplug.secrets import redact
from piplug.util.paths import inside, join

SHORTHAND = r"[A-Za-z0-9][\w.-]*/(?!\.\.?(?:@|#|$))[\w.-]+"
_FORMS = "Give `owner/repo`, a git address, `./folder`, `name@marketplace`, `npm:package` or a `.zip`"


class Direct(NamedTuple):
    source: Source
    ref: str | None = None
    login: str = ""


class Listed(NamedTuple):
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


def parse_spec(spec: str, cwd: str, *, must_exist: bool = True) -> Direct | Listed:
    spec = spec.strip()
    if not spec.isprintable():
        raise invalid(spec, "holds a control or invisible character", "Type it again")
    if spec.startswith("npm:"):
        from piplug.sources.npm import parse_package

        return parse_package(spec[4:])
    if spec.startswith("folder:"):
        path = os.path.abspath(os.path.join(cwd, os.path.expanduser(spec[7:])))
        return Direct({"kind": "folder", "location": path})
    if spec.startswith("air:"):
        return _air(spec, cwd, must_exist)
    if re.match(r"(\.\.?|~)([/\\@]|$)|/|[A-Za-z]:[/\\]", spec):
        return _local(spec, cwd, must_exist)
    if listed := re.fullmatch(rf"({NAME})(?:@({NAME}))?", spec):
        return _local(spec, cwd, must_exist) if spec.endswith((".zip", ".json")) else Listed(listed[1], listed[2])
    if short := re.fullmatch(rf"(github:)?({SHORTHAND})/?(?:[@#](.*))?", spec, re.ASCII):
        if must_exist and not short[1] and os.path.exists(os.path.join(cwd, short[2])):
            message = f"`{spec}` could be a path here or a repository on GitHub"
            raise PiplugError("ambiguous", message, f"Write `./{spec}` or `github:{spec}`")
        return _git(f"github:{short[2].removesuffix('.git')}", short[3])
    if spec.startswith("github.com/"):
        return _remote(f"https://{spec}")
    if re.match(r"[^/]{2,}:", spec) and not spec.startswith("github:"):
        return _remote(spec)
    if spec and os.path.exists(os.path.join(cwd, spec)):
        raise invalid(spec, "is a path", f"Write it as `./{spec}`")
    raise invalid(spec)


def _air(spec: str, cwd: str, must_exist: bool) -> Direct:
    location, _, select = spec[4:].partition("#")
    inner = parse_spec(re.sub(r"(\.air/)?(?<=/)air\.json$", "", location), cwd, must_exist=must_exist)
    if not isinstance(inner, Direct) or inner.source["kind"] not in ("git", "folder"):
        raise invalid(spec, "does not name an AIR catalog", "Write `air:./folder#id` or `air:owner/repo@tag#id`")
    source: Source = {**inner.source, "kind": "air"}
    if inner.source["kind"] == "git" and os.path.isabs(source["location"]):
        source["location"] = f"file://{source['location']}"
    return inner._replace(source={**source, "select": select} if select else source)


def _git(location: str, ref: str | None, login: str = "") -> Direct:
    return Direct({"kind": "git", "location": location}, None if ref is None else check_ref(ref), login)


def is_repository(folder: str) -> bool:
    bare = os.path.isfile(os.path.join(folder, "HEAD")) and os.path.isdir(os.path.join(folder, "objects"))
    # A plugin or marketplace that merely holds such files must not pass its own off as history.
    return (bare and not os.path.exists(os.path.join(folder, ".claude-plugin"))) or os.path.exists(
        os.path.join(folder, ".git")
    )


def _local(spec: str, cwd: str, must_exist: bool) -> Direct:
    # A path may hold `@` itself, so the longest reading that exists wins.
    for end in (len(spec), *(at.start() for at in reversed(list(re.finditer("[@#]", spec))))):
        path = os.path.abspath(os.path.join(cwd, os.path.expanduser(spec[:end])))
        if os.path.exists(path):
            break
    else:
        if must_exist:
            raise PiplugError("not-found", f"There is no file or folder `{spec}`", "Check the path")
    ref = spec[end + 1 :] if end < len(spec) else None
    if is_repository(path) or (ref and not os.path.exists(path)):
        return _git(path, ref)
    if ref is not None:
        raise invalid(spec, "has a ref, but is not the top of a git checkout", "Leave out the `@` and what follows")
    suffix = "" if os.path.isdir(path) else os.path.splitext(path)[1].lower()
    kind: SourceKind = "json" if suffix == ".json" else "zip" if suffix == ".zip" else "folder"
    if kind == "folder" and os.path.isfile(path):
        raise invalid(spec, "is a file, but not a `.zip` or a `hooks.json`", "Name the plugin's folder")
    return Direct({"kind": kind, "location": path})


def _remote(spec: str) -> Direct:
    url, login = split_login(spec)
    address = parse_address(url)
    if address.scheme not in ("https", "http", "ssh", "git", "file"):
        raise invalid(spec, f"uses `{address.scheme}`, which piplug does not speak")
    file = re.split(r"[?#]", address.path)[0].lower()
    if address.scheme.startswith("http") and file.endswith((".zip", ".json")):
        url, signature = split_signature(url)
        return Direct({"kind": "zip" if file.endswith(".zip") else "json", "location": url}, None, login or signature)
    page = rf"https://(?:www\.)?github\.com/({SHORTHAND})/(?:tree|commit|releases/tag)/([^/?#]+)([^?#]*).*"
    if pasted := re.fullmatch(page, url):
        from urllib.parse import unquote

        direct = _git(f"github:{pasted[1]}", unquote(pasted[2]), login)
        return direct._replace(source=with_path(direct.source, unquote(pasted[3]).strip("/")))
    start = max(len(url) - len(address.path), 0) if address.scheme != "file" else 7
    if mark := re.search(r"(?<![/:])@|#", url[start:]):
        return _git(url[: start + mark.start()], url[start + mark.end() :], login)
    return _git(url, None, login)
