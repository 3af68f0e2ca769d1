"""The MCP servers of `--mcp-config`, as pi's own client wants them."""

import os
import re
from collections.abc import Mapping, Sequence

from piplug.errors import PiplugError
from piplug.pi.components.servers import literal
from piplug.pi.variables import VARIABLE
from piplug.util.validation import TEXT, TEXT_MAP, TEXTS, Shape

_SERVER = Shape(type=TEXT, command=TEXT, args=TEXTS, env=TEXT_MAP, url=TEXT, headers=TEXT_MAP)
_HINT = 'Write it like {"mcpServers": {"name": {"command": "program", "args": []}}}'


def read_servers(documents: Sequence[Mapping[str, object]]) -> dict[str, Mapping[str, object]]:
    servers = {}
    for document in documents:
        if not isinstance(declared := document.get("mcpServers"), dict):
            raise PiplugError("usage", "`--mcp-config` has no object `mcpServers`", _HINT)
        for name, server in declared.items():
            servers[re.sub(r"[^\w-]", "_", name, flags=re.ASCII)] = _config(name, server)
    return servers


def _config(name: str, declared: object) -> Mapping[str, object]:
    def refuse(reason: str, hint: str = _HINT) -> PiplugError:
        return PiplugError("usage", f"Cannot use the server `{name}` of `--mcp-config`: {reason}", hint)

    if not isinstance(declared, dict):
        raise refuse("it is not an object")
    faults: list[str] = []
    server = _SERVER.clean(declared, lambda _, fault: faults.append(fault))
    if faults:
        raise refuse(faults[0])
    kind = server.get("type", "http" if "url" in server else "stdio")
    if kind not in ("stdio", "http"):
        raise refuse(f"pi has no client for the type `{kind}`", "Run it as a `stdio` or `http` server")
    if other := sorted(server.keys() - _SERVER.fields.keys() - {"description"}):
        raise refuse(f"piplug-claude cannot obey its `{other[0]}`", "Leave that out, or put the server in a plugin")
    target, values = ("command", "env") if kind == "stdio" else ("url", "headers")
    if target not in server:
        raise refuse(f"it has no `{target}`")
    filled = {key: _fill(value) for key, value in server.get(values, {}).items()}
    config: dict[str, object] = {target: _fill(server[target]), values: literal(filled), "exposure": "direct"}
    if kind == "stdio":
        config["args"] = list(map(_fill, server.get("args", ())))
    return config


def _fill(written: str) -> str:
    def value(found: re.Match[str]) -> str:
        return os.environ.get(found["name"] or "", found[0] if found["default"] is None else found["default"])

    return VARIABLE.sub(value, written)
