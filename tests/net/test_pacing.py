"""A host that pushes back is given fewer requests, and all of its plugins install."""

import re
import threading
import time
from collections.abc import Callable
from email.utils import formatdate

import pytest
from kit import Cli, GitHost, Plugin, Reply, stable
from kit.control import git_clones
from kit.daemons import GitDaemon, Sshd
from kit.tls import Authority

RECORD_PAUSES = """
    import os, time
    time.sleep = lambda seconds: print(seconds, file=open(os.environ["HOME"] + "/pauses", "a"))
"""


def pauses(cli: Cli) -> list[float]:
    log = cli.home / "pauses"
    return [float(line) for line in log.read_text().split()] if log.exists() else []


def test_forty_repositories_install_through_a_rate_limit(
    cli: Cli, host: GitHost, nginx: Callable, authority: Authority
) -> None:
    front = nginx(host, rate=10, burst=5)
    urls = [f"{front.url}/{path}" for path in host.publish_many(40)]
    cli.git_config("http", sslCAInfo=authority.file)
    assert git_clones(cli, urls[0])

    result = cli.ok("add", *urls)

    notice = stable(result.stderr).splitlines()[0]
    assert notice == "Slowing down for `127.0.0.1:<port>`, which is refusing requests (HTTP 429)"
    assert len(cli.installed()) == 40
    assert front.statuses().count(429) < 80


def test_forty_repositories_install_from_a_default_git_daemon(cli: Cli, host: GitHost, git_daemon: GitDaemon) -> None:
    urls = [f"{git_daemon.url}/{path}" for path in host.publish_many(40)]
    assert git_clones(cli, urls[0])

    cli.ok("add", *urls)

    assert list(cli.statuses("update").values()) == ["current"] * 40


def test_an_ssh_server_that_takes_few_logins_at_once(cli: Cli, host: GitHost, sshd: Sshd, serve: Callable) -> None:
    strict = Sshd(sshd.folder.with_name("strict"), host.root)
    with (strict.folder / "sshd_config").open("a") as config:
        config.write("MaxStartups 2\n")
    serve(strict).admit(cli)
    urls = [f"{strict.url}/{path}" for path in host.publish_many(8)]
    assert git_clones(cli, urls[0])

    cli.ok("add", *urls)

    assert len(cli.installed()) == 8


def test_a_host_that_counts_connections(cli: Cli, host: GitHost) -> None:
    paths, honest, room = host.publish_many(6), host.answer, threading.Semaphore(1)

    def answer(request):
        if not room.acquire(blocking=False):
            return Reply(503)
        time.sleep(0.2)
        room.release()
        return honest(request)

    host.answer = answer
    assert git_clones(cli, f"{host.url}/{paths[0]}")

    assert len(cli.statuses("add", *paths)) == 6


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(cli: Cli, host: GitHost, form: str) -> None:
    host.publish(Plugin("notes"))
    cli.inject(RECORD_PAUSES)
    value = "80" if form == "seconds" else formatdate(time.time() + 80, usegmt=True)
    host.fail(Reply(429, headers={"Retry-After": value}), times=1)

    result = cli.ok("add", "acme/notes")

    assert 50 < pauses(cli)[0] <= 80
    assert re.fullmatch(r"Waiting \d\d s, as `127.0.0.1:\d+` asks \(HTTP 429\)", result.stderr.splitlines()[0])


def test_a_long_pause_is_not_waited_for(cli: Cli, host: GitHost) -> None:
    host.fail(Reply(429, headers={"Retry-After": "3600"}))

    assert cli.refused("add", "acme/notes")["hint"] == "It asks for a pause; try again in 60 min"
    assert len(host.log) == 1


def test_a_host_that_keeps_refusing_gives_one_error(cli: Cli, host: GitHost) -> None:
    paths = host.publish_many(12)
    host.fail(Reply(429))
    cli.inject("import time; sleep = time.sleep; time.sleep = lambda seconds: sleep(seconds / 20)")
    assert not git_clones(cli, f"{host.url}/{paths[0]}")

    result = cli.run("add", *paths)

    assert stable(result.stderr).splitlines()[1:] == [
        "error: `127.0.0.1:<port>` keeps refusing requests (HTTP 429)",
        "hint: Try again later",
    ]
    assert (result.exit_code, cli.installed()) == (1, [])
    assert len(host.log) < 48


def test_a_host_that_does_not_push_back_is_never_waited_for(cli: Cli, host: GitHost) -> None:
    cli.inject(RECORD_PAUSES)

    cli.ok("add", *host.publish_many(6))

    assert (pauses(cli), len(host.log)) == ([], 12)


def test_a_long_pause_holds_though_a_request_in_flight_succeeds(cli: Cli, host: GitHost) -> None:
    paths, honest, in_flight, refused = host.publish_many(2), host.answer, threading.Event(), threading.Event()

    def answer(request):
        if paths[0] in request.path:
            in_flight.wait(5)
            refused.set()
            return Reply(429, headers={"Retry-After": "3600"})
        in_flight.set()
        refused.wait(5)
        time.sleep(0.3)
        return honest(request)

    host.answer = answer
    cli.inject(RECORD_PAUSES)

    result = cli.run("add", *paths)

    assert stable(result.stderr).splitlines() == [
        "error: `127.0.0.1:<port>` keeps refusing requests (HTTP 429)",
        "hint: It asks for a pause; try again in 60 min",
    ]
    assert pauses(cli) == []
    assert not git_clones(cli, f"{host.url}/{paths[0]}")


def test_a_refusal_after_a_redirect_is_charged_to_the_host_that_gave_it(
    cli: Cli, host: GitHost, serve: Callable
) -> None:
    limited = serve(GitHost(host.root))
    limited.fail(Reply(429, headers={"Retry-After": "3600"}))
    host.fail(Reply.redirect(f"{limited.url}/acme/notes/info/refs?service=git-upload-pack"))
    assert not git_clones(cli, f"{host.url}/acme/notes")

    assert (
        cli.refused("add", "acme/notes")["message"] == f"`127.0.0.1:{limited.port}` keeps refusing requests (HTTP 429)"
    )
