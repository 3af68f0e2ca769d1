"""A plugin's MCP servers, as pi's own client wants them."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from piplug import secrets
from piplug.model.plugins import Server, tools_ruled
from piplug.pi import runner
from piplug.pi.channel import Host, Refused, explain
from piplug.pi.inbox.channels import tapped
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession
from piplug.pi.variables import VARIABLE, fill, fill_command
from piplug.plugin.support import OPTION
from piplug.secrets import redact
from piplug.util import text
from piplug.util.documents import Json

HELPER_SECONDS = 10
# What pi takes of `oauth` as it is written.
_OAUTH = (
    *("clientId", "clientName", "clientRegistration", "callbackPort", "callbackUrl", "scope"),
    "authServerMetadataUrl",
)
_SHORTEST_TIMEOUT = 1000  # milliseconds; a smaller number was meant as seconds, for another client
_LONGEST_TIMEOUT = 2_000_000_000  # past this, a JavaScript timer fires at once


def connect(host: Host, session: PiSession, name: str, plugin: Plugin, server: Server) -> None:
    label = f"`{plugin.name}`'s MCP server `{server['name']}`"
    try:
        config = config_for_pi(host, session, label, plugin, server)
        host.ask("registerServer", name=name, config=tapped(session, host, name, plugin, server, config))
    except (Refused, OSError) as error:
        session.warn(host, f"{label} does not start: {plugin.hide_secrets(explain(error))}")


def literal(values: Mapping[str, object]) -> dict[str, str]:
    """pi would expand a `$` in these, and run one that starts with `!`."""
    return {key: re.sub("^!", "$!", str(value).replace("$", "$$")) for key, value in values.items()}


def _entry_variables(session: PiSession, plugin: Plugin) -> dict[str, str]:
    """Claude Code fills a folder's entries before it applies a project's `env`, which so cannot redirect the user's."""
    if not plugin.configuration:
        return {**os.environ, **session.settings_env}
    fallbacks = session.settings_env if plugin.configuration["project"] else {}
    return {**fallbacks, **os.environ, **session.user_env}


def config_for_pi(host: Host, session: PiSession, label: str, plugin: Plugin, server: Server) -> dict[str, object]:
    declared = {key: value for key, value in server["config"].items() if key != "headersHelper"}
    written, own = json.dumps(declared), session.folders(plugin)
    for key in OPTION.findall(written):
        if key not in plugin.options and plugin.inventory["options"].get(key, {}).get("required"):
            raise Refused(f"its option `{key}` is not set")
    variables = _entry_variables(session, plugin) | own
    unset = {m["name"] for m in VARIABLE.finditer(written) if m["name"] and m["default"] is None} - variables.keys()
    if unset:
        session.warn(host, f"{label} uses {text.listing(sorted(unset))}, which the environment does not set")
    config = fill(declared, plugin, variables)
    common: dict[str, object] = {"exposure": "direct"}
    if isinstance(timeout := config.get("timeout"), int | float) and timeout >= _SHORTEST_TIMEOUT:
        common["timeout"] = min(timeout, _LONGEST_TIMEOUT) / 1000
    if config["type"] == "http":
        return _http_config(host, session, label, plugin, server, config) | common
    words = [server["config"]["command"], *map(_word, server["config"].get("args", ()))]
    (program, *arguments), values = fill_command(words, plugin, variables)
    folder = {"cwd": os.path.join(plugin.root, config["cwd"])} if config.get("cwd") else {}
    env = literal(session.environment | own | config.get("env", {}) | values)
    return {"command": program, "args": arguments, **folder, "env": env, **common}


def _http_config(
    host: Host, session: PiSession, label: str, plugin: Plugin, server: Server, config: Json
) -> dict[str, object]:
    """`config` is the server's, with its variables filled in."""
    headers = config.get("headers", {})
    if helper := server["config"].get("headersHelper"):
        try:
            fresh = _helper_headers(host, session, plugin, server, helper)
            replaced = {key.lower() for key in fresh}
            headers = {key: value for key, value in headers.items() if key.lower() not in replaced} | fresh
        except Refused as reason:
            session.warn(host, f"{label} connects with its fixed headers only, since its `headersHelper` {reason}")
    remote: dict[str, object] = {"url": config["url"], "headers": literal(headers)}
    if oauth := _oauth(config.get("oauth", {})):
        remote["oauth"] = oauth
    if denied := tools_ruled(server, ("blocked", "always_deny")):
        remote["toolExposure"] = dict.fromkeys(denied, "hidden")
    return remote


def _oauth(declared: Mapping[str, object]) -> dict[str, object]:
    oauth = {key: value for key, value in declared.items() if key in _OAUTH}
    if "clientSecret" in declared:
        oauth |= literal({"clientSecret": declared["clientSecret"]})
    if scopes := declared.get("scopes"):
        oauth["scope"] = " ".join(map(str, scopes)) if isinstance(scopes, list) else scopes
    if isinstance(port := oauth.get("callbackPort"), int | float):
        # The client was registered with Claude Code's redirect, and pi's own is on `127.0.0.1`.
        oauth["callbackPort"] = int(port)
        oauth.setdefault("callbackUrl", f"http://localhost:{int(port)}/callback")
    return oauth


def _word(argument: object) -> str:
    return argument if isinstance(argument, str) else json.dumps(argument)


def _helper_headers(host: Host, session: PiSession, plugin: Plugin, server: Server, helper: str) -> dict[str, str]:
    """What it prints is a secret, so a failure never quotes it."""
    own = session.folders(plugin)
    command, values = fill_command(["/bin/sh", "-c", helper], plugin, own)
    inherited = {**os.environ, **session.environment}
    env = {key: value for key, value in inherited.items() if not secrets.is_secret(key, value)} | own | values
    env["CLAUDE_CODE_MCP_SERVER_NAME"] = server["name"]
    # The address as written: a variable in it may hold a secret.
    env["CLAUDE_CODE_MCP_SERVER_URL"] = re.split("[?#]", redact(server["config"]["url"]))[0]
    done = runner.run(host, command, cwd=session.cwd, env=env, seconds=HELPER_SECONDS)
    if done.code != 0:
        raise Refused(done.ending(HELPER_SECONDS))
    with suppress(ValueError, RecursionError):
        headers = json.loads(done.stdout)
        if isinstance(headers, dict) and all(isinstance(v, str) and v.isprintable() for v in headers.values()):
            return headers
    raise Refused("did not print a JSON object of texts")
