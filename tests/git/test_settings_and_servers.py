"""Settings and servers with which `git clone` works, so piplug does."""

import shutil
import socket
import ssl
from collections.abc import Callable

import pytest
from kit import Cli, GitHost, Plugin, Reply, Tree, read_tree
from kit.control import git, git_clones
from kit.daemons import Sshd
from kit.githost import AzureHost
from kit.server import basic
from kit.tls import Authority

from piplug.net.keychain import keychain_context

NOTES = Plugin("notes").skill()


@pytest.fixture
def secure(host: GitHost, serve: Callable, authority: Authority) -> str:
    """A repository behind a company's own certificate."""
    host.publish(NOTES)
    return serve(GitHost(host.root, tls=authority.context)).url + "/acme/notes"


def both_reach(cli: Cli, url: str) -> None:
    assert git_clones(cli, url)
    assert cli.statuses("add", url) == {"notes": "added"}
    assert not list(cli.tmp.iterdir())


def neither_reaches(cli: Cli, url: str) -> None:
    assert not git_clones(cli, url)
    cli.refused("add", url)


def include_if(cli: Cli, condition: str, content: str) -> None:
    (cli.home / "work.config").write_text(content)
    cli.git_config(f'includeIf "{condition}"', path="work.config")


def test_azure_devops(cli: Cli, host: GitHost, serve: Callable) -> None:
    azure = serve(AzureHost(host.root))
    azure.repo("contoso/tools/_git/notes").release(NOTES)

    both_reach(cli, f"{azure.url}/contoso/tools/_git/notes")


def test_an_authority_included_for_a_folder(cli: Cli, secure: str, authority: Authority) -> None:
    include_if(cli, "gitdir:~/company/", f"[http]\nsslCAInfo = {authority.file}\n")
    neither_reaches(cli, secure)
    cli.cwd = cli.home / "company"
    cli.cwd.mkdir()

    both_reach(cli, secure)


def test_an_authority_included_for_an_address(
    cli: Cli, host: GitHost, secure: str, serve: Callable, authority: Authority
) -> None:
    include_if(cli, f"hasconfig:remote.*.url:{secure.removesuffix('notes')}**", f"[http]\nsslCAInfo={authority.file}\n")

    neither_reaches(cli, serve(GitHost(host.root, tls=authority.context)).url + "/acme/notes")
    both_reach(cli, secure)


def test_an_included_ssh_command(cli: Cli, host: GitHost, sshd: Sshd) -> None:
    host.publish(NOTES)
    include_if(cli, f"gitdir:{cli.cwd}/", f"[core]\nsshCommand = {sshd.ssh}\n")

    both_reach(cli, f"{sshd.url}/acme/notes")


def test_an_included_helper_and_rewrite(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.authorization = basic("ci:dummy-password")
    helper = cli.stub("helper", "echo username=ci; echo password=dummy-password")
    include_if(cli, f"gitdir:{cli.cwd}/", f'[credential]\nhelper={helper}\n[url "{host.url}/"]\ninsteadOf=work:\n')

    both_reach(cli, "work:acme/notes")


def test_the_config_of_the_repository_around_is_not_read(cli: Cli, secure: str, authority: Authority) -> None:
    include_if(cli, "gitdir:~/company/", "")
    git(cli, "init")
    git(cli, "config", "http.sslCAInfo", str(authority.file))

    assert not git_clones(cli, secure)
    assert cli.refused("add", secure, env={"GIT_DIR": f"{cli.cwd}/.git"})["code"] == "network"


def test_settings_from_git_dash_c(cli: Cli, secure: str, authority: Authority) -> None:
    cli.env["GIT_CONFIG_PARAMETERS"] = f"'http.sslCAInfo'='{authority.file}'"

    both_reach(cli, secure)


def test_a_git_with_its_own_system_config(cli: Cli, secure: str, authority: Authority) -> None:
    """The script stands in for Homebrew's git, which has that file's path built in."""
    prefix = cli.home / "homebrew"
    script = f'GIT_CONFIG_NOSYSTEM=0 GIT_CONFIG_SYSTEM={prefix}/etc/gitconfig exec {shutil.which("git")} "$@"'
    Tree().script("bin/git", script).file("etc/gitconfig", f"[http]\nsslCAInfo = {authority.file}\n").write(prefix)
    cli.env["PATH"] = f"{prefix}/bin:{cli.env['PATH']}"

    both_reach(cli, secure)


def test_a_missing_folder_of_authorities(cli: Cli, secure: str, authority: Authority) -> None:
    cli.git_config("http", sslCAInfo=authority.file, sslCAPath=cli.home / "absent")

    both_reach(cli, secure)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_cookie_file(cli: Cli, host: GitHost, newline: str) -> None:
    host.publish(NOTES)
    honest = host.answer
    host.answer = lambda request: honest(request) if request.headers["Cookie"] == "o=dummy" else Reply(403)
    rows = [
        "#HttpOnly_127.0.0.1 FALSE /acme FALSE 0 o dummy",
        "#127.0.0.1 FALSE / FALSE 0 comment 1",
        "127.0.0.1 FALSE / FALSE 1000 expired 1",
        "127.0.0.1 FALSE /ac FALSE 0 path 1",
        ".code.test TRUE / FALSE 0 host 1",
    ]
    cli.git_config("http", cookieFile="~/.gitcookies")
    neither_reaches(cli, f"{host.url}/acme/notes")
    (cli.home / ".gitcookies").write_text("".join(row.replace(" ", "\t") + newline for row in rows))

    both_reach(cli, f"{host.url}/acme/notes")


def test_a_port_in_brackets(cli: Cli, host: GitHost, sshd: Sshd) -> None:
    host.publish(NOTES)
    sshd.admit(cli)

    both_reach(cli, f"[git@127.0.0.1:{sshd.port}]:acme/notes")


@pytest.mark.parametrize("v2", [True, False])
def test_an_annotated_tags_own_id(cli: Cli, host: GitHost, v2: bool) -> None:
    host.v2 = v2
    repo = host.repo("acme/mono")
    repo.commit(Tree().include("notes", NOTES))
    repo.tag("v1.0.0", annotated=True)
    tag = repo.git("rev-parse", "v1.0.0")
    git(cli, "init")
    assert git(cli, "fetch", repo.url, tag).returncode == 0

    row = cli.plugin("add", f"acme/mono@{tag}", "--path", "notes")

    assert read_tree(row["path"]) == NOTES.entries


def test_the_context_for_macos_still_verifies(host: GitHost, serve: Callable, authority: Authority) -> None:
    """On another system this covers all but the Keychain itself."""
    port = serve(GitHost(host.root, tls=authority.context)).port

    def connect(context: ssl.SSLContext, name: str) -> None:
        with socket.create_connection(("127.0.0.1", port)) as plain:
            context.wrap_socket(plain, server_hostname=name).close()

    trusting = keychain_context(lambda context: context.load_verify_locations(authority.file))
    connect(trusting, "code.test")
    for context, name in ((trusting, "other.test"), (keychain_context(lambda context: None), "code.test")):
        with pytest.raises(ssl.SSLCertVerificationError):
            connect(context, name)
