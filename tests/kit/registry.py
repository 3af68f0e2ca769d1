"""An npm registry on loopback."""

from __future__ import annotations

import base64
import hashlib
import json
from typing import Any
from urllib.parse import unquote

from kit.archives import tarball
from kit.plugin import Plugin
from kit.server import Reply, Request, Server


def digests(data: bytes) -> dict[str, str]:
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
    return {"integrity": integrity, "shasum": hashlib.sha1(data).hexdigest()}


class Registry(Server):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.packages: dict[str, dict[str, Any]] = {}

    def publish(
        self, plugin: Plugin, *, package: str = "", tag: str = "latest", data: bytes | None = None, **fields: Any
    ) -> dict[str, Any]:
        """Publish exactly the plugin's files, or `data`. Returns the version's record, which a test may alter."""
        package = package or plugin.name
        data = tarball(plugin) if data is None else data
        dist = {"tarball": self.put(f"{package}/-/{plugin.name}-{plugin.version}.tgz", data), **digests(data)}
        document = self.packages.setdefault(package, {"name": package, "dist-tags": {}, "versions": {}})
        document["versions"][plugin.version] = {"name": package, "version": plugin.version, "dist": dist, **fields}
        if tag:
            document["dist-tags"][tag] = plugin.version
        return document["versions"][plugin.version]

    def answer(self, request: Request) -> Reply:
        if document := self.packages.get(unquote(request.path[1:])):
            if "install-v1" in request.headers.get("Accept", ""):
                document = {key: value for key, value in document.items() if key != "time"}
            return Reply(body=json.dumps(document).encode(), headers={"Content-Type": "application/json"})
        return super().answer(request)
