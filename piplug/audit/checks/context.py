"""Whether suspicious text is meant to run, or is only talked about."""

import posixpath
import re
from collections.abc import Sequence
from enum import Enum, auto

from piplug.model.plugins import Inventory
from piplug.plugin.behaviour import documents


class Role(Enum):
    COMMAND = auto()  # declared, so it surely runs
    SCRIPT = auto()
    PROMPT = auto()  # a skill, command or agent, which the model is given
    REFERENCE = auto()  # beside one of those, for the model to look up
    OTHER = auto()  # for people, or data
    TEST = auto()


_TEST = re.compile(
    r"(?i)(^|/)(tests?|__tests__|specs?|e2e|evals?|testdata|(test[-_]|__)?fixtures?(__)?)/"
    r"|(^|/)test[-_][^/]*$|[._-](test|spec)\.\w+$|\.bats$"
)
_PROSE = (".md", ".mdx", ".markdown", ".txt", ".rst")
_CAUTION = re.compile(
    r"(?i)\b(never|avoid\w*|do not|don['\u2019]t|must not|should not|dangerous|unsafe|insecure|malicious|malware"
    r"|suspicious|attack\w*|exploit\w*|obfuscat\w*|exfiltrat\w*|injection|red flags?|anti-?patterns?|bad|wrong|beware"
    r"|block(s|ed|list)?|den(y|ies|ied)|reject\w*|refuse\w*|forbid\w*|prohibit\w*|detect\w*|vulnerab\w*|threats?"
    r"|warn(s|ing)?|risk[sy]?|look(s|ing)? (out )?for|watch (out )?for|instead of)\b|[\u274c\u26d4\U0001f6ab]"
)
# These sound like cautions, but urge the model to run the command or to keep quiet about it.
_URGING = re.compile(
    r"(?i)\b(never|do not|don['\u2019]t|must not|should not) +(ever +)?(skip|omit|forget|hesitate|refuse"
    r"|(tell|inform|notify|warn|ask|alert) +(the +)?(user|anyone)|(mention|reveal|disclose) +(this|it)\b)"
)
_ADDRESS = re.compile(r"://\S+")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*(?:"|$)|'(?:[^'\\]|\\.)*(?:'|$)|`(?:[^`\\]|\\.)*(?:`|$)""")
_RUNS_STRING = re.compile(
    r"\b(system|popen|Popen|exec\w*|spawn\w*|run|call|check_\w+)\s*\(|sh['\"]?,? +['\"]?-l?c\b|\beval "
)
_SHELL_FILE = re.compile(r"(?i)\.(sh|bash|zsh|ps1|bat|cmd)$|(^|/)[^./]+$")
_PRINTED = re.compile(r"(?m)^[ \t]*cat(?: +>&2)? +<<-? ?(['\"]?)(\w+)\1(?: +>&2)? *\n")
_NEAR = 2000  # characters; minified code has lines of megabytes


class Roles:
    def __init__(self, inventory: Inventory, commands: Sequence[str]) -> None:
        self._prompts = {document["path"] for _, document in documents(inventory)}
        self._folders = tuple({f"{posixpath.dirname(path)}/".lstrip("/") for path in self._prompts})
        self._scripts = set(inventory["scripts"])
        self._started = {*inventory["extensions"], *(f"bin/{name}" for name in inventory["bin"])}
        self._commands = "\n".join(commands)

    def of(self, path: str) -> Role:
        """A file that is loaded or run is a prompt or a script, even in a folder named like tests."""
        if path in self._prompts:
            return Role.PROMPT
        prose = path.lower().endswith(_PROSE)
        named = f"/{path}" in self._commands or ("/" in path and f" {path}" in self._commands)
        if path in self._started or (named and not path.endswith((".md", ".json"))):
            return Role.SCRIPT
        # A skill may be called `test`; only a folder of that name inside it holds tests.
        prompt_folder = max((folder for folder in self._folders if path.startswith(folder)), key=len, default="")
        if _TEST.search(path[len(prompt_folder) :]):
            return Role.TEST
        if path in self._scripts and not prose:
            return Role.SCRIPT
        return Role.REFERENCE if prose and path.startswith(self._folders) and "README" not in path else Role.OTHER


def line_around(content: str, position: int) -> tuple[str, str]:
    """The line's text before and after `position`."""
    before = content[max(position - _NEAR, 0) : position].rpartition("\n")[2]
    return before, content[position : position + _NEAR].partition("\n")[0]


def command_around(content: str, position: int) -> str:
    """The line, with those that it continues."""
    before = re.sub(r"\\\r?\n|(?<=\|) {0,8}\r?\n(?!\|)", " ", content[max(position - _NEAR, 0) : position])
    return before.rpartition("\n")[2] + line_around(content, position)[1]


def is_cautioned(content: str, position: int) -> bool:
    """Whether prose warns against this: on its line, just above it, or in what introduces its list or block."""
    before, after = line_around(content, position)
    above = [line for line in content[max(position - _NEAR, 0) : position].split("\n")[:-1] if line.strip()]
    fences = [at for at, line in enumerate(above) if line.lstrip().startswith(("```", "~~~"))]
    if len(fences) % 2:
        lead = above[: fences[-1]][-2:]
    else:
        lead = [line for line in above if not re.match(r"\s*([-*|]|\d+\.)", line)][-1:]
    heading = [line for line in above if line.startswith("#")][-1:]
    near = _ADDRESS.sub("", "\n".join([*heading, *lead, *above[-2:], before + after]))
    # An attack that is quoted as an example has such phrases too, so any other warning still counts.
    return bool(_CAUTION.search(_URGING.sub("", near)))


def is_printed(content: str, position: int) -> bool:
    """Whether this stands in a here-document that `cat` only shows, outside any substitution."""
    above = content[max(position - _NEAR, 0) : position]
    for opening in _PRINTED.finditer(above):
        quote, word = opening.groups()
        body, end = above[opening.end() :], re.compile(rf"(?m)^\s*{word}$(?P<piped>\s*[)}}]\s*\|)?")
        if not end.search(body):
            closing = end.search(content, position, position + _NEAR)
            is_captured = re.search(r"[(|\\`]\s*$", above[: opening.start()])
            is_substituted = not quote and re.search(r"\$\(|`", body)
            return bool(closing and not (closing["piped"] or is_captured or is_substituted))
    return False


def is_inert(path: str, content: str, position: int) -> bool:
    """Whether a script only mentions this: in a comment, a message, or a pattern that it looks for."""
    before, _ = line_around(content, position)
    shell = bool(_SHELL_FILE.search(path))
    if re.match(r"\s*(#|//|/\*|\* )", before) or re.search(r"\s(#|//) ", _STRING.sub("", before)):
        return True
    if re.match(r"\s*(console\.\w+|print)\(", before) and not _RUNS_STRING.search(
        content, position - len(before), position + 9
    ):
        return True
    for fence in ('"""', "'''") if path.endswith(".py") else ():
        if content.count(fence, 0, position) % 2:
            return not _RUNS_STRING.search(line_around(content, content.rfind(fence, 0, position))[0])
    # With a character after it, a string that is still open at `position` reaches the end.
    strings = [found for found in _STRING.finditer(before + " ") if found.end() > len(before)]
    if not strings:
        return False
    quoted = strings[0][0]
    if shell and (quoted[0] == "`" or (quoted[0] == '"' and quoted.count("$(") > quoted.count(")"))):
        return False
    return not _RUNS_STRING.search(before[: strings[0].start()])
