"""Runs piplug's entry point in forks of a process that has imported it, which takes a fifth of the time of a start.

This file is also that process's program, so it imports nothing from the kit.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

PATIENCE = 120
STARTUP = Path(__file__).with_name("startup")
# What Python reads only as it starts, so that a fork cannot have other values.
FIXED = {"LANG": "C.UTF-8", "PYTHONPATH": str(STARTUP)}
LIBRARIES = ("http.client", "httpx", "httpcore", "yaml", "nodesemver", "tomli_w", "encodings.idna")


def suits_a_fork(env: dict[str, str]) -> bool:
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LANG", "LC_", "TZ"))} == FIXED


class Nursery:
    """The parent of the forks. It runs one command at a time, and has no home of its own."""

    def __init__(self) -> None:
        self.busy = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": os.defpath, "HOME": os.devnull, **FIXED},
            encoding="utf-8",
        )
        atexit.register(self._process.communicate)

    def run(self, argv: list[str], env: dict[str, str], cwd: Path) -> tuple[int, str, str]:
        """The exit code, the output and the errors of one command."""
        with (
            self.busy,
            tempfile.NamedTemporaryFile("r", encoding="utf-8") as stdout,
            tempfile.NamedTemporaryFile("r", encoding="utf-8") as stderr,
        ):
            order = {"argv": argv, "env": env, "cwd": str(cwd), "to": [stdout.name, stderr.name]}
            print(json.dumps(order), file=self._process.stdin, flush=True)
            return int(self._process.stdout.readline()), stdout.read(), stderr.read()


@cache
def shared_nursery() -> Nursery:
    return Nursery()


def serve() -> None:
    import piplug

    names = [module.name for module in pkgutil.walk_packages(piplug.__path__, "piplug.")]
    for name in (*names, *LIBRARIES):
        importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            become(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def become(argv: list[str], env: dict[str, str], cwd: str, to: list[str]) -> None:
    from piplug.__main__ import main

    signal.alarm(PATIENCE)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, path in enumerate(to, 1):
        os.dup2(os.open(path, os.O_WRONLY), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = argv
    exec(os.environ.pop("KIT_INJECT", ""), {})
    main()


if __name__ == "__main__":
    serve()
