"""Making a started pi ready for the first prompt, and describing it to the caller."""

import json
import os
import re
from collections.abc import Mapping
from typing import NotRequired, TypedDict

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.headless.models import Models, full_name
from piplug.headless.options import Options
from piplug.headless.pi_process import PiProcess
from piplug.pi.caller_protocol import Introduction

SETUP_COMMAND = "piplug-claude-setup"  # in `gate.js`
NO_BRIDGE: Introduction = {"plugins": [], "skills": [], "agents": [], "servers": [], "readable": [], "grants": {}}
# The fields of an `initialize` request that are obeyed, or limit nothing. Any other may be a limit or a guard.
_INITIALIZE_FIELDS = {
    *("subtype", "systemPrompt", "appendSystemPrompt", "jsonSchema", "agentSdkVersion", "title", "promptSuggestions"),
    *("systemPromptSnapshot", "excludeDynamicSections", "agentProgressSummaries", "supportedDialogKinds"),
    *("forwardSubagentText", "forwardNestedSubagentToolCalls", "askWhenAutoModeCannotCheck", "perTaskStopAffordance"),
}


class _Command(TypedDict):
    name: str
    description: NotRequired[str]
    source: str
    sourceInfo: Mapping[str, str]


def is_withheld(command: str) -> bool:
    """As in Claude Code, a prompt cannot manage plugins. It may be text from anywhere."""
    return _plain(command) in (SETUP_COMMAND, "plugin", "piplug")


def _plain(command: str) -> str:
    """pi numbers the commands that share a name."""
    return re.sub(r":\d+$", "", command)


class Setup:
    def __init__(self, pi: PiProcess, options: Options, cwd: str) -> None:
        self._pi, self._options, self._cwd = pi, options, cwd
        self._commands: list[_Command] = pi.request("get_commands")["commands"]
        if not self._has_command(SETUP_COMMAND):
            message = "pi started without the extension that keeps the caller's limits, so nothing was run"
            raise PiplugError("command-failed", message, "Update pi, or see that `pi` passes its arguments on")
        self.expects_bridge = self._has_command("piplug")
        self.introduction = NO_BRIDGE
        self.servers: list[str] = []
        self.models = Models(pi, pi.request("get_state").get("model"), need_prices=bool(options.max_budget_usd))

    def finish(self) -> None:
        self.models.choose(self._options.model)
        servers: Mapping[str, object] = {}
        if self._options.mcp_config:
            from piplug.headless.servers import read_servers

            servers = read_servers(self._options.mcp_config)
        self.servers = [*servers, *self.introduction["servers"]]
        if servers or self._options.json_schema:
            given = json.dumps({"servers": servers, "schema": self._options.json_schema})
            self._pi.request("prompt", message=f"/{SETUP_COMMAND} {given}")

    @property
    def readable(self) -> list[str]:
        """The folders of the plugins and of pi's own skills, whose files the model is told to read."""
        skills = (command["sourceInfo"]["path"] for command in self._commands if command["source"] == "skill")
        folders = [os.path.dirname(path) if path.endswith("/SKILL.md") else path for path in skills]
        return [*self.introduction["readable"], *folders]

    def _has_command(self, name: str) -> bool:
        return any(_plain(command["name"]) == name for command in self._commands)

    def _descriptions(self) -> dict[str, str]:
        """Of all that a prompt can start with."""
        if self._options.disable_slash_commands:
            return {}
        own = {one["name"]: one.get("description", "") for one in self._commands if not is_withheld(one["name"])}
        return {
            "compact": "Replace the conversation with a summary",
            **own,
            **dict.fromkeys(self.introduction["skills"], ""),
        }

    def take_initialize(self, request: Mapping[str, object]) -> None:
        for field, value in request.items():
            is_set = value or (field == "skills" and value == [])
            if is_set and field not in _INITIALIZE_FIELDS:
                message = f"piplug-claude cannot obey the SDK's `{field}`, so nothing was run"
                raise PiplugError("unsupported", message, "Leave it out, or use Claude Code")
        # The TypeScript SDK sends these here, and not as options.
        options = self._options
        options.system_prompt = _joined(request.get("systemPrompt")) or options.system_prompt
        options.append_system_prompt = _joined(request.get("appendSystemPrompt")) or options.append_system_prompt

    def for_initialize(self, mode: str) -> Mapping[str, object]:
        models = self.models.available
        return {
            "commands": [
                {"name": name, "description": about, "argumentHint": ""} for name, about in self._descriptions().items()
            ],
            "agents": [{"name": name, "description": ""} for name in self.introduction["agents"]],
            "models": [{"value": full_name(one), "displayName": one["name"], "description": ""} for one in models],
            "output_style": "default",
            "available_output_styles": ["default"],
            "account": {"tokenSource": "none", "apiKeySource": "none"},
            "pid": os.getpid(),
            "claude_code_version": wire.VERSION,
            "current_permission_mode": mode,
        }

    def server_states(self, tools: list[str]) -> list[dict[str, str]]:
        """pi tells of a server only through its tools."""
        return [
            {
                "name": name,
                "status": "connected" if any(tool.startswith(f"mcp__{name}__") for tool in tools) else "pending",
            }
            for name in self.servers
        ]

    def init_message(self, tools: list[str], mode: str) -> wire.System:
        return {
            "type": "system",
            "subtype": "init",
            "cwd": self._cwd,
            "model": self.models.current["id"],
            "tools": tools,
            "mcp_servers": self.server_states(tools),
            "permissionMode": mode,
            "slash_commands": list(self._descriptions()),
            "skills": self.introduction["skills"],
            "agents": self.introduction["agents"],
            "plugins": self.introduction["plugins"],
            "output_style": "default",
            "apiKeySource": "none",
            "claude_code_version": wire.VERSION,
        }


def _joined(parts: object) -> str:
    return "\n\n".join(map(str, parts)) if isinstance(parts, list) else str(parts or "")
