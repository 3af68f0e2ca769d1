"""A conversation with real pi, after `piplug add`."""

import json
import os
from pathlib import Path

from kit import Tree
from kit.pi_cache import share_compiled_extensions
from kit.pi_model import Call, Json
from kit.pi_program import CACHE, SEARCH_PROGRAMS, node, quick_pi_command

from conformance.model import MODELS
from conformance.session import Session

CASES_THAT_SEARCH = {
    "payload: Grep: PostToolUse": "rg",
    "payload: Glob: PostToolUse": "fd",
    "denied_files: Grep finds": "rg",
    "denied_files: Glob finds": "fd",
}

TOOLS = {"Bash": "bash", "Read": "read", "Write": "write", "Edit": "edit", "Grep": "grep", "Glob": "find"}
ARGUMENTS = {"file_path": "path", "-i": "ignoreCase"}
COMMANDS = {"/compact": "compact", "/clear": "new_session"}


def obstacle(scenario: str, case: str) -> str | None:
    """Why pi cannot play this case on this machine."""
    program = CASES_THAT_SEARCH.get(f"{scenario}: {case}")
    if program and not (SEARCH_PROGRAMS / program).exists():
        return f"`{case}` needs {program}, which .ci/run installs"
    return None


def option_text(value: object) -> str:
    """As it is written after `piplug config NAME KEY=`."""
    if isinstance(value, list):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value)


class PiSession(Session):
    def prepare(self, options: Json) -> list[str]:
        models = [{"id": model} for model in MODELS]
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "dummy", "models": models}
        settings = {"defaultTools": [*TOOLS.values(), "ls"], "compaction": {"keepRecentTokens": 1}}
        agent = Tree().json("models.json", {"providers": {"mock": provider}}).json("settings.json", settings)
        agent.write(self.cli.agent)
        self.root = Path(self.cli.plugin("add", self.source, "--yes")["path"])
        if options:
            self.cli.ok("config", "fx", *(f"{key}={option_text(value)}" for key, value in options.items()))
        if self.is_configured:
            self.accept_configuration()
        self.env |= {
            "PATH": os.pathsep.join([str(SEARCH_PROGRAMS), str(node().parent), self.env["PATH"]]),
            "PI_OFFLINE": "1",
            "NODE_COMPILE_CACHE": str(CACHE / "node"),
        }
        share_compiled_extensions(self.cli.agent, self.cli.tmp)
        return quick_pi_command("--mode", "rpc", "--model", f"mock/{MODELS[0]}")

    def accept_configuration(self) -> None:
        self.cli.ok("setup", "--yes", cwd=self.project)
        if any((self.project / name).exists() for name in (".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md")):
            self.cli.ok("trust", "--yes", cwd=self.project)

    def translate(self, call: Call) -> Call:
        if call.name not in TOOLS:
            return Call(call.name.replace("-", "_"), call.arguments)
        arguments = {ARGUMENTS.get(name, name): value for name, value in call.arguments.items()}
        if call.name == "Edit":
            arguments["edits"] = [{"oldText": arguments.pop("old_string"), "newText": arguments.pop("new_string")}]
        if "timeout" in arguments:
            arguments["timeout"] /= 1000
        return Call(TOOLS[call.name], arguments)

    def encode(self, line: str) -> Json:
        return {"type": COMMANDS[line]} if line in COMMANDS else {"type": "prompt", "message": line}

    def ends_turn(self, event: Json) -> bool:
        # Nobody answers Claude Code's questions either.
        if event["type"] == "extension_ui_request" and event["method"] == "select":
            self.send({"type": "extension_ui_response", "id": event["id"], "cancelled": True})
        if event["type"] == "response":
            return (event.get("data") or {}).get("disposition") != "started"
        return event["type"] == "agent_settled"
