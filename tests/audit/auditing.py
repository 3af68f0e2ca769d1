"""What the audit's tests share."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

import pytest
from kit import Cli, Marketplace, Plugin

REPOSITORY = Path(__file__).parents[2]
ROOT = "${CLAUDE_PLUGIN_ROOT}"
# Assembled here, so that no scanner finds the shape of a token in the repository.
FAKE_TOKEN = "ghp_" + "ThisIsNotARealTokenItIsPlantedInTest"
Json = dict[str, Any]


def audit(cli: Cli, *args: str | Path, **options: Any) -> Json:
    """The report, whatever it found. An audit leaves nothing behind but its cache."""
    result = cli.run("audit", *args, "--json", **options)
    report = json.loads(result.stdout)
    assert "findings" in report, result.output
    assert result.exit_code == (0 if report["ok"] else 1)
    assert not list(cli.tmp.iterdir())
    return report


def shop(cli: Cli, *plugins: Plugin) -> Path:
    return Marketplace("shop", *plugins).write(cli.cwd)


def found(report: Json) -> list[tuple[str, str]]:
    return sorted((finding["plugin"] or "", finding["rule"]) for finding in report["findings"])


def statuses(report: Json) -> dict[str, str]:
    return {entry["name"]: entry["status"] for entry in report["entries"]}


def pinned(name: str, commit: str, **fields: str) -> Json:
    return {"source": "github", "repo": f"acme/{name}", "sha": commit, **fields}


def tags(text: str) -> str:
    """`text` in Unicode's invisible tag characters."""
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def program(*names: str) -> str:
    """A program that a developer may lack, but that CI must have."""
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip(f"{names[0]} is not installed; .ci/run installs it")
    return path
