"""Output styles, and `/output-style`. The choice is kept for each project, outside it."""

from __future__ import annotations

import json
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.pi.channel import Host
from piplug.pi.plugins import Component, find_component, parts
from piplug.pi.session import PiSession
from piplug.plugin.frontmatter import flag
from piplug.store.files import write_atomic
from piplug.util import text
from piplug.util.documents import Json, parse_object, read_file

DEFAULT = "default"


class Styles:
    def __init__(self, live: PiSession) -> None:
        self.live = live
        self.parts = parts(live.plugins, "output_styles")
        self._file = live.layout.path("output-styles.json")

    def _choices(self) -> Json:
        with suppress(OSError, PiplugError):
            return parse_object(read_file(self._file), self._file, "bad-config")
        return {}

    def current(self) -> Component | None:
        """The person's choice, even of none, wins over a style that its plugin forces."""
        chosen = str(self._choices().get(self.live.cwd)) if self.parts else DEFAULT
        forced = (part for part in self.parts.values() if flag(part.meta.get("force-for-plugin")))
        return None if chosen == DEFAULT else self.parts.get(chosen) or next(forced, None)

    def command(self, host: Host, typed: str) -> int:
        """The exit code."""
        current = part.name if (part := self.current()) else DEFAULT
        about = {DEFAULT: "pi's own"} | {name: part.document["description"] for name, part in self.parts.items()}
        rows = {
            text.visible(f"{'●' if name == current else '○'} {name}  {text.shorten(line, 70)}"): name
            for name, line in about.items()
        }
        if not typed and not self.live.has_ui:
            host.tell("print", text="\n".join(rows))
            return 0
        if not (typed := typed or rows.get(host.ask("select", title="Output style", options=list(rows)), "")):
            return 0
        folded = {name.casefold(): part for name, part in self.parts.items()}
        part = find_component(self.parts, typed) or find_component(folded, typed.casefold())
        if not part and typed.casefold() != DEFAULT:
            message = f"There is no output style `{typed}`; there are {text.listing(about, 20)}"
            host.tell("print", text=text.visible(message), failed=True)
            return 1
        name = part.name if part else DEFAULT
        write_atomic(self._file, json.dumps(self._choices() | {self.live.cwd: name}, indent=2).encode(), durable=False)
        host.tell("print", text=text.visible(f"The output style in this project is now `{name}`"))
        return 0
