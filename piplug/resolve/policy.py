"""What the user and the project allow. Each policy must pass, so the stricter one wins."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError
from piplug.model.package_pins import read_pins
from piplug.model.sources import Origin, Source
from piplug.sources.identity import spell
from piplug.sources.locations import repository_key
from piplug.sources.npm_specs import package_source
from piplug.sources.registry import command_of, kind_of, kind_of_spec
from piplug.sources.requests import SourceRequest
from piplug.util import text

if TYPE_CHECKING:
    from piplug.resolve.pipeline import Job


class Policy(NamedTuple):
    file: str
    allowed_sources: list[str] | None = None
    require_pins: bool = False
    allow_commands: bool = True

    def refusal(self, request: SourceRequest, origin: Origin | None) -> PiplugError | None:
        if command_of(request.source) and not self.allow_commands:
            return self._refuse("turns command sources off")
        if self.require_pins and not is_pinned(request):
            return self._refuse("requires pins, and this source can change under the same name")
        if origin and (error := self.source_refusal(origin["source"])):
            return error
        return None if command_of(request.source) else self.source_refusal(request.source)

    def source_refusal(self, source: Source) -> PiplugError | None:
        if self.allowed_sources is None or kind_of(source).built_in:
            return None
        if any(_matches(kind_of(source).policy_address(source), _pattern(pattern)) for pattern in self.allowed_sources):
            return None
        return self._refuse(
            f"does not allow `{spell(source)}`; it allows {text.listing(self.allowed_sources) or 'none'}"
        )

    def unlocked_packages_refusal(self) -> PiplugError | None:
        """For a marketplace's plugin whose Node packages would be whatever is newest."""
        return self._refuse("requires pins, and no npm lockfile pins its Node packages") if self.require_pins else None

    def _refuse(self, reason: str) -> PiplugError:
        return PiplugError(
            "policy", f"The policy in `{self.file}` {reason}", "Use another source, or ask the policy's owner"
        )


def _matches(address: str, pattern: str) -> bool:
    """A `*` in the host never reaches into the path."""
    if "/" not in pattern:
        return fnmatchcase(address if kind_of_spec(pattern).policy_uses_spec else address.partition("/")[0], pattern)
    return all(map(fnmatchcase, address.partition("/"), pattern.partition("/")))


def _pattern(pattern: str) -> str:
    if pattern.startswith("*") or kind_of_spec(pattern).policy_uses_spec:
        return pattern
    return repository_key(os.path.expanduser(pattern))


def is_pinned(request: SourceRequest) -> bool:
    """Whether the request names content that cannot move."""
    kind = kind_of(request.source)
    return (bool(request.exact) and not kind.is_linked(request.source)) or kind.is_pinned(request)


def check_policy(policies: Sequence[Policy], job: Job) -> PiplugError | None:
    if not policies:
        return None
    request = job.request
    if job.pin is not None:
        # A recorded version is as pinned as its entry was.
        exact = None if job.pin.get("unpinned") or command_of(request.source) else job.digest
        request = request._replace(exact=exact, ref=None, rule="entry")
    included: list[Source] = [
        {"kind": "git", "location": "github:" + re.split("[@#]", key)[0]} for key in (job.pin or {}).get("includes", ())
    ]
    try:
        included += [package_source(pin.name) for pin in read_pins(job.packages or {})]
    except PiplugError as damage:
        return damage
    for policy in policies:
        for error in (policy.refusal(request, job.origin), *map(policy.source_refusal, included)):
            if error:
                return error
    return None
