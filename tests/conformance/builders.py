"""The parts that scenarios are made of: a plugin, its hooks, and the model's calls."""

import json
from pathlib import Path
from typing import Self

from kit import Tree
from kit.pi_model import Call, Json, call
from kit.plugin import MANIFEST

from conformance.model import SUBTASK

PROGRAMS = Path(__file__).with_name("programs")
# Shell that keeps a job alive until the scenario makes the file `release`, or for a minute if it never does.
UNTIL_RELEASED = "for _ in $(seq 600); do test -e release && break; sleep 0.1; done"


class Components(Tree):
    """Skills, commands and agents, as a plugin or one of Claude Code's folders holds them."""

    def page(self, path: str, body: str, /, **fields: str) -> Self:
        """Markdown with frontmatter. The values are YAML, and `_` in a key stands for `-`."""
        lines = [f"{key.replace('_', '-')}: {value}" for key, value in {"description": "d", **fields}.items()]
        return self.file(path, "\n".join(["---", *lines, "---", body, ""]))

    def skill(self, folder: str, body: str, /, **fields: str) -> Self:
        return self.page(f"skills/{folder}/SKILL.md", body, **fields)

    def command(self, stem: str, body: str, /, **fields: str) -> Self:
        return self.page(f"commands/{stem}.md", body, **fields)

    def agent(self, stem: str, body: str = "A", /, **fields: str) -> Self:
        return self.page(f"agents/{stem}.md", body, name=Path(stem).name, **fields)


class Fixture(Components):
    """The plugin `fx`, with the programs `record` and `server`."""

    def __init__(self, **manifest: object) -> None:
        super().__init__()
        self.json(MANIFEST, {"name": "fx", "version": "1.0.0", **manifest})
        self.file("record", (PROGRAMS / "record_hook.py").read_text(), executable=True)
        self.file("server", (PROGRAMS / "mcp_server.py").read_text(), executable=True)

    def hooks(self, **events: list[Json]) -> Self:
        return self.json("hooks/hooks.json", {"hooks": events})

    def servers(self, servers: dict[str, Json]) -> Self:
        return self.json(".mcp.json", {"mcpServers": servers})


def group(matcher: str = "", **handler: object) -> Json:
    return {"matcher": matcher, "hooks": [handler]}


def hook(command: str, matcher: str = "", **fields: object) -> Json:
    return group(matcher, type="command", command=command, **fields)


def record(matcher: str = "") -> Json:
    """A hook that adds to `Session.records`."""
    return hook('"${CLAUDE_PLUGIN_ROOT}/record"', matcher)


def mark(label: str, matcher: str = "", **fields: object) -> Json:
    """A hook that adds its label to `Session.marks`."""
    return hook(f"echo '{label}' >> \"$MARKS\"", matcher, **fields)


def specific(event: str, **fields: object) -> Json:
    """A hook's answer with fields that belong to one event."""
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def echo(answer: Json) -> str:
    return f"echo '{json.dumps(answer)}'"


def bash(command: str, **arguments: object) -> Call:
    return call("Bash", command=command, **arguments)


def delegate(agent: str, **arguments: object) -> Call:
    arguments = {"run_in_background": False, **arguments}
    return call("Agent", subagent_type=agent, description="d", prompt=SUBTASK, **arguments)
