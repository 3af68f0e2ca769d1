"""A pi package's themes, which only pi's terminal has."""

from __future__ import annotations

import json
import subprocess

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, install, pi_package
from kit.pi_program import quick_pi_command

PROBE = """
import { writeFileSync } from "node:fs";

export default (pi) =>
  pi.registerCommand("probe", {
    async handler(_typed, ctx) {
      const offered = ctx.ui.getAllThemes().map(({ name }) => name);
      writeFileSync("seen.json", JSON.stringify({ offered, accent: ctx.ui.theme.fg("accent", "text") }));
      ctx.shutdown();
    },
  });
"""


@pytest.mark.parametrize(
    ("installer", "setting"), [("pi", "dusk"), ("piplug", "dusk"), ("piplug", "dusk/dusk")], ids=str
)
def test_a_packages_theme_is_offered_and_applies_from_the_start(cli: Cli, installer: str, setting: str) -> None:
    theme = json.loads((pi_package() / "dist/modes/interactive/theme/dark.json").read_text())
    theme["name"], theme["colors"]["accent"] = "dusk", "#010203"
    package = Plugin("paint", manifest=False).json("package.json", {"name": "paint", "pi": {"themes": ["colours"]}})
    package.json("colours/dusk.json", theme)
    pi = Pi(cli)
    (cli.agent / "settings.json").write_text(json.dumps({"theme": setting}))
    if installer == "pi":
        subprocess.run(quick_pi_command("install", str(package.write(cli.root / "paint"))), env=pi.env, check=True)
    else:
        install(cli, package)
    (cli.agent / "extensions").mkdir(exist_ok=True)
    (cli.agent / "extensions" / "probe.js").write_text(PROBE)

    screen = pi.terminal("/probe").stdout

    seen = json.loads((cli.cwd / "seen.json").read_text())
    assert "dusk" in seen["offered"]
    assert "38;2;1;2;3" in seen["accent"], screen
    assert "Theme not found" not in screen
