"""Output styles, and `/output-style`. The choice is kept for each project, outside it."""

import json
from contextlib import suppress

from piplug.errors import PiplugError
from piplug.pi.channel import Host
from piplug.pi.plugins import Component, Plugin, enabled_components, find_component
from piplug.pi.session import PiSession
from piplug.plugin.frontmatter import flag
from piplug.store.files import write_atomic
from piplug.util import text
from piplug.util.documents import parse_object, read_file

DEFAULT = "default"


class Styles:
    def __init__(self, session: PiSession, plugins: list[Plugin]) -> None:
        self.session = session
        self.components = enabled_components(plugins, "output_styles")
        self.names = [DEFAULT, *self.components]
        self._file = session.layout.path("output-styles.json")

    def _choices(self) -> dict[str, object]:
        with suppress(OSError, PiplugError):
            return parse_object(read_file(self._file), self._file, "bad-config")
        return {}

    def current(self) -> Component | None:
        """The person's choice, even of none, wins over a style that its plugin forces."""
        chosen = str(self._choices().get(self.session.cwd)) if self.components else DEFAULT
        forced = (style for style in self.components.values() if flag(style.meta.get("force-for-plugin")))
        return None if chosen == DEFAULT else self.components.get(chosen) or next(forced, None)

    def command(self, host: Host, typed: str) -> int:
        """The exit code."""
        current = style.name if (style := self.current()) else DEFAULT
        about = {DEFAULT: "pi's own"} | {name: style.document["description"] for name, style in self.components.items()}
        rows = {
            text.visible(f"{'●' if name == current else '○'} {name}  {text.shorten(line, 70)}"): name
            for name, line in about.items()
        }
        if not typed and not self.session.has_ui:
            host.tell("print", text="\n".join(rows))
            return 0
        if not (typed := typed or rows.get(host.ask("select", title="Output style", options=list(rows)), "")):
            return 0
        folded = {name.casefold(): style for name, style in self.components.items()}
        style = find_component(self.components, typed) or find_component(folded, typed.casefold())
        if not style and typed.casefold() != DEFAULT:
            message = f"There is no output style `{typed}`; there are {text.listing(about, 20)}"
            host.tell("print", text=text.visible(message), failed=True)
            return 1
        name = style.name if style else DEFAULT
        choices = self._choices() | {self.session.cwd: name}
        write_atomic(self._file, json.dumps(choices, indent=2).encode(), durable=False)
        host.tell("print", text=text.visible(f"The output style in this project is now `{name}`"))
        return 0
