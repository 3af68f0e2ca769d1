"""A private marketplace of private plugins on a real Gitea, over HTTPS and over SSH."""

from dataclasses import dataclass

import pytest
from kit import Cli, Marketplace, Plugin, Repo, read_tree
from kit.control import git_clones
from kit.gitea import Gitea


def notes(name, version="1.0.0"):
    return Plugin(name, version).skill(body=f"Version {version}.")


@dataclass
class Company:
    """The marketplace `shop` holds `inside`, follows the branch of `followed`, and pins a folder of another one."""

    gitea: Gitea
    protocol: str
    prefix: str

    def __post_init__(self):
        self.followed = self.gitea.publish(self.named(notes("followed")))
        tools = self.gitea.publish(self.named(Marketplace("tools", notes("pinned"))))
        self.catalog = Marketplace("shop", notes("inside"))
        self.catalog.entry("followed", {"source": "url", "url": self.address(self.followed)})
        folder = {"source": "git-subdir", "url": self.address(tools), "path": "plugins/pinned", "sha": tools.head}
        self.shop = self.gitea.publish(self.named(self.catalog.entry("pinned", folder)))
        self.url = self.address(self.shop)

    def named(self, content):
        """Give the repository a name that no other test uses."""
        content.name = f"{self.prefix}-{content.name}"
        return content

    def address(self, repo: Repo) -> str:
        return repo.url if self.protocol == "https" else repo.url.replace(self.gitea.url, self.gitea.ssh_url)

    def admit(self, cli: Cli) -> Cli:
        (self.gitea.admit_https if self.protocol == "https" else self.gitea.admit_ssh)(cli)
        return cli

    def release(self, version: str) -> None:
        self.followed.release(notes("followed", version))
        self.shop.commit(self.catalog.plugin(notes("inside", version)))
        self.gitea.push(self.followed)
        self.gitea.push(self.shop)


@pytest.fixture(params=["https", "ssh"])
def company(request, gitea, tmp_path) -> Company:
    return Company(gitea, request.param, tmp_path.name)


def install(cli: Cli, company: Company, *flags: str) -> None:
    company.admit(cli).ok("marketplace", "add", company.url)
    cli.ok("add", "inside@shop", "followed@shop", "pinned@shop", *flags)


def assert_has(cli: Cli, **versions: str) -> None:
    assert {name: read_tree(row["path"]) for name, row in cli.listed().items()} == {
        name: notes(name, version).entries for name, version in versions.items()
    }


def test_add(cli, company):
    install(cli, company)

    assert git_clones(cli, company.url)
    assert_has(cli, inside="1.0.0", followed="1.0.0", pinned="1.0.0")


def test_update(cli, company):
    install(cli, company)
    company.release("2.0.0")

    assert cli.statuses("update") == {"inside": "updated", "followed": "updated", "pinned": "current"}
    assert_has(cli, inside="2.0.0", followed="2.0.0", pinned="1.0.0")


def test_sync_gives_a_colleague_the_locked_versions(cli, company):
    install(cli, company, "--project", "--allow-local")
    company.release("2.0.0")
    colleague = company.admit(cli.another())
    colleague.cwd = cli.cwd

    colleague.ok("sync", "--allow-local")

    assert_has(colleague, inside="1.0.0", followed="1.0.0", pinned="1.0.0")
    assert company.gitea.token not in "".join(path.read_text() for path in cli.cwd.glob("piplug.*"))


def test_audit_reads_every_private_entry(cli, company):
    company.followed.commit(notes("followed").hook('"${CLAUDE_PLUGIN_ROOT}/absent"'))
    company.gitea.push(company.followed)

    report = company.admit(cli).json("audit", company.url, "--allow-local", exit_code=1)

    assert {entry["name"] for entry in report["entries"] if entry["digest"]} == {"inside", "followed", "pinned"}
    errors = [(finding["plugin"], finding["rule"]) for finding in report["findings"] if finding["severity"] == "error"]
    assert errors == [("followed", "missing-script")]


def test_a_wrong_login_is_refused_as_git_is(cli, company):
    company.gitea.admit_https(cli, token="0" * 40)
    company.gitea.admit_ssh(cli, known=False)

    assert cli.refused("marketplace", "add", company.url)["code"] == "auth"
    assert not git_clones(cli, company.url)
