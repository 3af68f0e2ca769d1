"""npm packages: chosen as npm chooses, checked before unpacking, and never run."""

import math
import re
from binascii import b2a_base64
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, NamedTuple

from piplug.errors import PiplugError
from piplug.model.sources import Pin
from piplug.net.addresses import Address, AddressScope, check_encrypted, check_scope, grant, parse_address, split_login
from piplug.net.http import HttpRequest, shown
from piplug.sources.base import Fetcher, Reading
from piplug.sources.download import download
from piplug.sources.npm_settings import Login, NpmSettings
from piplug.sources.npm_specs import is_link, package_source, strongest_hash
from piplug.sources.npm_versions import Packument, as_of, choose, read_packument
from piplug.sources.npmrc import ask_registry, npm_missing
from piplug.sources.requests import SourceRequest
from piplug.sources.tarball import read_tarball
from piplug.store.entries import Entry
from piplug.util import text
from piplug.util.documents import Json, parse_object
from piplug.util.versions import is_semver

MAX_PACKUMENT = 64 << 20
_ABBREVIATED = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
_FULL = "application/json"
_LOGIN = "Put a token for this registry in `~/.npmrc`, as `npm login` does"


class _Registry(NamedTuple):
    url: str
    max_scope: AddressScope
    login: Login | None
    settings: NpmSettings

    def request(self, url: str, accept: str = "*/*") -> HttpRequest:
        own = parse_address(url).origin == parse_address(self.url).origin
        if not own:
            check_encrypted(url, "The registry names this address; ask its operator to use HTTPS")
        login = self.settings.login(url) or (self.login if own else None) or Login()
        secrets = {"Authorization": login.authorization} if login.authorization else None
        max_scope = self.max_scope if own else min(self.max_scope, grant(self.url))
        route = self.settings.route(login)
        url, headers = split_login(url)[0], {"Accept": accept}
        return HttpRequest(url, max_scope, headers, secrets, route=route, login_place="npm's settings")

    def mirrored(self, address: Address) -> str:
        """Where this registry would have the file at another host's `address`."""
        return self.url + address.path.removeprefix(parse_address(self.url).path).lstrip("/")


def _registry(request: SourceRequest, fetcher: Fetcher) -> _Registry:
    settings = fetcher.memo.get("npmrc", NpmSettings)
    url, max_scope = settings.scope_registry(request.source["location"]), AddressScope.ANY
    if not url and (url := request.source["location"] if is_link(request.source) else request.source.get("registry")):
        check_scope(url, max_scope := request.max_scope)
        check_encrypted(url)
    url = (url or fetcher.memo.get("npm registry", lambda: settings.registry)).rstrip("/") + "/"
    if not re.match(r"(?i)https?://", url):
        raise PiplugError("bad-config", f"The npm registry `{shown(url)}` is not an HTTP address", "Check `~/.npmrc`")
    return _Registry(split_login(url)[0], max_scope, settings.login(url), settings)


def _packument(request: SourceRequest, fetcher: Fetcher) -> Packument:
    registry, package = _registry(request, fetcher), request.source["location"]
    url = registry.url + package.replace("/", "%2f")
    # The abbreviated form has no dates.
    forms = (_FULL,) if registry.settings.cutoff(package) else (_ABBREVIATED, _FULL)

    def get() -> Packument:
        for accept in forms:
            try:
                data = fetcher.http.document(registry.request(url, accept), _LOGIN, MAX_PACKUMENT)
            except PiplugError as error:
                if error.code != "not-found":
                    raise
                continue
            with suppress(PiplugError, KeyError, AttributeError, TypeError):
                return read_packument(parse_object(data, url, "network"))
            raise PiplugError("network", f"`{url}` did not answer with a package", "Check `registry` in `~/.npmrc`")
        raise PiplugError("not-found", f"The registry has no package `{package}`", "Check the name, and your access")

    return fetcher.memo.get(("packument", url), get)


def _version(document: Packument, request: SourceRequest, settings: NpmSettings) -> str:
    package = request.source["location"]
    cutoff = settings.cutoff(package)
    newest = choose(document, request.ref, settings.default_tag)
    if version := choose(document, request.ref, settings.default_tag, cutoff.time) if cutoff else newest:
        return version
    if cutoff and newest:
        message = f"`{package}@{newest}` is newer than npm's setting `{cutoff.setting}` allows"
        hint = f"Choose an older version, or exempt it with `min-release-age-exclude[]={package}` in `~/.npmrc`"
        raise PiplugError("not-found", message, hint)
    known = [*document.tags, *reversed(document.versions)]
    message = f"No version of `{package}` matches `{request.ref or '*'}`"
    raise PiplugError("not-found", message, f"The registry has {text.listing(known) or 'none'}")


def integrity_of(release: Json, label: str) -> str:
    dist = release["dist"] if isinstance(release.get("dist"), dict) else {}
    integrity = strongest_hash(str(dist.get("integrity")))
    if not integrity and re.fullmatch(r"[0-9a-fA-F]{40}", shasum := str(dist.get("shasum"))):
        integrity = f"sha1-{_base64(bytes.fromhex(shasum))}"
    if integrity and isinstance(dist.get("tarball"), str):
        return integrity
    raise PiplugError("integrity", f"The registry gives no checksum for `{label}`", "Tell the registry's operator")


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    package = request.source["location"]
    if is_link(request.source):
        file, checksum = download(fetcher, _registry(request, fetcher).request(package), "sha512", _LOGIN)
        file.close()
        return {"checksum": f"sha512-{_base64(checksum)}", "unpinned": request.rule == "entry"}
    document = _packument(request, fetcher)
    version = _version(document, request, _registry(request, fetcher).settings)
    pin: Pin = {"ref": version, "checksum": integrity_of(document.versions[version], f"{package}@{version}")}
    if not (request.ref and is_semver(request.ref.lstrip("=v"))):
        if request.ref:
            pin["follows"] = request.ref
        if request.rule == "entry":
            pin["unpinned"] = True
    return pin


def _tarball_url(request: SourceRequest, version: str, fetcher: Fetcher) -> str:
    package = request.source["location"]
    if not (release := _packument(request, fetcher).versions.get(version)):
        raise PiplugError("not-found", f"The registry no longer has `{package}@{version}`", "Choose another version")
    integrity_of(release, package)
    url = split_login(release["dist"]["tarball"])[0]
    if not re.match(r"(?i)https?://", url):
        raise PiplugError(
            "unsafe-address", f"The tarball of `{package}` is not on HTTPS", "Tell the registry's operator"
        )
    return url


def _default_registry(fetcher: Fetcher) -> str | None:
    return fetcher.memo.get("npm default registry", lambda: ask_registry(default=True))


def _may_leave_mirror(error: PiplugError, address: Address, fetcher: Fetcher) -> bool:
    """npm takes its default registry's tarballs only from the mirror, so that a mirror can block a package."""
    if default := _default_registry(fetcher):
        return address.host != parse_address(default).host
    return error.code == "not-found"


def is_hash_of(integrity: str, digest: bytes) -> bool:
    return _base64(digest).rstrip("=") == integrity.partition("-")[2].rstrip("=")


def _checked_download(request: HttpRequest, integrity: str, fetcher: Fetcher, label: str) -> IO[bytes]:
    file, actual = download(fetcher, request, integrity.partition("-")[0], _LOGIN)
    if not is_hash_of(integrity, actual):
        file.close()
        message = f"The download of `{label}` does not match its published checksum"
        raise PiplugError("integrity", message, "Try again; if it still fails, tell the registry's operator")
    return file


def _download(request: SourceRequest, pin: Pin, fetcher: Fetcher, label: str) -> IO[bytes]:
    registry, package = _registry(request, fetcher), request.source["location"]

    def get(url: str) -> IO[bytes]:
        return _checked_download(registry.request(url), pin["checksum"], fetcher, label)

    if is_link(request.source):
        return get(package)
    address = parse_address(url := _tarball_url(request, pin["ref"], fetcher))
    if address.origin == parse_address(registry.url).origin:
        return get(url)
    replaced = registry.settings.values.get("replace-registry-host") or "npmjs"
    if replaced in ("always", address.host):
        return get(registry.mirrored(address))
    # A mirror may pass on its upstream's addresses. The same file is then at the same path on the mirror.
    if replaced == "npmjs" and address.path.startswith(f"/{package}/-/"):
        try:
            return get(registry.mirrored(address))
        except PiplugError as error:
            if not _may_leave_mirror(error, address, fetcher):
                raise
    return get(url)


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    label = shown(request.source["location"]) + (f"@{pin['ref']}" if "ref" in pin else "")
    return read_tarball(_download(request, pin, fetcher, label), label)


def releases_of(package: str, fetcher: Fetcher) -> Packument:
    """What the user's registry has of a package, less the versions that npm's settings hold back."""
    request = SourceRequest(package_source(package))
    settings = _registry(request, fetcher).settings
    cutoff = settings.cutoff(package)
    return as_of(_packument(request, fetcher), settings.default_tag, cutoff.time if cutoff else math.inf)


def download_package(package: str, version: str, integrity: str, fetcher: Fetcher) -> IO[bytes]:
    """From the user's registry. Nearly every registry has one place for a tarball, which saves asking where it is."""
    request, label = SourceRequest(package_source(package)), f"{package}@{version}"
    registry = _registry(request, fetcher)
    usual = f"{registry.url}{package}/-/{package.rpartition('/')[2]}-{version}.tgz"
    try:
        return _checked_download(registry.request(usual), integrity, fetcher, label)
    except PiplugError as error:
        if error.code not in ("not-found", "auth"):
            raise
    return _download(request, {"ref": version, "checksum": integrity}, fetcher, label)


def is_own_registry(package: str, url: str, fetcher: Fetcher) -> bool:
    """Whether a lockfile's address is on the user's registry, or on npm's default one, which stands for that."""
    address = parse_address(url)
    if address.origin == parse_address(_registry(SourceRequest(package_source(package)), fetcher).url).origin:
        return True
    if not (default := _default_registry(fetcher)):
        raise npm_missing()
    return address.host == parse_address(default).host
