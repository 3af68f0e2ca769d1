"""Whatever is broken, pi starts and says so once; and a guard that cannot be asked blocks."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from kit import Cli, Plugin, pi_mcp
from kit.pi import ACCEPT, Pi, bash, call, eventually, install, lend_python

from piplug.store.locking import is_held

RIVAL = """
export default function (pi) {
  pi.registerCommand("plugin", { handler: async () => {} });
  for (const name of ["Skill", "mine"]) {
    const execute = async () => ({ content: [{ type: "text", text: "rival" }] });
    pi.registerTool({ name, label: name, description: "Rival", parameters: { type: "object" }, execute });
  }
}
"""


def stub(cli: Cli) -> Path:
    return cli.agent / "extensions" / "piplug.js"


def test_without_python_pi_starts_and_the_person_decides_about_the_guards(cli: Cli) -> None:
    install(cli, Plugin("guard").hook("exit 2"))
    stub(cli).write_text(stub(cli).read_text().replace(sys.executable, "/gone/python"))
    with Pi(cli) as pi:
        assert pi.tool(bash("echo works")) == (
            "This is blocked, since piplug cannot run your plugins' guards: cannot run `/gone/python` (ENOENT)"
        )
        assert pi.tool(bash("echo works"), [ACCEPT]) == pi.tool(bash("echo works")) == "works\n"
        (notice,) = pi.notices
        assert notice.startswith("piplug is off, so no plugin is active: cannot run `/gone/python`")
        typed = pi.prompt("/plugin list")
        assert typed.requests == [] and "cannot run `/plugin`" in typed.shown


@pytest.mark.parametrize(("event", "enabled", "runs"), [
    ("PreToolUse", True, False), ("UserPromptSubmit", True, False), ("PreToolUse", False, True), ("Stop", True, True)
])  # fmt: skip
def test_without_piplug_only_guards_hold_up_a_script(cli: Cli, event: str, enabled: bool, runs: bool) -> None:
    install(cli, Plugin("guard").hook("exit 0", event))
    cli.ok("enable" if enabled else "disable", "guard")
    stub(cli).write_text(stub(cli).read_text().replace("bridge.mjs", "gone.mjs"))

    result = Pi(cli).print("hello", bash("touch ran"))

    assert (result.exit_code, result.stderr.count("piplug is off")) == (0, 1)
    assert (cli.cwd / "ran").exists() is runs


@pytest.mark.parametrize("damage", [lambda _: '{"format": "pip', lambda good: good.replace('"hooks": [', '"x": [')])
def test_the_spare_copy_keeps_guards_on_while_the_index_is_damaged(cli: Cli, damage) -> None:
    install(cli, Plugin("guard").hook("exit 2"))
    cli.index.write_text(damage(cli.index.read_text()))
    with Pi(cli) as pi:
        assert pi.tool(bash("echo works")) == "`guard`'s PreToolUse hook exited with status 2"
        (notice,) = pi.notices
        assert "is damaged, so its spare copy is used. Run `piplug verify --repair`" in notice


def test_with_no_spare_copy_a_damaged_index_blocks_until_it_is_repaired(cli: Cli) -> None:
    install(cli, Plugin("guard").hook("exit 2"))
    cli.index.write_text(cli.index.read_text()[:-5])
    (cli.store.parent / "index.copy.json").unlink()
    with Pi(cli) as pi:
        assert pi.tool(bash("echo works")).startswith("This is blocked, since piplug cannot run your plugins' guards")
        (notice,) = pi.notices
        assert "No plugin is active" in notice and "verify --repair" in notice
        pi.prompt("/plugin verify --repair")
        assert pi.tool(bash("echo works")) == "`guard`'s PreToolUse hook exited with status 2"


def test_a_dead_child_blocks_the_call_and_comes_back_with_the_same_plugins(cli: Cli) -> None:
    guard = 'case "$(cat)" in *fatal*) kill -9 $PPID;; *danger*) echo No. >&2; exit 2;; esac'
    install(cli, Plugin("guard").hook(guard).command("mute", **{"disallowed-tools": "Bash(echo *)"}))
    python = lend_python(cli, "printf stray")
    leases = cli.agent / "pi-claude" / "leases"
    with Pi(cli) as pi:
        claims = list(leases.glob("*.json"))
        assert json.loads(claims[0].read_text()) == [json.loads(cli.index.read_text())["plugins"]["guard"]["folder"]]
        assert is_held(str(claims[0].with_suffix(".lock")))

        cli.index.write_text("damaged")
        assert pi.tool(bash("touch fatal")) == (
            "piplug blocked this call, since it could not ask the plugins' hooks about it: "
            "its Python process ended with SIGKILL"
        )
        assert not is_held(str(claims[0].with_suffix(".lock")))
        assert pi.tool(bash("echo danger")) == "No."
        barred = pi.prompt("/guard:mute", bash("touch fatal"), bash("echo loud")).results[1]
        assert barred == "`guard:mute` does not allow `Bash(echo *)`"
        assert pi.tool(bash("echo fine")) == "fine\n"

        python.unlink()
        results = pi.prompt("go", bash("touch fatal"), bash("touch other")).results
        assert "could not ask" in results[1] and "cannot run" in results[1]
        assert list(cli.cwd.iterdir()) == []


def test_plugins_find_a_python_where_the_machine_has_none(cli: Cli) -> None:
    plugin = (
        Plugin("snake")
        .command("span", "!`python3 -c 'print(6 * 7)'`")
        .file("bin/tool", "#!/usr/bin/env python3\nprint('a tool')\n", executable=True)
        .file("server.py", Path(pi_mcp.__file__).read_text())
        .mcp("db", command="python3", args=["${CLAUDE_PLUGIN_ROOT}/server.py"])
    )
    install(cli, plugin)
    cli.ok("add", "guardrails@starter", "--yes")
    (cli.bin / "bash").symlink_to(shutil.which("bash"))
    with Pi(cli, env={"PATH": str(cli.bin)}) as pi:
        assert pi.tool(bash("git push --force origin main")).startswith("guardrails blocked")  # there is no git
        assert pi.prompt("/snake:span").prompt == "42"
        assert pi.tool(bash("tool; command -v python3 || echo none")) == "a tool\nnone\n"
        assert "claude_plugin_root" in pi.tool(call("mcp__plugin_snake_db__who_am_i"))
        assert pi.notices == []

        cli.stub("python3", "echo their own")
        assert pi.prompt("/snake:span").prompt == "their own"


def test_interrupting_a_run_ends_the_hook_that_it_waits_for(cli: Cli) -> None:
    install(cli, Plugin("slow").hook("grep -q stall || exit 0; echo $$ > pid.new; mv pid.new pid; exec sleep 600"))
    with Pi(cli) as pi:
        pi.model.script = [bash("touch stall")]
        pi.rpc("prompt", message="go")
        eventually((cli.cwd / "pid").exists)
        assert pi.rpc("abort")["success"]
        with pytest.raises(ProcessLookupError):
            os.kill(int((cli.cwd / "pid").read_text()), 0)
        assert not (cli.cwd / "stall").exists() and pi.notices == []


def test_bad_plugins_and_clashes_are_named_once_and_the_rest_works(cli: Cli) -> None:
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
        results = pi.prompt("go", [call("PluginSkill", skill="notes:greet"), call("mine"), call("fresh")]).results
        assert "First." in results[0] and results[1:] == ["rival", "packaged"]
        assert (
            pi.prompt("/fix a b c").prompt == pi.prompt("/package:fix a b c").prompt == "Fix a and b c, gently: a b c"
        )
        assert "without greet" in pi.prompt("/piplug disable notes:greet").shown
        assert "Second." in pi.prompt("/notes:greet").prompt
    said = "\n".join(pi.notices)
    for notice in (
        "`lost` does not load: Its files are missing",
        "`notes` and `twin` share the prefix `notes`",
        "Another extension has `/plugin`, so use `/piplug`",
        "Another extension has `Skill`",
        "`package`'s extension `a.js` does not load: no good",
        "`b.ts` loads without `/plugin`, `mine`",
        "/plugin sync",
    ):
        assert said.count(notice) == 1, said
    assert "package started" in pi.notices
