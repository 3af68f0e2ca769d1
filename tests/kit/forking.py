"""Runs piplug's entry point in forks of a process that has imported it, for tests that need thousands of commands."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from kit.cli import Arg, Cli, Result
from kit.githost import GitHost


class Nursery:
    """The parent of the forks. It runs one command at a time, and has no home of its own."""

    def __init__(self) -> None:
        path = os.pathsep.join(map(str, [Path(__file__).with_name("startup"), Path(__file__).parents[1]]))
        self._process = subprocess.Popen(
            [sys.executable, "-c", "from kit.forking import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": os.devnull, "PYTHONPATH": path},
            encoding="utf-8",
        )

    def run(self, **order: Any) -> int:
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())

    def close(self) -> None:
        self._process.communicate()


class ForkingCli(Cli):
    """Each command is still a process of its own, with the same environment, fence and `inject`."""

    def __init__(self, root: Path, host: GitHost | None, nursery: Nursery) -> None:
        super().__init__(root, host)
        self.nursery = nursery

    def run(self, *args: Arg, env: dict[str, str] | None = None, cwd: Path | None = None) -> Result:
        outputs = [self.root / "stdout", self.root / "stderr"]
        code = self.nursery.run(
            args=list(map(str, args)), env=self.env | (env or {}), cwd=str(cwd or self.cwd), to=list(map(str, outputs))
        )
        return Result(code, *(path.read_text("utf-8") for path in outputs))


def serve() -> None:
    import gc
    import importlib
    import pkgutil

    import piplug

    names = [module.name for module in pkgutil.walk_packages(piplug.__path__, "piplug.")]
    for name in (*names, "http.client", "httpx", "httpcore", "yaml", "nodesemver", "tomli_w", "encodings.idna"):
        importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become(args: list[str], env: dict[str, str], cwd: str, to: list[str]) -> None:
    from piplug.__main__ import main

    signal.alarm(120)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, path in enumerate(to, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["piplug", *args]
    exec(os.environ.pop("KIT_INJECT", ""), {})
    main()
