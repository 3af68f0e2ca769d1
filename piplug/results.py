"""What each command returns, and `--json` prints. docs/scripting.md is the contract for these keys."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from piplug.model.hook_runs import HookRow, LoggedRun, Match, Outcome, TestedRun
from piplug.model.plugins import Behaviour
from piplug.model.records import PackageChanges

ErrorRow = dict[str, str]  # `code`, `message` and `hint`


class ReleaseRow(TypedDict):
    source: str
    ref: str | None
    version: str | None
    commit: str | None
    sha: str | None  # the name of its folder
    digest: str | None
    label: str  # the shortest text that tells which version this is


class OccasionalKeys(TypedDict, total=False):
    """What a plugin's row has only in some results."""

    error: ErrorRow
    previous: ReleaseRow  # what an update or rollback replaces
    needs_consent: bool  # a dry run
    latest: ReleaseRow  # `outdated`
    hidden: bool  # `list`
    waiting: bool  # `list`
    fetched_from: str  # `show`
    data: str  # `show`
    versions: list[ReleaseRow]  # `show`
    packages: list[str]  # `show`
    package_changes: PackageChanges  # `diff`
    patch: str  # `diff --patch`
    project: str  # `verify`
    linked: bool


class PluginRow(ReleaseRow, OccasionalKeys):
    name: str
    status: NotRequired[str]  # absent only where `show` describes a plugin that is not installed
    enabled: bool
    origin: str
    scope: str
    path: str | None
    marketplace: str | None
    dependencies: list[str]
    # Claude Code's installs lack these five.
    subfolder: NotRequired[str | None]
    unpinned: NotRequired[bool]
    held: NotRequired[str | None]
    auto: NotRequired[bool]
    disabled_components: NotRequired[list[str]]


class ShownRow(PluginRow):
    installed: bool
    description: str
    provides: dict[str, Sequence[object]]
    runs: list[Behaviour]
    hosts: list[str]
    unsupported: list[str]
    prompt_tokens: int


class DiffRow(PluginRow):
    added: list[Behaviour]
    removed: list[Behaviour]
    files: list[str]
    scripts: list[str]
    started: list[str]
    losses: list[str]


class VerifiedRow(PluginRow):
    files: list[str]  # `changed` and `missing`
    changed: list[str]
    missing: list[str]
    extra: list[str]
    repaired: bool


class BundledRow(ReleaseRow):
    name: str
    status: str
    scope: str


class MatchRow(TypedDict):
    name: str
    marketplace: str
    source: str
    version: str | None
    description: str
    installed: bool
    unsupported: list[str]
    gaps: list[str] | None  # what pi cannot use of it; `None` where that is not known


class MarketplaceRow(TypedDict):
    name: str
    status: NotRequired[str]
    scope: str
    source: str
    ref: str | None
    commit: str | None
    updated: int | None
    plugins: int | None
    error: NotRequired[ErrorRow]


class WellKnownRow(TypedDict):
    name: str
    source: str


class OptionRow(TypedDict):
    key: str
    type: str
    description: str
    required: bool
    sensitive: bool
    set: bool
    value: object


class GarbageRow(TypedDict):
    kind: str
    path: str
    bytes: int


class ExtensionRow(TypedDict):
    path: str
    status: str
    present: bool


class FolderRow(TypedDict):
    """The user's Claude Code folder, or a project with Claude Code's configuration."""

    scope: str
    path: str
    status: str
    left_behind: list[str]
    consent: NotRequired[dict[str, object]]  # the question, while it is `waiting`


Severity = Literal["error", "warning", "note"]


class Finding(TypedDict):
    """One of `doctor`'s."""

    plugin: str | None
    severity: Severity
    message: str
    hint: str


class BaseResult(TypedDict):
    """`ok` is false when only some of the work succeeded."""

    ok: bool
    warnings: list[str]
    error: NotRequired[ErrorRow]
    dry_run: NotRequired[bool]


class Result(BaseResult):
    plugins: list[PluginRow]


class ListResult(Result):
    prompt_tokens: int


class ShowResult(BaseResult):
    plugins: list[ShownRow]


class DiffResult(BaseResult):
    plugins: list[DiffRow]


class SearchResult(BaseResult):
    plugins: list[MatchRow]
    searched: list[str]  # the names of the marketplaces
    well_known: list[WellKnownRow]  # those that `--well-known` would add


class VerifyResult(BaseResult):
    plugins: list[VerifiedRow]
    repairs: list[str]


class RebuildResult(Result):
    rebuilt: list[str]  # the Node packages whose install scripts ran


class BundleResult(BaseResult):
    plugins: list[BundledRow]
    path: str
    bytes: int | None


class MarketplaceResult(Result):
    marketplaces: list[MarketplaceRow]


class MarketplaceList(MarketplaceResult):
    well_known: list[WellKnownRow]


class ConfigResult(Result):
    name: str
    options: list[OptionRow]


class DoctorResult(Result):
    findings: list[Finding]


class HooksResult(Result):
    hooks: list[HookRow]


class HookLogResult(Result):
    runs: list[LoggedRun]


class HookTestResult(Result):
    matches: list[Match]
    runs: list[TestedRun]
    outcome: Outcome | None  # of all the answers together; `None` in a dry run
    notices: list[str]


class GcResult(Result):
    garbage: list[GarbageRow]
    bytes: int


class InitResult(Result):
    name: str
    path: str
    files: list[str]  # those that were written


class TagResult(Result):
    tag: str
    commit: str
    status: str


class TrustResult(Result):
    folders: list[FolderRow]


class SetupResult(TrustResult):
    extension: ExtensionRow
