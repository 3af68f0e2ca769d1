"""Claude Code's folders: settings, and instruction files with what they import."""

from __future__ import annotations

import os

from piplug.claude.environment import settings_environment
from piplug.claude.instruction_text import covers, without_comments
from piplug.claude.instructions import Reader, outside_imports
from piplug.claude.reading import FolderReader
from piplug.claude.trust import ScopeTrust, whole_configuration
from piplug.store.layout import Layout
from piplug.util.globs import matches_glob
from targets.choices import Choices, assert_json, document, encoded, scratch
from targets.documents import EVENTS, SERVERS, WORDS, keys_of
from targets.permissions import PATH

SETTINGS = {
    "env": {"TEAM": "blue", "HOME": "/"},
    "permissions": {"allow": ["Bash(ls *)"], "deny": ["Read(.env)"]},
    "hooks": EVENTS,
    "disableAllHooks": False,
    "outputStyle": "brief",
    "claudeMdExcludes": ["**/a.md"],
    "enabledPlugins": {"notes@shop": True},
    "disabledMcpjsonServers": ["far"],
}
FILES = {
    ".claude/settings.json": SETTINGS,
    ".claude/settings.local.json": SETTINGS,
    ".mcp.json": {"mcpServers": SERVERS},
}
KEYS = sorted(set(keys_of(list(FILES.values()))))
MARKDOWN = (
    *("@", " @", " @", "a.md", "../outside.md", "CLAUDE.md", "~/", "~", "/", "\\ ", "#", ".", " ", "\n", "\n\n"),
    *("`", "```\n", "<!--", "-->", "[", "](", ")", "> ", "- ", "    ", "*", "<a>", "&#0;", "&#xd800;"),
)


def settings_file(choose: Choices) -> None:
    """What is read can be asked about and stored, and a process can be given its variables."""
    with scratch() as folder:
        (folder / ".claude").mkdir()
        for name, valid in FILES.items():
            data = document(choose.altered(valid, KEYS, (*WORDS, *PATH), 24))
            (folder / name).write_bytes(choose.damaged(data) if choose.rarely(16) else data)
        for reading in FolderReader(Layout(str(folder / "agent")), remember=False).project(str(folder)):
            settings, configuration = reading.settings, whole_configuration(reading)
            assert_json([configuration, reading.problems, settings.left_behind, settings.declared_plugins])
            assert_json(ScopeTrust(reading, None, str(folder), reading.settings.env).now)
            matches_glob("a/b.md", *settings.instruction_excludes)
            for name, value in settings_environment([configuration]).values.items():
                assert name != "HOME" and b"\0" not in f"{name}={value}".encode()


def instruction_file(choose: Choices) -> None:
    """Each file is read once, and one outside the project only if the question about the project names it."""
    with scratch() as folder:
        (rules := folder / "work/.claude/rules").mkdir(parents=True)
        project = str(folder / "work")
        for name in ("outside.md", "work/a.md", "work/CLAUDE.md"):
            (folder / name).write_bytes(encoded(choose.text(MARKDOWN, 16)))
        paths = document(choose.text((*PATH, "}", ",", "!"), 10))
        (rules / "rule.md").write_bytes(b"---\npaths: %s\n---\nA rule.\n" % paths)
        files = Reader(lambda path: path.startswith(str(folder)), warn=lambda _: None).folder(project, "project")
        read = [os.path.realpath(file.path) for file in files]
        assert len(read) == len(set(read))
        assert {path for path in read if not path.startswith(project)} <= set(outside_imports(project, "project"))
        for file in files:
            assert len(without_comments(file.body)) <= len(file.body)
            covers(file.patterns, "src/a.md")
