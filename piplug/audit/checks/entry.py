"""What can be said of an entry without fetching it."""

from collections.abc import Iterator

from piplug.audit.checks.content import scan_command
from piplug.audit.faults import Fault, from_problem
from piplug.resolve.pipeline import Job
from piplug.resolve.policy import is_pinned
from piplug.sources.identity import spell
from piplug.sources.registry import command_of, kind_of


def check_job(job: Job, own: bool) -> Iterator[Fault]:
    request = job.request
    yield from map(from_problem, job.problems)
    if own:
        return
    if request.login:
        yield Fault("credential", "Its address holds a login", marker_text='"url"')
    if command := command_of(request.source):
        yield Fault("command-source", f"Installing it runs `{command}`", marker_text=command)
        yield from scan_command(command, "", command)
    elif not is_pinned(request):
        follows = f"`{request.ref}`" if request.ref else kind_of(request.source).default_version
        yield Fault("unpinned", f"It follows {follows} of `{spell(request.source)}`", marker_text='"source"')
