"""Ctrl-C while piplug waits or works: exit 130, no traceback, and nothing left behind.

The times from the signal to the exit are printed, for `-n0 -s`, and never asserted.
"""

from __future__ import annotations

import fcntl
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pytest
from kit import Cli, GitHost, Marketplace, Plugin, Registry, Reply, Result, zipped
from kit.cli import PIPLUG

PATIENT = {"PIPLUG_STALL_SECONDS": "600", "PIPLUG_LOCK_SECONDS": "600"}


@pytest.fixture(autouse=True)
def installed(cli: Cli) -> None:
    cli.ok("add", Plugin("kept").skill().write(cli.cwd / "kept"))


def interrupt(cli: Cli, start: Callable[[], subprocess.Popen], ready: Callable[[], object]) -> None:
    before = cli.picture()
    with start() as process:
        try:
            for _ in range(30_000):
                if ready() or process.poll() is not None:
                    break
                time.sleep(0.002)
            os.killpg(process.pid, signal.SIGINT)
            sent = time.monotonic()
            outputs = process.communicate(timeout=60)
        finally:
            process.kill()
    print(f"\n{' '.join(process.args[1:4])}: stopped after {time.monotonic() - sent:.3f} s")
    result = Result(process.returncode, *(output or "" for output in outputs))
    assert result.exit_code == 130, result.output
    assert cli.picture() == before
    assert not [*cli.tmp.iterdir(), *cli.store.parent.glob("staging/*")]


@pytest.mark.parametrize("specs", ["acme/notes", "npm:notes", "{}/notes.zip", "acme/one acme/two npm:three"])
def test_during_a_stalled_fetch(cli: Cli, host: GitHost, registry: Registry, specs: str) -> None:
    host.fail(Reply(stall=True))
    registry.fail(Reply(stall=True))
    words = specs.format(host.url).split()

    interrupt(cli, lambda: cli.start("add", *words, env=PATIENT), lambda: len(host.log + registry.log) >= len(words))


@pytest.mark.parametrize("beside", [[], ["./small"]], ids=["alone", "in a thread"])
@pytest.mark.parametrize("shape", ["one large file", "many small files"])
def test_during_a_large_write(cli: Cli, shape: str, beside: list[str]) -> None:
    Plugin("small").write(cli.cwd / "small")
    plugin = Plugin("large").file("z-last")
    if shape == "one large file":
        with (plugin.write(source := cli.cwd / "large") / "m").open("wb") as file:
            file.truncate(250 << 20)
    else:
        for number in range(2000):
            plugin.file(f"a/{number}")
        (source := cli.cwd / "large.zip").write_bytes(zipped(plugin.file("m").file("n", bytes(1 << 20))))
    # Writing goes on at a crawl from `m`, so that the command cannot finish before the signal arrives.
    cli.inject("""
import os, sys, time
def crawl(descriptor, data, write=os.write):
    time.sleep(0.005)
    return write(descriptor, data[:1024])
def watch(event, args):
    if event == "open" and "/staging/" in str(args[0]) and str(args[0]).endswith("/m"):
        os.write = crawl
sys.addaudithook(watch)
""")

    interrupt(cli, lambda: cli.start("add", source, *beside), lambda: any(cli.store.parent.glob("staging/*/*/m")))


def test_during_a_question(cli: Cli) -> None:
    folder = Plugin("guard").hook().write(cli.cwd / "guard")
    ours, theirs = os.openpty()
    screen = bytearray()

    def start() -> subprocess.Popen:
        return subprocess.Popen(
            [PIPLUG, "add", str(folder)],
            stdin=theirs,
            stdout=subprocess.PIPE,
            stderr=theirs,
            cwd=cli.cwd,
            env=cli.env,
            encoding="utf-8",
            start_new_session=True,
        )

    def shown() -> bytearray:
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return screen

    try:
        interrupt(cli, start, lambda: b"[y/N]" in shown())
        assert b"Interrupted" in shown()
        assert b"Traceback" not in shown()
    finally:
        os.close(ours)
        os.close(theirs)


def test_while_waiting_for_the_lock(cli: Cli) -> None:
    tried = cli.root / "tried"
    cli.inject(f"import os, sys\nsys.addaudithook(lambda e, a: e == 'fcntl.flock' and open('{tried}', 'w'))")
    with (cli.store.parent / "index.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        interrupt(cli, lambda: cli.start("disable", "kept", env=PATIENT), tried.exists)


@pytest.mark.parametrize("beside", [[], ["./kept"]], ids=["alone", "in a thread"])
def test_during_a_command_source_whose_children_end_too(cli: Cli, beside: list[str]) -> None:
    os.mkfifo(alive := cli.home / "alive")
    reader = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)
    source = {"source": "command", "command": "exec 3>alive; sleep 60 & touch started; wait"}
    cli.ok("marketplace", "add", Marketplace("shop").entry("made", source).write(cli.cwd / "shop"))

    interrupt(cli, lambda: cli.start("add", "made", "--yes", *beside), Path(cli.home, "started").exists)

    assert select.select([reader], [], [], 10)[0], "a process of the command still holds the pipe"
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_that_does_not_wake_the_main_thread(cli: Cli, host: GitHost) -> None:
    """The system may hand the signal to any thread, or deliver it just before the main one begins to wait."""
    host.fail(Reply(stall=True))
    cli.inject("""
import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
""")

    interrupt(cli, lambda: cli.start("add", "acme/one", "acme/two", env=PATIENT), lambda: len(host.log) >= 2)


@pytest.mark.parametrize("module", ["piplug.cli.console", "piplug.cli.run", "piplug.store.locking"])
def test_while_starting(cli: Cli, module: str) -> None:
    folder = Plugin("notes").write(cli.cwd / "notes")
    cli.inject(f"""
import os, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == {module!r} and os.kill(os.getpid(), 2))
""")

    assert Cli.run(cli, "add", folder).exit_code == 130
    assert cli.installed() == ["kept"]
