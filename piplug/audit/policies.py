"""The policies of the audited project. A change cannot excuse itself, so the base's apply as well."""

import glob
import os

from piplug.audit.request import AuditRequest
from piplug.audit.revisions import Revision, checkout_of
from piplug.install.context import Context
from piplug.project.policy import load_policies, parse_policy
from piplug.project.root import PROJECT_FILE
from piplug.resolve.policy import Policy
from piplug.store.layout import ancestors


def as_named(user: Context, request: AuditRequest, folder: str, base: Revision | None) -> str:
    """The audited folder by the path that was given, which is where the base keeps its files."""
    named = os.path.abspath(os.path.join(user.cwd, request.target or "", request.path or ""))
    if base and os.path.realpath(named) == folder and base.holds(anchored := base.anchor(named)):
        return anchored
    return folder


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
        for place in up_to_top(as_named(user, request, folder, base)):
            if (data := base.read(path := os.path.join(place, PROJECT_FILE))) is not None:
                policies.append(parse_policy(data, path)._replace(file=base.label(path)))
                break
    own = [pattern for path in (location, top) for pattern in (glob.escape(path), f"{glob.escape(path)}/*")]
    return [
        policy if policy.allowed_sources is None else policy._replace(allowed_sources=[*policy.allowed_sources, *own])
        for policy in policies
    ]
