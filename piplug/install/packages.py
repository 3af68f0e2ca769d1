"""Giving each planned change its Node packages: which ones, and their files, staged beside its tree."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal

from piplug.errors import PiplugError, as_error
from piplug.install.context import Context
from piplug.install.fetching import all_or_nothing, prepare_all, recorded_job
from piplug.install.lacking import has_own_install, without_package_gap
from piplug.model.package_pins import PackagePin, as_lock, read_pins
from piplug.model.records import PackageLock, Record, package_lock
from piplug.packages.lockfile import Reading, StaleLockfile, lockfile_in, read_lockfile, refused_needs, with_facts
from piplug.packages.platforms import for_this_machine, set_name
from piplug.plugin.needs import Needs, declared_needs, unbundled_needs
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.resolve.changes import Change, edited, same_content
from piplug.resolve.pipeline import Candidate
from piplug.sources.npm_specs import package_source
from piplug.sources.npmrc import NpmMissing
from piplug.sources.registry import is_linked
from piplug.store.layout import has_packages, with_set
from piplug.store.package_sets import StagedSet
from piplug.util import text
from piplug.util.documents import fingerprint
from piplug.util.threads import attempt_each, run_each

if TYPE_CHECKING:
    from piplug.packages.staging import Supply

_PLUGINS_AT_ONCE = 4
# Errors that trying again would not mend, and that `--no-packages` gets around.
_REFUSALS = ("unsafe-address", "bad-manifest", "policy", "too-large", "not-found", "command-failed")
_WAY_OUT = ". To go without packages, pass `--no-packages` to `add` or `update`"


def with_packages(context: Context, changes: Sequence[Change], choice: bool | None = None) -> list[Change]:
    """Raises if any plugin cannot have its packages."""
    return all_or_nothing(context, each_with_packages(context, changes, choice))


def each_with_packages(
    context: Context, changes: Sequence[Change], choice: bool | None, reopen: Collection[str] = ()
) -> list[Change | PiplugError]:
    """`choice` is `False` for `--no-packages`, and `True` for `--packages`, which also resolves them afresh.

    Without one, only a new tree gets its packages chosen, or a plugin whose name is in `reopen`.
    """

    def complete(change: Change) -> Change:
        if is_linked(change.record["source"]):  # It uses its own `node_modules`.
            return change
        is_open = change.name in reopen or (choice is not None and change.status != "failed")
        try:
            return _complete(context, _reopened(context, change) if is_open else change, choice)
        except PiplugError as error:
            is_locked = change.candidate and change.candidate.job.digest and not is_open
            way_out = _WAY_OUT if error.code in _REFUSALS and not is_locked else ""
            raise error.reworded(error.message, error.hint + way_out).about(change.name) from error

    return attempt_each(complete, changes, _PLUGINS_AT_ONCE)


def _reopened(context: Context, change: Change) -> Change:
    """The same change with its tree staged, and with the question of its packages open again."""
    candidate = change.candidate
    if not (candidate and candidate.tree):
        job = recorded_job(context, change.record)._replace(packages=None)
        (candidate,) = all_or_nothing(context, prepare_all(context, [job]))
    return change._replace(candidate=candidate._replace(job=candidate.job._replace(packages=None)))


def _complete(context: Context, change: Change, choice: bool | None) -> Change:
    if not (candidate := change.candidate) or not candidate.tree:
        return change
    packages = candidate.job.packages
    if packages is None:
        packages = _choose(context, change, candidate, candidate.tree.root, choice)
    pins = read_pins(packages or {})
    for pin in pins:
        context.check_source(package_source(pin.name))
    name = set_name(chosen) if (chosen := for_this_machine(pins)) else None
    _raise_earlier_failure(context, name)
    return _recording(change, candidate, packages, name)


def _raise_earlier_failure(context: Context, name: str | None) -> None:
    """If this command has already failed to stage the set, in `with_staged_sets`."""
    if isinstance(failure := context.state.memo.values.get(("package set", name)), PiplugError):
        raise failure


def with_staged_sets(context: Context, changes: Sequence[Change]) -> list[Change] | None:
    """After consent, so that a no costs no download. `None` if a set cannot be had.

    The caller then plans again. That plan meets the same error, with no new request, at the point where each command
    decides whether a failure stops one plugin or all.
    """

    def stage(change: Change) -> Change:
        candidate = change.candidate
        if not (candidate and candidate.tree) or has_packages(context.layout, change.record["folder"]):
            return change
        chosen = for_this_machine(read_pins(package_lock(change.record)))
        return change._replace(staged_set=staged_set(context, chosen, candidate.job.package_supply))

    staged = [result for result in attempt_each(stage, changes, _PLUGINS_AT_ONCE) if isinstance(result, Change)]
    return staged if len(staged) == len(changes) else None


def staged_set(context: Context, chosen: list[PackagePin], supply: Supply | None = None) -> StagedSet:
    from piplug.packages.staging import Archives, stage_set

    def stage() -> StagedSet:
        context.ui.progress(f"Fetching {text.count(len(chosen), 'Node package')}")
        try:
            return stage_set(chosen, Archives(context.layout, context.pipeline.workspace, context.fetcher, supply))
        except OSError as error:
            raise as_error(error) from error

    return context.state.memo.get(("package set", set_name(chosen)), stage)


def _recording(
    change: Change, candidate: Candidate, packages: PackageLock | Literal[False], name: str | None
) -> Change:
    """Other packages make it another version, with a folder and a consent of its own."""
    record: Record = {**change.record, "packages": packages, "folder": with_set(change.record["folder"], name)}
    if packages == {}:
        del record["packages"]
    settled = candidate._replace(job=candidate.job._replace(packages=packages))
    change = change._replace(record=record, candidate=settled)
    if change.before and not same_content(record, change.before) and change.status not in ("updated", "rolled-back"):
        change = edited(change, consent=None, inventory=candidate.inventory)._replace(status="updated")
        change.record.pop("precedes", None)
    return edited(change, inventory=without_package_gap(change.record["inventory"])) if packages else change


def _choose(
    context: Context, change: Change, candidate: Candidate, root: str, choice: bool | None
) -> PackageLock | Literal[False]:
    if choice is False or (choice is None and change.record.get("packages") is False):
        return False
    is_same_tree = change.before and change.before["folder"] == change.record["folder"]
    if is_same_tree and not choice and has_own_install(context.layout, change.record):
        return {}
    had = package_lock(change.record)
    needs = unbundled_needs(root, candidate.inventory)
    if not (needs.ranges and (choice or had or NODE_PACKAGES in candidate.inventory["relies_on"])):
        return {}
    if refusals := refused_needs(needs):
        raise refusals[0].error
    try:
        if (locked := _from_lockfile(context, change, root, needs)) is not None:
            return locked
        if had and not choice and _asks_for_the_same(context, change, root):
            return had
        return _resolved(context, candidate, needs)
    except NpmMissing:
        if had or choice:
            raise
        return {}  # The plugin's other parts still work, and a warning names what is left.


def _from_lockfile(context: Context, change: Change, root: str, needs: Needs) -> PackageLock | None:
    """`None` if the plugin has no lockfile of npm's that fits."""
    if not (file := lockfile_in(root)):
        return None
    try:
        # An address is never followed, so packages that were accepted before need no new judgement of theirs.
        pins, had = _accepted(read_lockfile(root, file, needs, lambda *_: True)), package_lock(change.record)
        if had and set_name(pins) == set_name(read_pins(had)):
            return had
        return as_lock(_judged(context, root, file, needs))
    except StaleLockfile as error:
        context.warn(f"{change.name}: {error.message}, so that file is not followed")
    return None


def _asks_for_the_same(context: Context, change: Change, root: str) -> bool:
    if not (before := change.before):
        return False
    if before["digest"] == change.record["digest"]:
        return True
    earlier = declared_needs(context.layout.tree(before["folder"]), before["inventory"])
    places = package_lock(before).keys()
    is_covered = places >= unbundled_needs(root, change.record["inventory"]).required.keys()
    return is_covered and earlier == declared_needs(root, change.record["inventory"])


def _resolved(context: Context, candidate: Candidate, needs: Needs) -> PackageLock:
    from piplug.packages.resolver import resolve

    for policy in context.policies:
        if candidate.job.origin and (refusal := policy.unlocked_packages_refusal()):
            raise refusal

    def ask_npm() -> PackageLock:
        context.ui.progress(f"Resolving the Node packages of {candidate.name}")
        folder = context.pipeline.workspace.new_path()
        return as_lock(_accepted(resolve(needs, folder, context.fetcher, context.state.cleanup)))

    return context.fetcher.memo.get(("resolved packages", fingerprint(needs)), ask_npm)


def _accepted(reading: Reading) -> list[PackagePin]:
    if reading.refusals:
        first, *others = reading.refusals
        more = f" (and {text.count(len(others), 'other package')})" if others else ""
        raise first.error.reworded(first.error.message + more)
    return reading.pins


def _judged(context: Context, root: str, file: str, needs: Needs) -> list[PackagePin]:
    from piplug.sources.npm import is_own_registry, releases_of

    def with_registrys_facts(pin: PackagePin) -> PackagePin:
        context.check_source(package_source(pin.name))
        return with_facts(pin, releases_of(pin.name, context.fetcher).versions.get(pin.version, {}))

    reading = read_lockfile(root, file, needs, lambda name, url: is_own_registry(name, url, context.fetcher))
    pins = _accepted(reading)
    return run_each(with_registrys_facts, pins) if reading.is_terse else pins
