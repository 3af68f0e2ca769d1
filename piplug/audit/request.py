"""What an audit is asked to do."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from piplug.audit.rules import THRESHOLDS
from piplug.errors import PiplugError

T = TypeVar("T")


class AuditRequest(NamedTuple):
    target: str | None = None  # a path or a spec; else the working folder
    is_path: bool = False  # so that a mistyped `plugins/notes` is not taken for a repository
    installed: bool = False
    base: str | None = None
    shard: tuple[int, int] = (1, 1)
    fail_on: str | None = None
    config: str | None = None
    no_config: bool = False
    baseline: str | None = None
    no_baseline: bool = False
    write_baseline: bool = False
    cache: str | None = None
    path: str | None = None
    sha256: str | None = None

    def check(self) -> None:
        if self.installed and any(given is not None for given in (self.target, self.base, self.path, self.sha256)):
            raise PiplugError("usage", "`--installed` takes no source and no `--base`", "Give one or the other")
        if self.config and self.no_config:
            raise PiplugError("usage", "`--config` and `--no-config` contradict each other", "Give one or the other")
        if self.no_baseline and (self.baseline or self.write_baseline):
            raise PiplugError(
                "usage", "`--no-baseline` contradicts the other baseline options", "Give one or the other"
            )
        if self.write_baseline and (self.base is not None or self.shard[1] > 1):
            raise PiplugError("usage", "A baseline needs a whole audit", "Leave out `--base` and `--shard`")
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise PiplugError("usage", "A shard is `I/N`, with I from 1 to N", "For example, `--shard 2/4`")
        if self.fail_on not in (None, *THRESHOLDS):
            raise PiplugError("usage", f"`{self.fail_on}` is not a severity", f"Give one of {', '.join(THRESHOLDS)}")

    @property
    def is_first_shard(self) -> bool:
        """What concerns no single entry is reported once, by the first shard."""
        return self.shard[0] == 1

    def for_this_shard(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.shard[0] - 1 :: self.shard[1]]
