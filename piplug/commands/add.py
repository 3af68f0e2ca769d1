"""`add`: install plugins from their specs."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.errors import PiplugError
from piplug.install.additions import install
from piplug.install.context import Context
from piplug.install.requests import request_jobs
from piplug.resolve.flags import SpecFlags
from piplug.results import Result
from piplug.sources.registry import kind_of_spec


def add(
    context: Context, specs: Sequence[str], flags: SpecFlags, *, disabled: bool = False, packages: bool | None = None
) -> Result:
    if len(specs) > 1 and (flags.name or flags.sha256):
        raise PiplugError("usage", "`--name` and `--sha256` apply to one plugin", "Add that plugin by itself")
    if flags.root and not any(kind_of_spec(spec).has_default_plugins for spec in specs):
        raise PiplugError("usage", "`--root` applies only to an `air:` source", "Leave out `--root`")

    return install(context, lambda fresh: request_jobs(fresh, specs, flags), disabled=disabled, packages=packages)
