"""npm packages: chosen as npm chooses, checked before unpacking, and never run."""

import re
from binascii import b2a_base64
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.model.sources import Pin
from piplug.net.addresses import AddressScope, check_encrypted, check_scope, grant, parse_address, split_login
from piplug.net.http import HttpRequest, shown
from piplug.sources.base import Fetcher, Reading
from piplug.sources.download import Download, download
from piplug.sources.npm_specs import is_link
from piplug.sources.npmrc import NpmSettings
from piplug.sources.requests import SourceRequest
from piplug.sources.tarball import read_tarball
from piplug.store.entries import Entry
from piplug.util import text
from piplug.util.documents import Json, parse_object
from piplug.util.versions import highest, is_range, is_semver

MAX_PACKUMENT = 64 << 20
_ALGORITHMS = ("sha512", "sha384", "sha256", "sha1")
_ABBREVIATED = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
_LOGIN = "Put a token for this registry in `~/.npmrc`, as `npm login` does"


class _Registry(NamedTuple):
    url: str
    max_scope: AddressScope
    authorization: str | None
    settings: NpmSettings

    def request(self, url: str, accept: str = "*/*") -> HttpRequest:
        own = parse_address(url).origin == parse_address(self.url).origin
        if not own:
            check_encrypted(url, "The registry names this address; ask its operator to use HTTPS")
        authorization = self.settings.authorization(url) or (self.authorization if own else None)
        secrets = {"Authorization": authorization} if authorization else None
        max_scope = self.max_scope if own else min(self.max_scope, grant(self.url))
        return HttpRequest(split_login(url)[0], max_scope, {"Accept": accept}, secrets, route=self.settings.route)


def _registry(request: SourceRequest, fetcher: Fetcher) -> _Registry:
    settings = fetcher.memo.get("npmrc", NpmSettings)
    url, max_scope = settings.scope_registry(request.source["location"]), AddressScope.ANY
    if not url and (url := request.source["location"] if is_link(request.source) else request.source.get("registry")):
        check_scope(url, max_scope := request.max_scope)
        check_encrypted(url)
    url = (url or fetcher.memo.get("npm registry", lambda: settings.registry)).rstrip("/") + "/"
    if not re.match(r"(?i)https?://", url):
        raise PiplugError("bad-config", f"The npm registry `{shown(url)}` is not an HTTP address", "Check `~/.npmrc`")
    return _Registry(split_login(url)[0], max_scope, settings.authorization(url), settings)


class _Packument(NamedTuple):
    """What a registry knows of one package."""

    versions: dict[str, Json]
    tags: dict[str, str]


def _packument(request: SourceRequest, fetcher: Fetcher) -> _Packument:
    registry, package = _registry(request, fetcher), request.source["location"]
    url = registry.url + package.replace("/", "%2f")

    def get() -> _Packument:
        for accept in (_ABBREVIATED, "application/json"):
            try:
                data = fetcher.http.document(registry.request(url, accept), _LOGIN, MAX_PACKUMENT)
            except PiplugError as error:
                if error.code != "not-found":
                    raise
                continue
            with suppress(PiplugError, KeyError, AttributeError, TypeError):
                document = parse_object(data, url, "network")
                versions = {key: value for key, value in document["versions"].items() if isinstance(value, dict)}
                tags = {key: str(value) for key, value in document.get("dist-tags", {}).items()}
                return _Packument(versions, tags)
            raise PiplugError("network", f"`{url}` did not answer with a package", "Check `registry` in `~/.npmrc`")
        raise PiplugError("not-found", f"The registry has no package `{package}`", "Check the name, and your access")

    return fetcher.memo.get(("packument", url), get)


def _choose(document: _Packument, wanted: str | None) -> str | None:
    versions, tags = document
    if wanted and (is_semver(exact := wanted.lstrip("=v")) or not is_range(wanted)):
        version = exact.partition("+")[0] if is_semver(exact) else tags.get(wanted)
        return version if version in versions else None
    current = [version for version, release in versions.items() if not release.get("deprecated")]
    latest, ranges = tags.get("latest"), [wanted or "*"]
    if latest and latest in current and (ranges == ["*"] or highest([latest], ranges)):
        return latest
    return highest(current, ranges) or highest(versions, ranges)


def _integrity(release: Json, label: str) -> str:
    dist = release["dist"] if isinstance(release.get("dist"), dict) else {}
    values = dict(re.findall(r"(sha\d+)-([A-Za-z0-9+/]+=*)", str(dist.get("integrity"))))
    if re.fullmatch(r"[0-9a-fA-F]{40}", shasum := str(dist.get("shasum"))):
        values.setdefault("sha1", _base64(bytes.fromhex(shasum)))
    for algorithm in _ALGORITHMS:
        if algorithm in values and isinstance(dist.get("tarball"), str):
            return f"{algorithm}-{values[algorithm]}"
    raise PiplugError("integrity", f"The registry gives no checksum for `{label}`", "Tell the registry's operator")


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    package = request.source["location"]
    if is_link(request.source):
        file, checksum = _download(request, {}, fetcher, "sha512")
        file.close()
        return {"checksum": f"sha512-{_base64(checksum)}", "unpinned": request.rule == "entry"}
    document = _packument(request, fetcher)
    if not (version := _choose(document, request.ref)):
        known = [*document.tags, *reversed(document.versions)]
        message = f"No version of `{package}` matches `{request.ref or '*'}`"
        raise PiplugError("not-found", message, f"The registry has {text.listing(known) or 'none'}")
    pin: Pin = {"ref": version, "checksum": _integrity(document.versions[version], f"{package}@{version}")}
    if not (request.ref and is_semver(request.ref.lstrip("=v"))):
        if request.ref:
            pin["follows"] = request.ref
        if request.rule == "entry":
            pin["unpinned"] = True
    return pin


def _download(request: SourceRequest, pin: Pin, fetcher: Fetcher, algorithm: str) -> Download:
    registry, package = _registry(request, fetcher), request.source["location"]
    get = partial(download, fetcher, algorithm=algorithm, login_hint=_LOGIN)
    if is_link(request.source):
        return get(registry.request(package))
    if not (release := _packument(request, fetcher).versions.get(pin["ref"])):
        raise PiplugError("not-found", f"The registry no longer has `{package}@{pin['ref']}`", "Choose another version")
    _integrity(release, package)
    url = split_login(release["dist"]["tarball"])[0]
    if not re.match(r"(?i)https?://", url):
        raise PiplugError(
            "unsafe-address", f"The tarball of `{package}` is not on HTTPS", "Tell the registry's operator"
        )
    address = parse_address(url)
    # A mirror may pass on its upstream's addresses. The same file is then at the same path on the mirror.
    if address.origin != parse_address(registry.url).origin and address.path.startswith(f"/{package}/-/"):
        try:
            return get(registry.request(registry.url + address.path[1:]))
        except PiplugError as error:
            if error.code != "not-found":
                raise
    return get(registry.request(url))


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    label = shown(request.source["location"]) + (f"@{pin['ref']}" if "ref" in pin else "")
    algorithm, _, expected = pin["checksum"].partition("-")
    file, actual = _download(request, pin, fetcher, algorithm)
    if _base64(actual).rstrip("=") != expected.rstrip("="):
        file.close()
        message = f"The download of `{label}` does not match its published checksum"
        raise PiplugError("integrity", message, "Try again; if it still fails, tell the registry's operator")
    return read_tarball(file, label)
