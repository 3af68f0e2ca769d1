"""The hosts that a plugin's code names. This tells a reader where to look; code can always build an address."""

import json
import re
from collections.abc import Iterable, Iterator

from piplug.model.plugins import Inventory, all_servers, skills_and_commands

# It starts at `://`, since a search for a literal is many times as fast.
_ADDRESS = re.compile(
    rb"://(?:(?<=http://)|(?<=https://)|(?<=ws://)|(?<=wss://))"
    rb"(?:[^/\s@'\"?#;&|\\]{1,200}@)?([A-Za-z0-9][A-Za-z0-9.-]{0,250}[A-Za-z0-9])"
)
_CONTEXT = 200  # how much of its line, before an address, is looked at
_PROSE_FIELDS = ("prompt", "statusMessage", "description")
_NAMESPACES = {"www.w3.org", "json-schema.org"}  # they name formats, and nothing is fetched from them

_COMMENT = rb"\s*(#|//|/?\*|::|(?i:rem) )|.*\s(#|//) [^\"'`]*$"
_DOWNLOAD = rb"\b(curl|wget|irm|iwr|Invoke-\w+|git clone|(pip3?|npm) install|npx|uvx)\s[^`.]*$"
_MESSAGE = rb"\s*(echo|printf)\s(?!.*(\$\(|[`|;&]))"
_LONG_STRING = rb"(?s)\"\"\".*?\"\"\"|'''.*?'''"
_SHELL = rb"#!.*\b(ba|da|k|z|fi)?sh\b"
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".fish", ".ps1", ".bat", ".cmd")


def declarations(inventory: Inventory) -> str:
    """The plugin's hooks, servers and spans as one text, less their prose."""
    configs = [hook["handler"] for hook in inventory["hooks"]] + [server["config"] for server in all_servers(inventory)]
    fields = [value for config in configs for key, value in config.items() if key not in _PROSE_FIELDS]
    spans = [document.get("spans") for document in skills_and_commands(inventory)]
    return json.dumps([fields, spans])


def declared_hosts(declared: str) -> set[str]:
    return _as_names(_ADDRESS.findall(declared.encode()))


def script_hosts(path: str, content: bytes) -> set[str]:
    """Less those in comments, messages and prompts."""
    return _as_names(_in_script(path, content) if b"://" in content else ())


def _as_names(hosts: Iterable[bytes]) -> set[str]:
    return {host.decode().lower() for host in hosts} - _NAMESPACES


def _in_script(path: str, content: bytes) -> Iterator[bytes]:
    """The hosts that it uses as values or downloads from."""
    is_shell = path.endswith(_SHELL_SUFFIXES) or re.match(_SHELL, content)
    is_python = path.endswith(".py") or re.match(rb"#!.*python", content)
    prose = [found.span() for found in re.finditer(_LONG_STRING, content) if b" " in found[0]] if is_python else []
    for address in _ADDRESS.finditer(content):
        at = address.start()
        _, newline, before = content[max(at - _CONTEXT, 0) : at].rpartition(b"\n")
        # In a minified file the start of the line is out of sight, and what looks like a comment is none.
        if (newline or at <= _CONTEXT) and re.match(_COMMENT, before):
            continue
        if is_shell:
            named = not re.match(_MESSAGE, before)
        else:
            in_text = any(start < at < end for start, end in prose)
            named = not in_text and bool(re.search(rb"([\"'`]|\w=|:-)\w+$", before))
        if named or re.search(_DOWNLOAD, before):
            yield address[1]
