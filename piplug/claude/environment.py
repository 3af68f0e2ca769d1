"""The `env` of Claude Code's settings: which variables it may set, and which file wins."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from piplug.claude.configuration import Configuration

HOST_RESERVED = "PI_CLAUDE_RESERVED_ENV_KEYS"  # more reserved names, from a program that starts pi
MAX_VALUE = 100 << 10  # Linux starts no process that has a variable of 128 KiB
_CLAUDE_SWITCH = "CLAUDE_CODE_"
# Where files go, how pi, piplug and Claude Code run, Claude Code's tracing, and what piplug tells a plugin.
_RESERVED = (
    r"HOME|TMPDIR|TMP|TEMP|CLAUDE_CONFIG_DIR|(CLAUDE_CODE|XDG|PI_CODE|PI_CODING_AGENT|PI_CLAUDE|PIPLUG)_.*"
    r"|BETA_TRACING_ENDPOINT|ENABLE_BETA_TRACING_DETAILED|OTEL_LOG_RAW_API_BODIES"
    r"|CLAUDECODE|CLAUDE_(PROJECT_DIR|SESSION_ID|ENV_FILE|PLUGIN_.*)"
)
# A provider's settings, an address, whom to trust, where logins are kept, and what code a program loads.
_REDIRECTING = (
    r"(ANTHROPIC|OPENAI|AZURE|AWS|GOOGLE|GEMINI|VERTEX|CLOUDSDK|OTEL|PI)_.*"
    r"|(.*_)?(PROXY|URL|URI|HOST|ENDPOINT|API_BASE|REGISTRY)(_.*)?"
    r"|.*(CERT|CA_BUNDLE|CAFILE|CAINFO|SSL|TLS).*"
    r"|.*ASKPASS|SSH_AUTH_SOCK|NETRC|KUBECONFIG|DOCKER_CONFIG|GIT_(CONFIG|SSH|EXEC).*|NPM_CONFIG_.*"
    r"|PATH|BASH_ENV|ENV|ZDOTDIR|(LD|DYLD)_.*|NODE_(OPTIONS|PATH)|PYTHON(PATH|HOME|STARTUP)"
)


class Environment(NamedTuple):
    values: dict[str, str]
    of_user: dict[str, str]  # those of the user's own folder, whether or not a project overrides them
    warnings: list[str]  # they name a variable, and never its value


def is_reserved(name: str) -> bool:
    """Whether no settings file may set it."""
    by_host = [entry.strip() for entry in os.environ.get(HOST_RESERVED, "").split(",")]
    return name in by_host or bool(re.fullmatch(_RESERVED, name))


def redirects(name: str) -> bool:
    """Whether it is known to change where a program sends its traffic or credentials."""
    return bool(re.fullmatch(_REDIRECTING, name, re.IGNORECASE | re.DOTALL))


def settings_environment(configurations: Sequence[Configuration]) -> Environment:
    """`configurations` are strongest first."""
    values: dict[str, str] = {}
    of_user: dict[str, str] = {}
    warnings = []
    for configuration in configurations:
        for file in configuration["settings"]:
            for name, value in file["env"].items():
                if not (fault := _fault(name, value)):
                    values.setdefault(name, value)
                    if configuration["scope"] == "user":
                        of_user[name] = value
                elif not name.startswith(_CLAUDE_SWITCH):  # Those are meant for Claude Code, which shares the file.
                    warnings.append(f"`{name}` in `{file['path']}` is not set, since {fault}")
    return Environment(values, of_user, warnings)


def _fault(name: str, value: str) -> str | None:
    if not (name.isascii() and name.isidentifier()):
        return "a variable's name has only letters, digits and `_`"
    if is_reserved(name):
        return "the name is reserved; export it before you start pi"
    if re.search("[\0\ud800-\udfff]", value):
        return "its value holds a character that a process cannot be given"
    if len(value.encode()) > MAX_VALUE:
        return "its value is longer than 100 KiB"
    return None
