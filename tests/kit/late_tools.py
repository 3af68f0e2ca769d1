"""An extension whose tools arrive at the worst moment, as an MCP server's can."""

import json

from kit.cli import Cli

# A list of the active tools passes through `JSON.stringify` on its way out of pi, and the answer comes later.
_EXTENSION = """import { appendFileSync } from "node:fs";

export default (pi) => {
  const tool = { description: "Late", parameters: { type: "object" }, execute: async () => ({ content: [] }) };
  let count = 0;
  let isOver = false;
  const arrive = () => {
    if (isOver) return;
    const name = `late_${count++}`;
    pi.registerTool({ ...tool, name });
    appendFileSync(LOG, `${name}\\n`);
  };
  const { stringify } = JSON;
  JSON.stringify = (...given) => {
    const text = stringify(...given);
    if (/"(active|tools)":\\["read"/.test(text)) queueMicrotask(arrive);
    return text;
  };
  let prompts = 0;
  pi.on("input", () => void (isOver = ++prompts > 1));
};
"""


class LateTools:
    """Until the second prompt, a tool arrives just after each time that piplug is told which tools are active."""

    def __init__(self, cli: Cli) -> None:
        self._log = cli.root / "late-tools"
        folder = cli.agent / "extensions"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "late.js").write_text(_EXTENSION.replace("LOG", json.dumps(str(self._log))))

    def names(self) -> set[str]:
        """Fails if none has arrived, since the test would then prove nothing."""
        return set(self._log.read_text().split())
