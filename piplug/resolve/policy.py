"""What the user and the project allow. Each policy must pass, so the stricter one wins."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from piplug import names
from piplug.errors import PiplugError
from piplug.install.session import PROJECT_FILE, Session
from piplug.model.sources import Origin, Source
from piplug.net.addresses import climbs
from piplug.util import text
from piplug.util.documents import read_file

if TYPE_CHECKING:
    from piplug.resolve.pipeline import Job
    from piplug.sources.base import SourceRequest


class Policy(NamedTuple):
    file: str
    allowed_sources: list[str] | None = None
    require_pins: bool = False
    allow_commands: bool = True

    def refusal(self, want: SourceRequest, origin: Origin | None) -> PiplugError | None:
        if want.source["kind"] == "command" and not self.allow_commands:
            return self._refuse("turns command sources off")
        if self.require_pins and not is_pinned(want):
            return self._refuse("requires pins, and this source can change under the same name")
        if origin and (error := self.source_refusal(origin["source"])):
            return error
        return None if want.source["kind"] == "command" else self.source_refusal(want.source)

    def source_refusal(self, source: Source) -> PiplugError | None:
        if self.allowed_sources is None or source["kind"] == "starter":
            return None
        if any(_matches(_address(source), _pattern(pattern)) for pattern in self.allowed_sources):
            return None
        return self._refuse(
            f"does not allow `{names.spell(source)}`; it allows {text.listing(self.allowed_sources) or 'none'}"
        )

    def _refuse(self, reason: str) -> PiplugError:
        return PiplugError(
            "policy", f"The policy in `{self.file}` {reason}", "Use another source, or ask the policy's owner"
        )


def _matches(address: str, pattern: str) -> bool:
    """A `*` in the host never reaches into the path."""
    if "/" not in pattern:
        return fnmatchcase(address if pattern.startswith("npm:") else address.partition("/")[0], pattern)
    return all(map(fnmatchcase, address.partition("/"), pattern.partition("/")))


def _address(source: Source) -> str:
    if source["kind"] == "npm" and "://" not in source["location"]:
        # An entry that brings its own registry is not the package that the name suggests.
        registry = source.get("registry")
        return (
            f"{_address({'kind': 'zip', 'location': registry})}/{source['location']}"
            if registry
            else names.spell(source)
        )
    address = names.repository(source["location"].partition("?")[0].partition("#")[0])
    # A server would resolve these to a path other than the one that a pattern matched.
    return "" if climbs(address) or re.search(r"(?i)%2f|\\", address) else address


def _pattern(pattern: str) -> str:
    if pattern.startswith(("npm:", "*")):
        return pattern
    return names.repository(os.path.expanduser(pattern))


def is_pinned(want: SourceRequest) -> bool:
    """Whether the request names content that cannot move. A person's git or npm spec is pinned when recorded."""
    kind = want.source["kind"]
    local = kind in ("starter", "folder", "hooks", "config") or (
        kind != "git" and os.path.isabs(want.source["location"])
    )
    if want.exact or local:
        return True
    if kind == "npm":
        from piplug.util.versions import is_semver

        return "://" not in want.source["location"] and (want.rule != "entry" or is_semver(want.ref or ""))
    return kind in ("git", "air") and want.rule != "entry"


def parse_policy(data: bytes, path: str) -> Policy:
    """`path` is a project's file or the user's; `./` patterns start from its folder."""
    from piplug.project.schema import parse_policy_file, parse_project_file

    root, name = os.path.split(path)
    policy = Policy(
        path, **(parse_project_file(data)["policy"] if name == PROJECT_FILE else parse_policy_file(data, path))
    )
    allowed = policy.allowed_sources and [
        os.path.normpath(os.path.join(root, rule)) if rule.startswith("./") else rule for rule in policy.allowed_sources
    ]
    return policy._replace(allowed_sources=allowed)


def load_policies(user_file: str, project: str | None) -> list[Policy]:
    policies = [parse_policy(read_file(user_file), user_file)] if os.path.lexists(user_file) else []
    if project and os.path.lexists(file := os.path.join(project, PROJECT_FILE)):
        from piplug.project.state import project_path

        policies.append(parse_policy(read_file(project_path(os.path.realpath(project), PROJECT_FILE)), file))
    return policies


def check_policy(session: Session, job: Job) -> PiplugError | None:
    want = job.want
    if job.pin is not None:
        # A recorded version is as pinned as its entry was.
        exact = None if job.pin.get("unpinned") or want.source["kind"] == "command" else job.digest
        want = want._replace(exact=exact, ref=None, rule="entry")
    included: list[Source] = [
        {"kind": "git", "location": "github:" + re.split("[@#]", key)[0]} for key in (job.pin or {}).get("includes", ())
    ]
    for policy in session.policies:
        for error in (policy.refusal(want, job.origin), *map(policy.source_refusal, included)):
            if error:
                return error
    return None
