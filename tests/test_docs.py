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


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading() -> None:
    dead = []
    for page in (*DOCS.glob("*.md"), *DOCS.parent.glob("*.md"), DOCS.parent / "benchmarks" / "README.md"):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {path}#{anchor}")
    assert dead == []
