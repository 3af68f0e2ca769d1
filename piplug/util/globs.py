"""The one dialect of path globs: `*` stays within a name, `**` spans any number of names, and both match dot files."""

import re
from functools import lru_cache


def matches_glob(path: str, *patterns: str) -> bool:
    return any(expression.fullmatch(path) for expression in _expressions(patterns))


@lru_cache(maxsize=4096)
def _expressions(patterns: tuple[str, ...]) -> list[re.Pattern[str]]:
    """Kept, since each permission rule is tested against every file of a search or a command."""
    from wcmatch import glob

    included, _ = glob.translate(patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)
    return [re.compile(expression) for expression in included]
