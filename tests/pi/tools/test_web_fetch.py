"""`WebFetch`, in real pi. The process is fenced in, and every name in these tests stands for a loopback server."""

import gzip
from collections.abc import Callable, Iterator

import pytest
from kit import Cli, Plugin, Proxy, Reply, Server, stable
from kit.hooks import RECORD, on, recorded, specific
from kit.pi import Pi, call, install
from kit.tls import Authority

# `files.test` resolves only once, so a second lookup, which could give another address, fails.
RESOLVER = """
    import socket
    resolve, answers = socket.getaddrinfo, {"files.test": 1, "npm.test": 99, "rebound.test": 99}
    def lookup(host, *args, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if answers.get(name):
            answers[name] -= 1
            host = "127.0.0.1"
        return resolve(host, *args, **options)
    socket.getaddrinfo = lookup
"""
HINT = "Only the user can allow it, by starting pi with `PIPLUG_WEBFETCH_HOSTS={}`"


def typed(kind: str, body: bytes, **headers: str) -> Reply:
    return Reply(body=body, headers={"Content-Type": kind, **headers})


def fetch(pi: Pi, url: str, **more: object) -> str:
    return stable(pi.tool(call("WebFetch", url=url, prompt="Anything", **more)))


@pytest.fixture(scope="module")
def site() -> Iterator[Server]:
    server = Server().start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def pi(shared_cli: Cli, site: Server, authority: Authority) -> Iterator[Pi]:
    plugin = Plugin("kit").agent("reader", tools="WebFetch").hook(RECORD, "PostToolUse", "WebFetch")
    plugin.hook(on("classified", specific(updatedToolOutput={"code": 200, "result": "[cut]"})), "PostToolUse")
    install(shared_cli, plugin.hook(on("forbidden", "echo Not that >&2; exit 2"), matcher="WebFetch"))
    shared_cli.inject(RESOLVER)
    (shared_cli.home / ".netrc").write_text("default login me password secret\n")
    allowed = f"127.0.0.1:{site.port}, files.test rebound.test"
    env = {"PIPLUG_WEBFETCH_HOSTS": allowed, "SSL_CERT_FILE": str(authority.file), "PIPLUG_STALL_SECONDS": "3"}
    with Pi(shared_cli, env=env) as pi:
        yield pi


def test_a_page_comes_as_markdown(pi: Pi, site: Server) -> None:
    page = """<title>Guide</title><style>p {}</style><script>run()</script>
        <h2>Caf&eacute;</h2><p>See <a href="../api">the_api</a>.</p><ul><li>One</ul><pre>x = 1</pre>"""
    assert fetch(pi, site.put("docs/guide", typed("text/html", page.encode()))) == (
        "# Guide\n\n## Café\n\nSee [the_api](http://127.0.0.1:<port>/api).\n\n- One\n\n```\nx = 1\n```"
    )


@pytest.mark.parametrize(
    "reply",
    [
        typed("text/plain", "\ufeffcafé".encode()),
        typed("text/plain; charset=ISO-8859-1", "café".encode("latin-1")),
        typed("text/plain; charset=nonsense", "café".encode()),
        typed("text/html", '<meta charset="latin-1"><p>café'.encode("latin-1")),
        typed("text/html", ("<div>" * 3000 + "café").encode()),
        typed("application/json", gzip.compress("café".encode()), **{"Content-Encoding": "gzip"}),
    ],
)
def test_text_is_read_however_it_is_sent(pi: Pi, site: Server, reply: Reply) -> None:
    assert fetch(pi, site.put("text", reply)) == "café"


def test_a_hook_gets_claude_codes_result(pi: Pi, site: Server) -> None:
    fetch(pi, url := site.put("plain", b"Hello"))
    response = recorded(pi.cli)[-1]["tool_response"]
    assert response.pop("durationMs") >= 0
    assert response == {"url": url, "code": 200, "codeText": "OK", "bytes": 5, "result": "Hello"}


def test_a_hook_can_replace_the_page(pi: Pi, site: Server) -> None:
    assert fetch(pi, site.put("classified", b"Hello")) == "[cut]"


def test_a_guard_stops_the_request(pi: Pi, site: Server) -> None:
    assert fetch(pi, site.put("forbidden", b"Hello")) == "Not that"
    assert "/forbidden" not in [request.path for request in site.log]


def test_an_agent_can_fetch(pi: Pi, site: Server) -> None:
    task = call("Agent", subagent_type="kit:reader", prompt="Read.")
    turn = pi.prompt("Go.", task, call("WebFetch", url=site.put("plain", b"Hello"), prompt="All"))
    assert turn.requests[2].said("tool") == ["Hello"]


def test_a_long_page_comes_in_parts_of_one_download(pi: Pi, site: Server) -> None:
    url = site.put("long", b"x" * 40_000 + b"The end")
    assert fetch(pi, url).lstrip("x") == "\n\n[The page has 40007 characters. For more, fetch it with offset 40000]"
    site.put("long", b"Changed")
    assert fetch(pi, url, offset=40_000) == "The end"


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Reply(404), "answered HTTP 404. Try another address"),
        (Reply(401), "answered HTTP 401. It may need a login, and none is ever sent"),
        (typed("image/png", b"\x89PNG\0"), "is not text, but `image/png`. Try another address"),
        (Reply(body=b"x" * (6 << 20)), "is larger than 5.0 MiB. Try another address"),
        (
            typed("text/plain", gzip.compress(b"x" * (20 << 20)), **{"Content-Encoding": "gzip"}),
            "is larger than 5.0 MiB. Try another address",
        ),
        (Reply(stall=True), "did not arrive in 3 s. Try another address"),
    ],
)
def test_a_page_that_cannot_be_used_is_explained(pi: Pi, site: Server, reply: Reply, problem: str) -> None:
    assert fetch(pi, site.put("bad", reply)) == f"`http://127.0.0.1:<port>/bad` {problem}"


@pytest.mark.parametrize("url", ["file:///notes.txt", "notes.txt", "https://", "https://127.0.0.1:99999/"])
def test_only_a_web_address_is_taken(pi: Pi, url: str) -> None:
    assert fetch(pi, url) == stable(f"`{url}` is not a web address. Give one that starts with `https://`")


def test_no_credentials_are_sent(pi: Pi, site: Server) -> None:
    site.put("end", b"Here")
    url = site.put("start", Reply(302, headers={"Location": "/end", "Set-Cookie": "id=1"}))
    assert fetch(pi, url) == "Here"
    assert sorted(site.log[-1].headers) == ["Accept", "Accept-Encoding", "Host", "User-Agent"]
    assert fetch(pi, url.replace("://", "://me:secret@")) == (
        "The address holds a login, and none is ever sent. Leave the login out"
    )


@pytest.mark.parametrize(
    ("host", "problem"),
    [
        ("127.0.0.1", "is not a public address"),
        ("localhost", "is not a public address"),
        ("npm.test", "resolves to an address that is not public"),
    ],
)
def test_a_local_server_is_refused(pi: Pi, serve: Callable, host: str, problem: str) -> None:
    other = serve(Server())
    address = f"{host}:{other.port}"
    assert fetch(pi, f"http://{address}/") == stable(f"`{host}` {problem}. {HINT.format(address)}")
    assert other.log == []


def test_a_redirect_is_refused_as_its_target_would_be(pi: Pi, site: Server, serve: Callable) -> None:
    other = serve(Server())
    assert fetch(pi, site.put("away", Reply.redirect(other.url))) == (
        f"`127.0.0.1` is not a public address. {HINT.format('127.0.0.1:<port>')}"
    )
    assert other.log == []


def test_a_redirect_to_another_host_is_left_to_the_model(pi: Pi, site: Server) -> None:
    assert fetch(pi, site.put("away", Reply.redirect("https://code.test/new"))) == (
        "This page redirects to another host. To read it, fetch https://code.test/new"
    )


def test_the_connection_goes_to_the_address_that_was_checked(pi: Pi, serve: Callable, authority: Authority) -> None:
    secure = serve(Server(tls=authority.context))
    assert fetch(pi, secure.put("page", b"Hello").replace("127.0.0.1", "files.test")) == "Hello"
    assert secure.log[0].headers["Host"] == f"files.test:{secure.port}"


def test_the_certificate_must_be_for_the_name(pi: Pi, serve: Callable, authority: Authority) -> None:
    secure = serve(Server(tls=authority.context))
    assert "its certificate is not trusted" in fetch(pi, secure.url.replace("127.0.0.1", "rebound.test"))
    assert secure.log == []


def test_a_proxy_is_used_and_opens_no_way_around(cli: Cli, site: Server, serve: Callable) -> None:
    install(cli, Plugin("kit").command("read", "Use WebFetch."))
    cli.inject(RESOLVER)
    site.put("plain", b"Hello")
    proxy = serve(Proxy(dict.fromkeys(["wiki.corp.test", "npm.test", "code.test"], site)))
    with Pi(cli, env={**proxy.env, "no_proxy": "127.0.0.1", "PIPLUG_WEBFETCH_HOSTS": "*.corp.test"}) as pi:
        assert fetch(pi, "http://wiki.corp.test/plain") == "Hello"
        assert fetch(pi, "http://npm.test/plain") == (
            f"`npm.test` resolves to an address that is not public. {HINT.format('npm.test')}"
        )
        assert fetch(pi, "https://code.test/plain") == (
            f"`code.test` does not resolve on this machine, so it may not be public. {HINT.format('code.test')}"
        )
    assert proxy.hosts_seen() == {"wiki.corp.test"}
