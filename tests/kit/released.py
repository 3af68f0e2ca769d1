"""Puts `fixtures/released` on a `Cli`'s machine, as if the first release had written it there.

The formulas here are that release's, frozen. They must never be replaced by imports from piplug.
"""

from __future__ import annotations

import hashlib
import json
import sys
from importlib.util import find_spec
from pathlib import Path

from kit.cli import Cli, Json
from kit.githost import GitHost
from kit.plugin import Entries, File, Tree, read_tree

FIXTURE = Path(__file__).parents[2] / "fixtures" / "released"
BUNDLE = FIXTURE / "bundle.tar.zst"


def _fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _identity(source: Json) -> list[str]:
    """Every source in the fixture is on GitHub."""
    return ["git", source["location"].replace("github:", "github.com/"), source.get("path", ""), "", ""]


def project_values(project: str, records: Json) -> dict[str, str]:
    """Each placeholder that depends on the project's folder, and its value there."""
    values = {"@PROJECT@": project}
    for name, record in records.items():
        origin = record["marketplace"]
        supplier = [*_identity(origin["source"]), origin["plugin"]] if origin else _identity(record["source"])
        values[f"@KEY-{name}@"] = f"{_fingerprint(project, name)[:8]}-{_fingerprint(supplier)[:12]}"
        if record["consent"]:
            source = [supplier, _identity(record["source"])]
            values[f"@TOKEN-{name}@"] = _fingerprint(name, project, source, record["digest"], record["entry"] or {})[
                :32
            ]
    return values


def replaced(entries: Entries, replacements: dict[str, str]) -> Tree:
    """In the names of files and in their content."""
    tree = Tree()
    for path, entry in entries.items():
        assert isinstance(entry, File)
        data = entry.data
        for old, new in replacements.items():
            path, data = path.replace(old, new), data.replace(old.encode(), new.encode())
        tree.file(path, data, executable=entry.executable)
    return tree


def restore(cli: Cli, *, python: str = sys.executable, package: Path | None = None) -> None:
    """The store goes to `cli.agent` and the project to `cli.cwd`. pi's extension names `python` and `package`."""
    index = json.loads((FIXTURE / "agent/pi-claude/plugins/index.json").read_text())
    values = project_values(str(cli.cwd.resolve()), index["projects"]["@PROJECT@"]["plugins"])
    values |= {"@PYTHON@": python, "@PACKAGE@": str(package or Path(find_spec("piplug").origin).parent)}
    replaced(read_tree(FIXTURE / "agent"), values).write(cli.agent)
    replaced(read_tree(FIXTURE / "project"), {}).write(cli.cwd)
    # git keeps no mode but the executable bit.
    cli.store.parent.chmod(0o700)
    for file in (cli.store.parent / "options").iterdir():
        file.chmod(0o600)


def publish(host: GitHost) -> None:
    """The repositories that it was installed from, with the same commits."""
    for stream in (FIXTURE / "repositories").iterdir():
        host.repo(f"acme/{stream.stem}").git("fast-import", "--quiet", input=stream.read_bytes())
