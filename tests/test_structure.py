"""The layers import one way, and the docs list what the code has."""

import ast
import re
from pathlib import Path
from typing import get_args

import piplug
from piplug.cli.main import MODULES
from piplug.errors import Code

PACKAGE = Path(piplug.__file__).parent
DOCS = Path(__file__).parent.parent / "docs"
# A layer may import itself and the layers after it. Modules at the top of the package come last.
LAYERS = ["pi", "cli", "audit", "install", "catalog", "sources", "plugin", "store", "net"]
FRONTS = {"__init__", "__main__", "api"}


def imported(file: Path) -> set[str]:
    modules = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            modules |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {module.split(".")[1] for module in modules if module.startswith("piplug.")}


def rank(part: str) -> int:
    return LAYERS.index("cli") if part in FRONTS else LAYERS.index(part) if part in LAYERS else len(LAYERS)


def test_imports_point_one_way() -> None:
    files = {file.relative_to(PACKAGE): file for file in PACKAGE.rglob("*.py")}
    upward = {
        (path.as_posix(), target)
        for path, file in files.items()
        if (own := path.parts[0].removesuffix(".py")) not in FRONTS
        for target in imported(file)
        if rank(target) < rank(own)
    }

    assert {path.parts[0] for path in files if len(path.parts) > 1} == set(LAYERS)
    assert upward == set()


def first_column(page: str, heading: str) -> set[str]:
    section = (DOCS / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"^\| `([a-z-]+)[` ]", section, re.MULTILINE))


def test_the_docs_list_every_error_code_and_command() -> None:
    assert first_column("scripting.md", "Error codes") == set(get_args(Code))
    assert first_column("commands.md", "Commands") == set(MODULES)
