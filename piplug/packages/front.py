"""The only registry that npm sees while it resolves: a view of the user's registries, served on loopback.

npm clones a repository or downloads an address as soon as any package names one, and most of its versions cannot be
told not to. This view names none, so npm runs no git, reaches no other host, and holds none of the user's logins.
"""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import unquote

from piplug.errors import PiplugError, as_error
from piplug.model.package_pins import NAME, check_count
from piplug.packages.lockfile import Row, has_install_script, is_registry_spec, not_from_registry
from piplug.plugin.needs import Needs, ranges_in
from piplug.sources.base import Fetcher
from piplug.sources.npm import integrity_of, releases_of
from piplug.sources.npm_specs import package_source

_PASSED_ON = ("os", "cpu", "libc", "engines", "deprecated", "peerDependenciesMeta")


class Front:
    def __init__(self, needs: Needs, fetcher: Fetcher) -> None:
        self.url = ""
        self.errors: dict[str, PiplugError] = {}  # why a package that npm asked for was not served
        self._needs = needs
        self._fetcher = fetcher
        self._key = os.urandom(16).hex()  # Other users of this machine can reach the port.
        self._stand_ins: dict[str, tuple[str, str, str]] = {}
        self._asked: set[str] = set()

    @contextmanager
    def serving(self) -> Iterator[None]:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = answer(self.path)
                with suppress(OSError):  # npm has given up.
                    self.send_response(200 if body else 404)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Cache-Control", "no-store")
                    self.end_headers()
                    self.wfile.write(body or b"{}")

            def log_message(self, *_: object) -> None:
                pass

        with _Server(("127.0.0.1", 0), Handler) as server:
            self.url = f"http://127.0.0.1:{server.server_address[1]}/{self._key}/"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    def _answer(self, path: str) -> bytes | None:
        name = unquote(path).removeprefix(f"/{self._key}/")
        if not re.fullmatch(NAME, name):
            return None
        try:
            return json.dumps(self._document(name)).encode()
        except (PiplugError, OSError) as error:
            self.errors[name] = as_error(error)
        return None

    def _document(self, name: str) -> Row:
        if name in self._stand_ins:
            raise not_from_registry(*self._stand_ins[name])
        self._asked.add(name)
        check_count(len(self._asked))
        self._fetcher.vet(package_source(name))
        versions, tags, _ = releases_of(name, self._fetcher)
        releases = {version: self._release(name, version, release) for version, release in versions.items()}
        return {"name": name, "dist-tags": tags, "versions": releases}

    def _release(self, name: str, version: str, release: Row) -> Row:
        """With no word of bundled packages or a shrinkwrap, for which npm would download the tarball."""
        label = f"{name}@{version}"
        dist = {"tarball": f"{self.url}{name}/-/{version}.tgz"}
        with suppress(PiplugError):  # It is refused later, if it is chosen.
            dist["integrity"] = integrity_of(release, label)
        is_bundled = _bundled_in(release)
        view = {field: release[field] for field in _PASSED_ON if field in release}
        for field in ("dependencies", "optionalDependencies", "peerDependencies"):
            view[field] = dict(
                self._edge(label, other, wanted)
                for other, wanted in ranges_in(release, field).items()
                if not (is_bundled(other) or self._needs.is_lent(other, shared=field == "peerDependencies"))
            )
        return {**view, "name": name, "version": version, "dist": dist, "hasInstallScript": has_install_script(release)}

    def _edge(self, label: str, name: str, wanted: str) -> tuple[str, str]:
        """What is not from a registry becomes a package that does not exist, so an optional one is passed over."""
        if is_registry_spec(name, wanted):
            return name, wanted
        stand_in = f"refused-{self._key[:8]}-{hash((label, name)) & 0xFFFFFFFFFFFF:x}"
        self._stand_ins[stand_in] = f"`{label}`", name, wanted
        return stand_in, "*"


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


def _bundled_in(release: Row) -> Callable[[str], bool]:
    bundled = release.get("bundleDependencies") or release.get("bundledDependencies")
    if bundled is True:
        bundled = list(ranges_in(release, "dependencies"))
    return lambda name: isinstance(bundled, list) and name in bundled
