"""What `git clone` reaches, piplug reaches: logins, SSH, proxies, certificates, old and flaky servers."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Proxy, Registry, Reply, Server, Tree, read_tree, stable, zipped
from kit.server import basic
from kit.tls import Authority

NOTES = Plugin("notes").skill()


def credential_helper(cli: Cli, password: str) -> None:
    helper = cli.stub("helper", f'cat >> "$0.input"; echo username=ci; echo password={password}')
    cli.git_config("credential", helper=helper)


def ssh_stub(cli: Cli, host: GitHost, name: str) -> str:
    """An ssh that runs the remote command here, among the host's repositories."""
    return str(cli.stub(name, f'for last; do :; done; cd "{host.root}" && exec sh -c "$last"'))


def test_a_public_source_uses_https_and_touches_no_key_or_helper(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    credential_helper(cli, "dummy-password")

    cli.ok("add", "acme/notes", env={"GITHUB_TOKEN": "dummy-token"})
    host_requests = len(host.log)
    cli.ok("list")

    assert cli.calls("ssh") == cli.calls("helper") == []
    assert (host.credentials_seen(), len(host.log)) == (set(), host_requests)


def test_a_credential_helper_answers_a_challenge_on_every_path(cli: Cli, host: GitHost) -> None:
    host.authorization = basic("ci:dummy-password")
    repo = host.publish(NOTES)
    assert cli.refused("add", "acme/notes")["code"] == "auth"
    credential_helper(cli, "dummy-password")

    cli.subscribe(Marketplace("shop", Plugin("alpha").skill()))
    cli.ok("add", "acme/notes", "alpha@shop")
    repo.release(Plugin("notes", "2.0.0"))

    assert cli.statuses("update") == {"alpha": "current", "notes": "updated"}
    assert f"host=127.0.0.1:{host.port}\n" in (cli.bin / "helper.input").read_text()


def test_a_wrong_password_fails_without_being_shown(cli: Cli, host: GitHost) -> None:
    host.authorization = basic("ci:other")
    host.publish(NOTES)
    credential_helper(cli, "dummy-password")

    error = cli.refused("add", "acme/notes")

    assert error["code"] == "auth"
    assert "dummy-password" not in str(error)


def test_git_addresses_are_rewritten_first_and_recorded_as_written(cli: Cli, host: GitHost) -> None:
    addresses = {
        "o/p/_git/azure": "https://git.test/o/p/_git/azure",
        "a/b/c/nested": "https://git.test/a/b/c/nested",
        "t/scp": "git@git.test:t/scp",
        "t/user": "org-7@git.test:t/user",
        "port": "ssh://git@git.test:2222/port",
    }
    for base in ("git@git.test:", "org-7@git.test:", "ssh://git@git.test:2222/"):
        cli.git_config(f'url "{host.url}/"', insteadOf=base)
    for path in addresses:
        host.repo(path).release(Plugin(path.rpartition("/")[2]).skill())

    rows = cli.json("add", *addresses.values())["plugins"]

    assert [row["source"] for row in rows] == list(addresses.values())
    assert not [request for request in host.log if ".git/" in request.path]
    assert cli.calls("ssh") == []


def test_the_users_ssh_command_gets_the_host_alias_unchanged(cli: Cli, host: GitHost) -> None:
    for name in ("alpha", "beta"):
        host.repo(f"team/{name}.git").release(Plugin(name).skill())
    assert cli.refused("add", "work:team/alpha.git")["code"] == "network"
    cli.git_config("core", sshCommand=f"{ssh_stub(cli, host, 'from-config')} -i key")

    cli.ok("add", "work:team/alpha.git", env={"GIT_SSH_COMMAND": ssh_stub(cli, host, "from-env")})
    assert cli.calls("from-config") == []
    cli.ok("add", "work:team/beta.git")

    assert {tuple(call.split()[-3:]) for call in cli.calls("from-env")} == {
        ("work", "git-upload-pack", "'team/alpha.git'")
    }
    assert cli.calls("from-config")[0].startswith("-i key ")


def test_a_proxy_with_a_login_carries_git_npm_and_zip(
    cli: Cli, host: GitHost, serve: Callable, authority: Authority
) -> None:
    code, registry = serve(GitHost(host.root, tls=authority.context)), serve(Registry(tls=authority.context))
    proxy = serve(Proxy({"code.test": code, "files.test": code, "npm.test": registry}, login="ci:dummy-password"))
    registry.url = "https://npm.test"
    registry.publish(Plugin("by-npm"))
    code.publish(Plugin("by-git"))
    code.put("by-zip.zip", zipped(Plugin("by-zip")))
    cli.npmrc("registry=https://npm.test/")
    cli.env |= proxy.env | {"SSL_CERT_FILE": str(authority.file)}

    cli.ok("add", "https://code.test/acme/by-git", "npm:by-npm", "https://files.test/by-zip.zip")
    assert proxy.hosts_seen() == {"code.test:443", "npm.test:443", "files.test:443"}
    assert not [request for request in code.log + registry.log if request.headers["Proxy-Authorization"]]

    proxy.login = "ci:changed"
    for spec in ("https://code.test/acme/by-git", "https://files.test/by-zip.zip"):
        error = cli.refused("show", spec)
        assert error["message"] == "The proxy wants a login, or refused the one that it got (HTTP 407)"
        assert "dummy-password" not in str(error)

    proxy.log.clear()
    host.publish(NOTES)
    cli.ok("add", "acme/notes", host.put("near.zip", zipped(Plugin("near"))), env={"NO_PROXY": "127.0.0.1"})
    assert proxy.log == []


def test_gits_own_proxy_and_header_settings_are_honoured(
    cli: Cli, host: GitHost, serve: Callable, authority: Authority
) -> None:
    code = serve(GitHost(host.root, tls=authority.context, authorization="Bearer dummy-token"))
    code.publish(NOTES)
    cli.git_config("http", proxy=serve(Proxy({"code.test": code})).url, sslCAInfo=authority.file)
    cli.git_config('http "https://code.test/"', extraHeader="Authorization: Bearer dummy-token")

    assert cli.statuses("add", "https://code.test/acme/notes") == {"notes": "added"}


def test_a_company_certificate_is_trusted_only_when_named(
    cli: Cli, host: GitHost, serve: Callable, authority: Authority
) -> None:
    secure = serve(GitHost(host.root, tls=authority.context))
    secure.publish(NOTES)
    git, archive = f"{secure.url}/acme/notes", secure.put("packed.zip", zipped(Plugin("packed")))

    for spec, setting in ((git, "git's `http.sslCAInfo`, or `SSL_CERT_FILE`"), (archive, "`SSL_CERT_FILE`")):
        error = cli.refused("add", spec)
        assert error["code"] == "network"
        assert error["hint"] == f"If your company has its own certificate authority, name its file in {setting}"
    assert cli.refused("add", archive, env={"SSL_CERT_FILE": "absent.pem"})["code"] == "network"
    assert secure.log == []

    cli.ok("add", git, archive, env={"SSL_CERT_FILE": str(authority.file)})
    cli.git_config("http", sslCAInfo=authority.file)
    assert cli.statuses("update", "notes") == {"notes": "current"}


@pytest.mark.parametrize(
    "lacks", [("v2",), ("filters",), ("by_sha",), ("v2", "filters", "by_sha")], ids=lambda names: "+".join(names)
)
def test_an_old_commits_subfolder_comes_from_a_server_that_lacks(cli: Cli, host: GitHost, lacks: tuple) -> None:
    for feature in lacks:
        setattr(host, feature, False)
    repo = host.repo("acme/mono")
    versions = [Plugin("notes", f"{major}.0.0").skill() for major in (1, 2, 3)]
    commits = [repo.commit(Tree().include("notes", plugin).file("other.txt")) for plugin in versions]

    row = cli.plugin("add", f"acme/mono@{commits[1]}", "--path", "notes")

    assert read_tree(row["path"]) == versions[1].entries


def test_a_renamed_repository_is_followed(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.fail(Reply(301, headers={"Location": "/acme/notes/info/refs?service=git-upload-pack"}), "/old.git/info/refs")

    assert cli.statuses("add", "acme/old") == {"notes": "added"}


def test_passing_failures_are_retried(cli: Cli, host: GitHost, registry: Registry) -> None:
    host.publish(NOTES)
    registry.publish(Plugin("by-npm"))
    archive = zipped(Plugin("by-zip"))
    host.fail(Reply(503), "/acme/notes", times=2)
    host.fail(Reply(body=archive, cut=True), "by-zip", times=1)
    registry.fail(Reply(429), times=1)

    cli.ok("add", "acme/notes", "npm:by-npm", host.put("by-zip.zip", archive))

    assert cli.installed() == ["by-npm", "by-zip", "notes"]


def test_a_stall_times_out_and_a_slow_download_does_not(cli: Cli, host: GitHost, serve: Callable) -> None:
    host.fail(Reply(stall=True))
    slow = serve(Server())
    slow.drip = 0.15

    for spec in ("acme/notes", f"{host.url}/notes.zip"):
        assert cli.refused("add", spec, env={"PIPLUG_STALL_SECONDS": "0.1"})["code"] == "network"
    url = slow.put("notes.zip", zipped(Plugin("notes").file("data", os.urandom(1 << 16))))
    assert cli.statuses("add", url, env={"PIPLUG_STALL_SECONDS": "0.9"}) == {"notes": "added"}


def test_a_server_that_talks_nonsense_gets_a_clear_error(cli: Cli, host: GitHost, registry: Registry) -> None:
    page = Reply(body=b"<html>Please sign in</html>", headers={"Content-Type": "text/html"})
    host.fail(page)
    registry.fail(page)

    assert (
        stable(cli.refused("add", "acme/notes")["message"])
        == "`http://127.0.0.1:<port>/acme/notes.git` is not a git repository"
    )
    assert (
        stable(cli.refused("add", "npm:notes")["message"])
        == "`http://127.0.0.1:<port>/notes` did not answer with a package"
    )
    assert cli.refused("marketplace", "add", f"{host.url}/catalog.json")["code"] == "bad-catalog"


def test_a_repository_on_a_static_host_installs_from_loose_objects_and_packs(
    cli: Cli, host: GitHost, serve: Callable
) -> None:
    repo = host.publish(NOTES)
    repo.git("repack", "-adq")
    newer = Plugin("notes", "2.0.0").skill().script("run.sh")
    repo.release(newer)
    repo.git("update-server-info")
    static = serve(Server())
    files = Path(repo.git("rev-parse", "--absolute-git-dir").strip())
    for file in filter(Path.is_file, files.rglob("*")):
        static.put(f"notes.git/{file.relative_to(files)}", file.read_bytes())

    row = cli.plugin("add", f"{static.url}/notes.git", "--yes")

    assert (row["ref"], row["digest"]) == ("v2.0.0", cli.another().plugin("add", "acme/notes", "--yes")["digest"])
