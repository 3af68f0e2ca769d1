"""The index under parallel writers, damage and an unhelpful file system."""

import errno
import json
import os
from pathlib import Path

from kit import Cli, GitHost, Plugin, read_tree, stable


def folder(cli: Cli, name: str) -> Path:
    return Plugin(name).skill().write(cli.cwd / name)


def test_sixteen_simultaneous_adds_give_sixteen_records(cli: Cli) -> None:
    names = [f"p{number:02}" for number in range(16)]
    folders = [folder(cli, name) for name in names]

    processes = [cli.start("add", path) for path in folders]
    outputs = [process.communicate() for process in processes]

    assert [process.returncode for process in processes] == [0] * 16, outputs
    trees = {name: read_tree(row["path"]) for name, row in cli.listed().items()}
    assert trees == {name: Plugin(name).skill().entries for name in names}


def test_the_store_can_be_moved(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes")
    index = json.loads(cli.index.read_text())
    assert (index["format"], index["version"], list(index["plugins"])) == ("piplug", 1, ["notes"])

    moved = cli.agent.rename(cli.home / "my store")
    row = cli.plugin("list", env={"PI_CODING_AGENT_DIR": str(moved)})

    assert read_tree(row["path"]) == Plugin("notes").skill().entries


def test_a_damaged_newer_or_foreign_index_is_never_empty_and_never_overwritten(cli: Cli) -> None:
    cli.ok("add", folder(cli, "alpha"))
    good = cli.index.read_text()
    foreign = {"version": 1, "plugins": {"theirs": {"sha": "a" * 40}}}
    cases = {
        good[: len(good) // 2]: "is damaged",
        "": "is damaged",
        json.dumps(json.loads(good) | {"version": 99}): "has format version 99, from a newer piplug",
        json.dumps(foreign): "was written by another program, such as `@anthara/pi-claude`",
    }

    for text, reason in cases.items():
        cli.index.write_text(text)
        for command in (["list"], ["add", folder(cli, "beta")]):
            error = cli.refused(*command)
            assert error["code"] == "index-damaged"
            assert error["message"] == f"The index `{cli.index}` {reason}"


def test_one_damaged_record_is_named_and_kept_while_the_others_work(cli: Cli) -> None:
    cli.ok("add", folder(cli, "alpha"), folder(cli, "beta"))
    index = json.loads(cli.index.read_text())
    del index["plugins"]["beta"]["digest"]
    cli.index.write_text(json.dumps(index))

    listing = cli.json("list")
    assert [row["name"] for row in listing["plugins"]] == ["alpha"]
    assert listing["warnings"] == [
        "The record of `beta` is damaged (no valid `digest`) and is not used. Run `piplug verify "
        "--repair`; it keeps the damaged file"
    ]

    cli.ok("disable", "alpha")
    assert json.loads(cli.index.read_text())["plugins"]["beta"] == index["plugins"]["beta"]


def test_two_installs_of_one_tree_share_no_files(cli: Cli) -> None:
    source = folder(cli, "notes")
    first, second = (Path(cli.plugin("add", source, "--name", name)["path"]) for name in ("first", "second"))

    with (first / "skills/greet/SKILL.md").open("a") as file:
        file.write("An edit.")

    assert read_tree(second) == read_tree(source) == Plugin("notes").skill().entries


def test_a_held_lock_stops_writers_after_a_wait_but_no_reader(cli: Cli) -> None:
    cli.ok("add", folder(cli, "alpha"))
    cli.inject("""
        import errno, fcntl
        def flock(*args):
            raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")
        fcntl.flock = flock
    """)
    cli.env["PIPLUG_LOCK_SECONDS"] = "0.1"

    assert cli.refused("disable", "alpha")["code"] == "locked"
    assert list(cli.listed()) == ["alpha"]


def test_a_file_system_without_locks_gets_an_error_and_no_write(cli: Cli) -> None:
    for name in ("ENOSYS", "ENOLCK", "EBADF"):
        cli.inject(f"""
            import errno, fcntl, os
            def flock(*args):
                raise OSError(errno.{name}, os.strerror(errno.{name}))
            fcntl.flock = flock
        """)
        error = cli.refused("add", folder(cli, "alpha"), env={"PIPLUG_LOCK_SECONDS": "0.1"})
        assert stable(error["message"]) == (
            "The file system cannot lock `<tmp>/machine/home/agent/pi-claude/staging/<digest>.lock`: "
            + os.strerror(getattr(errno, name))
        )


def fail_renames(cli: Cli, times: int) -> None:
    """Stands in for a virus scanner that holds new files open."""
    cli.inject(f"""
        import collections, errno, os
        failures = collections.Counter()
        def held(rename):
            def attempt(source, target, **options):
                if {str(cli.store)!r} in str(target) and failures[str(target)] < {times}:
                    failures[str(target)] += 1
                    raise PermissionError(errno.EACCES, "Access is denied", str(target))
                return rename(source, target, **options)
            return attempt
        os.rename, os.replace = held(os.rename), held(os.replace)
    """)


def test_a_rename_is_retried_and_then_given_up_cleanly(cli: Cli) -> None:
    fail_renames(cli, 2)
    assert cli.statuses("add", folder(cli, "alpha")) == {"alpha": "added"}

    fail_renames(cli, 1000)
    assert cli.refused("add", folder(cli, "beta"))["code"] == "filesystem"


def test_a_store_that_cannot_be_created_is_a_clear_error(cli: Cli) -> None:
    cli.agent.write_text("a file, not a folder")

    error = cli.json("add", folder(cli, "alpha"), exit_code=1)["error"]

    assert error["code"] == "filesystem"
    assert (
        stable(error["message"])
        == "Cannot use `<tmp>/machine/home/agent/pi-claude/plugins/index.json`: Not a directory"
    )
