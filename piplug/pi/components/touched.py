"""The files that a tool call has read or written, as far as instruction files are concerned."""

import os
import re
from contextlib import suppress

from piplug.pi.messages import ToolResult, text_of
from piplug.pi.tools.budget import TooIntricate
from piplug.pi.tools.mapping import absolute_path

MAX_FILES = 50  # of one command
_FILE_TOOLS = ("read", "write", "edit")
_SKILL_TOOLS = ("Skill", "PluginSkill")
_PRINTER = r"\b(cat|head|tail|sed|nl|grep)\s"


def touched_files(call: ToolResult, cwd: str) -> list[str]:
    given = call["input"]
    if call["toolName"] in _FILE_TOOLS:
        return [absolute_path(str(given["path"]).removeprefix("@"), cwd)]
    if call["toolName"] == "bash" and re.search(_PRINTER, command := str(given["command"])):
        from piplug.pi.tools.script_files import files_of

        with suppress(TooIntricate):
            return [os.path.normpath(path) for path in files_of(command, cwd).read if os.path.isfile(path)][:MAX_FILES]
    if call["toolName"] in _SKILL_TOOLS:
        return attached_files(text_of(call["content"]), cwd)
    return []


def attached_files(expanded: str, cwd: str) -> list[str]:
    """Those that `attachments` has added to a skill's text."""
    return [absolute_path(name, cwd) for name in re.findall(r'(?m)^<file name="([^"\n]+?)(?:#L[-L\d]+)?">$', expanded)]
