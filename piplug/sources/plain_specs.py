"""Specs with no prefix that names their kind: paths, addresses, `owner/repo` and `name@marketplace`."""

import os
import re

from piplug.errors import PiplugError
from piplug.model.names import NAME
from piplug.net.addresses import parse_address, split_git_login, split_login, split_signature
from piplug.sources.locations import SHORTHAND, is_repository
from piplug.sources.requests import Direct, Listed, check_ref, invalid, with_path


def parse_plain_spec(spec: str, cwd: str, *, must_exist: bool) -> Direct | Listed:
    spec = spec.strip()
    if not spec.isprintable():
        raise invalid(spec, "holds a control or invisible character", "Type it again")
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


def _git(location: str, ref: str | None, login: str = "") -> Direct:
    return Direct({"kind": "git", "location": location}, None if ref is None else check_ref(ref), login)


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
    kind = "json" if suffix == ".json" else "zip" if suffix == ".zip" else "folder"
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
    url, login = split_git_login(spec)
    start = max(len(url) - len(address.path), 0) if address.scheme != "file" else 7
    if mark := re.search(r"(?<![/:])@|#", url[start:]):
        return _git(url[: start + mark.start()], url[start + mark.end() :], login)
    return _git(url, None, login)
