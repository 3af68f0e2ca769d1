"""`outdated` looks at each scope with that scope's own limits."""

from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin


def test_a_projects_limits_do_not_apply_to_the_users_plugins(cli: Cli, host: GitHost, tmp_path: Path) -> None:
    repo = host.publish(Plugin("notes"))
    entry = {"source": "url", "url": Path(repo.path).as_uri()}
    cli.ok("marketplace", "add", Marketplace("local").entry("notes", entry).write(tmp_path / "local"))
    cli.ok("add", "notes@local", "--yes")
    host.publish(Plugin("shared"))
    cli.ok("add", "acme/shared", "--project", "--yes")
    repo.release(Plugin("notes", "2.0.0"))

    row = cli.plugin("outdated")

    assert (row["name"], row["scope"], row["latest"]["version"]) == ("notes", "user", "2.0.0")
