"""What a server says of a file reaches the model only if a `Read` of that file would."""

from collections.abc import Mapping

from piplug.pi.channel import Refused
from piplug.pi.hooks.calls import Gate, ToolOutput
from piplug.pi.lsp.files import SourceFile
from piplug.pi.tools.mapping import absolute_path


def read_as_allowed(gate: Gate, path: str) -> SourceFile:
    """Raises `Refused` unless the hooks let the model see the file as it is, since that is how a server sees it."""
    files: list[SourceFile] = []

    def read(given: Mapping[str, object]) -> ToolOutput:
        if given.keys() != {"path"} or absolute_path(str(given["path"]), gate.calls.session.cwd) != path:
            raise Refused("a hook lets only something else be read in its place")
        files.append(SourceFile(path))
        return ToolOutput(files[0].text)

    if not gate.call("read", {"path": path}, read).startswith(files[0].text):
        raise Refused("a hook changes what is read of it")
    return files[0]


class Reader:
    """Asks about each file once."""

    def __init__(self, gate: Gate, *allowed: SourceFile) -> None:
        self._gate = gate
        self._files: dict[str, SourceFile | None] = {file.path: file for file in allowed}

    def file(self, path: str) -> SourceFile | None:
        """`None` if it may not or cannot be read."""
        if path not in self._files:
            try:
                self._files[path] = read_as_allowed(self._gate, path)
            except Refused:
                self._files[path] = None
        return self._files[path]
