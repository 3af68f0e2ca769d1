"""Logins are found as git finds them, and looked up and tried once for each origin."""

import random
import ssl
import string
from collections.abc import Callable

import pytest
import trustme
from kit import Cli, GitHost, Marketplace, Plugin, Proxy, Reply, Server, stable
from kit.control import git, git_clones
from kit.daemons import Sshd
from kit.server import basic
from kit.tls import Authority

from piplug.secrets import is_user_name

NOTES = Plugin("notes").skill()
GOOD = basic("ci:dummy-password")
RENEW = "The password or token may have expired; renew it, then try again"


def helper(cli: Cli, answer: str, section: str = "credential", name: str = "helper") -> None:
    """A credential helper that runs `answer` for `get`, and keeps what it is sent."""
    script = cli.stub(name, f'asked=$(tee -a "$0.input"); [ "$1" = get ] || exit 0\n{answer}')
    cli.git_config(section, helper=script)


def password(value: str) -> str:
    return f"echo username=ci; echo password={value}"


def logins_sent(host: Server) -> list[str]:
    return [request.headers["Authorization"] for request in host.log if request.headers["Authorization"]]


def forget(cli: Cli, host: Server) -> None:
    """Clear what the control left in the logs."""
    host.log.clear()
    for log in cli.bin.glob("*.calls"):
        log.unlink()


def test_an_expired_token_is_tried_once_and_gives_one_error(cli: Cli, host: GitHost) -> None:
    paths = host.publish_many(40)
    host.authorization = GOOD
    helper(cli, password("expired"))
    assert not git_clones(cli, f"{host.url}/{paths[0]}")
    assert cli.calls("helper") == ["get", "erase"]
    forget(cli, host)

    result = cli.run("add", *paths)

    message = "`127.0.0.1:<port>` refused the login from git's credential helper"
    assert (result.exit_code, stable(result.stderr)) == (1, f"error: {message}\nhint: {RENEW}\n")
    assert logins_sent(host) == [basic("ci:expired")]
    assert (cli.calls("helper"), cli.installed()) == (["get", "erase"], [])


def test_update_with_an_expired_token_changes_nothing(cli: Cli, host: GitHost) -> None:
    cli.ok("add", *host.publish_many(3))
    host.authorization = GOOD
    helper(cli, password("expired"))

    assert cli.refused("update")["code"] == "auth"
    assert logins_sent(host) == [basic("ci:expired")]


def test_askpass_is_asked_once_and_the_store_remembers(cli: Cli, host: GitHost) -> None:
    paths = host.publish_many(12)
    host.authorization = GOOD
    control = cli.another()
    for machine in (control, cli):
        machine.git_config("credential", helper="store")
        askpass = machine.stub("askpass", 'case "$1" in Username*) echo ci;; *) echo dummy-password;; esac')
        machine.env["GIT_ASKPASS"] = str(askpass)
    assert all(git_clones(control, f"{host.url}/{path}") for path in paths[:2])

    cli.ok("add", *paths)
    cli.ok("update")

    assert len(cli.calls("askpass")) == 2
    assert cli.calls("askpass") == control.calls("askpass")
    assert (cli.home / ".git-credentials").read_text() == (control.home / ".git-credentials").read_text()


def test_a_good_login_is_kept_though_one_repository_refuses_it(cli: Cli, host: GitHost) -> None:
    host.authorization = GOOD
    helper(cli, password("dummy-password"))
    cli.subscribe(Marketplace("shop").entry("closed", {"source": "url", "url": "https://git.test/acme/closed"}))
    host.fail(Reply(401), "/acme/closed")
    forget(cli, host)

    report = cli.json("audit", "acme/shop", exit_code=1)

    assert [row["plugin"] for row in report["findings"] if row["rule"] == "dead-source"] == ["closed"]
    assert cli.calls("helper") == ["get", "store"]


@pytest.mark.parametrize("by", ["useHttpPath", "section"])
def test_repositories_of_one_host_can_have_logins_of_their_own(cli: Cli, host: GitHost, by: str) -> None:
    paths, honest = host.publish_many(2), host.answer

    def answer(request):
        own = basic(f"ci:{request.path.split('/')[2]}")
        return honest(request) if request.headers["Authorization"] == own else Reply(401, b"", challenge)

    host.answer, challenge = answer, {"WWW-Authenticate": 'Basic realm="tests"'}
    if by == "useHttpPath":
        cli.git_config("credential", useHttpPath="true")
        helper(cli, password('$(echo "$asked" | sed -n s,^path=acme/,,p)'))
    else:
        for path in paths:
            helper(cli, password(path[5:]), f'credential "{host.url}/{path}"', path[5:])
    urls = [f"{host.url}/{path}" for path in paths]
    assert all(git_clones(cli, url) for url in urls)

    assert cli.statuses("add", *urls) == {"plugin-0": "added", "plugin-1": "added"}


def test_netrc_comes_before_a_stale_helper(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.authorization = GOOD
    helper(cli, password("expired"))
    (cli.home / ".netrc").touch(0o600)
    (cli.home / ".netrc").write_text("machine 127.0.0.1 login ci password dummy-password\n")
    assert git_clones(cli, f"{host.url}/acme/notes")

    assert cli.statuses("add", "acme/notes") == {"notes": "added"}
    assert (host.credentials_seen(), cli.calls("helper")) == ({GOOD}, [])


def test_a_helper_comes_after_a_stale_netrc(cli: Cli, host: GitHost) -> None:
    paths = host.publish_many(4)
    host.authorization = GOOD
    helper(cli, password("dummy-password"))
    (cli.home / ".netrc").touch(0o600)
    (cli.home / ".netrc").write_text("machine 127.0.0.1 login ci password expired\n")

    cli.ok("add", *paths)

    assert logins_sent(host).count(basic("ci:expired")) == 1


def test_a_bearer_helper_works_if_it_does_for_git(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.authorization = "Bearer dummy-token"
    helper(cli, "printf 'capability[]=authtype\\nauthtype=Bearer\\ncredential=dummy-token\\n'")
    # Git has passed such answers on since 2.46.
    knows_bearer = "authtype" in git(cli, "credential", "capability").stdout
    assert git_clones(cli, f"{host.url}/acme/notes") is knows_bearer

    assert (cli.run("add", "acme/notes").exit_code == 0) is knows_bearer


def test_a_proxys_password_comes_from_a_helper(cli: Cli, host: GitHost, serve: Callable, authority: Authority) -> None:
    code = serve(GitHost(host.root, tls=authority.context))
    urls = [f"https://code.test/{path}" for path in code.publish_many(4)]
    proxy = serve(Proxy({"code.test": code}, login="ci:dummy/pass@word"))
    cli.git_config("http", proxy=proxy.url.replace("://", "://ci@"), sslCAInfo=authority.file)
    helper(cli, password("dummy/pass@word"))
    assert git_clones(cli, urls[0])
    forget(cli, proxy)

    cli.ok("add", *urls)
    assert cli.calls("helper") == ["get", "store"]

    proxy.login = "ci:changed"
    forget(cli, proxy)
    assert stable(cli.refused("update")["message"]) == (
        "`127.0.0.1:<port>` refused the login from git's credential helper (3 more failed)"
    )
    assert (len(proxy.log), cli.calls("helper")) == (1, ["get", "erase"])


def test_the_hint_for_a_proxys_login_is_readable(cli: Cli, host: GitHost, serve: Callable) -> None:
    host.publish(NOTES)
    cli.env["http_proxy"] = serve(Proxy({"127.0.0.1": host}, login="ci:dummy-password")).url
    assert not git_clones(cli, f"{host.url}/acme/notes")

    hint = cli.refused("add", "acme/notes")["hint"]

    assert hint == "In `HTTPS_PROXY`, put the proxy's login before its host, as `user:password@host:port`"


def test_a_typed_login_reaches_a_relative_submodule_and_is_not_stored(cli: Cli, host: GitHost) -> None:
    inner = host.repo("acme/inner").commit(Plugin("inner").file("notes/SKILL.md", "---\ndescription: Notes\n---\n"))
    host.repo("acme/outer").commit(Plugin("outer"), tag="v1.0.0", submodules={"skills": ("../inner", inner)})
    host.authorization = GOOD
    url = host.url.replace("://", "://ci:dummy-password@") + "/acme/outer"
    assert git_clones(cli, url, "--recurse-submodules")

    row = cli.plugin("add", url)

    assert (cli.store / row["path"] / "skills/notes/SKILL.md").exists()
    assert "dummy-password" not in cli.index.read_text()


@pytest.mark.parametrize("name", ["contoso", "jane.wu", "mickey"])
def test_a_user_name_in_an_address_is_kept(cli: Cli, host: GitHost, name: str) -> None:
    host.publish(NOTES)
    host.authorization = basic(f"{name}:dummy-password")
    url = host.url.replace("://", f"://{name}@") + "/acme/notes"
    colleague = cli.another()
    for machine in (cli, colleague):
        helper(machine, f'case "$asked" in *username={name}*) echo password=dummy-password;; esac')
    assert git_clones(cli, url)

    added = cli.json("add", url, "--project")

    assert (added["plugins"][0]["source"], added["warnings"]) == (url, [])
    assert cli.statuses("update", "--project") == {"notes": "current"}
    assert colleague.statuses("sync", "--allow-local", cwd=cli.cwd) == {"notes": "added"}


def test_the_audit_tells_a_user_name_from_a_token(cli: Cli, host: GitHost) -> None:
    commit = host.publish(NOTES).head
    shop = Marketplace("shop")
    for name, login in (("named", "contoso"), ("leaky", "k7Qm2xVb9LpZ4tRw8NcY")):
        shop.entry(name, {"source": "url", "url": f"https://{login}@git.test/acme/notes", "sha": commit})

    report = cli.json("audit", shop.write(cli.cwd / "shop"))

    assert [row["plugin"] for row in report["findings"] if row["rule"] == "credential"] == ["leaky"]


@pytest.mark.parametrize("token", ["k7Qm2xVb9LpZ4tRw8NcY", "x7Kq9ZpL2mN4vB8"])
def test_a_token_in_place_of_a_user_name_is_used_once(cli: Cli, host: GitHost, token: str) -> None:
    host.publish(NOTES)
    host.authorization = basic(f"{token}:")
    url = host.url.replace("://", f"://{token}@") + "/acme/notes"
    assert git_clones(cli, url)

    result = cli.ok("add", url)

    assert token not in result.output + cli.index.read_text()


def test_names_and_tokens_are_told_apart() -> None:
    names = ["contoso", "sam.jones", "ContosoEngineeringTeam", "my-long-organisation-2", "sam%40acme.com", "oauth2"]
    names += ["jane.wu", "mickey", "jane.dev", "secretary", "sk-team", "npm_bot", "alexandria.o.connor", "u1a2345"]
    assert [name for name in names if not is_user_name(name)] == []
    chance = random.Random(1)
    alphabets = (string.hexdigits[:16], string.ascii_letters + string.digits + "-_", string.ascii_lowercase + "234567")
    tokens = ["".join(chance.choices(a, k=n)) for a in alphabets for n in (24, 32, 40, 52) for _ in range(300)]
    others = ["", "ci:word", "ghp_short", "github.com", "gitlab.acme.de", "dummy-token", "api-key", "x7Kq9ZpL2mN4vB8"]
    assert [login for login in (*tokens, *others) if is_user_name(login)] == []


@pytest.mark.parametrize("variable", ["GH_TOKEN", "GITHUB_TOKEN"])
def test_githubs_token_goes_only_to_github_and_only_when_asked(tmp_path, serve: Callable, variable: str) -> None:
    # A proxy on loopback leads both names to servers of this test.
    cli, authority, context = Cli(tmp_path / "ci"), trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("github.com", "code.test").configure_cert(context)
    authority.cert_pem.write_to_path(cli.home / "ca.pem")
    wanted = basic("x-access-token:dummy-token")
    github, other = (serve(GitHost(tmp_path / "host", tls=context, authorization=wanted)) for _ in range(2))
    github.publish(NOTES)
    proxy = serve(Proxy({"github.com": github, "code.test": other}))
    cli.git_config("http", proxy=proxy.url, sslCAInfo=cli.home / "ca.pem")
    cli.env[variable] = "dummy-token"
    assert git_clones(cli, "https://x-access-token:dummy-token@github.com/acme/notes")
    github.log.clear()

    assert cli.refused("add", "https://code.test/acme/notes")["code"] == "auth"
    assert cli.statuses("add", "acme/notes") == {"notes": "added"}

    assert (github.log[0].headers["Authorization"], other.credentials_seen()) == (None, set())
    error = cli.refused("update", env={variable: "expired"})
    assert error["message"] == f"`github.com` refused the login from `{variable}`"


def test_a_refused_ssh_key_is_tried_once(cli: Cli, host: GitHost, sshd: Sshd) -> None:
    urls = [f"{sshd.url}/{path}" for path in host.publish_many(10)]
    sshd.admit(cli)
    (sshd.folder / "user.pub").write_text("")
    assert not git_clones(cli, urls[0])
    forget(cli, host)

    document = cli.json("add", *urls, exit_code=1)

    message = "Cannot log in to `127.0.0.1:<port>`: git@127.0.0.1: Permission denied (publickey)."
    assert (stable(document["error"]["message"]), document["warnings"]) == (message, [])
    assert len(cli.calls("ssh")) == 1


@pytest.mark.parametrize(
    ("challenge", "scheme"), [("NTLM", "NTLM"), ('Digest realm="a, Basic b", nonce="c", stale=false', "Digest")]
)
def test_no_password_goes_to_a_host_that_does_not_offer_basic(
    cli: Cli, host: GitHost, challenge: str, scheme: str
) -> None:
    host.fail(Reply(401, headers={"WWW-Authenticate": challenge}))
    helper(cli, password("dummy-password"))
    git_clones(cli, f"{host.url}/acme/notes")
    assert GOOD not in host.credentials_seen()
    forget(cli, host)

    error = cli.refused("add", "acme/notes")

    assert stable(error["message"]) == f"`127.0.0.1:<port>` takes only {scheme} logins, and piplug has none to give"
    assert (logins_sent(host), cli.calls("helper")) == ([], [])


def test_basic_is_found_among_several_challenge_headers(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    honest, challenges = host.answer, {"WWW-Authenticate": 'Basic realm="tests"', "www-authenticate": "TFS-Federated"}
    host.answer = lambda request: (
        honest(request) if request.headers["Authorization"] == GOOD else Reply(401, headers=challenges)
    )
    helper(cli, password("dummy-password"))
    assert git_clones(cli, f"{host.url}/acme/notes")

    assert cli.statuses("add", "acme/notes") == {"notes": "added"}


def test_a_repository_that_a_catalog_names_cannot_erase_a_login(cli: Cli, host: GitHost) -> None:
    host.fail(Reply(401, headers={"WWW-Authenticate": 'Basic realm="tests"'}))
    helper(cli, password("dummy-password"))
    shop = Marketplace("shop").entry("closed", {"source": "url", "url": "https://git.test/acme/closed"})

    cli.json("audit", shop.write(cli.cwd / "shop"), exit_code=1)

    assert (logins_sent(host), cli.calls("helper")) == ([GOOD], ["get"])


def test_a_typed_password_does_not_follow_instead_of(cli: Cli, host: GitHost, serve: Callable) -> None:
    host.publish(NOTES)
    host.authorization = GOOD
    mirror = serve(GitHost(host.root, authorization=basic("mirror:dummy")))
    cli.git_config(f'url "{mirror.url}/"', insteadOf=f"{host.url}/")
    url = host.url.replace("://", "://ci:dummy-password@") + "/acme/notes"
    assert git_clones(cli, url)

    assert cli.statuses("add", url) == {"notes": "added"}
    assert mirror.log == []


def test_a_name_that_logs_in_by_itself_is_neither_recorded_nor_shown(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.authorization = basic("opensesame:")
    url = host.url.replace("://", "://opensesame@") + "/acme/notes"
    assert git_clones(cli, url)

    refused = cli.run("add", url, "--project")
    added = cli.ok("add", url.replace("@", ":@"), "--project")

    assert stable(refused.stderr).splitlines() == [
        "error: The name before `@127.0.0.1:<port>` logs in by itself, so it is a secret",
        "hint: Put a `:` after it, so that it is used once and not stored",
    ]
    files = (cli.index, cli.cwd / "piplug.toml", cli.cwd / "piplug.lock")
    assert "opensesame" not in refused.output + added.output + "".join(file.read_text() for file in files)


def test_a_user_name_with_no_stored_password(cli: Cli, host: GitHost) -> None:
    host.authorization = GOOD
    url = host.url.replace("://", "://contoso@") + "/acme/notes"
    assert not git_clones(cli, url)

    message = "`127.0.0.1:<port>` wants a password for `contoso`, and none is stored"
    assert stable(cli.refused("add", url)["message"]) == message


def test_an_expired_extra_header_is_tried_once(cli: Cli, host: GitHost) -> None:
    paths = host.publish_many(8)
    host.authorization = GOOD
    cli.git_config("http", extraHeader=f"Authorization: {basic('ci:expired')}")
    assert not git_clones(cli, f"{host.url}/{paths[0]}")
    forget(cli, host)

    result = cli.run("add", *paths)

    message = "`127.0.0.1:<port>` refused the login from git's `http.extraHeader`"
    assert (stable(result.stderr), len(host.log)) == (f"error: {message}\nhint: {RENEW}\n", 1)


def test_a_login_that_is_forbidden_everywhere_is_given_up_and_kept(cli: Cli, host: GitHost) -> None:
    paths = host.publish_many(8)
    host.authorization, host.answer = GOOD, lambda request: Reply(403)
    helper(cli, password("dummy-password"))
    assert not git_clones(cli, f"{host.url}/{paths[0]}")
    assert cli.calls("helper") == ["get"]
    forget(cli, host)

    result = cli.run("add", *paths)

    assert stable(result.stderr).splitlines() == [
        "error: `127.0.0.1:<port>` denied access to the login from git's credential helper (HTTP 403)",
        "hint: Check that the login has not expired, and that it has access",
    ]
    assert (len(logins_sent(host)), cli.calls("helper")) == (5, ["get"])


def test_a_netrc_that_others_can_read(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.authorization = GOOD
    (cli.home / ".netrc").write_text("machine 127.0.0.1 login ci password dummy-password\n")
    (cli.home / ".netrc").chmod(0o644)
    assert git_clones(cli, f"{host.url}/acme/notes")

    assert cli.statuses("add", "acme/notes") == {"notes": "added"}


def test_a_name_that_logs_in_by_itself_may_come_from_instead_of(cli: Cli, host: GitHost) -> None:
    host.publish(NOTES)
    host.authorization = basic("opensesame:")
    cli.git_config(f'url "{host.url.replace("://", "://opensesame@")}/"', insteadOf="https://code.test/")
    assert git_clones(cli, "https://code.test/acme/notes")

    result = cli.ok("add", "https://code.test/acme/notes")

    assert "opensesame" not in result.output + cli.index.read_text()
