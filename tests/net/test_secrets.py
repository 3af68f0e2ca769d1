"""A password or token reaches the host that it is for, and nothing else."""

from collections.abc import Callable

from kit import Cli, GitHost, Marketplace, Plugin, Registry, Reply, Server, read_tree, tarball
from kit.server import basic

SECRET = "dummy-secret"


def assert_kept_secret(cli: Cli, *outputs: str) -> None:
    stored = read_tree(cli.agent) | read_tree(cli.home / "cache")
    assert [path for path, entry in stored.items() if SECRET in path + repr(entry)] == []
    assert [output for output in outputs if SECRET in output] == []


def test_a_password_in_a_git_address_is_used_and_never_kept(cli: Cli, host: GitHost) -> None:
    host.authorization = basic(f"ci:{SECRET}")
    host.publish(Plugin("guard").hook())
    host.publish(Marketplace("shop"))
    base = host.url.replace("://", f"://ci:{SECRET}@")

    results = [
        cli.run("add", f"{base}/acme/guard"),
        cli.run("add", f"{base}/acme/guard@main"),
        cli.run("add", f"{base}/acme/absent"),
        cli.run("add", f"{base}/acme/guard", "--yes", "--json"),
        cli.run("marketplace", "add", f"{base}/acme/shop.git"),
    ]

    assert [result.exit_code for result in results] == [3, 1, 1, 0, 0]
    assert_kept_secret(cli, *(result.output for result in results))


def test_a_token_in_a_rewrite_rule_stays_out_of_errors(cli: Cli, host: GitHost) -> None:
    host.authorization = basic(f"ci:{SECRET}")
    host.publish(Plugin("notes").skill())
    cli.git_config(f'url "http://ci:{SECRET}@127.0.0.1:{host.port}/"', insteadOf="https://code.test/")

    added = cli.ok("add", "https://code.test/acme/notes")
    host.fail(Reply(403))
    failed = cli.run("update")

    assert failed.exit_code == 1
    assert_kept_secret(cli, added.output, failed.output)


def test_a_git_login_does_not_follow_a_redirect_or_a_submodule(cli: Cli, host: GitHost, serve: Callable) -> None:
    second = serve(GitHost(host.root))
    host.authorization = basic(f"ci:{SECRET}")
    helper = cli.stub("helper", f"echo username=ci; echo password={SECRET}")
    cli.git_config(f'credential "{host.url}"', helper=helper)
    commit = host.repo("acme/skills").commit(Plugin("s", manifest=False).markdown("a/SKILL.md"))
    submodule = {"skills": (f"{second.url}/acme/skills", commit)}
    host.repo("acme/alpha").commit(Plugin("alpha"), tag="v1.0.0", submodules=submodule)
    host.publish(Plugin("beta"))
    host.fail(Reply(401, headers={"WWW-Authenticate": "Basic"}), "/moved", times=1)
    host.fail(Reply.redirect(f"{second.url}/acme/beta/info/refs?service=git-upload-pack"), "/moved")

    result = cli.ok("add", f"{host.url}/acme/alpha", f"{host.url}/acme/moved")

    assert second.log and second.credentials_seen() == set()
    assert_kept_secret(cli, result.output)


def test_an_npm_token_does_not_follow_a_tarball_to_another_host(cli: Cli, serve: Callable) -> None:
    registry, second = serve(Registry(authorization=f"Bearer {SECRET}")), serve(Server())
    cli.npmrc(f"registry={registry.url}/", f"//127.0.0.1:{registry.port}/:_authToken={SECRET}")
    for name in ("linked", "redirected"):
        data = tarball(Plugin(name))
        elsewhere = second.put(f"{name}.tgz", data)
        dist = registry.publish(Plugin(name), data=data)["dist"]
        dist["tarball"] = elsewhere if name == "linked" else registry.put("away", Reply.redirect(elsewhere))

    result = cli.ok("add", "npm:linked", "npm:redirected", "--json")

    assert (len(second.log), second.credentials_seen()) == (2, set())
    assert_kept_secret(cli, result.output)


def test_a_zip_address_with_a_login_is_refused_without_showing_it(cli: Cli, host: GitHost) -> None:
    result = cli.run("add", f"http://ci:{SECRET}@127.0.0.1:{host.port}/notes.zip")

    assert (result.exit_code, host.credentials_seen()) == (1, set())
    assert_kept_secret(cli, result.output)
