"""An AIR catalog: `air.json`, an index for each type, and the folders that they name."""

from __future__ import annotations

from typing import Any, Self

from kit.plugin import Tree


class Air(Tree):
    """With `configured=False` it has no `air.json`, and its indexes have to be searched for."""

    def __init__(self, name: str = "team", *, configured: bool = True, **fields: Any) -> None:
        super().__init__()
        self.configured = configured
        self.config: dict[str, Any] = {"name": name, **fields}
        self.configure()

    def configure(self, **fields: Any) -> Self:
        self.config |= fields
        return self.json("air.json", self.config) if self.configured else self

    def entry(self, kind: str, id: str, /, **fields: Any) -> Self:
        index = f"{kind}/{kind}.json"
        self.json(index, self.read_json(index, {}) | {id: {"description": f"About {id}", **fields}})
        return self.configure(**{kind: [index]})

    def plugin(self, id: str, /, **fields: Any) -> Self:
        return self.entry("plugins", id, **fields)

    def skill(self, id: str, body: str = "Say hello.", **fields: Any) -> Self:
        self.file(f"skills/{id}/SKILL.md", f"---\nname: {id}\ndescription: The {id} skill\n---\n{body}\n")
        return self.entry("skills", id, path=id, **fields)

    def hook(self, id: str, command: str = "true", event: str = "pre_tool_call", **fields: Any) -> Self:
        self.json(f"hooks/{id}/HOOK.json", {"event": event, "command": command, **fields})
        return self.entry("hooks", id, path=id)

    def server(self, id: str, /, **fields: Any) -> Self:
        return self.entry("mcp", id, **fields)
