"""What a plugin's file is for, told from its path."""

import re
from collections.abc import Collection, Iterable
from typing import Literal, get_args

Role = Literal["code", "config", "prose", "test"]  # the first matters most

NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
SCRIPT_SUFFIXES = (
    *(*NODE_SUFFIXES, ".sh", ".bash", ".zsh", ".fish", ".py", ".pyc", ".rb", ".pl", ".php", ".lua", ".ps1", ".psm1"),
    *(".bat", ".cmd", ".vbs", ".applescript", ".exe", ".jar", ".wasm"),
)
_TEST = (
    r"(^|/)(tests?|__tests__|evals|fixtures|testdata)/"
    r"|(^|/)(test[_-][^/]*|conftest\.py|[^/]*(_test|\.test|\.spec)\.\w+)$"
)
_PROSE = r"(?i)\.(md|mdx|txt|rst|adoc|dot|png|jpe?g|gif|svg|webp|ico|pdf)$|(^|/)(licen[cs]e|notice|readme|authors)$"
_CONFIG = r"(?i)\.(jsonc?|ya?ml|toml|ini|cfg|lock)$|(^|/)(\.git\w+|\.editorconfig|requirements[\w-]*\.txt)$"


def role_of(path: str, scripts: Collection[str] = ()) -> Role:
    """A file of no known kind counts as code."""
    if re.search(_TEST, path):
        return "test"
    if path in scripts:
        return "code"
    if re.search(_CONFIG, path):
        return "config"
    return "prose" if re.search(_PROSE, path) else "code"


def code_first(paths: Iterable[str], scripts: Collection[str] = ()) -> list[str]:
    return sorted(paths, key=lambda path: (get_args(Role).index(role_of(path, scripts)), path))
