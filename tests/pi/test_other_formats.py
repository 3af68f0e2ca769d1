"""AIR plugins, pi packages and loose hooks, in real pi."""

import json
import sys

from kit import Cli, Plugin, Registry, Tree, pi_mcp, read_tree
from kit.air import Air
from kit.pi import Pi, bash, call, pi_package


def test_a_composed_air_plugin_gives_skills_a_server_and_a_guard(cli: Cli) -> None:
    env = {"KEY": "${AIR_KEY}", "UNSET": "${NO_SUCH}", "BANG": "!touch planted"}
    air = Air().skill("lint").skill("ship").server("db", command=sys.executable, args=[pi_mcp.__file__], env=env)
    air.hook("guard", "./guard.sh && true", matcher="FORBIDDEN", **{"x-config": {"rule": {"a": "own", "b": "own"}}})
    air.entry("hooks", "guard", path="guard", **{"x-config": {"rule": {"b": "${AIR_KEY}"}}})
    air.script("hooks/guard/guard.sh", 'echo "$AIR_HOOK_CONFIG" >&2; exit 1')
    air.plugin("base", skills=["lint"], mcp_servers=["db"], hooks=["guard"])
    air.plugin("kit", plugins=["base"], skills=["ship"]).write(cli.home / "air")
    cli.ok("add", f"air:{cli.home}/air#kit", "--yes")

    with Pi(cli, env={"AIR_KEY": "dummy-value"}) as pi:
        turn = pi.prompt("go", call("mcp__plugin_kit_db__who_am_i"), bash("touch forbidden"), bash("echo ran"))

    server, blocked, allowed = turn.results
    assert "kit:lint" in turn.first.system and "kit:ship" in turn.first.system
    assert {key: json.loads(server)[key.lower()] for key in env} == env | {"KEY": "dummy-value"}
    assert (json.loads(blocked), allowed) == ({"rule": {"a": "own", "b": "dummy-value"}}, "ran\n")
    assert read_tree(cli.cwd) == {} and "dummy-value" not in str(read_tree(cli.agent))


def test_pis_own_example_extensions_load_from_the_store(cli: Cli, registry: Registry) -> None:
    examples = pi_package() / "examples" / "extensions"
    package = Plugin("examples", manifest=False).json("package.json", {"name": "examples", "pi": {"extensions": ["x"]}})
    for name in ("hello.ts", "permission-gate.ts"):
        package.file(f"x/{name}", (examples / name).read_bytes())
    for name, entry in read_tree(examples / "dynamic-resources").items():
        package.file(f"x/dynamic-resources/{name}", entry.data)
    registry.publish(package)
    assert cli.json("add", "npm:examples", "--yes")["warnings"] == []

    with Pi(cli) as pi:
        turn = pi.prompt("go", call("hello", name="pi"), bash("echo sudo"), answers=["No"])
        assert turn.results == ["Hello, pi!", "Blocked by user"]
        assert str(cli.store / "examples") in turn.first.system

        pi.prompt("/plugin disable examples")
        turn = pi.prompt("go", bash("echo sudo"))
        assert turn.results == ["sudo\n"] and "hello" not in turn.first.tools


def test_a_loose_guard_blocks_a_command_until_it_is_disabled(cli: Cli) -> None:
    guard = {"type": "command", "command": "if grep -q forbidden; then echo Guarded. >&2; exit 2; fi"}
    Tree().json("hooks.json", {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}}).write(cli.agent)
    name = cli.plugin("add", cli.agent / "hooks.json", "--yes")["name"]

    with Pi(cli) as pi:
        assert pi.prompt("go", bash("echo forbidden"), bash("echo ran")).results == ["Guarded.", "ran\n"]
        pi.prompt(f"/plugin disable {name}")
        assert pi.tool(bash("echo forbidden")) == "forbidden\n"
