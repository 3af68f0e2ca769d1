from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("kit")

from kit import Cli, GitHost, Registry, Server  # noqa: E402
from kit.messages import hide_folders_in  # noqa: E402
from kit.tls import Authority  # noqa: E402


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keep the tests that share a machine on one worker, which then builds it once."""
    for item in items:
        if "shared_cli" in item.fixturenames:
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
