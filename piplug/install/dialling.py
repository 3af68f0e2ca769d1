"""Opening the connections that a command is likely to need, before the rest of its code is imported.

The handshakes then pass during the imports. This sends no request, and reports nothing: the command itself meets any
fault again.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from piplug.catalog.marketplaces import marketplace_source
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.model.sources import Source
from piplug.sources.registry import kind_of
from piplug.sources.requests import Direct, SourceRequest
from piplug.sources.spec import parse_spec


def dial_for_add(context: Context, specs: Sequence[str]) -> None:
    """An entry's files are nearly always on the host of its marketplace."""

    def sources() -> Iterable[Source]:
        for spec in specs[:1]:  # One connection is no great loss if the guess is wrong.
            parsed = parse_spec(spec, context.cwd)
            if isinstance(parsed, Direct):
                yield from _unless_login(parsed)
            elif parsed.marketplace and not context.scope.find(parsed.name):
                yield context.catalog_cache.find(parsed.marketplace)["source"]

    _dial(context, sources())


def dial_for_update(context: Context, names: Sequence[str]) -> None:
    def sources() -> Iterable[Source]:
        records = context.scope.plugins.values()
        moving = [record for record in records if (record["name"] in names if names else not record["held"])]
        used = {origin["name"] for record in moving if (origin := record["marketplace"])}
        yield from (row["source"] for name, row in context.scope.marketplaces.items() if name in used)

    _dial(context, sources())


def dial_for_marketplace(context: Context, spec: str) -> None:
    def sources() -> Iterable[Source]:
        yield from _unless_login(marketplace_source(parse_spec(spec, context.cwd), spec))

    _dial(context, sources())


def _unless_login(direct: Direct) -> list[Source]:
    """With a login, git's settings may lead to another host."""
    return [] if direct.login else [direct.source]


def _dial(context: Context, sources: Iterable[Source]) -> None:
    """A project's addresses are left alone, since checking one may wait for a name server."""
    if context.options.offline or context.options.project:
        return
    with suppress(PiplugError, OSError):
        for source in sources:
            context.check_source(source)
            kind_of(source).dial(SourceRequest(source), context.fetcher)
