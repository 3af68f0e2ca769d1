"""The hosts that a plugin's code names. This tells a reader where to look; code can always build an address."""

import json
import os
import re
from collections.abc import Iterator

from piplug.model.plugins import Inventory, all_servers, skills_and_commands
from piplug.plugin.roles import role_of
from piplug.store.snapshot import is_generated

# It starts at `://`, since a search for a literal is many times as fast.
_ADDRESS = re.compile(
    rb"://(?:(?<=http://)|(?<=https://)|(?<=ws://)|(?<=wss://))"
    rb"(?:[^/\s@'\"?#;&|\\]{1,200}@)?([A-Za-z0-9][A-Za-z0-9.-]{0,250}[A-Za-z0-9])"
)
_MAX_BYTES = 8 << 20  # that are read of each script
_CONTEXT = 200  # how much of its line, before an address, is looked at
_PROSE_FIELDS = ("prompt", "statusMessage", "description")
_NAMESPACES = {"www.w3.org", "json-schema.org"}  # they name formats, and nothing is fetched from them

_COMMENT = rb"\s*(#|//|/?\*|::|(?i:rem) )|.*\s(#|//) [^\"'`]*$"
_DOWNLOAD = rb"\b(curl|wget|irm|iwr|Invoke-\w+|git clone|(pip3?|npm) install|npx|uvx)\s[^`.]*$"
_MESSAGE = rb"\s*(echo|printf)\s(?!.*(\$\(|[`|;&]))"
_LONG_STRING = rb"(?s)\"\"\".*?\"\"\"|'''.*?'''"
_SHELL = rb"#!.*\b(ba|da|k|z|fi)?sh\b"
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".fish", ".ps1", ".bat", ".cmd")


def find_hosts(root: str, inventory: Inventory) -> list[str]:
    """Those in what the plugin declares and in its scripts, less comments, messages, prompts and tests."""
    configs = [hook["handler"] for hook in inventory["hooks"]] + [server["config"] for server in all_servers(inventory)]
    fields = [value for config in configs for key, value in config.items() if key not in _PROSE_FIELDS]
    spans = [document.get("spans") for document in skills_and_commands(inventory)]
    declared = json.dumps([fields, spans])
    found = set(_ADDRESS.findall(declared.encode()))
    for path in inventory["scripts"]:
        if not is_generated(path):
            with open(os.path.join(root, path), "rb", buffering=0) as file:
                content = file.read(_MAX_BYTES)
            if b"://" in content and (role_of(path) != "test" or path in declared):
                found.update(_in_script(path, content))
    return sorted({host.decode().lower() for host in found} - _NAMESPACES)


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
