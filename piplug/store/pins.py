"""Which digest each pin was found to have, so that a known pin needs no network.

Only a fetch from the source writes here; a lock or bundle never does.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from piplug.model.plugins import Problem
from piplug.store.files import write_atomic
from piplug.store.layout import Layout
from piplug.util.documents import read_file


class KnownPin(NamedTuple):
    digest: str
    problems: list[Problem]  # what the source reported while it was read
    policy: str = ""  # which sources were allowed then, and so which submodules it can hold


def recall(layout: Layout, key: str) -> KnownPin | None:
    with suppress(OSError, ValueError, TypeError):
        digest, problems, policy = json.loads(read_file(layout.path("pins", key)))
        if re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
            return KnownPin(digest, [Problem(*problem) for problem in problems], policy)
    return None


def remember(layout: Layout, key: str, known: KnownPin) -> None:
    write_atomic(layout.path("pins", key), json.dumps(known).encode(), durable=False)
