"""Where a download may go. Every address here is, or is routed to, one of the test's own servers."""

import json
from collections.abc import Callable

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Proxy, Registry, Reply, Repo, Server, zipped
from kit.tls import Authority

from piplug.net.addresses import AddressScope, classify

NOTES = zipped(Plugin("notes").skill())


@pytest.fixture
def files(serve: Callable, authority: Authority) -> Server:
    """Stands in for `https://files.test`, a host on another machine."""
    return serve(Server(tls=authority.context))


@pytest.fixture
def proxy(cli: Cli, host: GitHost, files: Server, serve: Callable, authority: Authority) -> Proxy:
    proxy = serve(Proxy({"files.test:443": files, "plain.test": host}))
    cli.env |= proxy.env | {"no_proxy": "127.0.0.1,localhost", "SSL_CERT_FILE": str(authority.file)}
    return proxy


def test_downloads_from_another_machine_need_https(cli: Cli, host: GitHost, proxy: Proxy) -> None:
    host.put("notes.zip", NOTES)
    cli.subscribe(Marketplace("shop").entry("npm", {"source": "npm", "package": "a", "registry": "http://plain.test"}))

    assert cli.refused("add", "http://plain.test/notes.zip")["code"] == "unsafe-address"
    assert cli.refused("add", "npm@shop")["code"] == "unsafe-address"
    assert cli.refused("marketplace", "add", "http://plain.test/catalog.json")["code"] == "unsafe-address"
    assert proxy.log == []


def test_unencrypted_git_from_another_machine_needs_a_full_commit_id(cli: Cli, host: GitHost, proxy: Proxy) -> None:
    commit = host.publish(Plugin("notes").skill()).head

    assert cli.refused("add", "http://plain.test/acme/notes@v1.0.0")["code"] == "unsafe-address"
    assert proxy.log == []
    assert cli.plugin("add", f"http://plain.test/acme/notes@{commit}")["commit"] == commit


def test_a_catalog_from_another_machine_cannot_point_at_this_one(
    cli: Cli, host: GitHost, proxy: Proxy, serve: Callable
) -> None:
    local = serve(GitHost(host.root))
    private = Repo(cli.home / "private")
    private.release(Plugin("private").skill())
    sources = {
        "git": {"source": "url", "url": f"{local.url}/acme/notes"},
        "zip": {"source": "archive", "url": local.put("notes.zip", NOTES)},
        "npm": {"source": "npm", "package": "notes", "registry": local.url},
        "named": {"source": "archive", "url": f"https://LOCALHOST.:{local.port}/notes.zip"},
        "numeric": {"source": "archive", "url": f"https://2130706433:{local.port}/notes.zip"},
        "mapped": {"source": "url", "url": f"https://[::ffff:127.0.0.1]:{local.port}/acme/notes"},
        "file": {"source": "url", "url": private.url},
        "path": {"source": "git-subdir", "url": str(private.path), "path": "skills"},
    }
    shop = Marketplace("shop")
    for name, source in sources.items():
        shop.entry(name, source)
    cli.subscribe(shop)

    codes = {name: cli.refused("add", f"{name}@shop")["code"] for name in sources}

    assert codes == dict.fromkeys(sources, "unsafe-address")
    assert local.log == proxy.log == []


def test_a_public_name_that_resolves_to_loopback_is_refused(cli: Cli, files: Server, authority: Authority) -> None:
    files.put("notes.zip", NOTES)
    source = {"source": "archive", "url": f"https://files.test:{files.port}/notes.zip"}
    cli.subscribe(Marketplace("shop").entry("notes", source))
    cli.inject("""
        import socket
        resolve = socket.getaddrinfo
        socket.getaddrinfo = lambda host, *args, **options: resolve("127.0.0.1", *args, **options)
    """)

    assert cli.refused("add", "notes", env={"SSL_CERT_FILE": str(authority.file)})["code"] == "unsafe-address"
    assert files.log == []


def test_link_local_addresses_are_recognised_by_spelling() -> None:
    # No server can stand in for these, so they are only classified as text, never given to the command.
    spellings = ["169.254.1.1", "0xa9fe0101", "::ffff:169.254.1.1", "fe80::1"]

    assert {classify(host) for host in spellings} == {AddressScope.ANY}


def test_a_catalog_on_loopback_may_point_at_loopback_and_a_folder_at_local_paths(
    cli: Cli, host: GitHost, serve: Callable
) -> None:
    registry = serve(Registry())
    registry.publish(Plugin("near").skill())
    private = Repo(cli.home / "private")
    private.release(Plugin("private").skill())
    shop = Marketplace("shop").entry("near", {"source": "npm", "package": "near", "registry": registry.url})
    shop.entry("private", {"source": "url", "url": private.url})
    cli.ok("marketplace", "add", host.put("catalog.json", json.dumps(shop.catalog).encode()))
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"), "--name", "folder")

    assert cli.refused("add", "private@shop")["code"] == "unsafe-address"
    assert cli.statuses("add", "near@shop", "private@folder") == {"near": "added", "private": "added"}


def test_every_redirect_is_checked_like_the_first_address(
    cli: Cli, host: GitHost, files: Server, proxy: Proxy, serve: Callable, authority: Authority
) -> None:
    local = serve(GitHost(host.root, tls=authority.context))
    host.publish(Plugin("notes").skill())
    files.put("notes.zip", NOTES)
    files.put("moved.zip", Reply.redirect("/notes.zip"))
    files.put("inward.zip", Reply.redirect(local.put("notes.zip", NOTES)))
    files.put("downgrade.zip", Reply.redirect("http://plain.test/notes.zip"))
    files.put("circle.zip", Reply.redirect("/circle.zip"))
    files.fail(Reply.redirect(f"{local.url}/acme/notes/info/refs?service=git-upload-pack"), "/repo")
    shop = Marketplace("shop").entry("git", {"source": "url", "url": "https://files.test/repo"})
    for name in ("moved", "inward", "downgrade", "circle"):
        shop.entry(name, {"source": "archive", "url": f"https://files.test/{name}.zip"})
    cli.subscribe(shop)

    for name in ("inward", "downgrade", "git"):
        assert cli.refused("add", name)["code"] == "unsafe-address", name
    assert (
        cli.refused("add", "circle")["message"]
        == "`circle`: Cannot reach `https://files.test/circle.zip`: it redirects more than 10 times"
    )
    assert (local.log, proxy.hosts_seen()) == ([], {"files.test:443"})
    assert cli.statuses("add", "moved") == {"moved": "added"}


def test_an_address_cannot_smuggle_in_a_command_or_an_ssh_option(cli: Cli) -> None:
    spy = cli.stub("spy")
    urls = {"ext": f"ext::{spy}", "option": f"ssh://-oProxyCommand={spy.name}/repo", "scp": "-oProxyCommand=spy:repo"}
    shop = Marketplace("shop")
    for name, url in urls.items():
        shop.entry(name, {"source": "url", "url": url})
    cli.subscribe(shop)

    for name in urls:
        cli.refused("add", f"{name}@shop", "--yes")

    assert cli.calls("spy") == cli.calls("ssh") == []
