"""A git host on loopback: smart HTTP in front of the real `git upload-pack`."""

from __future__ import annotations

import os
import ssl
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kit.marketplace import Marketplace
from kit.plugin import Plugin
from kit.repo import Repo
from kit.server import Reply, Request, Server


class GitHost(Server):
    """Serves each repository and file below `root` at its relative path.

    By default it allows protocol v2, filters and fetch by SHA, as the large hosts do. `delay_ms` stands in for a
    network: each request waits that long, and each new connection twice that (TCP, then TLS).
    """

    def __init__(
        self,
        root: Path,
        port: int = 0,
        delay_ms: float = 0,
        *,
        authorization: str = "",
        tls: ssl.SSLContext | None = None,
        v2: bool = True,
        filters: bool = True,
        by_sha: bool = True,
    ) -> None:
        super().__init__(port, delay_ms, authorization=authorization, tls=tls)
        self.root = root.resolve()
        self.v2 = v2
        self.filters = filters
        self.by_sha = by_sha

    def repo(self, path: str) -> Repo:
        """An empty repository, which a `Cli` reaches as `<path>` on GitHub and as `https://git.test/<path>`."""
        return Repo(self.root / path, f"https://git.test/{path}")

    def publish(self, content: Plugin | Marketplace) -> Repo:
        """A new repository `acme/<name>` with one commit. A plugin is tagged with its version."""
        repo = self.repo(f"acme/{content.name}")
        repo.commit(content, tag=f"v{content.version}" if isinstance(content, Plugin) else "")
        return repo

    def publish_many(self, count: int) -> list[str]:
        """That many plugins, each in a repository of its own. Returns their paths."""
        return [self.publish(Plugin(f"plugin-{n}").skill()).url.partition(".test/")[2] for n in range(count)]

    def answer(self, request: Request) -> Reply:
        path = unquote(urlsplit(request.path).path)
        if path.endswith("/info/refs"):
            return self.upload_pack(path.removesuffix("/info/refs"), request, "advertisement")
        if request.method == "POST":
            return self.upload_pack(path.removesuffix("/git-upload-pack"), request, "result")
        if (file := self.locate(path)) and file.is_file():
            return Reply(body=file.read_bytes())
        return super().answer(request)

    def locate(self, path: str) -> Path | None:
        if ".." in path.split("/"):
            return None
        candidates = (self.root / name.lstrip("/") for name in (path, path + ".git", path.removesuffix(".git")))
        return next((found for found in candidates if found.exists()), None)

    def upload_pack(self, path: str, request: Request, kind: str) -> Reply:
        if not (repo := self.locate(path)):
            return Reply(404)
        headers = {"Content-Type": f"application/x-git-upload-pack-{kind}"}
        if not self.by_sha and (hidden := unadvertised(repo, request.body)):
            error = b"ERR upload-pack: not our ref " + hidden
            return Reply(body=b"%04x%s" % (len(error) + 4, error), headers=headers)
        command = [
            "git",
            *("-c", f"uploadpack.allowFilter={self.filters}"),
            *("-c", f"uploadpack.allowAnySHA1InWant={self.by_sha}"),
            *("upload-pack", "--stateless-rpc"),
            *(["--advertise-refs"] if kind == "advertisement" else []),
            repo,
        ]
        env = {"PATH": os.environ["PATH"], "GIT_PROTOCOL": request.headers.get("Git-Protocol", "") if self.v2 else ""}
        output = subprocess.run(command, input=request.body, env=env, capture_output=True).stdout
        banner = b"001e# service=git-upload-pack\n0000" if kind == "advertisement" else b""
        return Reply(body=banner + output, headers=headers) if output or not banner else Reply(404)


def unadvertised(repo: Path, request: bytes) -> bytes | None:
    """A wanted id that no ref names. Over HTTP git serves reachable ones whatever its settings; some hosts do not."""
    refs = subprocess.run(["git", "show-ref", "--head"], cwd=repo, capture_output=True).stdout
    return next((part[:40] for part in request.split(b"want ")[1:] if part[:40] not in refs), None)


class AzureHost(GitHost):
    """Speaks only protocol 0, and refuses a fetch that offers no `multi_ack`, as Azure DevOps does."""

    def __init__(self, root: Path, **options) -> None:
        super().__init__(root, v2=False, filters=False, **options)

    def answer(self, request: Request) -> Reply:
        if request.method == "POST" and b" multi_ack" not in request.body:
            return Reply(400, b"TF401041: Clients must support multi-ack.")
        return super().answer(request)
