"""Which plugins need their Node packages, and what is said of the rest."""

from pathlib import Path

import pytest
from kit import Cli, Plugin, Registry
from kit.packages import library, loaded, needing, publish, with_lockfile, with_npm

IMPORT = 'import x from "dep/sub";\n'
ROOT = "${CLAUDE_PLUGIN_ROOT}"


def plugin() -> Plugin:
    return Plugin("kit").json("package.json", {"dependencies": {"dep": "^1"}, "devDependencies": {"tester": "*"}})


USERS = {
    "hook": plugin().hook(f"node {ROOT}/dist").file("dist/index.js", IMPORT),
    "hook through a shell script": plugin().hook(f"{ROOT}/a.sh").script("a.sh", "./b.mjs").file("b.mjs", IMPORT),
    "server": plugin().mcp("db", command="bun", args=[f"{ROOT}/server.ts"]).file("server.ts", IMPORT),
    "skill's script": plugin().skill().file("skills/greet/run.js", IMPORT),
    "script that a command names": plugin().command("go", "Run tools/go.js").file("tools/go.js", IMPORT),
    "program": plugin().file("bin/go", f"#!/usr/bin/env node\n{IMPORT}", executable=True),
    "package's own program": plugin().hook(f"node {ROOT}/a.js && {ROOT}/node_modules/.bin/dep").file("a.js"),
}
OTHERS = {
    "tests alone": plugin().hook(f"node {ROOT}/hook.js").file("hook.js").file("tests/hook.test.js", IMPORT),
    "server through npx": plugin().mcp("db", command="npx", args=["-y", "db"]).file("src/server.ts", IMPORT),
    "a tool's settings": plugin().hook(f"node {ROOT}/hook.js").file("hook.js").file("eslint.config.js", IMPORT),
    "bundled": plugin().skill().file("skills/greet/run.js", IMPORT).file("node_modules/dep/index.js"),
}


@pytest.mark.parametrize("case", [*USERS, *OTHERS])
def test_packages_are_needed_only_if_something_that_runs_uses_them(cli: Cli, case: str) -> None:
    row = cli.plugin("show", (USERS | OTHERS)[case].write(cli.cwd / "kit"))

    assert (row["packages"], row["unsupported"]) == (["dep"] if case in USERS else [], [])


def test_a_plugin_that_needs_none_starts_no_npm_and_loads_none_of_the_code_for_them(tmp_path, serve) -> None:
    registry = serve(Registry())
    cli = with_npm(Cli(tmp_path / "machine"), f"registry={registry.url}/")
    cli.at_exit(
        "import sys; print([m for m in sys.modules if 'piplug.packages' in m or 'package_se' in m], flush=True)"
    )

    result = cli.ok("add", OTHERS["tests alone"].write(cli.cwd / "kit"), "--yes")

    assert result.stdout.endswith("\n[]\n") and "warning" not in result.stderr
    assert (cli.calls("npm"), registry.requests) == ([], 0)


def test_without_npm_the_plugin_installs_and_add_show_and_list_name_the_next_step(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    without_npm = {"PATH": "/nonexistent"}
    folder = needing({"dep": "^1"}).write(cli.cwd / "kit")
    lacking = "kit: its Node packages (`dep`) are not installed; "

    for command in (("add", folder, "--yes"), ("show", "kit")):
        warnings = cli.json(*command, env=without_npm)["warnings"]
        assert warnings == [f"{lacking}install Node.js with `npm`, then run `piplug update kit`"]
    assert cli.json("list")["warnings"] == [f"{lacking}`piplug update kit` installs them"]

    assert cli.statuses("update", "--yes") == {"kit": "updated"}
    assert (loaded(cli), cli.json("list")["warnings"]) == (["dep@1.0.0"], [])


def test_an_update_that_needs_npm_and_has_none_keeps_the_working_version(cli: Cli, registry) -> None:
    publish(registry, library("dep"), library("more"))
    cli.ok("add", with_lockfile(needing({"dep": "^1"}), registry, "dep").write(cli.cwd / "kit"), "--yes")
    needing({"dep": "^1", "more": "^1"}, "2.0.0").write(cli.cwd / "kit")

    error = cli.refused("update", "--yes", env={"PATH": "/nonexistent"})

    assert error["message"] == "`kit`: There is no working `npm` on `PATH`"
    assert loaded(cli) == ["dep@1.0.0"]


def test_no_install_script_runs_and_add_and_show_name_those_that_were_left(cli: Cli, registry) -> None:
    scripts = {event: str(cli.stub("spy")) for event in ("preinstall", "install", "postinstall", "prepare")}
    publish(registry, library("dep", dependencies={"native": "*"}), library("native", scripts=scripts))
    folder = needing({"dep": "^1"}, scripts=scripts).file(".npmrc", "ignore-scripts=false\nregistry=http://a.invalid")

    added = cli.json("add", folder.write(cli.cwd / "kit"), "--yes")["warnings"]

    assert cli.calls("spy") == []
    assert added == cli.json("show", "kit")["warnings"]
    assert added == [
        "kit: piplug has not run the install script of `native`. Many packages work without theirs; for one that "
        "does not, run `piplug rebuild kit PACKAGE`"
    ]


def test_a_broken_package_json_is_named_if_it_declares_packages(cli: Cli) -> None:
    plugin = needing({"dep": "^1"}).file("package.json", '{"dependencies": {"dep": "^1"} "version": "1"}')

    assert cli.json("show", plugin.write(cli.cwd / "kit"))["warnings"] == [
        "kit: package.json: it is not valid JSON: Expecting ',' delimiter (line 1, column 32); it is ignored"
    ]


def test_a_skills_own_packages_are_named(cli: Cli) -> None:
    own = Plugin("own", manifest=False).file("run.js", IMPORT).json("package.json", {"dependencies": {"dep": "^1"}})
    plugin = Plugin("kit").skill().include("skills/greet", own).include("skills/greet/templates/app", own)

    assert cli.json("show", plugin.write(cli.cwd / "kit"))["warnings"] == [
        "kit: piplug installs only the Node packages at its top; run `npm install` in its `skills/greet`"
    ]


def test_python_requirements_are_named(cli: Cli) -> None:
    plugin = Plugin("kit").skill().file("skills/greet/scripts/run.py").file("skills/greet/requirements.txt", "httpx\n")
    folder = plugin.file("tests/test_run.py").file("tests/requirements.txt").write(cli.cwd / "kit")
    note = (
        "kit: piplug does not install the Python packages in `skills/greet/requirements.txt`; "
        "run `python3 -m pip install -r FILE` in its folder"
    )

    for command in (("show", folder), ("add", folder, "--yes"), ("show", "kit")):
        assert cli.json(*command)["warnings"] == [note]


def test_a_linked_folder_is_told_to_install_its_own_packages_and_gets_none(cli: Cli, registry) -> None:
    folder = needing({"dep": "^1"}).write(cli.cwd / "kit")

    warnings = cli.json("link", folder, "--yes")["warnings"]

    assert warnings == [f"kit: its Node packages (`dep`) are not installed; run `npm install` in `{folder}`"]
    assert cli.json("show", "kit")["warnings"] == warnings
    assert cli.statuses("update", "kit", "--packages", "--yes") == {"kit": "current"}
    assert (cli.calls("npm"), registry.requests, (folder / "node_modules").exists()) == ([], 0, False)

    library("dep").write(folder / "node_modules/dep")
    assert cli.json("show", "kit")["warnings"] == []


def test_packages_that_a_person_installed_in_its_folder_stay_until_they_ask_for_piplugs(cli: Cli, registry) -> None:
    publish(registry, library("dep"))
    row = cli.plugin("add", needing({"dep": "^1"}).write(cli.cwd / "kit"), "--yes", env={"PATH": "/nonexistent"})
    library("dep", "1.0.0-patched").write(Path(row["path"], "node_modules/dep"))

    assert cli.statuses("update", "--yes") == {"kit": "current"}
    cli.ok("gc")
    assert (loaded(cli), cli.json("list")["warnings"]) == (["dep@1.0.0-patched"], [])

    cli.ok("update", "kit", "--packages", "--yes")
    assert loaded(cli) == ["dep@1.0.0"]
