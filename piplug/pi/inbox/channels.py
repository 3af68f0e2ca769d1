"""Which servers are listened to, and what the model gets of their messages."""

import html
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import TypedDict, cast

from piplug.model.plugins import Server
from piplug.pi.channel import Host, Refused
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession, visible_lines
from piplug.plugin.reliance import CHANNEL
from piplug.util import text

_TOPIC = "channels"
_FLAG = "--plugin-channels"


class Pushed(TypedDict):
    server: str  # its name in pi
    line: str  # the notification, as the server printed it


def choose(session: PiSession, host: Host, plugins: list[Plugin], flag: str) -> None:
    """`flag` lists plugins, each by name or in Claude Code's form, `plugin:NAME@MARKETPLACE`."""
    names = [word.removeprefix("plugin:").partition("@")[0] for word in flag.replace(",", " ").split()]
    if not session.has_ui:
        session.warn(host, f"`{_FLAG}` does nothing here, since this session ends with its first answer")
        return
    able = [plugin.name for plugin in plugins if any(map(_is_started, plugin.inventory["mcp_servers"]))]
    for name in names:
        if name not in able:
            session.warn(host, f"`{_FLAG}` names `{name}`, but no enabled plugin of that name starts an MCP server")
    session.replace(host, _TOPIC, names)


def _is_started(server: Server) -> bool:
    return bool(server["config"]["type"] == "stdio")


def tapped(
    session: PiSession, host: Host, name: str, plugin: Plugin, server: Server, config: dict[str, object]
) -> dict[str, object]:
    """pi's `config` for a server. A channel that was not chosen is tapped too, to tell the person what they miss."""
    is_channel = server["name"] in plugin.inventory["channels"] or CHANNEL in plugin.inventory["relies_on"]
    if not (session.has_ui and _is_started(server) and (is_channel or plugin.name in session.recall(_TOPIC))):
        return config
    session.lease.make_folder(session.lease.folder)
    os.mkfifo(pipe := os.path.join(session.lease.folder, f"channel-{os.urandom(4).hex()}"), 0o600)
    try:
        host.ask("openChannel", server=name, pipe=pipe)
    except Refused:  # This pi still runs the JavaScript of an earlier piplug.
        return config
    command = [config["command"], *cast(list[str], config["args"])]
    return config | {"command": sys.executable, "args": ["-P", "-E", "-m", f"{__package__}.tap", pipe, *command]}


def prompt_for(
    session: PiSession, host: Host, servers: Mapping[str, tuple[Plugin, Server]], pushed: Pushed
) -> str | None:
    """`None` if the model is not to get this message."""
    plugin, server = servers[pushed["server"]]
    if plugin.name not in session.recall(_TOPIC):
        advice = f"To let its senders prompt the model, start pi with `{_FLAG} {plugin.name}`"
        session.warn(host, f"`{plugin.name}` has sent a message, which the model did not get. {advice}")
        return None
    try:
        params = plugin.hide_secrets(json.loads(pushed["line"]).get("params"))
    except (ValueError, RecursionError):
        params = None
    if not isinstance(params, dict) or not isinstance(params.get("content"), str):
        session.warn(host, f"`{plugin.name}` has sent a message with no text in `content`")
        return None
    meta = params["meta"] if isinstance(params.get("meta"), dict) else {}
    fields = [(key, value) for key, value in meta.items() if re.fullmatch(r"(?a)\w+", key) and key != "source"]
    # The model trusts the attributes, so a sender's words must not be able to write any.
    attributes = [
        f'{key}="{html.escape(text.visible(str(value)))}"' for key, value in [("source", server["name"]), *fields]
    ]
    content = html.escape(visible_lines(params["content"]), quote=False)
    return f"<channel {' '.join(attributes)}>\n{content}\n</channel>"
