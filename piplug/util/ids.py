"""Random ids."""

import os


def new_id() -> str:
    """A UUID, without the time that `uuid` takes to import."""
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"
