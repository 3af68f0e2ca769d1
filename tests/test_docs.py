"""The docs list what the code has."""

import re
from pathlib import Path
from typing import get_args

from piplug.cli.main import MODULES
from piplug.errors import Code

DOCS = Path(__file__).parent.parent / "docs"


def first_column(page: str, heading: str) -> set[str]:
    section = (DOCS / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"^\| `([a-z-]+)[` ]", section, re.MULTILINE))


def test_the_docs_list_every_error_code_and_command() -> None:
    assert first_column("scripting.md", "Error codes") == set(get_args(Code))
    assert first_column("commands.md", "Commands") == set(MODULES)
