"""What a finding is about, in full. A report shows only an excerpt, so the baseline compares this as well.

It goes into the finding's `id`, which is published. A password, which could be guessed from a quick hash, stays out.
"""

import hashlib
import re
from functools import lru_cache

from piplug.audit.checks.context import command_around
from piplug.audit.secrets import presentable
from piplug.util.documents import fingerprint

_CREDENTIAL = re.compile(r"PRIVATE KEY-----[^-]{0,20000}|[\w/@:=.-]*")
_CONTINUATION = re.compile(r"(?:[^\n]{0,2000}[\\|] {0,8}\r?\n){1,50}[^\n]{0,2000}")


def of_file(location: str) -> str:
    with open(location, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1)  # A text's findings come one after another.
def of_text(content: str) -> str:
    return fingerprint(content.split())


def of_command(content: str, position: int) -> str:
    """The command at `position`, with the lines that it continues and those that continue it."""
    continued = _CONTINUATION.match(content, position)
    following = continued[0].partition("\n")[2] if continued else ""
    return presentable(" ".join(f"{command_around(content, position)} {following}".split()))


def of_credential(content: str, position: int) -> str:
    """An issuer's token is too random to guess."""
    found = _CREDENTIAL.match(content, position)
    assert found
    return "".join(found[0].split())


def of_login(login: str, address: str) -> str:
    """Hashed as passwords are."""
    return hashlib.scrypt(ascii(login).encode(), salt=ascii(address).encode(), n=1 << 14, r=8, p=5).hex()
