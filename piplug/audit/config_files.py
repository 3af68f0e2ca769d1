"""Which config and which policies judge an audit. A fetched source cannot excuse itself, and nor can a change."""

import glob
import os
from contextlib import suppress

from piplug.audit.config import CONFIG, Config, parse_config
from piplug.audit.request import AuditRequest
from piplug.audit.revisions import Revision, checkout_of
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.project.policy import load_policies, parse_policy
from piplug.project.root import PROJECT_FILE
from piplug.resolve.policy import Policy
from piplug.store.layout import ancestors
from piplug.util.documents import read_file


def _as_named(user: Context, request: AuditRequest, folder: str, base: Revision | None) -> str:
    """The audited folder by the path that was given, which is where the base keeps its files."""
    named = os.path.abspath(os.path.join(user.cwd, request.target or "", request.path or ""))
    if base and os.path.realpath(named) == folder and base.holds(anchored := base.anchor(named)):
        return anchored
    return folder


def find_config(user: Context, request: AuditRequest, folder: str | None, base: Revision | None = None) -> Config:
    if request.config:
        path = os.path.abspath(os.path.join(user.cwd, request.config))
        paths = [base.anchor(path) if base else path]
    elif folder and not request.no_config:
        folders = (_as_named(user, request, folder, base), checkout_of(folder) or folder)
        paths = [os.path.join(parent, CONFIG) for parent in dict.fromkeys(folders)]
    else:
        return Config()
    for path in paths:
        if base and base.holds(path):
            data, working = base.read(path), _working_copy(path)
            if request.config and data is None and not os.path.lexists(path):
                raise PiplugError("not-found", f"There is no config file `{request.config}`", "Check the path")
            if (data or b"").splitlines() != working.splitlines():
                user.warn(f"The change to `{base.inner(path)}` counts only once the base has it")
            if data is not None:
                return parse_config(data, base.label(path))
        elif request.config or os.path.isfile(path):
            return parse_config(read_file(path), path)
    return Config()


def _working_copy(path: str) -> bytes:
    with suppress(OSError, PiplugError):
        return read_file(path)
    return b""


def project_policies(
    user: Context, request: AuditRequest, folder: str, location: str, base: Revision | None
) -> list[Policy]:
    """The audited project's policy, as it is and as it was. It judges what the project names, not the project."""
    top = checkout_of(folder) or folder

    def up_to_top(start: str) -> list[str]:
        return [place for place in ancestors(start) if len(place) >= len(top)]

    nearest = next((place for place in up_to_top(folder) if os.path.lexists(os.path.join(place, PROJECT_FILE))), None)
    policies = load_policies("", nearest)
    if base:
        for place in up_to_top(_as_named(user, request, folder, base)):
            if (data := base.read(path := os.path.join(place, PROJECT_FILE))) is not None:
                policies.append(parse_policy(data, path)._replace(file=base.label(path)))
                break
    own = [pattern for path in (location, top) for pattern in (glob.escape(path), f"{glob.escape(path)}/*")]
    return [
        policy if policy.allowed_sources is None else policy._replace(allowed_sources=[*policy.allowed_sources, *own])
        for policy in policies
    ]
