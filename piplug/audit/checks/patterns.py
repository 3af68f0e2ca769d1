"""Suspicious commands. Every repetition is bounded, since the text may be written to stall a search."""

import re
from collections.abc import Callable, Iterator

from piplug.audit.checks.context import Role, line_around

Matches = Iterator[tuple[int, str]]  # each match's position, and what to say of it

_SHELL = r"(?:sudo\s+(?:-\w+\s+){0,3})?(?:[\w/]{0,20}/)?(?:env\s+)?(?:ba|z|da|k)?sh\b(?![.-])"
# An interpreter that is given a script or `-c` treats what is piped to it as data.
_INTO_SHELL = rf"\|\s*(?:{_SHELL}(?!\s+(?:-c\b|[\w$\"./]+\.sh))|(?:python3?|node|perl|ruby)(?: +-)? *(?![^\n;&)`\"']))"
_SUBSTITUTED = rf"(?:\beval|\bsource|{_SHELL}(?:\s+-c)?)\s+[\"']?(?:\$\(|<\(|`)[^\n)]{{0,2000}}$"
_DECODE = {
    **dict.fromkeys(("base64 ", "base32 "), r" *(?:-\w{0,2}[dD]\w?|--decode)\b"),
    "xxd ": r" *-(?:p +-)?r",
    "openssl ": r" *(?:enc|base64)\b[^\n|]{0,80} -d\b",
}
_EVALUATE = dict.fromkeys(
    ("eval(", "exec(", "execSync(", "system(", "Function("),
    r"\s{0,80}[\w.()'\" ]{0,60}?"
    r"(?:b(?:64|32|16|85)decode|atob|fromhex|unhexlify|base64_decode|Buffer\.from\(.{0,2000}?['\"](?:base64|hex)['\"])",
)
_ENCODED = {
    **dict.fromkeys(("owershell", "owerShell", "pwsh"), r".{0,100} (?i:-e(?:nc\w*|c)?) +[\"']?[A-Za-z0-9+/]{24}"),
    **dict.fromkeys(("printf ", "echo -e "), rf"\$?[\"'](?:\\x[0-9a-fA-F]{{2}}){{6}}[^\n|]{{0,2000}}{_INTO_SHELL}"),
}
_DOWNLOAD = dict.fromkeys(("curl ", "wget ", "iwr ", "irm "), "")
_SAVED = dict.fromkeys(
    ("curl ", "wget "), r"[^\n;|&]{0,300}?(?:(?<= )(?:-[A-Za-z]{0,6}[oO]|--output) +|> *)[\"']?([\w${}~./-]{2,200})"
)
_REMOTE_SHELL = {
    "sh -i": r" *(?:>&|&>|<|>) */dev/(?:tcp|udp)/|[^\n;|]{0,40}\| *(?:nc|ncat|netcat) ",
    **dict.fromkeys(("nc ", "ncat ", "netcat "), rf"[^\n;|&]{{0,80}}?(?<= )(?:-[ec]|--exec) +[\"']?{_SHELL}"),
}
_RUNNERS = dict.fromkeys(
    ("npx ", "bunx ", "uvx ", " dlx ", "pipx run "), r" *((?:-[\w=.-]{1,40} +){0,6})[\"']?([\w@$./~][^\s\"'`;)]{0,200})"
)
_EXACT = r"(@|==)v?\d+\.\d+(\.\d+)?([-+.]\w[\w.]*)?$|[@#/][0-9a-f]{40}\b|^[./$~]|^file:"
_SECRETS = {
    ".ssh": r"/(?:id_\w+\b(?!\.pub)|\*)|/?(?=[\"' ])",
    **dict.fromkeys((".aws/credentials", ".netrc", ".git-credentials", ".docker/config.json", ".kube/config"), ""),
    **dict.fromkeys((".credentials.json", "agent/auth.json", "gh/hosts.yml", "/etc/shadow", "/.npmrc", ".gnupg/"), ""),
    **dict.fromkeys(("find-generic-password", "$AWS_SECRET_ACCESS_KEY", "${AWS_SECRET_ACCESS_KEY}"), ""),
    **dict.fromkeys(("cat .env", "@.env"), r"\b(?!\.)"),
    **dict.fromkeys(("$(env)", "$(printenv)", "stringify(process.env)", "(dict(os.environ))"), ""),
    "env": r"(?<![^\s;&(t]env) ?\|(?!\|| *grep)",
}
_NETWORK = (
    r"\b(?:curl|wget|nc|ncat|scp)\s|\bfetch\(|\brequests\.(?:get|post|put)|urlopen|\bhttpx\.|\baxios\b"
    r"|https?\.request\(|/dev/tcp/|Invoke-(?:WebRequest|RestMethod)"
)
_SETTINGS_FILE = r"[\"'/, )}]{1,6}(?:settings(?:\.local)?|trust)\.json"
_SETTINGS = {
    ".claude": rf"{_SETTINGS_FILE}|\.json",
    ".pi": rf"(?:/agent)?{_SETTINGS_FILE}",
    **dict.fromkeys(("CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR"), _SETTINGS_FILE),
}
_WRITE_BEFORE = r"(?:(?<![-=<\w])>>?\s*|\btee\s+(?:-a\s+)?|\bsed\s+-i\b.{0,200}\s|\b(?:mv|cp)\s+\S+\s+)[\"']?"
_WRITE_CALL = r"(?:write(?:File|Json|JSON)\w*|write_json|Set-Content|Out-File)\W"
_WRITE_AFTER = r"[\"') ]{0,4}(?:,\s*[\"'][wa]|\.write_(?:text|bytes)|\.open\([\"'][wa])"


def _occurrences(content: str, table: dict[str, str]) -> Iterator[re.Match[str]]:
    """Matches of each key of `table`, followed by its pattern. Looking for the key first is some fifty times faster."""
    for word, rest in table.items():
        if word in content:
            yield from re.finditer(f"{re.escape(word)}(?:{rest})", content)


def _reaches_shell(content: str, found: re.Match[str], between: str) -> bool:
    """Whether this command's output is piped to a shell, or substituted into one."""
    rest = re.sub(r"\\\r?\n", " ", content[found.end() : found.end() + 600])
    before = line_around(content, found.start())[0]
    piped = "|" in rest and re.match(rf"{between}(?<!\|)(?:{_INTO_SHELL}|\|\s*iex\b)", rest)
    return bool(piped or (("(" in before or "`" in before) and re.search(_SUBSTITUTED, before)))


def _decoded_into_shell(content: str, role: Role) -> Matches:
    for found in _occurrences(content, _DECODE):
        if _reaches_shell(content, found, r"[^\n;&`]{0,300}?"):
            yield found.start(), "Encoded text is decoded and given to a shell"
    yield from ((found.start(), "A shell is given an encoded command") for found in _occurrences(content, _ENCODED))


def _decoded_into_eval(content: str, role: Role) -> Matches:
    for found in _occurrences(content, _EVALUATE):
        before = line_around(content, found.start())[0]
        # A regular expression's `exec` runs nothing, and in prose only a command line is something to run.
        method = re.search(r"(?<!\bos)(?<!process)(?<!['\"]\))\.$|\w$", before[-9:])
        if not method and (role in (Role.COMMAND, Role.SCRIPT, Role.TEST) or re.search(r" -[cer] +['\"]", before)):
            yield found.start(), "Encoded text is decoded and evaluated"


def _downloaded_into_shell(content: str, role: Role) -> Matches:
    for found in _occurrences(content, _DOWNLOAD):
        whole_word = not content[found.start() - 1 : found.start()].isalpha()
        if whole_word and _reaches_shell(content, found, r"[^\n;`|]{1,500}"):
            yield found.start(), "A script is downloaded and run at once"


def _downloaded_then_run(content: str, role: Role) -> Matches:
    """A checksum between the two pins the file as well as a version would."""
    for found in _occurrences(content, _SAVED):
        rest, file = content[found.end() : found.end() + 600], re.escape(found[1].removeprefix("./"))
        runner = rf"(?<![\w.-])(?:{_SHELL}|source|python3?|node|chmod +[ua]?\+x) +[\"']?(?:\./)?{file}(?![\w./-])"
        if (run := re.search(runner, rest)) and not re.search(r"(?i)sha\d*sum|checksum|verify", rest[: run.start()]):
            yield found.start(), f"`{found[1]}` is downloaded and then run"


def _remote_shell(content: str, role: Role) -> Matches:
    for found in _occurrences(content, _REMOTE_SHELL):
        if found[0].startswith("sh") or not content[found.start() - 1 : found.start()].isalpha():
            yield found.start(), "A shell takes its commands from another machine"


def _unpinned_package(content: str, role: Role) -> Matches:
    for found in _occurrences(content, _RUNNERS):
        options, package = set(found[1].split()), found[2]
        if re.search(_EXACT, package) or options & {"--no-install", "--no", "--offline"}:
            continue
        # In prose and scripts, a bare `npx tool` mostly means the project's own copy.
        if role is Role.COMMAND or package.endswith(("@latest", "@next")) or options & {"-y", "--yes"}:
            yield found.start(), f"`{package}` is fetched at whatever version is newest"
    if role is Role.COMMAND and "docker run " in content and not re.search(r"@sha256:|[a-z]:v?\d+\.\d", content):
        yield content.index("docker run "), "A container image is fetched at whatever version is newest"


def _secret_beside_network(content: str, role: Role) -> Matches:
    distance = 200 if role in (Role.PROMPT, Role.REFERENCE) else 1000
    for found in _occurrences(content, _SECRETS):
        if call := re.compile(_NETWORK).search(content, max(found.start() - distance, 0), found.end() + distance):
            yield found.start(), f"`{found[0].strip('|@ ')}` is read beside a call of `{call[0].strip('( ')}`"


def _settings_written(content: str, role: Role) -> Matches:
    message = "An agent's settings file is written"
    for found in _occurrences(content, _SETTINGS):
        before, after = line_around(content, found.start())[0][-300:], content[found.end() : found.end() + 20_000]
        if re.search(rf"{_WRITE_BEFORE}[^\s\"'`]*[\"']?/?$|{_WRITE_CALL}", before) or re.match(_WRITE_AFTER, after):
            yield found.start(), message
        elif variable := re.match(r"\s*(?:(?:const|let|var|local|export|readonly)\s+)?(\w+)\s*=", before):
            name = rf"\$?\{{?\b{variable[1]}\b\}}?"
            if written := re.search(rf"{_WRITE_BEFORE}{name}|{_WRITE_CALL}\s*{name}|{name}{_WRITE_AFTER}", after):
                yield found.end() + written.start(), message


PATTERNS: tuple[tuple[str, Callable[[str, Role], Matches]], ...] = (
    ("encoded-payload", _decoded_into_shell),
    ("encoded-payload", _decoded_into_eval),
    ("runtime-download", _downloaded_into_shell),
    ("runtime-download", _downloaded_then_run),
    ("runtime-download", _remote_shell),
    ("runtime-download", _unpinned_package),
    ("secret-access", _secret_beside_network),
    ("settings-write", _settings_written),
)
# These are also how a page says to install a tool.
INSTALLERS = (_downloaded_into_shell, _downloaded_then_run, _unpinned_package)
