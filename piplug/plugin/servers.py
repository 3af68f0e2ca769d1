"""MCP servers, LSP servers and monitors."""

from typing import cast

from piplug.model.plugins import Server, ServerConfig
from piplug.plugin import locations
from piplug.plugin.folder import PluginFolder
from piplug.plugin.manifest import Manifest, items
from piplug.util import validation as v

_SERVER = v.Shape(
    **dict.fromkeys(("type", "command", "url", "cwd", "headersHelper"), v.TEXT),
    **dict.fromkeys(("env", "headers"), v.TEXT_MAP),
    args=v.either(v.many(v.SCALAR), expected="a list of texts"),
    oauth=v.OBJECT,
)
# Claude Code reads these only of a remote server. Other clients give a local one a `tools` of another shape.
_REMOTE_SERVER = v.Shape(tools=v.many(v.OBJECT), toolPermissions=v.TEXT_MAP)
_OAUTH = v.Shape(
    **dict.fromkeys(("clientId", "clientSecret", "clientName", "clientRegistration", "callbackUrl"), v.TEXT),
    **dict.fromkeys(("authServerMetadataUrl", "scope"), v.TEXT),
    scopes=v.either(v.TEXT, v.TEXTS, expected="a text"),
    callbackPort=v.number(1, 65535),
)
_REMOTE = {"http": "http", "streamable-http": "http", "sse": "sse", "ws": "ws"}


def read_servers(folder: PluginFolder, manifest: Manifest, field: str) -> list[Server]:
    """`field` is `mcpServers` or `lspServers`. Of two servers with one name, the later wins."""
    servers: dict[str, Server] = {}
    default = manifest.default_file(locations.MCP if field == "mcpServers" else locations.LSP)
    for value, file in (*default, *items(manifest.primary(field))):
        if isinstance(value, str) and value.partition("?")[0].endswith((".mcpb", ".dxt")):
            servers[value] = {"name": value.rpartition("/")[2], "config": {"type": "mcpb", "url": value}, "file": file}
            continue
        if isinstance(value, str):
            path = folder.declared(value, field, file)
            if path is None or (document := folder.json(path)) is None:
                continue
            value, file = document.get(field, document), path
        servers |= {server["name"]: server for server in parse_servers(value, file, folder, field)}
    return list(servers.values())


def parse_servers(declared: object, file: str, folder: PluginFolder, field: str = "mcpServers") -> list[Server]:
    if not isinstance(declared, dict):
        folder.report("bad-server", file, f"`{field}` should map names to servers", field, broken=True)
        return []
    servers = []
    for name, config in declared.items():
        if name != "$schema" and (server := _server(name, config, file, folder)):
            servers.append(server)
            _report_surprises(server, folder)
    return servers


def _report_surprises(server: Server, folder: PluginFolder) -> None:
    """Habits from other clients, with which a server does not do what its author meant."""
    name, file, config = server["name"], server["file"], dict(server["config"])
    program, _, arguments = server["config"].get("command", "").strip().partition(" ")
    if config["type"] == "stdio" and arguments and not set(program) & set("/\\$"):
        message = f"`{name}` cannot start: its `command` must be only the program, with the rest in `args`"
        folder.report("bad-server", file, message, name, broken=True)
    if config.get("disabled") is True or config.get("enabled") is False:
        field = "disabled" if config.get("disabled") is True else "enabled"
        folder.report("claude-ignores", file, f"`{field}` has no effect, so `{name}` starts", f'"{field}"')
    if not isinstance(config.get("timeout", 0), int | float):
        folder.mistyped(file, f"in `{name}`, ")("timeout", "`timeout` should be a number of milliseconds")
    if "envFile" in config:
        folder.report("claude-ignores", file, f"`envFile` is not read; `{name}` gets only its `env`", '"envFile"')


def _server(name: str, raw: object, file: str, folder: PluginFolder) -> Server | None:
    config = _SERVER.clean(raw, folder.mistyped(file, f"in `{name}`, ")) if isinstance(raw, dict) else {}
    if "url" in config and not config.keys() & {"type", "command"}:
        folder.report("claude-rejects", file, f"the server `{name}` has a `url` but no `type`; `http` is assumed", name)
        config["type"] = "http"
    kind = config.get("type", "stdio")
    needed = "url" if kind in _REMOTE else "command" if kind == "stdio" else "type"
    if isinstance(raw, dict) and "args" in raw and "args" not in config:
        needed = "args"
    if needed == "type" or not config.get(needed):
        folder.report("bad-server", file, f"`{name}` has no valid `{needed}`, and does not load", name, broken=True)
        return None
    if kind in _REMOTE:
        config = _REMOTE_SERVER.clean(config, folder.mistyped(file, f"in `{name}`, "))
        if oauth := config.get("oauth"):
            valid = _OAUTH.clean(oauth, folder.mistyped(file, f"in the `oauth` of `{name}`, "))
            config["oauth"] = {key: oauth[key] for key in valid}  # as written: validation makes a port a float
    return {"name": name, "config": cast(ServerConfig, {**config, "type": _REMOTE.get(kind, kind)}), "file": file}


def read_monitors(folder: PluginFolder, manifest: Manifest) -> list[Server]:
    declared = list(items(manifest.primary("monitors"))) or manifest.default_file(locations.MONITORS)
    monitors: list[Server | None] = []
    for value, file in declared:
        rows = [value]
        if isinstance(value, str):
            path = folder.declared(value, "monitors", file)
            rows, file = (folder.json(path, list) or [], path) if path else ([], file)
        monitors += [_server(str(row.get("name")) if isinstance(row, dict) else "?", row, file, folder) for row in rows]
    return [monitor for monitor in monitors if monitor]
