"""A pi package's themes, which only pi's terminal has."""

from __future__ import annotations

import json

from kit import Cli, Plugin
from kit.pi import Pi, install, pi_package

PROBE = """
import { writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

export default (pi) =>
  pi.registerCommand("probe", {
    async handler(_typed, ctx) {
      for (let tries = 0; tries < 1000 && ctx.ui.theme.name !== "dusk"; tries++) await setTimeout(20);
      const offered = ctx.ui.getAllThemes().map(({ name }) => name);
      writeFileSync("seen.json", JSON.stringify({ offered, accent: ctx.ui.theme.fg("accent", "text") }));
      ctx.shutdown();
    },
  });
"""


def test_a_packages_theme_is_offered_and_applies_from_the_start(cli: Cli) -> None:
    theme = json.loads((pi_package() / "dist/modes/interactive/theme/dark.json").read_text())
    theme["name"], theme["colors"]["accent"] = "dusk", "#010203"
    package = Plugin("paint", manifest=False).json("package.json", {"name": "paint", "pi": {"themes": ["colours"]}})
    install(cli, package.json("colours/dusk.json", theme))
    (cli.agent / "extensions" / "probe.js").write_text(PROBE)
    (cli.agent / "settings.json").write_text(json.dumps({"theme": "dusk"}))

    screen = Pi(cli).terminal("/probe").stdout

    seen = json.loads((cli.cwd / "seen.json").read_text())
    assert "dusk" in seen["offered"]
    assert "38;2;1;2;3" in seen["accent"], screen
