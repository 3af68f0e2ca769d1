"""Which of a project's files a command leads to."""

from pathlib import Path

import pytest
from kit import Tree

from piplug.claude.scripts import ProjectScripts

PROJECT = (
    Tree()
    .script("tools/check", 'source "${HERE}/common"\ncat notes.md >> log.txt')
    .file("tools/common", "true")
    .file("tools/guard.py", "import os, rules\nfrom lib.deep import more\n")
    .file("tools/rules.py")
    .file("tools/lib/deep.py")
    .file("tools/unused.py")
    .file("my tools/serve.mjs", 'import "./routes.js";\nconst db = require("./db");\n')
    .file("my tools/routes.ts")
    .file("my tools/db/index.js")
    .script("node_modules/.bin/lint")
    .file("notes.md")
    .file("log.txt")
)
PYTHON = {"tools/guard.py", "tools/rules.py", "tools/lib/deep.py"}
NODE = {"my tools/serve.mjs", "my tools/routes.ts", "my tools/db/index.js"}


@pytest.mark.parametrize(
    ("words", "scripts"),
    [
        (['"$CLAUDE_PROJECT_DIR"/tools/check'], {"tools/check", "tools/common"}),
        (["uv run ${CLAUDE_PROJECT_DIR:-.}/tools/guard.py --strict"], PYTHON),
        (["python3 $(git rev-parse --show-toplevel)/tools/guard.py"], PYTHON),
        (["cd tools && python3 guard.py"], PYTHON),
        (["python3", "-m", "tools.guard"], PYTHON),
        (['node "$CLAUDE_PROJECT_DIR/my tools/serve.mjs"'], NODE),
        (["node", "${CLAUDE_PROJECT_DIR}/my tools/serve.mjs"], NODE),
        (["node_modules/.bin/lint notes.md | tee log.txt; /bin/sh ../outside.sh"], set()),
    ],
)
def test_a_command_leads_to_its_scripts_and_to_no_data(tmp_path: Path, words: list[str], scripts: set[str]) -> None:
    root = str(PROJECT.write(tmp_path / "project"))
    (tmp_path / "outside.sh").touch()

    assert ProjectScripts(root, root, {}).of(words).keys() == scripts


@pytest.mark.parametrize(
    ("guard", "variables"),
    [
        ("import lib", {"PYTHONPATH": "/elsewhere:tools"}),
        ("run(os.environ['CHECK'])", {"CHECK": "tools/lib.py"}),
        ("run(os.path.join(os.environ['TOOLS'], 'lib.py'))", {"TOOLS": "tools"}),
        ("os.system('python3 tools/$NAME.py')", {"NAME": "lib"}),
    ],
)
def test_a_variable_leads_to_a_script(tmp_path, guard, variables):
    root = str(Tree().file("guard.py", guard).file("tools/lib.py").file("other/app.py").write(tmp_path))

    def found(variables):
        return ProjectScripts(root, root, {**variables, "ENTRY": "other/app.py"}).of(["python3 guard.py"]).keys()

    assert (found(variables), found({})) == ({"guard.py", "tools/lib.py"}, {"guard.py"})
