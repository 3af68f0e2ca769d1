from __future__ import annotations

import os
import signal
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("kit")

from kit import Cli, GitHost, Registry, Server  # noqa: E402
from kit.daemons import Daemon, GitDaemon, Nginx, Sshd, Verdaccio  # noqa: E402
from kit.gitea import Gitea  # noqa: E402
from kit.messages import hide_folders_in  # noqa: E402
from kit.tls import Authority  # noqa: E402

# Fixtures that are slow to make, and that the tests of a file share.
SHARED = {"shared_cli", "gitea", "verdaccio", "planted", "report", "reports"}


def pytest_configure() -> None:
    # A shell starts a background job with Ctrl-C ignored, and every command of the tests would inherit that.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers() -> int:
    """Some tests wait for a process or the disk, so one worker to a core would leave the cores idle at times."""
    return int(os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS", (os.cpu_count() or 1) + 2))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--no-skips", action="store_true", help="Fail each test that this machine cannot run")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in sorted(reasons.items()):
        terminalreporter.line(f"{count} skipped: {reason.removeprefix('Skipped: ')}", yellow=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keep the tests that share a slow fixture on one worker, which then makes it once."""
    for item in items:
        if SHARED & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


@pytest.fixture(scope="session", autouse=True)
def _stable_scratch_paths(tmp_path_factory: pytest.TempPathFactory) -> None:
    hide_folders_in(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def shared_cli(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cli]:
    """One machine for all the tests of a file. Each of them must pass alone and in any order."""
    root = tmp_path_factory.mktemp("shared")
    host = GitHost(root / "host").start()
    yield Cli(root / "machine", host)
    host.stop()


@pytest.fixture
def serve() -> Iterator[Callable]:
    """Starts a server, and stops it when the test ends."""
    running: list[Server] = []

    def start(server: Server) -> Server:
        running.append(server.start())
        return server

    yield start
    for server in running:
        server.stop()


@pytest.fixture
def host(tmp_path: Path, serve: Callable) -> GitHost:
    return serve(GitHost(tmp_path / "host"))


@pytest.fixture
def cli(tmp_path: Path, host: GitHost) -> Cli:
    return Cli(tmp_path / "machine", host)


@pytest.fixture
def registry(cli: Cli, serve: Callable) -> Registry:
    """The registry that `cli` uses by default."""
    registry = serve(Registry())
    cli.npmrc(f"registry={registry.url}/")
    return registry


@pytest.fixture(scope="session")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("authority"))


def require(kind: type[Daemon]) -> None:
    if obstacle := kind.obstacle():
        pytest.skip(obstacle)


@pytest.fixture
def nginx(tmp_path_factory, serve: Callable, authority: Authority) -> Callable[..., Nginx]:
    """Puts nginx, with TLS, in front of a server: `nginx(host, rate=10)`."""
    require(Nginx)
    return lambda behind, **options: serve(Nginx(tmp_path_factory.mktemp("nginx"), behind.url, authority, **options))


@pytest.fixture
def git_daemon(tmp_path: Path, serve: Callable, host: GitHost) -> GitDaemon:
    """Serves the repositories of `host`."""
    return serve(GitDaemon(tmp_path / "git-daemon", host.root))


@pytest.fixture
def sshd(tmp_path: Path, serve: Callable, host: GitHost) -> Sshd:
    """Serves the repositories of `host`."""
    require(Sshd)
    return serve(Sshd(tmp_path / "sshd", host.root))


@pytest.fixture(scope="module")
def gitea(tmp_path_factory, authority: Authority) -> Iterator[Gitea]:
    """One Gitea for all the tests of a file, so each needs names of its own."""
    require(Gitea)
    server = Gitea(tmp_path_factory.mktemp("gitea"), authority).start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def verdaccio(tmp_path_factory) -> Iterator[Verdaccio]:
    """One Verdaccio for all the tests of a file, so each needs names of its own."""
    require(Verdaccio)
    server = Verdaccio(tmp_path_factory.mktemp("verdaccio")).start()
    yield server
    server.stop()
