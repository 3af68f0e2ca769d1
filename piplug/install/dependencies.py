"""Completing a plan with the plugins that its plugins need."""

from __future__ import annotations

from piplug.errors import DependencyError, PiplugError
from piplug.install.context import Context
from piplug.install.fetching import entry_job, prepare_all, ready_to_load
from piplug.model.plugins import Dependency
from piplug.model.records import Record
from piplug.resolve.changes import Change, change_for, edited
from piplug.resolve.graph import Graph, fits, version_of, with_consequences
from piplug.resolve.pipeline import Job
from piplug.sources.identity import spec_of
from piplug.sources.registry import command_of, kind_of
from piplug.sources.requests import SourceRequest
from piplug.util import text
from piplug.util.threads import attempt_each

MAX_ROUNDS = 100

Chain = list[Record]  # from a plugin that was asked for, to one that it needs


def tagged_job(context: Context, job: Job, ranges: list[str]) -> Job:
    """The highest `name--v` tag within `ranges`; with no such tag, the entry as listed."""
    from piplug.sources.git import tags
    from piplug.util.versions import highest

    source = kind_of(job.request.source).tag_repository(job.request.source)
    if not source or not ranges or not job.origin:
        return job
    request = SourceRequest(source, rule="entry", max_scope=job.request.max_scope, login=job.request.login)
    prefix = f"{job.origin['plugin']}--v"
    best = highest((tag[len(prefix) :] for tag in tags(request, context.fetcher) if tag.startswith(prefix)), ranges)
    return job._replace(request=request._replace(ref=prefix + best), version=best) if best else job


def _spelled(chain: Chain, last: str) -> str:
    return " → ".join([*(record["name"] for record in chain), last])


class _Resolver:
    def __init__(self, context: Context, changes: list[Change], updating: bool) -> None:
        self.context = context
        self.updating = updating
        self.planned = {change.name: change for change in changes}
        self.roots = [change.name for change in changes if change.status not in ("failed", "pinned", "removed")]
        self.tried: set[tuple[str, ...]] = set()
        self.chains: dict[str, Chain] = {}
        self.graph = Graph(())

    def resolve(self) -> list[Change]:
        for _ in range(MAX_ROUNDS):
            self.graph = Graph(self.context.scope.plugins.values(), self.planned.values())
            if not (unmet := self.unmet()):
                return list(self.planned.values())
            self.fetch(unmet)
        raise self.error(
            f"Dependencies go more than {MAX_ROUNDS} levels deep", "Ask the plugin's author", self.roots[0]
        )

    def error(self, message: str, hint: str, name: str) -> PiplugError:
        involved = {name, *(record["name"] for record in self.graph.dependents(name))}
        moved = [root for root in self.roots if self.planned[root].status != "current"] or self.roots
        reached = [r for r in moved if involved & {n["name"] for n in self.graph.closure([self.planned[r].record])}]
        return DependencyError(message, hint, culprits=reached or moved)

    def unmet(self) -> dict[str, tuple[Dependency, Chain]]:
        """Each dependency that is missing or out of range, with the chain that leads to it."""
        self.chains = {}
        unmet: dict[str, tuple[Dependency, Chain]] = {}

        def visit(record: Record, above: Chain) -> None:
            if record["name"] in (other["name"] for other in above):
                message = f"Plugins need each other in a circle: {_spelled(above, record['name'])}"
                raise self.error(message, "Ask their authors to break the circle", record["name"])
            if record["name"] in self.chains:
                return
            self.chains[record["name"]] = chain = [*above, record]
            if not fits(record, self.graph.ranges(record["name"])):
                unmet[record["name"]] = {"name": record["name"]}, above
            for dependency in record["inventory"]["dependencies"]:
                if not (provider := self.graph.provider(dependency)):
                    unmet.setdefault(dependency["name"], (dependency, chain))
                    continue
                origin = provider["marketplace"]
                if origin and dependency.get("marketplace", origin["name"]) != origin["name"]:
                    wanted = _spelled(chain, f"{dependency['name']}@{dependency['marketplace']}")
                    message = f"{wanted}, but `{spec_of(provider)}` has that name"
                    raise self.error(message, f"Remove `{provider['name']}` first", dependency["name"])
                visit(provider, chain)

        for root in self.roots:
            visit(self.planned[root].record, [])
        return unmet

    def fetch(self, unmet: dict[str, tuple[Dependency, Chain]]) -> None:
        def blame(result: PiplugError, name: str) -> PiplugError:
            if isinstance(result, DependencyError):
                return result
            return self.error(f"{_spelled(unmet[name][1], name)}: {result.message}", result.hint, name)

        jobs: list[Job] = []
        for name, job in zip(unmet, attempt_each(lambda name: self.job(*unmet[name]), list(unmet)), strict=True):
            if isinstance(job, PiplugError):
                raise blame(job, name) from job
            jobs.append(job)
        for name, candidate in zip(unmet, prepare_all(self.context, jobs), strict=True):
            if isinstance(candidate, PiplugError):
                raise blame(candidate, name) from candidate
            change = change_for(candidate, self.context.scope.find(candidate.name))
            if earlier := self.planned.get(change.name):
                change = edited(change, auto=earlier.record["auto"], enabled=earlier.record["enabled"])
                self.context.warn(
                    f"`{name}` stays within {' and '.join(self.graph.ranges(name))}, which other plugins need"
                )
            elif not change.before:
                change = edited(change, auto=True, enabled=False)  # enabled if a dependent is
            self.planned[change.name] = change

    def job(self, dependency: Dependency, chain: Chain) -> Job:
        name, ranges = dependency["name"], self.graph.ranges(dependency["name"])
        present = self.graph.provider(dependency)
        if (attempt := (name, *ranges)) in self.tried or (present and not self.may_move(present)):
            raise self.conflict(name, present)
        self.tried.add(attempt)
        if present and (origin := present["marketplace"]):
            marketplace, listed = origin["name"], origin["plugin"]
        else:
            marketplace, listed = self.marketplace_for(dependency, chain), name
        catalogs = self.context.catalog_cache
        catalog = catalogs.refreshed_for(catalogs.load(catalogs.find(marketplace)), listed)
        if not (entry := catalog.find(listed)):
            raise catalog.missing(listed)
        job = entry_job(self.context, catalog, entry, present["name"] if present else name)
        if command_of(job.request.source):
            message = "It comes from a command, which never runs for a dependency"
            raise PiplugError("dependency", message, f"Add it yourself first: `piplug add {name}@{marketplace}`")
        return tagged_job(self.context, job, ranges)

    def may_move(self, record: Record) -> bool:
        """Nothing that a person installed moves without `update`, and nothing that they pinned moves at all."""
        change = self.planned.get(record["name"])
        free = record["auto"] or self.updating or (change is not None and change.status == "added")
        return free and not record["held"] and record["marketplace"] is not None

    def marketplace_for(self, dependency: Dependency, chain: Chain) -> str:
        asked, own = chain[0]["marketplace"], chain[-1]["marketplace"]
        marketplace = dependency.get("marketplace") or (own["name"] if own else None)
        hint = f"If you trust it, add `{dependency['name']}@{marketplace or '<marketplace>'}` in the same command"
        if not asked or not marketplace:
            raise PiplugError("dependency", "A plugin that is added directly cannot bring others with it", hint)
        if marketplace != asked["name"] and not self.context.catalog_cache.load(
            self.context.catalog_cache.find(asked["name"])
        ).trusts(marketplace):
            field = "allowCrossMarketplaceDependenciesOn"
            message = f"It is in `{marketplace}`, which `{asked['name']}` does not list in `{field}`"
            raise PiplugError("dependency", message, hint)
        return marketplace

    def conflict(self, name: str, present: Record | None) -> PiplugError:
        demands = [
            f"{_spelled(self.chains.get(record['name'], [record]), name)} {dependency['range']}"
            for record, dependency in self.graph.demands(name)
            if "range" in dependency
        ]
        version = f"is {version_of(present) or 'without a version'}" if present else "is missing"
        change = self.planned.get(name)
        if change and change.before and change.status in ("updated", "rolled-back") and change.record["held"]:
            message = f"`{name}` would be {version_of(change.record)}, which does not fit"
            hint = f"First roll back, update or remove {text.listing(r['name'] for r in self.graph.dependents(name))}"
        elif present and not self.may_move(present):
            message = f"`{name}` {version}, which does not fit"
            hint = f"Run `piplug update {name}` to move it, then try again"
        else:
            message = f"No version of `{name}` fits"
            hint = f"The one on offer {version}; update or remove one of the others"
        return self.error(f"{message}: {'; '.join(demands)}", hint, name)


def with_dependencies(context: Context, changes: list[Change], *, updating: bool = False) -> list[Change]:
    """`changes` with every dependency present, in range and enabled as needed."""
    planned = with_consequences(context.scope.plugins.values(), _Resolver(context, changes, updating).resolve())
    return [ready_to_load(context, change) if change.status == "enabled" else change for change in planned]
