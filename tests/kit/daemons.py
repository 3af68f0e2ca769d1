"""Real servers, each a child process on loopback. `.ci/run` installs them in `.cache/`."""

from __future__ import annotations

import base64
import json
import os
import shlex
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx

from kit.archives import tarball
from kit.cli import Arg, Cli
from kit.pi_program import CACHE, node
from kit.plugin import Plugin
from kit.registry import digests
from kit.tls import Authority

SERVERS = CACHE / "servers"
# Gitea refuses to run as root, and sshd and nginx as root need system accounts. In a user namespace root looks like
# an ordinary user who owns root's files.
AS_USER = ["unshare", "--user", "--map-user=65534", "--map-group=65534"] if os.getuid() == 0 else []
START_SECONDS = 90


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run(*command: Arg, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Daemon:
    """A subclass writes its settings in `folder` and sets `command`."""

    title: str
    program: Path
    unprivileged = False
    command: list[Arg]

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.ports = [self.port]
        self.log = folder / "output.log"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}

    @classmethod
    def obstacle(cls) -> str | None:
        """Why this machine cannot run the server, if it cannot."""
        if not cls.program.exists():
            return f"{cls.title} is not installed; .ci/run installs it"
        if cls.unprivileged and subprocess.run(["env", *AS_USER, "true"], capture_output=True).returncode:
            return f"{cls.title} needs a user other than root, or user namespaces"
        return None

    def start(self) -> Self:
        command = [*AS_USER, *self.command] if self.unprivileged else self.command
        with self.log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.env, start_new_session=True, **streams)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not all(map(listens, self.ports)):
                starting = self.process.poll() is None and time.monotonic() < deadline
                assert starting, f"{self.title} did not start:\n{self.log.read_text()}"
                time.sleep(0.02)
            self.prepare()
        except BaseException:
            self.stop()
            raise
        return self

    def prepare(self) -> None:
        """Runs once the server listens."""

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class GitDaemon(Daemon):
    """`git daemon` with its default limit of 32 connections. `<url>/<path>` is the repository `root/<path>`."""

    title = "git daemon"

    def __init__(self, folder: Path, root: Path) -> None:
        super().__init__(folder)
        root.mkdir(exist_ok=True)
        self.url = f"git://127.0.0.1:{self.port}"
        self.command = ["git", "daemon", "--listen=127.0.0.1", f"--port={self.port}", "--verbose"]
        self.command += ["--export-all", f"--base-path={root}"]


class Nginx(Daemon):
    """Ends TLS in front of `upstream`. Past `rate` requests a second and a `burst` it answers `limit_status`.

    `directives` go in the `server` block, such as `ssl_verify_client on;` or `add_header Retry-After 1 always;`.
    """

    title = "nginx"
    program = SERVERS / "sbin" / "nginx"
    unprivileged = True

    def __init__(
        self,
        folder: Path,
        upstream: str,
        authority: Authority,
        *,
        rate: int = 0,
        burst: int = 0,
        limit_status: int = 429,
        directives: str = "",
    ) -> None:
        super().__init__(folder)
        self.url = f"https://127.0.0.1:{self.port}"
        zone = limit = ""
        if rate:
            zone = f"limit_req_zone $binary_remote_addr zone=all:1m rate={rate}r/s;"
            limit = f"limit_req zone=all burst={burst} nodelay;" if burst else "limit_req zone=all;"
        scratch = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "scgi", "uwsgi"))
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; error_log stderr;
            events {{}}
            http {{
                {scratch}
                log_format statuses $status; access_log statuses.log statuses;
                {zone}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate "{authority.server_file}"; ssl_certificate_key "{authority.server_file}";
                    ssl_client_certificate "{authority.file}";
                    {limit} limit_req_status {limit_status};
                    {directives}
                    location / {{
                        proxy_pass {upstream};
                        proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;
                    }}
                }}
            }}
        """)
        self.command = [self.program, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]

    def statuses(self) -> list[int]:
        """The status of each answer so far."""
        return [int(status) for status in (self.folder / "statuses.log").read_text().split()]


def make_key(path: Path) -> str:
    """Write a private SSH key, and return the public one."""
    run(SERVERS / "bin" / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "tests", "-f", path)
    return path.with_suffix(".pub").read_text()


def ssh_command(folder: Path, port: int, host_key: str, key: Path) -> str:
    """The real ssh, for a shell. It knows one host and one key, and reads nothing from the real home folder."""
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}")
    (folder / "ssh_config").write_text(f"""
        IdentityFile "{key}"
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile "{folder / "known_hosts"}"
        StrictHostKeyChecking yes
    """)
    return shlex.join([str(SERVERS / "bin" / "ssh"), "-F", str(folder / "ssh_config")])


class Sshd(Daemon):
    """OpenSSH with one user, `git`, whose home is `root`. `<url>/<path>` is the repository `root/<path>`.

    `ssh` is a command that logs in, as for `core.sshCommand`.
    """

    title = "OpenSSH"
    program = SERVERS / "bin" / "sshd"
    unprivileged = True

    def __init__(self, folder: Path, root: Path) -> None:
        super().__init__(folder)
        root.mkdir(exist_ok=True)
        self.url = f"ssh://git@127.0.0.1:{self.port}{root}"
        make_key(folder / "user")
        self.ssh = ssh_command(folder, self.port, make_key(folder / "host"), folder / "user")
        uid, gid = (65534, 65534) if AS_USER else (os.getuid(), os.getgid())
        (folder / "passwd").write_text(f"git:x:{uid}:{gid}::{root}:/bin/sh\n")
        (folder / "group").write_text(f"git:x:{gid}:\n")
        self.env |= {
            "LD_PRELOAD": str(SERVERS / "lib" / "libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(folder / "group"),
        }
        (folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey "{folder / "host"}"
            AuthorizedKeysFile "{folder / "user.pub"}"
            AuthenticationMethods publickey
            AcceptEnv GIT_PROTOCOL
            DisableForwarding yes
            PerSourcePenalties no
            PidFile none
            StrictModes no
        """)
        self.command = [self.program, "-D", "-e", "-f", folder / "sshd_config"]

    def admit(self, cli: Cli) -> None:
        """Make `ssh` on that machine log in here."""
        cli.stub("ssh", f'exec {self.ssh} "$@"')


class Verdaccio(Daemon):
    """A private npm registry with no uplink. Reading needs `token`, or `user` and `password`."""

    title = "Verdaccio"
    program = CACHE / "verdaccio" / "node_modules" / "verdaccio" / "bin" / "verdaccio"
    user = "reader"
    password = "correct-horse"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {
            "storage": "storage",
            "auth": {"htpasswd": {"file": "htpasswd", "algorithm": "sha1"}},
            "packages": {"**": {"access": "$authenticated", "publish": "$authenticated"}},
            "web": {"enable": False},
        }
        (folder / "config.yaml").write_text(json.dumps(settings))
        self.command = [node(), self.program, "-c", folder / "config.yaml", "-l", f"127.0.0.1:{self.port}"]

    def prepare(self) -> None:
        login = {"name": self.user, "password": self.password}
        reply = httpx.put(f"{self.url}/-/user/org.couchdb.user:{self.user}", json=login, trust_env=False, timeout=60)
        self.token = reply.raise_for_status().json()["token"]

    def publish(self, plugin: Plugin, *, tag: str = "latest") -> None:
        name, version = plugin.name, plugin.version
        record = plugin.read_json("package.json", {}) | {"name": name, "version": version}
        data = tarball(plugin.json("package.json", record))
        file = f"{name}-{version}.tgz"
        document = {
            "name": name,
            "dist-tags": {tag: version},
            "versions": {version: record | {"dist": {"tarball": f"{self.url}/{name}/-/{file}", **digests(data)}}},
            "_attachments": {file: {"data": base64.b64encode(data).decode(), "length": len(data)}},
        }
        login = (self.user, self.password)
        httpx.put(f"{self.url}/{name}", json=document, auth=login, trust_env=False, timeout=60).raise_for_status()
