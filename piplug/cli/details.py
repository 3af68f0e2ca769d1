"""`show` and `diff` as text."""

from __future__ import annotations

from collections.abc import Iterator

from piplug.cli.behaviours import behaviour_lines, difference_lines, patch_lines
from piplug.cli.lines import Line, styled
from piplug.cli.packages import package_lines
from piplug.cli.render import table
from piplug.plugin.behaviour import as_hosts
from piplug.results import DiffResult, ShowResult
from piplug.util import text

_PROVIDED = ("skills", "commands", "agents", "output_styles", "themes", "workflows", "options")


def show(result: ShowResult, width: int) -> Iterator[Line]:
    for row in result["plugins"]:
        state = row["status"] if row["installed"] else "not installed"
        yield [
            styled(row["name"], "bold"),
            f" {row['label']}, {state}",
            ", from Claude Code" if row["origin"] == "claude" else "",
            ", linked" if row.get("linked") else "",
        ]
        if row["description"]:
            yield " ".join(row["description"].split())
        yield ""
        facts = {
            "source": row["source"],
            "from": row.get("fetched_from") if row.get("fetched_from") != row["source"] else None,
            "commit": row["commit"],
            "digest": row["digest"],
            "folder": row["path"],
            "needs": ", ".join(row["dependencies"]),
            **{kind.replace("_", " "): ", ".join(map(str, row["provides"][kind])) for kind in _PROVIDED},
            "packages": text.first_few(row.get("packages", ()), 12),
            "turned off": ", ".join(row.get("disabled_components", ())),
            "prompt cost": f"about {row['prompt_tokens']:,} tokens in every prompt",
            "versions kept": ", ".join(version["label"] for version in row.get("versions", ())),
        }
        yield from table([[styled(f"  {name}", "cyan"), value] for name, value in facts.items() if value])
        yield ""
        yield "It runs:" if row["runs"] else "It runs nothing."
        yield from behaviour_lines([*row["runs"], *as_hosts(row["hosts"])], most=40)
        yield ""
        if row["unsupported"]:
            yield "pi cannot use:"
            yield from (f"  {gap}" for gap in row["unsupported"])
        elif not (any(row["provides"].values()) or row["runs"] or row["dependencies"]):
            yield "It provides nothing."
        else:
            yield "Apart from the warnings, it works whole in pi." if result["warnings"] else "It works whole in pi."


def diff(result: DiffResult, width: int) -> Iterator[Line]:
    for row in result["plugins"]:
        if "previous" not in row:
            yield [styled(row["name"], "bold"), f" {row['label']}: no difference"]
            continue
        yield [styled(row["name"], "bold"), f" {row['previous']['label']} → {row['label']}"]
        lines = [*difference_lines(row, most=200), *package_lines(row.get("package_changes"))]
        yield from lines or ["  Only its source or marketplace entry differs."]
        if row.get("patch"):
            yield ""
            yield from patch_lines(row["patch"])
