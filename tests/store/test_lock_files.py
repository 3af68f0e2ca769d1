"""What the lock does when its file or its file system behaves unusually."""

from kit import Cli, Plugin, stable


def test_a_lock_file_that_is_deleted_while_it_is_being_locked_is_made_again(cli: Cli) -> None:
    cli.ok("add", Plugin("notes").write(cli.cwd / "notes"))
    [lock] = cli.cwd.parent.rglob("index.lock")
    cli.inject(f"""
        import fcntl, os
        real = fcntl.flock
        def delete_first(*args):
            fcntl.flock = real
            os.unlink({str(lock)!r})
            real(*args)
        fcntl.flock = delete_first
    """)

    cli.ok("disable", "notes")

    assert lock.exists()


def test_access_denied_from_flock_means_that_another_process_holds_it(cli: Cli) -> None:
    cli.ok("add", Plugin("notes").write(cli.cwd / "notes"))
    cli.inject("""
        import errno, fcntl
        def flock(*args):
            raise OSError(errno.EACCES, "Permission denied")
        fcntl.flock = flock
    """)

    error = cli.refused("disable", "notes", env={"PIPLUG_LOCK_SECONDS": "0.1"})

    assert stable(error["message"]) == (
        "Another process has held `<tmp>/machine/home/agent/pi-claude/index.lock` for 0.1 s"
    )
