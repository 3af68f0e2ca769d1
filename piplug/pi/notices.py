"""What piplug and the plugins say as pi starts. It is gathered, and said in one line."""

import threading
from typing import NamedTuple

from piplug.util import text

COMMAND = "notices"


class Notice(NamedTuple):
    message: str
    level: str
    cause: str = ""  # for one that is said once in a session
    is_urgent: bool = False  # a guard is lost or was restored


class StartNotices:
    def __init__(self) -> None:
        self._held: list[Notice] | None = []
        self._lock = threading.Lock()

    def hold(self, notice: Notice) -> bool:
        """False once the start is over."""
        with self._lock:
            if self._held is not None:
                self._held.append(notice)
            return self._held is not None

    def release(self) -> list[Notice]:
        """End the start. The most pressing come first."""
        with self._lock:
            held, self._held = self._held or [], None
        return sorted(held, key=lambda notice: (not notice.is_urgent, notice.level == "info"))


def one_line(notices: list[Notice], command: str) -> str:
    """The first, and where to find the rest. `command` is piplug's in this session."""
    first, _, rest = notices[0].message.strip().partition("\n")
    if len(notices) > 1:
        return f"{first} (and {text.count(len(notices) - 1, 'more notice')}: `{command} {COMMAND}`)"
    return f"{first} (the rest: `{command} {COMMAND}`)" if rest else first
