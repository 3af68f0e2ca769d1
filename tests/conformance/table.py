"""Reads and writes `tables/`: what Claude Code did in each case, and where pi is meant to differ."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

FOLDER = Path(__file__).with_name("tables")
KINDS = ("safer", "lenient", "by design", "internal", "limit of pi")


@dataclass
class Difference:
    pi: Any
    kind: str = ""
    reason: str = ""


@dataclass
class Row:
    claude: Any
    kept: Difference | None = None

    @property
    def expected(self) -> Any:
        return self.kept.pi if self.kept else self.claude


@dataclass
class Table:
    """The cases of one scenario."""

    scenario: str
    version: str  # of Claude Code
    rows: dict[str, Row]

    @classmethod
    def read(cls, scenario: str) -> Self:
        """Empty for a scenario that has not been recorded."""
        path = FOLDER / f"{scenario}.json"
        if not path.exists():
            return cls(scenario, "", {})
        document = json.loads(path.read_text())
        rows = {}
        for case, fields in document["cases"].items():
            claude = fields.pop("claude")
            rows[case] = Row(claude, Difference(**fields) if fields else None)
        return cls(scenario, document["claude_code"], rows)

    def write(self) -> None:
        """One line for each value, so that a change reads well in a diff."""
        entries = []
        for case, row in self.rows.items():
            fields = {"claude": row.claude, **(asdict(row.kept) if row.kept else {})}
            pairs = [f'"{key}": {canonical(value)}' for key, value in fields.items()]
            body = "\n      " + ",\n      ".join(pairs) + "\n    " if row.kept else pairs[0]
            entries.append(f"    {json.dumps(case)}: {{{body}}}")
        cases = ",\n".join(entries)
        document = f'{{\n  "claude_code": "{self.version}",\n  "cases": {{\n{cases}\n  }}\n}}\n'
        (FOLDER / f"{self.scenario}.json").write_text(document)


def differences(tables: Iterable[Table]) -> dict[str, Row]:
    """The rows in which pi is meant to differ, by `scenario: case`."""
    return {f"{table.scenario}: {case}": row for table in tables for case, row in table.rows.items() if row.kept}


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
