"""Which config and baseline judge an audit. A fetched source cannot excuse itself, and nor can a change."""

import os
from contextlib import suppress
from typing import NamedTuple

from piplug.audit.baseline import BASELINE, Baseline, parse_baseline
from piplug.audit.config import CONFIG, Config, parse_config
from piplug.audit.policies import as_named
from piplug.audit.request import AuditRequest
from piplug.audit.revisions import Revision, checkout_of
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.util.documents import read_file


class _Found(NamedTuple):
    data: bytes
    name: str


def _places(
    user: Context, request: AuditRequest, folder: str | None, base: Revision | None, given: str | None, name: str
) -> list[str]:
    """The file that was given; else where one called `name` is looked for."""
    if given:
        path = os.path.abspath(os.path.join(user.cwd, given))
        return [base.anchor(path) if base else path]
    if not folder or request.no_config:
        return []
    folders = (as_named(user, request, folder, base), checkout_of(folder) or folder)
    return [os.path.join(parent, name) for parent in dict.fromkeys(folders)]


def _read_first(user: Context, paths: list[str], base: Revision | None, given: str | None, noun: str) -> _Found | None:
    for path in paths:
        if base and base.holds(path):
            data, working = base.read(path), _working_copy(path)
            if given and data is None and not os.path.lexists(path):
                raise PiplugError("not-found", f"There is no {noun} file `{given}`", "Check the path")
            if (data or b"").splitlines() != working.splitlines():
                user.warn(f"The change to `{base.inner(path)}` counts only once the base has it")
            if data is not None:
                return _Found(data, base.label(path))
        elif given or os.path.isfile(path):
            return _Found(read_file(path), path)
    return None


def find_config(user: Context, request: AuditRequest, folder: str | None, base: Revision | None = None) -> Config:
    paths = _places(user, request, folder, base, request.config, CONFIG)
    found = _read_first(user, paths, base, request.config, "config")
    return parse_config(*found) if found else Config()


def find_baseline(user: Context, request: AuditRequest, folder: str | None, base: Revision | None = None) -> Baseline:
    """Unlike a config, it is not looked for above the audited folder, to which its paths are relative."""
    paths = [] if request.no_baseline else _places(user, request, folder, base, request.baseline, BASELINE)[:1]
    if request.write_baseline:
        if not paths:
            raise PiplugError("usage", "This audit has no default baseline to write", "Name a file with `--baseline`")
        # The folder may be someone else's, and a link in it could lead to any file.
        if os.path.islink(paths[0]):
            raise PiplugError("unsafe-link", f"`{paths[0]}` is a link", "Remove it, or name a file with `--baseline`")
        if not os.path.exists(paths[0]):
            return Baseline(paths[0], [])
    found = _read_first(user, paths, base, request.baseline, "baseline")
    return Baseline(paths[0], parse_baseline(*found)) if found else Baseline("", [])


def _working_copy(path: str) -> bytes:
    with suppress(OSError, PiplugError):
        return read_file(path)
    return b""
