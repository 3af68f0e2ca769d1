"""Output styles, and `/output-style`. The choice is kept for each project, outside it."""

import json
from contextlib import suppress
from functools import cached_property

from piplug.errors import PiplugError
from piplug.pi.channel import Host
from piplug.pi.plugins import Component, Plugin, configurations, enabled_components, find_component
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
        self._configurations = configurations(plugins)
        self.are_offered = bool(self.components or self._configurations)
        self._file = session.layout.path("output-styles.json")

    def _choices(self) -> dict[str, object]:
        with suppress(OSError, PiplugError):
            return parse_object(read_file(self._file), self._file, "bad-config")
        return {}

    @cached_property
    def _about(self) -> dict[str, str]:
        """Each style's description. One of the person's own takes the place of a built-in one with its name."""
        from piplug.pi.components.built_in_styles import BUILT_IN_STYLES

        about = {DEFAULT: "pi's own"} | {name: style.description for name, style in BUILT_IN_STYLES.items()}
        return about | {name: style.document["description"] for name, style in self.components.items()}

    @property
    def names(self) -> list[str]:
        return list(self._about)

    def _full_name(self, written: str) -> str | None:
        folded = {name.casefold(): style for name, style in self.components.items()}
        if style := self.components.get(written) or folded.get(written.casefold()):
            return style.name
        if built_in := next((name for name in self._about if name.casefold() == written.casefold()), None):
            return built_in
        style = find_component(self.components, written) or find_component(folded, written.casefold())
        return style.name if style else None

    @property
    def _in_settings(self) -> str | None:
        return next(filter(None, (one["output_style"] for one in self._configurations if one["trusted"])), None)

    def _current_name(self) -> str:
        """The choice made in pi, even of none, comes first; then a style that its plugin forces; then the settings."""
        if not self.are_offered:
            return DEFAULT
        if isinstance(chosen := self._choices().get(self.session.cwd), str) and chosen in self._about:
            return chosen
        forced = (name for name, style in self.components.items() if flag(style.meta.get("force-for-plugin")))
        return next(forced, None) or (self._in_settings and self._full_name(self._in_settings)) or DEFAULT

    def current(self) -> Component | None:
        """`None` for pi's own style, and for a built-in one."""
        return self.components.get(self._current_name())

    def built_in_text(self) -> str:
        """Empty unless a built-in style is the current one."""
        if (name := self._current_name()) == DEFAULT or name in self.components:
            return ""
        from piplug.pi.components.built_in_styles import BUILT_IN_STYLES

        return BUILT_IN_STYLES[name].text

    def check_settings(self, host: Host) -> None:
        if self._in_settings and not self._full_name(self._in_settings):
            message = f"The settings' `outputStyle` is `{self._in_settings}`, but there is no such style"
            self.session.warn(host, f"{message}; there are {text.listing(self._about, 20)}")

    def command(self, host: Host, typed: str) -> int:
        """The exit code."""
        current, about = self._current_name(), self._about
        rows = {
            text.visible(f"{'●' if name == current else '○'} {name}  {text.shorten(line, 70)}"): name
            for name, line in about.items()
        }
        if not typed and not self.session.has_ui:
            host.tell("print", text="\n".join(rows))
            return 0
        if not (typed := typed or rows.get(host.ask("select", title="Output style", options=list(rows)), "")):
            return 0
        if not (name := self._full_name(typed)):
            message = f"There is no output style `{typed}`; there are {text.listing(about, 20)}"
            host.tell("print", text=text.visible(message), failed=True)
            return 1
        choices = self._choices() | {self.session.cwd: name}
        write_atomic(self._file, json.dumps(choices, indent=2).encode(), durable=False)
        host.tell("print", text=text.visible(f"The output style in this project is now `{name}`"))
        return 0
