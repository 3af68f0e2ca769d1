"""Fuzz one target with atheris, which is installed separately: `pip install atheris`.

    python tests/fuzz/run_atheris.py                              lists the targets
    python tests/fuzz/run_atheris.py TARGET -max_total_time=60    takes any of libFuzzer's flags
    python tests/fuzz/run_atheris.py TARGET FILE                  replays an input that failed

The corpus and any failing input go to `piplug-fuzz/TARGET/` in the system's temporary folder.
"""

import importlib
import os
import pkgutil
import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).parents[1]))


def fence(event: str, args: tuple) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system", "os.posix_spawn"):
        raise AssertionError(f"A fuzz target tried {event}")


def main() -> None:
    with atheris.instrument_imports(include=["piplug", "tarfile", "zipfile", "nodesemver"]):
        import piplug

        for module in pkgutil.walk_packages(piplug.__path__, "piplug."):
            importlib.import_module(module.name)
    from targets import TARGETS
    from targets.choices import Choices

    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        return print(*TARGETS, sep="\n")
    name, *flags = sys.argv[1:]
    folder = Path(tempfile.gettempdir(), "piplug-fuzz", name)
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in range(50):
        (corpus / f"seed-{seed}").write_bytes(random.Random(seed).randbytes(512))
    os.environ["HOME"] = str(folder / "home")
    sys.addaudithook(fence)
    defaults = [f"-artifact_prefix={folder}/", "-max_len=2048", "-timeout=10", "-print_final_stats=1"]
    inputs = [str(corpus)] if all(flag.startswith("-") for flag in flags) else []
    atheris.Setup([sys.argv[0], *defaults, *flags, *inputs], lambda data: TARGETS[name](Choices(data)))
    return atheris.Fuzz()


if __name__ == "__main__":
    main()
