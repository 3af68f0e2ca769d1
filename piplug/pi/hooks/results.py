"""A tool's result as hooks expect it, which is Claude Code's `tool_response`."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from piplug.pi.hooks.patches import structured_patch
from piplug.pi.hooks.transcript import compact_json
from piplug.pi.messages import ToolResult, text_of
from piplug.pi.tools.mapping import Call, shell_output
from piplug.pi.tools.registry import BY_NAME
from piplug.util import shell

MAX_FILE = 512 << 10  # a larger file's old text and patch are left out
_NO_MATCH = ("no_match", "No matches found")
_FALSE = ("condition_false", "Condition is false")
# The programs whose exit status 1 is an answer, not a failure.
_EXIT_MEANINGS = {
    "grep": _NO_MATCH,
    "rg": _NO_MATCH,
    "test": _FALSE,
    "[": _FALSE,
    "diff": ("files_differ", "Files differ"),
    "find": ("partly_inaccessible", "Some directories were inaccessible"),
}
_SILENT_PROGRAMS = ("cd", "chmod", "chown", "cp", "ln", "mkdir", "mv", "rm", "rmdir", "touch")
# What pi adds to the part of a file that it has read.
_READ_NOTE = (
    r"\n\n\[(?:(\d+) more lines in file|Showing lines \d+-\d+ of (\d+)[^\n]*)\. Use offset=\d+ to continue\.\]\Z"
)


def exit_one_meaning(command: str) -> tuple[str, str] | None:
    """What status 1 means for this command, where that is an answer and no failure."""
    return _EXIT_MEANINGS.get(_last_program(command))


def _last_program(command: str) -> str:
    """The one that gives the command its exit status."""
    command = re.sub(r"\$\([^()]*\)|`[^`]*`|'[^']*'|\"(?:[^\"\\]|\\.)*\"|\\\n|[<>]&|&>", "_", command)
    words = re.split(r"[;&|\n]", command.rstrip("; \n"))[-1].split()
    return next((words[position] for position in reversed([*shell.program_positions(words)])), "")


class FileBefore(NamedTuple):
    """A file as it was before `write` or `edit`."""

    existed: bool = True
    text: str | None = None  # `None` if it is not known


def file_before(call: Call) -> FileBefore:
    path = str(call.input.get("file_path"))
    return FileBefore(os.path.exists(path), _small_text(path))


def _small_text(path: str) -> str | None:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE:
            return None
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            return file.read()
    except OSError:
        return None


class Result(NamedTuple):
    call: Call
    event: ToolResult
    milliseconds: int
    before: FileBefore

    @property
    def text(self) -> str:
        return text_of(self.event["content"])

    @property
    def failed(self) -> bool:
        return self.event["isError"] and not self._exit_meaning()

    def fields(self) -> dict[str, object]:
        """Those of PostToolUse, or of PostToolUseFailure if it has failed."""
        if not self.failed:
            return {"tool_response": self._response(), "duration_ms": self.milliseconds}
        error = f"Exit code {code}\n{shell_output(self.text)}".rstrip() if (code := self._exit_code()) else self.text
        return {"error": error, "is_interrupt": False, "duration_ms": self.milliseconds}

    def _exit_code(self) -> int | None:
        structured = self.event.get("structuredContent")
        return structured.get("exit_code") if self.call.pi_name == "bash" and isinstance(structured, dict) else None

    def _exit_meaning(self) -> tuple[str, str] | None:
        return exit_one_meaning(self._command()) if self._exit_code() == 1 else None

    def _command(self) -> str:
        return str(self.call.input.get("command"))[-shell.MAX_SCRIPT :]

    def _response(self) -> object:
        shapes = {
            "Bash": self._bash,
            "Read": self._read,
            "Write": self._write,
            "Edit": self._edit,
            "Grep": self._grep,
            "Glob": self._glob,
        }
        if self.call.name in shapes:
            return shapes[self.call.name]()
        own = self.event.get("details") if self.call.pi_name in BY_NAME else None
        return own or self.event["content"]

    def _bash(self) -> dict[str, object]:
        response = {"stdout": shell_output(self.text), "stderr": "", "interrupted": False, "isImage": False}
        if meaning := self._exit_meaning():
            response["exitMeaning"], response["returnCodeInterpretation"] = meaning
        return {**response, "noOutputExpected": _last_program(self._command()) in _SILENT_PROGRAMS}

    def _read(self) -> dict[str, object]:
        content, start = self.text, max(int(self.call.input.get("offset") or 1), 1)
        if note := re.search(_READ_NOTE, content):
            content = content[: note.start()]
        lines = content.count("\n") + 1
        total = start - 1 + lines
        if note:
            total = int(note[2]) if note[2] else total + int(note[1])
        file = {"filePath": self.call.input.get("file_path"), "content": content}
        return {"type": "text", "file": {**file, "numLines": lines, "startLine": start, "totalLines": total}}

    def _write(self) -> dict[str, object]:
        kind = "update" if self.before.existed else "create"
        return {"type": kind, "content": self.call.input.get("content"), **self._change()}

    def _edit(self) -> dict[str, object]:
        given = self.call.input
        return {
            "oldString": given["old_string"],
            "newString": given["new_string"],
            "replaceAll": False,
            **self._change(),
        }

    def _change(self) -> dict[str, object]:
        path, old = str(self.call.input.get("file_path")), self.before.text
        new = None if old is None else _small_text(path)
        patch = [] if old is None or new is None else structured_patch(old, new)
        return {"filePath": path, "originalFile": old, "structuredPatch": patch, "userModified": False}

    def _grep(self) -> dict[str, object]:
        """pi's `grep` always gives the lines, and a hook must see all that the model will."""
        files = list(dict.fromkeys(re.findall(r"(?m)^(.+?):\d+: ", self.text)))
        content = self.text if files else ""
        found = {"filenames": files, "numFiles": len(files), "totalFiles": len(files)}
        return {"mode": "content", **found, "content": content, "numLines": len(content.splitlines())}

    def _glob(self) -> dict[str, object]:
        listing, _, limit_note = self.text.partition("\n\n[")
        files = [] if listing == "No files found matching pattern" else listing.splitlines()
        counts = {"numFiles": len(files), "totalMatches": len(files), "countIsComplete": not limit_note}
        return {"filenames": files, "durationMs": self.milliseconds, "truncated": bool(limit_note), **counts}


def replacement_text(output: object) -> str:
    """A hook replaces a result in the shape that it was given it, or with plain text."""
    if isinstance(output, dict):
        inner: Mapping[str, object] = output["file"] if isinstance(output.get("file"), dict) else output
        output = next((inner[key] for key in ("stdout", "content", "filenames", "result") if key in inner), output)
    if isinstance(output, list) and all(isinstance(block, dict) and "text" in block for block in output):
        return "\n".join(str(block["text"]) for block in output)
    if isinstance(output, list) and all(isinstance(line, str) for line in output):
        return "\n".join(output)
    return output if isinstance(output, str) else compact_json(output)
