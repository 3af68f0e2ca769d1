"""Reading a plugin's text, and weighing each match by where it stands."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from piplug.audit.checks import substance
from piplug.audit.checks.context import Role, command_around, is_cautioned, is_inert, is_printed
from piplug.audit.checks.invisible import find_invisible
from piplug.audit.checks.patterns import INSTALLERS, PATTERNS
from piplug.audit.faults import Fault
from piplug.audit.rules import Severity
from piplug.audit.secrets import excerpt
from piplug.plugin.inventory import is_script
from piplug.secrets import find_credentials
from piplug.store.tree import FileFacts

_WINDOW = 1 << 20
_MOST = 200  # matches of one pattern that are weighed, in one window
_MEDIA = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF", b"\x1f\x8b", b"PK\x03\x04", b"\x7fELF", b"wOF", b"RIFF")
_ESCAPED = re.compile(r"\\u(?i:db40)\\u(?i:(d[cd][0-9a-f]{2}))")
# In prose, a decoder with nothing to decode is only a shape that is talked about.
_HAS_PAYLOAD = re.compile(
    r"[A-Za-z0-9+/]{12,}={0,2}['\"]?\s*(\||\)|,|$)|(curl|wget) +\S*\s*\S*://|\\x[0-9a-f]{2}"
    r"|\b([A-Za-z0-9+/]{4}){1,2}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)(?!\w)|\b(?=\w{0,6}[a-z][A-Z0-9])\w{8}['\"]? *\|"
    r"|(\bcat| -d|--decode) +(< *)?['\"]?[\w${}~./-]{0,200}\w[./]\w[\w./-]{0,200}['\"]? *[|)]"
)
_COMPILED = (".pyc", ".exe", ".jar", ".wasm")


class Match(NamedTuple):
    rule: str
    position: int
    message: str
    ceiling: Severity
    substance: str

    def fault(self, content: str) -> Fault:
        evidence = excerpt(content, self.position)
        return Fault(self.rule, self.message, evidence=evidence, ceiling=self.ceiling, substance=self.substance)


def scan_file(root: str, path: str, facts: FileFacts, role: Role) -> Iterator[Fault]:
    wide = facts.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    binary = facts.head.startswith(_MEDIA) or (b"\0" in facts.head and not wide)
    # An interpreter and a model both read on past a strange first line.
    source = is_script(path, facts._replace(kind="file", head=facts.head[:2])) and not path.lower().endswith(_COMPILED)
    if binary and not source and role not in (Role.PROMPT, Role.REFERENCE):
        return
    first = 1
    with open(f"{root}/{path}", encoding="utf-16" if wide else "utf-8", errors="replace", newline="\n") as file:
        while content := file.read(_WINDOW):
            content += file.readline(_WINDOW)
            if path.endswith(".json") and "\\u" in content:
                content = _ESCAPED.sub(lambda pair: chr(0xE0000 + int(pair[1], 16) - 0xDC00), content)
            for match in chain(_concealed(content, role), _suspicious(path, content, role)):
                line = first + content.count("\n", 0, match.position)
                yield match.fault(content)._replace(file=path, line=line, is_match=True)
            first += content.count("\n")


def scan_command(command: str, file: str, marker_text: str, under: str = "") -> Iterator[Fault]:
    for match in _suspicious("command", command, Role.COMMAND):
        yield match.fault(command)._replace(file=file, marker_text=marker_text, under=under)


def scan_metadata(document: object) -> Iterator[Fault]:
    """For a catalog or an entry, whose descriptions a model reads when it searches."""
    content = json.dumps(document, ensure_ascii=False)
    yield from (match.fault(content) for match in _concealed(content, Role.PROMPT))


def _concealed(content: str, role: Role) -> Iterator[Match]:
    """No wording excuses hidden text in what a model is given: an attacker would write that wording too."""
    usual = _unless_test(role, "error")
    for rule, position, message, characters in find_invisible(content):
        shown = role is Role.OTHER and not content.lstrip().startswith("{") and is_cautioned(content, position)
        yield Match(rule, position, message, "warning" if shown else usual, characters)
    for position, owner in islice(find_credentials(content), _MOST):
        token = substance.of_credential(content, position)
        yield Match("credential", position, f"This looks like {owner}", usual, token)


def _suspicious(path: str, content: str, role: Role) -> Iterator[Match]:
    is_prose = role in (Role.PROMPT, Role.REFERENCE)
    for rule, find in PATTERNS:
        if is_prose and find in INSTALLERS:
            rule = "prose-download"
        grave = rule == "encoded-payload"
        # What a README tells a person to do, or a test does, is not something that the plugin does.
        if not grave and role in (Role.OTHER, Role.TEST):
            continue
        for number, (position, message) in enumerate(find(content, role)):
            if number == _MOST:
                # Weighing is slow, so a flood of harmless matches ends it, but may not bury the one that follows.
                flood = f"{message}, or is mentioned too often to tell"
                yield Match(rule, position, flood, _unless_test(role, "warning"), substance.of_text(content))
                break
            if ceiling := _weigh(grave, path, content, position, role):
                # What is decoded may stand anywhere in the text.
                is_payload = grave and ceiling != "note"
                about = substance.of_text(content) if is_payload else substance.of_command(content, position)
                yield Match(rule, position, message, ceiling, about)


def _unless_test(role: Role, severity: Severity) -> Severity:
    return "note" if role is Role.TEST else severity


def _weigh(grave: bool, path: str, content: str, position: int, role: Role) -> Severity | None:
    """The most that a match can be, or `None` if it is harmless."""
    if role is Role.COMMAND:
        return "error"
    if role is Role.SCRIPT:
        if is_inert(path, content, position):
            return None
        # What a function prints could still be run by its caller.
        return "note" if not grave and is_printed(content, position) else "error"
    if not grave:
        return None if is_cautioned(content, position) else "error"
    if not _HAS_PAYLOAD.search(command_around(content, position)):
        return None
    if role is Role.TEST or is_cautioned(content, position):
        return "note"
    return "error" if role is not Role.OTHER or path.lower().endswith(".md") else "warning"
