"""The text of a skill, command, agent or style, with its arguments, variables, files and shell spans filled in."""

import os
import re

from piplug.pi.channel import Refused
from piplug.pi.components.attachments import attachments
from piplug.pi.components.span_arguments import span_value
from piplug.pi.components.spans import Span, SpanFailed, check_span, run_span
from piplug.pi.hooks.calls import Gate
from piplug.pi.hooks.surroundings import effort_of
from piplug.pi.plugins import HIDDEN, Component
from piplug.pi.session import PiSession
from piplug.pi.shell import Value, Word, bind, split_words, written_in
from piplug.pi.variables import shell_value
from piplug.plugin.commands import SPAN, span_command
from piplug.plugin.frontmatter import names_in

_ALWAYS_SET = r"CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|SKILL_DIR|PROJECT_DIR|(?:CODE_)?SESSION_ID)"
_UNUSED_DEFAULT = r":?-(?:[^{}\n]|\{[^{}\n]*\})*"
_VARIABLES = (
    rf"\$\{{(?P<variable>{_ALWAYS_SET}|CLAUDE_\w+(?=\}}))(?:{_UNUSED_DEFAULT})?\}}"
    r"|\$\{user_config\.(?P<option>\w+)\}"
)
_CLAUDE_PLACEHOLDER = (
    rf"{_VARIABLES}|\$ARGUMENTS\[(?P<item>\d{{1,4}})\]|\$(?P<name>ARGUMENTS|[^\W\d]\w*)"
    r"|\$(?P<index>\d{1,4})(?!\w)"
)
_PRICE = r"\$\d+[.,]\d"  # such as `$1,500` or `$0.05`; only prose has them
_PI_PLACEHOLDER = (
    rf"{_VARIABLES}|\$(?P<index>\d{{1,4}})|\$(?:@|ARGUMENTS)|\$\{{@:(?P<start>\d{{1,4}})(?::(?P<length>\d{{1,4}}))?\}}"
    r"|\$\{(?P<of>\d{1,4}|@|ARGUMENTS):-(?P<default>[^}]*)\}"
)
# An odd number of backslashes.
_ESCAPED = r"(?<!\\)(?P<pairs>(?:\\\\)*)\\\$(?=\d|ARGUMENTS)"


class Expansion:
    """`arguments` is `None` for a component that takes none, whose `$1` is only text."""

    def __init__(self, session: PiSession, component: Component, arguments: str | None = None) -> None:
        self.session = session
        self.component = component
        self.arguments = arguments
        self.words = split_words(arguments or "")
        self.variables = {**session.variables(component.plugin), "CLAUDE_SKILL_DIR": os.path.dirname(component.path)}
        self.placeholder = re.compile(_PI_PLACEHOLDER if component.meta.get("pi") else _CLAUDE_PLACEHOLDER)
        self.used_arguments = bool(component.meta.get("pi"))

    def prose(self) -> str:
        """For an agent or a style, where nothing runs."""
        return self._fill(self.component.body())

    def instructions(self, gate: Gate, *, typed: bool) -> str:
        """Spans are found in the author's text alone, and nothing that is filled in is read again.

        Raises `Refused` if a span fails.
        """
        body, at = self.component.body(), 0
        pieces, prose = [], []
        if "CLAUDE_EFFORT" in body and (level := gate.host.ask("models").get("thinking")):
            self.variables["CLAUDE_EFFORT"] = effort_of(level)
        for span in _spans(body):
            prose.append(body[at : span.start()])
            pieces += [self._fill(prose[-1]), self._span(gate, span_command(span), typed=typed)]
            at = span.end()
        prose.append(body[at:])
        pieces.append(self._fill(prose[-1]))
        if self.arguments and not self.used_arguments:
            prose.append(" $ARGUMENTS")
            pieces.append(f"\n\nARGUMENTS: {self.arguments}")
        # The model's arguments attach no file: it has the `read` tool for that, which other extensions can guard.
        mentions = (self if typed else Expansion(self.session, self.component))._fill("\n".join(prose))
        return "".join([*pieces, *attachments(gate, mentions, self.component.plugin.root)])

    def _argument(self, found: re.Match[str]) -> Value | None:
        if self.arguments is None or found["variable"] or found["option"]:
            return None
        value = self._pi_argument(found) if self.component.meta.get("pi") else self._claude_argument(found)
        self.used_arguments |= value is not None
        return value

    def _claude_argument(self, found: re.Match[str]) -> Value | None:
        names = names_in(self.component.meta.get("arguments"))
        if found["name"] == "ARGUMENTS":
            return Value(self.arguments or "", self.words)
        if found["name"] in names:
            return _joined(self.words[names.index(found["name"]) :][:1])
        index = found["item"] or found["index"]
        return _joined([self.words[int(index)]]) if index and int(index) < len(self.words) else None

    def _pi_argument(self, found: re.Match[str]) -> Value:
        words, index = self.words, found["index"] or found["of"] or ""
        if index.isdigit():
            words = words[int(index) - 1 : int(index)] if int(index) else []
        elif found["start"]:
            words = words[max(int(found["start"]) - 1, 0) :][: int(found["length"] or len(words))]
        return _joined(words) if any(word.text for word in words) or not found["default"] else Value(found["default"])

    def _fill(self, prose: str) -> str:
        def replace(found: re.Match[str]) -> str:
            if found[0].startswith("\\"):
                return found[0] if found["pairs"] else "$"
            if re.compile(_PRICE).match(prose, found.start()) and not self.component.meta.get("pi"):
                return found[0]
            if key := found["option"]:
                plugin = self.component.plugin
                if plugin.is_sensitive(key):
                    return HIDDEN
                return plugin.option(key) if key in plugin.options else found[0]
            value = self._argument(found)
            return value.text if value else self.variables.get(found["variable"], found[0])

        return re.sub(rf"{_ESCAPED}|{self.placeholder.pattern}", replace, prose)

    def _span(self, gate: Gate, command: str, *, typed: bool) -> str:
        if not command:
            return ""
        try:
            check_span(gate.host, self.session, self.component, command)
            span = self._with_values(command, typed=typed)
            return run_span(gate, self.component, span, self.variables, typed=typed)
        except SpanFailed as failure:
            raise Refused(f"`{self.component.name}` was not used, since {failure}") from failure
        except Refused as reason:
            self.session.warn(gate.host, f"A shell command in `{self.component.name}` was not run: {reason}")
            return f"[A shell command was not run: {reason}]"

    def _with_values(self, command: str, *, typed: bool) -> Span:
        """Raises `Refused` if the command could take an argument for more than data."""
        places = list(self.placeholder.finditer(command))
        filled = {found.start() for found in places if self._argument(found) or found["variable"]}
        # Files are matched once, so that hooks see the very words that run.
        arguments = {
            found.start(): span_value(found, value, filled, self.session.cwd, typed=typed)
            for found in places
            if (value := self._argument(found))
        }

        def lookup(found: re.Match[str]) -> Value | None:
            return arguments.get(found.start()) or shell_value(command, self.variables, found["variable"])

        return Span(written_in(command, self.placeholder, lookup), *bind(command, self.placeholder, lookup))


def _joined(words: list[Word]) -> Value:
    return Value(" ".join(word.text for word in words), words)


def _spans(body: str) -> list[re.Match[str]]:
    """A `!` that ends a piece of inline code starts no span."""
    pieces = re.finditer(r"(?P<lead>[!`]?)`[^`\n]+`", body)
    ends = {piece.end() - len("!`") for piece in pieces if not piece["lead"]}
    return [span for span in SPAN.finditer(body) if span.start() not in ends]
