"""`pyproject.toml` declares exactly the packages that piplug imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def imported_modules() -> set[str]:
    names = []
    for file in (ROOT / "piplug").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"piplug"}


def test_the_declared_packages_are_the_imported_ones() -> None:
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    providers = packages_distributions()

    imported = {canonicalize_name(providers.get(module, [module])[0]) for module in imported_modules()}

    assert imported == {canonicalize_name(Requirement(line).name) for line in dependencies}
