"""Reads and writes `table.json`: what Claude Code did in each case, and where pi is meant to differ."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

PATH = Path(__file__).with_name("table.json")
KINDS = ("safer", "lenient", "internal", "limit of pi", "not built")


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
    version: str
    rows: dict[str, Row]  # By `scenario: case`.

    @classmethod
    def read(cls) -> Self:
        document = json.loads(PATH.read_text())
        rows = {}
        for case, fields in document["cases"].items():
            claude = fields.pop("claude")
            rows[case] = Row(claude, Difference(**fields) if fields else None)
        return cls(document["claude_code"], rows)

    def write(self) -> None:
        """One line for each value, so that a change reads well in a diff."""
        entries = []
        for case, row in self.rows.items():
            fields = {"claude": row.claude, **(asdict(row.kept) if row.kept else {})}
            pairs = [f'"{key}": {canonical(value)}' for key, value in fields.items()]
            body = "\n      " + ",\n      ".join(pairs) + "\n    " if row.kept else pairs[0]
            entries.append(f"    {json.dumps(case)}: {{{body}}}")
        cases = ",\n".join(entries)
        PATH.write_text(f'{{\n  "claude_code": "{self.version}",\n  "cases": {{\n{cases}\n  }}\n}}\n')

    def of(self, scenario: str) -> dict[str, Row]:
        return {case: row for case, row in self.rows.items() if scenario_of(case) == scenario}


def scenario_of(case: str) -> str:
    return case.partition(": ")[0]


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
