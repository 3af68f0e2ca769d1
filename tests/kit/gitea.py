"""A real Gitea on loopback, where every repository is private."""

from __future__ import annotations

import ssl
from pathlib import Path

import httpx

from kit.cli import Cli
from kit.daemons import AS_USER, SERVERS, Daemon, free_port, make_key, run, ssh_command
from kit.marketplace import Marketplace
from kit.plugin import Plugin
from kit.repo import Repo
from kit.tls import Authority


class Gitea(Daemon):
    """The user `acme` owns everything. `<url>/acme/<name>.git` needs `token`; `<ssh_url>/acme/<name>.git`, `ssh`."""

    title = "Gitea"
    program = SERVERS / "bin" / "gitea"
    unprivileged = True
    user = "acme"

    def __init__(self, folder: Path, authority: Authority) -> None:
        super().__init__(folder)
        self.authority = authority
        ssh_port = free_port()
        self.ports.append(ssh_port)
        self.url = f"https://127.0.0.1:{self.port}"
        self.ssh_url = f"ssh://git@127.0.0.1:{ssh_port}"
        self.public_key = make_key(folder / "user")
        self.ssh = ssh_command(folder, ssh_port, make_key(folder / "host"), folder / "user")
        settings = f"""
            [server]
            PROTOCOL = https
            HTTP_ADDR = 127.0.0.1
            HTTP_PORT = {self.port}
            ROOT_URL = {self.url}/
            CERT_FILE = {authority.server_file}
            KEY_FILE = {authority.server_file}
            START_SSH_SERVER = true
            BUILTIN_SSH_SERVER_USER = git
            SSH_LISTEN_HOST = 127.0.0.1
            SSH_PORT = {ssh_port}
            SSH_SERVER_HOST_KEYS = {folder / "host"}
            [database]
            DB_TYPE = sqlite3
            SQLITE_JOURNAL_MODE = WAL
            [security]
            INSTALL_LOCK = true
            [cron.update_checker]
            ENABLED = false
        """
        (folder / "app.ini").write_text("\n".join(line.strip() for line in settings.splitlines()))
        self.gitea = [self.program, "--work-path", folder, "--config", folder / "app.ini"]
        self.command = [*self.gitea, "web"]

    def prepare(self) -> None:
        account = ["--username", self.user, "--email", "acme@example.test", "--random-password", "--access-token"]
        create = [*AS_USER, *self.gitea, "admin", "user", "create", "--must-change-password=false", *account]
        self.token = run(*create, env=self.env, cwd=self.folder).partition("successfully created...")[2].split()[0]
        self.post("user/keys", title="tests", key=self.public_key)

    def post(self, path: str, **fields: object) -> None:
        trust = ssl.create_default_context(cafile=self.authority.file)
        with httpx.Client(auth=(self.user, self.token), verify=trust, trust_env=False, timeout=60) as client:
            client.post(f"{self.url}/api/v1/{path}", json=fields).raise_for_status()

    def publish(self, content: Plugin | Marketplace) -> Repo:
        """A new private repository with one commit. A plugin is tagged with its version. `push` sends later ones."""
        self.post("user/repos", name=content.name, private=True, default_branch="main")
        repo = Repo(self.folder / "checkouts" / content.name, f"{self.url}/{self.user}/{content.name}.git")
        repo.commit(content, tag=f"v{content.version}" if isinstance(content, Plugin) else "")
        self.push(repo)
        return repo

    def push(self, repo: Repo) -> None:
        # Straight into Gitea's folder and without its hooks, each of which would start the whole program again.
        bare = self.folder / "data" / "gitea-repositories" / self.user / f"{repo.path.name}.git"
        repo.git(f"--git-dir={bare}", "-c", "core.hooksPath=/dev/null", "fetch", str(repo.path), "+refs/*:refs/*")

    def admit_https(self, cli: Cli, token: str = "") -> None:
        """Make that machine trust the certificate, and keep a token in git's `store` helper."""
        cli.git_config("http", sslCAInfo=self.authority.file)
        cli.git_config("credential", helper="store")
        (cli.home / ".git-credentials").write_text(f"https://{self.user}:{token or self.token}@127.0.0.1:{self.port}\n")

    def admit_ssh(self, cli: Cli, *, known: bool = True) -> None:
        """Make `ssh` on that machine log in here, or try to with a key that is not `known`."""
        ssh = self.ssh
        if not known:
            make_key(key := cli.home / "unknown")
            ssh = ssh_command(cli.home, self.ports[1], (self.folder / "host.pub").read_text(), key)
        cli.stub("ssh", f'exec {ssh} "$@"')
