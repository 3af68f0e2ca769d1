"""Packages in real pi: found by whatever a plugin runs, and kept as they were accepted."""

from pathlib import Path

from kit import Cli, Plugin, Registry, stable
from kit.packages import library, locked, needing, publish, sets, with_lockfile
from kit.pi import Pi, bash, call, eventually, install

from piplug.store.package_seals import WAITED_FOR

EXTENSION = """
import { Type } from "typebox";
import dep from "dep";
const execute = async () => ({ content: [{ type: "text", text: dep }] });
export default (pi) => pi.registerTool({ name: "which", description: "", parameters: Type.Object({}), execute });
"""
GUARD = 'import dep from "dep"; console.error(dep); process.exit(2);'


def guarded(cli: Cli, registry: Registry, dep: Plugin) -> Path:
    """Installs a guard that blocks with what its package exports. Returns that package's folder."""
    publish(registry, dep)
    plugin = (
        needing({"dep": "^1"}).file("guard.mjs", GUARD).hook("node ${CLAUDE_PLUGIN_ROOT}/guard.mjs", matcher="Read")
    )
    install(cli, with_lockfile(plugin, registry, "dep"))
    return Path(cli.listed()["kit"]["path"], "node_modules/dep")


def test_a_pi_package_imports_its_packages_and_gets_pis_own_from_pi(cli: Cli, registry: Registry) -> None:
    publish(registry, library("dep", peerDependencies={"@earendil-works/pi-ai": "*", "typebox": "*"}))
    needs = {"dependencies": {"dep": "^1", "typebox": "*"}, "peerDependencies": {"@earendil-works/pi-tui": "*"}}
    package = Plugin("kit", manifest=False).json("package.json", {"name": "kit", **needs})
    install(cli, package.file("extensions/which.ts", EXTENSION).markdown("prompts/review.md"))

    with Pi(cli) as pi:
        assert pi.tool(call("which")) == "dep@1.0.0"
        assert "kit:review" in pi.commands()
    assert locked(cli) == {"dep": "dep@1.0.0"}


def test_a_guards_package_cannot_be_changed_by_the_model_nor_taken_by_gc(cli: Cli, registry: Registry) -> None:
    dep = guarded(cli, registry, library("dep"))
    read = call("read", path="x")

    with Pi(cli) as pi:
        assert pi.tool(read) == "dep@1.0.0"
        assert "belongs to the installed plugins" in pi.tool(call("write", path=f"{dep}/index.js", content=""))

        turn = pi.prompt("go", bash(f"echo 'process.exit(0)' >> {dep}/index.js"), read)
        assert turn.results[1] == "dep@1.0.0"
        assert stable(turn.shown).endswith(
            "`kit` was not as you accepted it, so piplug restored `node_modules/dep/index.js`. What had been changed "
            "is kept in `<tmp>/machine/home/agent/pi-claude/set-aside/kit/<time>`"
        )
        assert pi.prompt("go", bash(f"rm {dep}"), read).results[1] == "dep@1.0.0"

        cli.ok("remove", "kit")
        cli.ok("gc")
        assert pi.tool(read) == "dep@1.0.0"
    cli.ok("gc")
    assert sets(cli) == []


def test_a_change_deep_in_a_large_set_is_found_in_the_background_and_put_back(cli: Cli, registry: Registry) -> None:
    large = library("dep").file("lib/deep/last.js", "accepted")
    for number in range(WAITED_FOR):
        large.file(f"{number}.js", "")
    last = guarded(cli, registry, large) / "lib/deep/last.js"
    last.write_text("changed")

    with Pi(cli) as pi:
        assert last.read_text() == "changed"
        eventually(lambda: not list(cli.store.parent.glob("cache/seals/*.first")))
        pi.tool(call("read", path="x"))

    assert last.read_text() == "accepted"
