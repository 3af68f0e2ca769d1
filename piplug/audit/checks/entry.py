"""What can be said of an entry without fetching it."""

from collections.abc import Iterator

from piplug.audit.checks import substance
from piplug.audit.checks.content import scan_command
from piplug.audit.checks.names import check_reserved
from piplug.audit.faults import Fault, from_problem
from piplug.model.sources import Pin
from piplug.resolve.pipeline import Job
from piplug.resolve.policy import is_pinned
from piplug.sources.identity import spell
from piplug.sources.registry import command_of, kind_of


def check_job(job: Job, own: bool) -> Iterator[Fault]:
    request = job.request
    yield from map(from_problem, job.problems)
    if job.origin:
        yield from check_reserved(job.origin["plugin"], job.origin)
    if own:
        return
    if request.login:
        login = substance.of_login(request.login, request.source["location"])
        yield Fault("credential", "Its address holds a login", marker_text='"url"', substance=login)
    if command := command_of(request.source):
        yield Fault("command-source", f"Installing it runs `{command}`", marker_text=command)
        yield from scan_command(command, "", command)


def check_pinned(job: Job, pin: Pin | None) -> Iterator[Fault]:
    """For an entry whose files are elsewhere. `pin` is the version that it has now, if that could be found out."""
    request, kind = job.request, kind_of(job.request.source)
    if command_of(request.source) or is_pinned(request):
        return
    follows = f"`{request.ref}`" if request.ref else kind.default_version
    fix = f'Pin it with `"{kind.pin_field}": "{value}"` in its source' if pin and (value := kind.pin_value(pin)) else ""
    yield Fault("unpinned", f"It follows {follows} of `{spell(request.source)}`", marker_text='"source"', fix=fix)
