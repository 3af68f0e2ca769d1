"""Which npm specs piplug takes."""

import re

from piplug.errors import PiplugError
from piplug.model.sources import Source
from piplug.net.addresses import parse_address
from piplug.secrets import redact
from piplug.sources.requests import Direct

_PACKAGE = r"(?:@[A-Za-z0-9][\w.~-]*/)?[A-Za-z0-9][\w.~-]*"
_FORGES = ("github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org", "sr.ht")


def _refuse(spec: str, what: str) -> PiplugError:
    hint = "Name a package on a registry, as in `npm:name@1.2.3`; add a repository or folder without `npm:`"
    return PiplugError("invalid-spec", f"The npm package `{redact(spec)}` is {what}", hint)


def parse_package(spec: str, version: str | None = None) -> Direct:
    """A registry package with an optional version, range or dist-tag; or an HTTPS link to a tarball."""
    named = re.fullmatch(rf"({_PACKAGE})(?:@(.*))?", spec, re.ASCII)
    if named and not spec.endswith((".tgz", ".tar.gz")):
        target = version or named[2] or ""
        if re.fullmatch(r"[\w.+\-^~<>=*| ]*", target, re.ASCII) and not target.startswith("."):
            return Direct({"kind": "npm", "location": named[1]}, target.strip() or None)
        spec = f"{named[1]}@{target}"
    else:
        target = version or spec
    if target.startswith("npm:"):
        raise _refuse(spec, "an alias")
    if re.match(r"file:|[./~]|[A-Za-z]:\\", target) or re.fullmatch(r"[^:]*\.(tgz|tar\.gz)", target):
        raise _refuse(spec, "a local path")
    if not re.match(r"(?i)https?://", target) or re.search(r"\.git(#|$)", target):
        raise _refuse(spec, "a git address" if re.search(r"[:/]", target) else "not a valid package name or version")
    address = parse_address(target)
    if address.login:
        raise _refuse(spec, "a link with a user name or password")
    if address.scheme != "https":
        raise _refuse(spec, "an unencrypted link")
    if any(f".{address.host.rstrip('.')}".endswith(f".{forge}") for forge in _FORGES):
        raise _refuse(spec, "a tarball on a git host")
    return Direct({"kind": "npm", "location": target})


def is_link(source: Source) -> bool:
    return "://" in source["location"]


def package_source(package: str) -> Source:
    return {"kind": "npm", "location": package}


def strongest_hash(integrity: str) -> str | None:
    """An `integrity` field may list several."""
    values = dict(re.findall(r"(sha\d+)-([A-Za-z0-9+/]+=*)", integrity))
    return next(
        (
            f"{algorithm}-{values[algorithm]}"
            for algorithm in ("sha512", "sha384", "sha256", "sha1")
            if algorithm in values
        ),
        None,
    )
