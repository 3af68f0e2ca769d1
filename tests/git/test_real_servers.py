"""A plugin installs from each real git server that `git clone` reaches with the same settings."""

import subprocess

from kit import Plugin, read_tree

NOTES = Plugin("notes").skill()


def assert_installs_what_git_clones(cli, url):
    clone = cli.root / "clone"
    subprocess.run(["git", "clone", "--quiet", url, clone], env=cli.env, check=True)
    assert read_tree(cli.plugin("add", url)["path"]) == NOTES.entries
    assert NOTES.entries.items() <= read_tree(clone).items()


def test_git_daemon(cli, host, git_daemon):
    host.publish(NOTES)
    assert_installs_what_git_clones(cli, f"{git_daemon.url}/acme/notes")


def test_openssh(cli, host, sshd):
    host.publish(NOTES)
    sshd.admit(cli)
    assert_installs_what_git_clones(cli, f"{sshd.url}/acme/notes")


def test_nginx_with_a_client_certificate_and_a_rate_limit(cli, host, nginx, authority):
    host.publish(NOTES)
    front = nginx(host, rate=10, burst=10, directives="ssl_verify_client on;")
    cli.git_config("http", sslCAInfo=authority.file, sslCert=authority.client_cert, sslKey=authority.client_key)
    assert_installs_what_git_clones(cli, f"{front.url}/acme/notes.git")
    assert set(front.statuses()) == {200}
