"""A conversation with Claude Code. Only the recording holds one."""

import socket
from pathlib import Path

from kit import Tree
from kit.pi_model import Json

from conformance.model import MODELS
from conformance.session import Session

ALLOWED_TOOLS = ["Bash", "Read", "Write", "Edit", "Grep", "Glob", "Skill", "Agent", "mcp__plugin_fx_my-srv"]


def require_isolation() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("Claude Code runs only where loopback is the whole network. Use tests/conformance/record.")


class ClaudeSession(Session):
    def __init__(self, folder: Path, program: Path) -> None:
        require_isolation()
        super().__init__(folder)
        self.program = program

    def prepare(self, options: Json) -> list[str]:
        self.root = self.source
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "ENABLE_TOOL_SEARCH": "false",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        if options:
            Tree().json("settings.json", {"pluginConfigs": {"fx@inline": {"options": options}}}).write(self.cli.claude)
        return [
            str(self.program),
            *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
            *("--model", MODELS[0], "--plugin-dir", str(self.root), "--allowedTools", *ALLOWED_TOOLS),
        ]

    def encode(self, line: str) -> Json:
        return {"type": "user", "message": {"role": "user", "content": line}}

    def ends_turn(self, event: Json) -> bool:
        return event["type"] == "result"
