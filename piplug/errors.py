"""The one exception that piplug raises on purpose, and the codes that scripts see."""

from __future__ import annotations

from typing import Any, Literal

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


class PiplugError(Exception):
    """What failed, and the next step. `details` are further keys of the JSON result."""

    def __init__(self, code: Code, message: str, hint: str, **details: Any) -> None:
        super().__init__(redact(message))
        self.code: Code = code
        self.message = redact(message)
        self.hint = redact(hint)
        self.details = details

    @property
    def exit_code(self) -> int:
        return {"usage": 2, "consent-needed": 3, "interrupted": 130}.get(self.code, 1)

    def about(self, subject: str) -> PiplugError:
        """The same error, naming the plugin or marketplace that it concerns."""
        if f"`{subject}`" in self.message:
            return self
        return PiplugError(self.code, f"`{subject}`: {self.message}", self.hint, **self.details)

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


def as_error(cause: PiplugError | OSError) -> PiplugError:
    return cause if isinstance(cause, PiplugError) else from_os_error(cause)


def from_os_error(error: OSError) -> PiplugError:
    where = f" `{error.filename}`" if error.filename else " the file system"
    return PiplugError(
        "filesystem",
        f"Cannot use{where}: {error.strerror or error}",
        "Check the path, its permissions and the free space, then try again",
    )
