"""pi itself, and the extension through which it loads piplug."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory

from piplug.commands.doctor.findings import finding
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.stub import read_stub, serves_another_copy, stub_paths
from piplug.results import Finding
from piplug.store.layout import ancestors
from piplug.util.documents import parse_object, read_file
from piplug.util.versions import parse_version

TESTED_PI = "1.11.0"
_PACKAGE = "@earendil-works/pi-coding-agent"
_SETUP = "Run `piplug setup`"


def check_pi(_: Context) -> Iterator[Finding]:
    name, install = os.environ.get("PIPLUG_PI") or "pi", f"Run `npm install -g {_PACKAGE}`"
    if not (program := shutil.which(name)):
        yield finding("warning", f"`{name}` is not on your PATH", install)
        return
    spelling = _packaged_version(program) or _printed_version(program)
    version, tested = parse_version(spelling), parse_version(TESTED_PI)
    if not version:
        yield finding("warning", f"`{program}` does not tell its version", "Check that `pi --version` works")
    elif tested and version < tested:
        yield finding("warning", f"pi {spelling} is older than {TESTED_PI}, which piplug is tested with", install)


def _packaged_version(program: str) -> str:
    for folder in ancestors(program)[1:]:
        with suppress(OSError, PiplugError):
            package = parse_object(read_file(f"{folder}/package.json"), "package.json", "bad-manifest")
            if str(package.get("name")).endswith("/pi-coding-agent"):
                return str(package.get("version", ""))
    return ""


def _printed_version(program: str) -> str:
    """For a wrapper or a single binary. With an empty agent folder, pi has no extension to load."""
    with suppress(OSError, subprocess.TimeoutExpired), TemporaryDirectory(prefix="piplug-") as empty:
        done = subprocess.run(
            [os.path.abspath(program), "--version"],
            cwd=empty,
            env={**os.environ, "PI_CODING_AGENT_DIR": empty, "PI_OFFLINE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
        return done.stdout.decode(errors="replace").strip()
    return ""


def check_stub(context: Context) -> Iterator[Finding]:
    stub = context.layout.stub
    if (content := read_stub(context.layout)) is None:
        has_plugins = any(scope.plugins for scope in context.visible_scopes())
        yield finding("error" if has_plugins else "warning", f"pi does not load piplug: `{stub}` is missing", _SETUP)
    elif not (paths := stub_paths(content)):
        yield finding("error", f"`{stub}` is damaged", _SETUP)
    elif not os.access(paths["python"], os.X_OK):
        yield finding("error", f"pi starts piplug with the Python `{paths['python']}`, which is gone", _SETUP)
    elif not os.path.exists(paths["bridge"]):
        yield finding("error", f"pi loads piplug from `{paths['bridge']}`, which is gone", _SETUP)
    elif serves_another_copy(content) and os.path.dirname(paths["python"]) != os.path.dirname(sys.executable):
        yield finding("warning", f"pi loads another copy of piplug, with `{paths['python']}`", f"{_SETUP} for this one")
