"""Bad plugins and clashes of names are reported once, and the rest works."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

import pytest
from kit import Cli, Plugin, stable
from kit.pi import Pi, Turn, call, install

RIVAL = """
export default function (pi) {
  pi.registerCommand("plugin", { handler: async () => {} });
  for (const name of ["Skill", "mine"]) {
    const execute = async () => ({ content: [{ type: "text", text: "rival" }] });
    pi.registerTool({ name, label: name, description: "Rival", parameters: { type: "object" }, execute });
  }
}
"""


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    throws = 'export default (pi) => { pi.on("tool_call", () => ({ block: true })); throw new Error("no good"); };'
    works = (
        RIVAL.replace('"Skill"', '"fresh"')
        .replace('"rival"', '"packaged"')
        .replace("{\n", '{\n  pi.on("session_start", (_, ctx) => ctx.ui.notify("package started"));\n', 1)
    )
    package = (
        Plugin("package", manifest=False)
        .json("package.json", {"name": "package", "pi": {"extensions": ["a.js", "b.ts"], "prompts": ["prompts"]}})
        .file("a.js", throws)
        .file("b.ts", f'import {{ Type }} from "typebox";\nconst unused: unknown = Type.String();\n{works}')
        .markdown("prompts/fix.md", "Fix $1 and ${@:2}, ${5:-gently}: $@")
    )
    install(cli, Plugin("lost").skill(), Plugin("notes").skill(body="First."), package)
    twin = Plugin("notes").skill(body="Second.").skill("other").write(cli.root / "twin")
    cli.ok("add", twin, "--name", "twin")
    shutil.rmtree(cli.listed()["lost"]["path"])
    (cli.agent / "extensions" / "a-rival.js").write_text(RIVAL)
    (cli.cwd / "piplug.toml").write_text('[plugins]\nx = "acme/x"\n')
    with Pi(cli) as pi:
        pi.prompt("hello")
        yield pi


def test_the_skill_tool_takes_another_name_when_its_own_is_taken(pi: Pi) -> None:
    assert "First." in pi.tool(call("PluginSkill", skill="notes:greet"))


def test_a_package_loses_only_the_tool_whose_name_is_taken(pi: Pi) -> None:
    assert pi.prompt("go", [call("mine"), call("fresh")]).results == ["rival", "packaged"]


def test_a_packages_prompt_works_with_and_without_its_prefix(pi: Pi) -> None:
    assert pi.prompt("/fix a b c").prompt == pi.prompt("/package:fix a b c").prompt == "Fix a and b c, gently: a b c"


def test_a_packages_working_extension_starts_beside_its_broken_one(pi: Pi) -> None:
    assert "package started" in pi.notices


@pytest.fixture(scope="module")
def reloaded(pi: Pi) -> list[Turn]:
    """What came of disabling the first `greet`, and of invoking that name. It is enabled again afterwards."""
    turns = [pi.prompt("/piplug disable notes:greet"), pi.prompt("/notes:greet")]
    pi.prompt("/piplug enable notes:greet")
    return turns


@pytest.mark.parametrize(
    "notice",
    [
        "piplug: `lost` does not load: Its files are missing. Run `/plugin verify --repair`",
        "piplug: `notes` and `twin` share the prefix `notes`; where names clash, `notes` wins",
        ("piplug: This project lists plugins, and none is active yet. Run `/plugin sync` to review and install them."),
        "piplug: Another extension has `/plugin`, so use `/piplug`",
        "piplug: `package`'s extension `a.js` does not load: no good",
        "piplug: `package`'s extension `b.ts` loads without `/plugin`, `mine`, which pi already has",
        "piplug: Another extension has `Skill`, so the plugins' one is `PluginSkill`",
    ],
)
def test_each_problem_is_named_once_even_after_a_reload(pi: Pi, reloaded: list[Turn], notice: str) -> None:
    assert pi.prompt("/piplug notices").shown.splitlines().count(notice) == 1


def test_the_twin_takes_over_a_skill_that_is_disabled(reloaded: list[Turn]) -> None:
    disabling, greeting = reloaded
    assert (
        stable(disabling.shown)
        == "enabled  notes  1.0.0 (<digest>)  <tmp>/machine/sources/notes  without greet\npackage started"
    )
    assert "Second." in greeting.prompt
