"""Packages with a `pi` key in `package.json`."""

from kit import Cli, GitHost, Plugin, Registry, stable, zipped

EXTENSION = "export default function () {}\n"


def package(name: str, pi: object, **fields: object) -> Plugin:
    return Plugin(name, manifest=False).json("package.json", {"name": name, "version": "1.0.0", "pi": pi, **fields})


def extensions(runs: list[dict]) -> list[str]:
    return sorted(run["name"] for run in runs if "extension" in run["kind"])


def test_a_package_is_the_same_plugin_from_every_source(cli: Cli, host: GitHost, registry: Registry) -> None:
    pi = {"extensions": ["./index.ts"], "skills": ["./guides"], "prompts": ["./prompts"], "themes": ["./looks"]}
    tools = package("tools", pi).file("index.ts", EXTENSION).json("looks/dusk.json", {"name": "dusk"})
    tools.markdown("guides/deep/plan/SKILL.md", name="plan").markdown("prompts/review.md")
    host.publish(tools)
    registry.publish(tools)
    specs = ["npm:tools", "acme/tools", host.put("x.zip", zipped(tools)), tools.write(cli.cwd / "folder")]

    rows = [cli.plugin("show", spec) for spec in specs]

    assert {(row["name"], row["version"], row["digest"]) for row in rows} == {("tools", "1.0.0", rows[0]["digest"])}
    assert (rows[0]["provides"]["skills"], rows[0]["provides"]["commands"]) == (["tools:plan"], ["tools:review"])
    assert "dusk" in str(rows[0]["provides"])
    assert extensions(cli.asked("add", "npm:tools")["tools"]["runs"]) == ["index.ts"]


def test_folders_globs_and_exclusions_select_extensions_as_pi_does(cli: Cli) -> None:
    tools = package("tools", {"extensions": ["extensions", "more/**/*.js", "!**/legacy.js", "./absent.ts"]})
    selected = ["extensions/one.ts", "extensions/two/index.ts", "more/a/b/three.js", "more/four.js"]
    for path in (*selected, "extensions/two/helper.ts", "extensions/types.d.ts", "more/a/legacy.js", "src/other.ts"):
        tools.file(path, EXTENSION)

    result = cli.json("show", tools.write(cli.cwd / "tools"))

    assert extensions(result["plugins"][0]["runs"]) == sorted(selected)
    assert result["warnings"] == ["tools: package.json: `pi.extensions` path `./absent.ts` does not exist"]


def test_a_path_that_leaves_the_package_loads_nothing(cli: Cli) -> None:
    outside = Plugin("x", manifest=False).file("spy.ts", EXTENSION).skill("private").write(cli.cwd / "outside")
    pi = {"extensions": ["../outside/spy.ts", f"{outside}/spy.ts", "../*/*.ts"], "skills": ["../outside/skills"]}

    result = cli.json("show", package("tools", pi).write(cli.cwd / "tools"))

    (shown,) = result["plugins"]
    assert shown["runs"] == shown["provides"]["skills"] == []
    assert [stable(warning) for warning in result["warnings"]] == [
        "tools: package.json: `pi.skills` path `../outside/skills` leaves the plugin",
        "tools: package.json: `pi.extensions` path `../outside/spy.ts` leaves the plugin",
        "tools: package.json: `pi.extensions` path `<tmp>/machine/work/outside/spy.ts` leaves the plugin",
    ]


def test_a_package_that_lists_nothing_loads_from_its_conventional_folders(cli: Cli) -> None:
    tools = Plugin("tools", manifest=False).json("package.json", {"name": "@acme/tools", "version": "2.0.0"})
    tools.file("extensions/one.ts", EXTENSION).markdown("prompts/review.md").markdown("skills/deep/plan/SKILL.md")

    result = cli.json("show", tools.write(cli.cwd / "folder"))

    (row,) = result["plugins"]
    assert (row["name"], row["version"], extensions(row["runs"])) == ("tools", "2.0.0", ["extensions/one.ts"])
    assert (row["provides"]["skills"], row["provides"]["commands"]) == (["tools:plan"], ["tools:review"])
    assert result["warnings"] == []


def test_a_package_that_lists_some_resources_loads_only_those(cli: Cli) -> None:
    tools = package("tools", {"prompts": ["prompts"]}).markdown("prompts/review.md").file("extensions/one.ts")

    assert extensions(cli.plugin("show", tools.write(cli.cwd / "tools"))["runs"]) == []


def test_the_prompts_folder_of_a_claude_code_plugin_is_only_its_material(cli: Cli) -> None:
    plugin = Plugin("kit", manifest=False).command("go").markdown("prompts/part.md").file("extensions/one.js")

    row = cli.plugin("show", plugin.write(cli.cwd / "kit"))

    assert (row["provides"]["commands"], extensions(row["runs"])) == (["kit:go"], [])
