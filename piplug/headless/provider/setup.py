"""What is fixed when a Claude Code process starts, and the command line and variables that fix it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NotRequired, Self, TypedDict

from piplug.headless import wire
from piplug.headless.provider.tool_server import SERVER, Tool

_OPTIONS = (
    *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    "--include-partial-messages",
    "--no-session-persistence",
    # A login may be in the user's settings. Their hooks, plugins, servers and instructions stay out.
    *("--setting-sources", "user", "--safe-mode", "--disable-slash-commands"),
    *("--tools", "", "--strict-mcp-config"),
    *("--mcp-config", json.dumps({"mcpServers": {SERVER: {"type": "sdk", "name": SERVER}}})),
    # pi decides about each call.
    *("--allowedTools", f"mcp__{SERVER}", "--permission-mode", "dontAsk"),
)
_VARIABLES = {
    # pi decides what the conversation holds.
    "DISABLE_AUTO_COMPACT": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
    # Its tools arrive whole, and take as long as they take.
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "100000",
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
    "MCP_TOOL_TIMEOUT": "100000000",
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",
    "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "0",
    # pi retries too, and shows that it does. A few are left here, since a login is renewed between two tries.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
}
_SETTINGS = {
    "alwaysThinkingEnabled": True,
    "showThinkingSummaries": True,
    # pi would show and price another model's answer as that of the chosen one.
    "fallbackModel": [],
    "switchModelsOnFlag": False,
}
# These tell of an outer session.
_NOT_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID")


class Thinking(TypedDict):
    type: str  # disabled, adaptive, or enabled with a budget
    budget_tokens: NotRequired[int]


class ApiRequest(TypedDict):
    """What pi would send to Anthropic's Messages API."""

    model: str
    messages: list[wire.ApiMessage]
    max_tokens: int
    system: NotRequired[list[wire.ContentBlock]]
    tools: NotRequired[list[Tool]]
    thinking: NotRequired[Thinking]
    output_config: NotRequired[Mapping[str, str]]


@dataclass(frozen=True)
class Setup:
    """A process serves only requests with an equal one."""

    cwd: str
    model: str
    prompt: str
    tools: list[Tool]
    thinking_level: str | None
    # pi lowers its limits as the context fills, which is not worth a new process.
    limits: Mapping[str, str] = field(compare=False)

    @classmethod
    def of(cls, request: ApiRequest, cwd: str, thinking_level: str | None) -> Self:
        limits = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request["max_tokens"])}
        thinking = request.get("thinking", {"type": "adaptive"})
        if thinking["type"] != "adaptive":
            limits["MAX_THINKING_TOKENS"] = str(thinking.get("budget_tokens", 0))
        if effort := request.get("output_config", {}).get("effort"):
            limits["CLAUDE_CODE_EFFORT_LEVEL"] = effort
        prompt = "\n\n".join(block["text"] for block in request.get("system", ()))
        return cls(cwd, request["model"], prompt, request.get("tools", []), thinking_level, limits)

    def arguments(self, prompt_file: str) -> list[str]:
        # The variables are here too, since the `env` of the user's settings would win over the environment.
        settings = {**_SETTINGS, "env": {**_VARIABLES, **self.limits}}
        options = ["--model", self.model, "--system-prompt-file", prompt_file, "--settings", json.dumps(settings)]
        return [*_OPTIONS, *options]

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        return {**inherited, **_VARIABLES, **self.limits}
