"""A marketplace entry's command, which prints the plugin's folder."""

import re
from typing import ClassVar

from piplug.errors import PiplugError
from piplug.model.sources import EntrySource, Source
from piplug.sources.kind import SourceKind
from piplug.sources.requests import SourceRequest

COMMAND_TEXT = r"[\t\n -~]{1,4000}"


class Command(SourceKind):
    reader_module = "piplug.sources.command"
    entry_fields: ClassVar = {"command": ("command",)}

    def from_entry(self, fields: EntrySource, marketplace: Source) -> SourceRequest:
        if (mode := fields.get("mode", "copy")) != "copy":
            message = f'Its command has `"mode": "{mode}"`, and a linked folder could change without an update'
            raise PiplugError("unsupported", message, 'Ask the marketplace\'s owner for `"mode": "copy"`')
        source: Source = {"kind": "command", "location": fields["command"]}
        if "timeout" in fields:
            source["timeout"] = int(fields["timeout"])
        return SourceRequest(source)

    def spell(self, source: Source) -> str:
        return f"command:{source['location']}"

    def is_valid(self, source: Source) -> bool:
        return bool(re.fullmatch(COMMAND_TEXT, source["location"]))

    def address(self, source: Source) -> None:
        return None

    def command(self, source: Source) -> str:
        return source["location"]

    def is_pinned(self, request: SourceRequest) -> bool:
        return False
