"""`rebuild`, with real npm and a script that does what those of native packages do."""

from pathlib import Path

import pytest
from kit import Cli, Registry, read_tree, stable
from kit.packages import library, loaded, needing, publish, sets, with_lockfile
from kit.pi import Pi

BUILD = r"""
echo 'module.exports = require("./build/made.js")' > index.js
mkdir build && echo 'module.exports = "built"' > build/made.js
echo '#!/bin/sh' > program
chmod +x helper
rm placeholder
"""


@pytest.fixture
def modules(cli: Cli, registry: Registry) -> Path:
    native = library("native", scripts={"postinstall": "sh build.sh"}, bin="program")
    failing = library("failing", scripts={"install": "rm index.js; echo no compiler >&2; exit 3"})
    publish(registry, native.file("build.sh", BUILD).file("helper").file("placeholder"), failing)
    plugin = with_lockfile(needing({"native": "*", "failing": "*"}), registry, "native", "failing")
    return Path(cli.plugin("add", plugin.write(cli.cwd / "kit"), "--yes")["path"], "node_modules")


def test_no_script_runs_before_a_yes_to_its_text(cli: Cli, modules: Path) -> None:
    assert cli.json("rebuild", "kit", "--dry-run")["rebuilt"] == ["failing", "native"]
    (item,) = cli.asked("rebuild", "kit", "native").values()
    assert (item["runs"][0]["detail"], loaded(cli)[0]) == ("sh build.sh", "native@1.0.0")

    assert cli.ok("rebuild", "kit", "native", "--accept", item["token"]).stdout == "Rebuilt native\n"

    assert loaded(cli) == ["built", "failing@1.0.0"]


def test_all_that_a_script_did_outlasts_pi_and_a_repair(cli: Cli, modules: Path) -> None:
    cli.ok("rebuild", "kit", "native", "--yes", env={"npm_config_ignore_scripts": "true"})
    built = read_tree(sets(cli)[0])
    cli.ok("verify")
    (modules / "native/build.sh").write_text("edited")
    cli.ok("verify", "--repair", "--offline")
    (modules / "native/build.sh").write_text("edited")

    with Pi(cli):
        assert read_tree(sets(cli)[0]) == built
    assert built["node_modules/native/helper"].executable and "node_modules/native/placeholder" not in built
    assert (modules / ".bin/native").read_text() == "#!/bin/sh\n"
    assert cli.json("show", "kit")["warnings"] == [
        "kit: piplug has not run the install script of `failing`. Many packages work without theirs; for one that "
        "does not, run `piplug rebuild kit PACKAGE`"
    ]


def test_an_edit_is_not_run_and_is_kept_if_the_build_replaces_it(cli: Cli, modules: Path) -> None:
    (modules / "native/build.sh").write_text("exit 1")
    (modules / "native/index.js").write_text("edited")

    warnings = cli.json("rebuild", "kit", "native", "--yes")["warnings"]

    assert list(map(stable, warnings)) == [
        "Files that were edited in the packages of `kit` are kept in "
        "`<tmp>/machine/home/agent/pi-claude/set-aside/kit/<time>`"
    ]
    assert cli.json("verify", exit_code=1)["plugins"][0]["changed"] == ["node_modules/native/build.sh"]


def test_a_script_that_fails_changes_nothing_and_its_output_is_shown(cli: Cli, modules: Path) -> None:
    before = cli.picture()

    result = cli.json("rebuild", "kit", "failing", "--yes", exit_code=1)

    assert result["error"]["message"] == "The install script of `failing` failed, so nothing was changed"
    assert any(line.endswith(" no compiler") for line in result["warnings"])
    assert cli.picture() == before


def test_a_mistyped_package_is_named(cli: Cli, modules: Path) -> None:
    error = cli.refused("rebuild", "kit", "nativ", "--yes")

    assert (error["message"], error["hint"]) == (
        "It has no package `nativ` with an install script",
        "These have one: `failing`, `native`",
    )


def test_it_works_from_inside_pi(cli: Cli, modules: Path) -> None:
    with Pi(cli) as pi:
        assert pi.prompt("/plugin rebuild kit native --yes").shown.endswith("Rebuilt native")

    assert loaded(cli)[0] == "built"
