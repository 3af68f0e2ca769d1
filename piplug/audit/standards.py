"""Which config and which policies judge an audit. A fetched source cannot excuse itself, and nor can a change."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from typing import NamedTuple

from piplug.audit.config import CONFIG, Config, parse_config
from piplug.audit.context import AuditContext
from piplug.audit.request import AuditRequest
from piplug.audit.revisions import Revision, checkout_of
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.project.policy import load_policies, parse_policy
from piplug.project.root import PROJECT_FILE
from piplug.resolve.policy import Policy
from piplug.store.layout import ancestors
from piplug.util.documents import read_file


class Base(NamedTuple):
    sandbox: AuditContext
    revision: Revision

    def anchor(self, path: str) -> str:
        """Links are resolved only down to the checkout, since those inside it are the change's to make."""
        top = self.revision.location
        outer = [folder for folder in ancestors(path) if os.path.realpath(folder) == top]
        if outer:
            return top + path[len(min(outer, key=len)) :]
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))

    def holds(self, path: str) -> bool:
        return self.revision.inner(path) is not None

    def read(self, path: str) -> bytes | None:
        inner = self.revision.inner(path)
        return self.revision.read(self.sandbox, inner) if inner else None

    def label(self, path: str) -> str:
        return f"{self.revision.commit[:12]}:{self.revision.inner(path)}"


def _as_named(context: Context, request: AuditRequest, folder: str, base: Base | None) -> str:
    """The audited folder by the path that was given, which is where the base keeps its files."""
    named = os.path.abspath(os.path.join(context.cwd, request.target or "", request.path or ""))
    return (
        base.anchor(named) if base and os.path.realpath(named) == folder and base.holds(base.anchor(named)) else folder
    )


def find_config(context: Context, request: AuditRequest, folder: str | None, base: Base | None = None) -> Config:
    if request.config:
        path = os.path.abspath(os.path.join(context.cwd, request.config))
        paths = [base.anchor(path) if base else path]
    elif folder and not request.no_config:
        places = (_as_named(context, request, folder, base), checkout_of(folder) or folder)
        paths = [os.path.join(place, CONFIG) for place in dict.fromkeys(places)]
    else:
        return Config()
    for path in paths:
        if base and base.holds(path):
            data, working = base.read(path), _working(path)
            if request.config and data is None and not os.path.lexists(path):
                raise PiplugError("not-found", f"There is no config file `{request.config}`", "Check the path")
            if (data or b"").splitlines() != working.splitlines():
                context.warn(f"The change to `{base.revision.inner(path)}` counts only once the base has it")
            if data is not None:
                return parse_config(data, base.label(path))
        elif request.config or os.path.isfile(path):
            return parse_config(read_file(path), path)
    return Config()


def _working(path: str) -> bytes:
    with suppress(OSError, PiplugError):
        return read_file(path)
    return b""


def project_policies(
    context: Context, request: AuditRequest, folder: str, location: str, base: Base | None
) -> list[Policy]:
    """The audited project's policy, as it is and as it was. It judges what the project names, not the project."""
    top = checkout_of(folder) or folder

    def places(start: str) -> list[str]:
        return [place for place in ancestors(start) if len(place) >= len(top)]

    nearest = next((place for place in places(folder) if os.path.lexists(os.path.join(place, PROJECT_FILE))), None)
    policies = load_policies("", nearest)
    if base:
        for place in places(_as_named(context, request, folder, base)):
            if (data := base.read(path := os.path.join(place, PROJECT_FILE))) is not None:
                policies.append(parse_policy(data, os.path.join(place, PROJECT_FILE))._replace(file=base.label(path)))
                break
    own = [pattern for path in (location, top) for pattern in (glob.escape(path), f"{glob.escape(path)}/*")]
    return [
        policy if policy.allowed_sources is None else policy._replace(allowed_sources=[*policy.allowed_sources, *own])
        for policy in policies
    ]
