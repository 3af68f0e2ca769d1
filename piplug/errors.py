"""The exceptions that piplug raises on purpose, and the codes that scripts see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from piplug.secrets import redact

Code = Literal[
    "ambiguous",
    "auth",
    "bad-archive",
    "bad-catalog",
    "bad-config",
    "bad-manifest",
    "bad-repository",
    "command-failed",
    "conflict",
    "consent-needed",
    "damaged",
    "dependency",
    "filesystem",
    "findings",
    "index-damaged",
    "integrity",
    "interrupted",
    "invalid-name",
    "invalid-spec",
    "lock-outdated",
    "locked",
    "name-taken",
    "needed",
    "network",
    "no-tag",
    "not-found",
    "not-installed",
    "offline",
    "policy",
    "read-only",
    "tag-moved",
    "too-large",
    "unpinned-ref",
    "unsafe-address",
    "unsafe-link",
    "unsafe-path",
    "unsupported",
    "usage",
]


class Suggestion(str):
    """A hint that offers another spelling."""


class PiplugError(Exception):
    """What failed, and the next step. `details` are further keys of the JSON result: `warnings` and `consent`."""

    def __init__(self, code: Code, message: str, hint: str) -> None:
        super().__init__(redact(message))
        self.code: Code = code
        self.message = redact(message)
        self.hint = Suggestion(redact(hint)) if isinstance(hint, Suggestion) else redact(hint)
        self.details: dict[str, Any] = {}

    @property
    def exit_code(self) -> int:
        return {"usage": 2, "consent-needed": 3, "interrupted": 130}.get(self.code, 1)

    def reworded(self, message: str, hint: str | None = None) -> Self:
        """A copy in other words, of the same class and with the same fields."""
        copy = type(self).__new__(type(self))
        vars(copy).update(vars(self))
        PiplugError.__init__(copy, self.code, message, hint or self.hint)
        copy.details.update(self.details)
        return copy

    def about(self, subject: str) -> Self:
        """The same error, naming the plugin or marketplace that it concerns."""
        return self if f"`{subject}`" in self.message else self.reworded(f"`{subject}`: {self.message}")

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


class CommandNotRun(PiplugError):
    """A plugin comes from a command, and this piplug command may not run it."""


class NoCatalog(PiplugError):
    """A source could be read, but holds no catalog."""


class ForeignIndex(PiplugError):
    """Another program or a newer piplug wrote the index, so no repair may touch it."""


class ConsentNeeded(PiplugError):
    def __init__(self, message: str, hint: str, items: Sequence[Mapping[str, object]]) -> None:
        super().__init__("consent-needed", message, hint)
        self.details["consent"] = items


class BadDocument(PiplugError):
    def __init__(self, code: Code, message: str, hint: str, *, file: str, line: int, reason: str = "") -> None:
        super().__init__(code, message, hint)
        self.file, self.line, self.reason = file, line, reason


class UnpinnedBranch(PiplugError):
    """Only a branch was found, which is now at `commit`."""

    def __init__(self, code: Code, message: str, hint: str, *, commit: str) -> None:
        super().__init__(code, message, hint)
        self.commit = commit


class DependencyError(PiplugError):
    """`culprits` are the requested plugins without which the rest could go on."""

    def __init__(self, message: str, hint: str, *, culprits: Sequence[str]) -> None:
        super().__init__("dependency", message, hint)
        self.culprits = culprits


class _Missing(PiplugError):
    def __init__(self, message: str, hint: str, name: str) -> None:
        super().__init__("not-found", message, hint)
        self.name = name


class MissingRef(_Missing):
    """A repository has no tag, branch or commit `name`."""


class MissingPath(_Missing):
    """A source has no folder `name`."""


class UnknownMarketplace(_Missing):
    """No marketplace is called `name`."""


def as_error(cause: PiplugError | OSError) -> PiplugError:
    return cause if isinstance(cause, PiplugError) else from_os_error(cause)


def from_os_error(error: OSError) -> PiplugError:
    where = f" `{error.filename}`" if error.filename else " the file system"
    return PiplugError(
        "filesystem",
        f"Cannot use{where}: {error.strerror or error}",
        "Check the path, its permissions and the free space, then try again",
    )
