"""What differs on macOS, imitated on Linux."""

import errno
import json
import subprocess

import pytest
from kit import Cli, Plugin
from kit.cli import PIPLUG


def imitate_full_sync(cli: Cli, failure: int = 0):
    """Gives `fcntl` the command that macOS has. Returns a function that lists the syncs so far, as (kind, path)."""
    log = cli.root / "syncs"
    cli.inject(f"""
        import fcntl, os

        def note(kind, descriptor):
            with open({str(log)!r}, "a") as file:
                print(kind, os.readlink(f"/proc/self/fd/{{descriptor}}"), file=file)

        def control(descriptor, command, *rest, really=fcntl.fcntl):
            if command != 51:
                return really(descriptor, command, *rest)
            if {failure}:
                raise OSError({failure}, os.strerror({failure}))
            note("full", descriptor)

        fcntl.F_FULLFSYNC, fcntl.fcntl, os.fsync = 51, control, lambda descriptor: note("plain", descriptor)
    """)
    return lambda: [line.split(" ", 1) for line in log.read_text().splitlines()]


@pytest.mark.parametrize(("failure", "kind"), [(0, "full"), (errno.ENOTSUP, "plain")])
def test_the_snapshot_and_the_index_get_the_strongest_sync_that_the_disk_has(cli, failure, kind):
    syncs = imitate_full_sync(cli, failure)

    cli.ok("add", Plugin("notes").skill().write(cli.cwd / "notes"))

    assert {used for used, _ in syncs()} == {kind}
    paths = [path for _, path in syncs()]
    assert str(cli.store) in paths
    assert any("index.json" in path for path in paths)
    assert any(path.endswith(".zst") for path in paths)


def test_a_disk_that_fails_a_full_sync_fails_the_install(cli):
    imitate_full_sync(cli, errno.EIO)

    assert cli.run("add", Plugin("notes").skill().write(cli.cwd / "notes")).exit_code == 1
    assert cli.installed() == []


def run_with_home_respelled(cli: Cli, *args: str, cwd: str = "work"):
    """Runs piplug where `HOME` beside `home` is the same folder, and no link, as on a disk that ignores case."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run(["env", *unshare, "true"], capture_output=True).returncode:
        pytest.skip("A second name for a folder needs `unshare`")
    (cli.root / "HOME").mkdir()
    script = f'mount --bind home HOME && cd {cwd} && exec "$@" --json'
    command = [*unshare, "sh", "-c", script, "sh", PIPLUG, *args]
    return json.loads(subprocess.run(command, cwd=cli.root, env=cli.env, capture_output=True).stdout)


def test_the_home_folder_in_another_case_is_not_copied(cli):
    Plugin("notes").skill().file(".ssh/id", "private").write(cli.home)

    error = run_with_home_respelled(cli, "add", "../HOME")["error"]

    assert error["message"] == f"`{cli.root}/HOME` holds your home folder, and a copy would hold your private files"


def test_the_home_folder_in_another_case_does_not_become_a_project(cli, host):
    host.publish(Plugin("notes").skill())

    error = run_with_home_respelled(cli, "add", "--project", "acme/notes", cwd="HOME")["error"]

    assert error["message"] == f"`{cli.root}/HOME` holds your home folder, so it cannot be a project"


def test_a_project_below_a_home_in_another_case_does_not_start_at_its_dotfiles_checkout(cli, host):
    host.publish(Plugin("notes").skill())
    (cli.home / ".git").mkdir()
    (cli.home / "app").mkdir()

    assert run_with_home_respelled(cli, "add", "--project", "acme/notes", cwd="HOME/app")["ok"]
    assert (cli.home / "app/piplug.toml").exists()
