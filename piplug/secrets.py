"""The one detector of secrets: for imported settings, helpers' environments, messages and the audit.

Every command imports it, so no pattern is compiled before a text could match it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# A shorter value would match ordinary text by chance, so it cannot be hidden in what a plugin prints.
MIN_LENGTH = 4

# These match a name's words, in lower case and with a space between them.
_SECRET_WORDS = (
    r"secret|passw|passphrase|credential|cookie|mnemonic|token(?!s\b|i[sz])|(api|access|auth) ?tokens|seed phrase"
    r"|(key|keys|pass|auth|pwd|sess(ion)? ?(id|string|data))\d*\b|\bsession$"
    r"|\b(creds|pw|pat|dsn|jwt|bearer|authorization|authentication|sig|signature|webhook)\d*\b"
)
_LOOK_ALIKES = r"\b((mon|don|tur|hoc|hot)keys?|(by|com|ask)pass|secretary)\b|^(old)?pwd$"
_HARMLESS_WORDS = (
    r"^(no|use|max|min|skip|enable|disable|require) "
    r"|\b(public|publishable|sort|cache|primary|partition|project|idempotency) keys?$"
    r"| (path|file|dir|folder|host|port|domain|endpoint|name|user|username|type|mode|method|provider|scopes?|region"
    r"|pattern|header"
    r"|prefix|format|enabled|disabled|required|limit|count|length|size|budget|timeout|ttl|expiry|client id)$"
    r"|^(?!.*(webhook|secret)).* ur[li]$"
)
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "none", "null", "0", "1")
# These also name things that are no secret, as in `--auth oauth` or `--keys staged`.
_AMBIGUOUS_NAME = r"(?i)-*(keys|auth|authentication|session|signature)"
_KEY_FILE = r"(~|\.{0,2})/\S+\.(json|pem|p12|key|ya?ml)"

# Each prefix, what must follow it, and whose it is.
_TOKENS = (
    *((prefix, r"[A-Za-z0-9]{36,}", "a GitHub token") for prefix in ("ghp_", "gho_", "ghs_", "ghu_")),
    ("github_pat_", r"\w{60,}", "a GitHub token"),
    ("glpat-", r"[\w-]{20,}", "a GitLab token"),
    ("AKIA", r"[A-Z0-9]{16}\b", "an AWS access key"),
    ("AIza", r"[\w-]{35}", "a Google API key"),
    ("sk-ant-", r"[\w-]{40,}", "an Anthropic key"),
    ("sk-proj-", r"[\w-]{40,}", "an OpenAI key"),
    ("sk-", r"[A-Za-z0-9]{32,}", "an API key"),
    ("sk_live_", r"[A-Za-z0-9]{24,}", "a Stripe key"),
    ("xox", r"[bpas]-\d{8,}-[\w-]{20,}", "a Slack token"),
    ("npm_", r"[A-Za-z0-9]{36}\b", "an npm token"),
    ("PRIVATE KEY-----", r"(?:\s|\\[nr]){1,20}[A-Za-z0-9+/]{60,}", "a private key"),
    ("hooks.slack.com/", r"(?:services|workflows|triggers)/\w+/\w+/[\w/-]+", "a Slack webhook"),
    *((f"{host}.com/api/webhooks/", r"\d+/[\w-]+", "a Discord webhook") for host in ("discord", "discordapp")),
    ("webhook.office.com/", r"webhook\w*/[\w@/-]+", "a Teams webhook"),
    ("hooks.zapier.com/hooks/", r"catch/\d+/\w+", "a Zapier webhook"),
    ("mcp.zapier.com/api/mcp/s/", r"[\w=-]{16,}", "a Zapier key"),
    ("api.telegram.org/bot", r"\d+:[\w-]+", "a Telegram token"),
)
_MADE_UP = r"(?i)example|x{5}|your|placeholder|dummy|redacted|abcdefg|1234567"
_MADE_UP_TOKEN = rf"{_MADE_UP}|(.)\1{{7}}|/(\w{{1,5}}|\D+)$"
# A real key has slashes anywhere, and OpenSSH's begins with runs of one letter.
_MADE_UP_KEY = rf"{_MADE_UP}|(\S)\1{{15}}"

_LOGIN = r"(?i)\b((?:https?|ftp|git|socks5h?)://)[^/\s]+@|\b([a-z+]+://[^/\s:@]*):[^/\s]*@"

# A token is long and random. A name is short, or made of words.
_USER_NAME = r"[A-Za-z0-9][\w.-]{0,14}|[A-Z]?[a-z]{1,19}(?:[._-][A-Za-z][a-z]{0,19}|[A-Z][a-z]{2,19}){0,4}[._-]?\d{0,4}"
_RANDOM = r"(?:\d+[A-Za-z]+){2}\d|(?:[a-z\d][A-Z].*){4}"
_CALLED_SECRET = r"(?i)token|secret(?!ar)|passw|(?:^|[._-]|api|access|private)key$"
# `https://github.com@other.test/` would pass for an address on GitHub.
_HOST_LIKE = r"(?i)\.(com|org|net|edu|gov|io|co\.[a-z]{2})([._-]|$)|^(git|github|gitlab|gitea|code|www)\.|\bsr\.ht\b"
_ALSO_IN_NAMES = ("sk-", "xox", "npm_")  # Tokens that start so are too long to pass for names.
_NAMES_FOR_TOKENS = ("x-access-token", "x-token-auth", "gitlab-ci-token")

# In each of these, `value` is a secret if `name` is absent or a secret's name.
_QUERY = r"[?&](?P<name>[\w-]{1,40})=(?P<value>[\w.~+/=%-]+)"
_WEBHOOK = r"(?i)://[^\s\"']{1,200}?\b(?:web)?hooks?\b[^\s\"']{0,100}?/(?P<value>(?=[\w-]{0,60}\d)[\w-]{20,})(?![\w.-])"
_PASSWORD = r"(?P<value>[^\s;\"'`$<{][^\s;\"'`]*|\{[^{}]+\}|'[^'$]+')"
_CONNECTION = (
    r"(?i)\b(?:server|host|data source|user id|uid|user|dbname|database|endpoint|accountname|driver)=[^\n]{0,300}?"
    rf"[; ](?:password|pwd|accountkey|sharedaccesskey) ?= ?{_PASSWORD}"
)
# Narrow on purpose: a hook that searches for secrets also mentions them.
_LITERAL = r"[\"']?(?P<value>[\w+/][\w.+/=%-]{5,})"
_SCHEME = r"(?i:bearer|basic|token)"
_IN_COMMAND = (
    rf"\b(?P<name>[A-Z][A-Z0-9_]{{1,60}})={_LITERAL}",
    rf"(?<![\w-])--(?P<name>[\w-]{{1,40}})[= ]{_LITERAL}",
    rf"(?<![\w-])(?P<name>(?i:authorization|cookie|apikey)|\w{{1,30}}-[\w-]{{1,40}})[\"']?: *[\"']?"
    rf"(?:{_SCHEME} +)?(?!{_SCHEME}\b)(?![\w-]+=(?![\w=])\W*[\"';]){_LITERAL}",
    r"\"(?P<name>[\w-]{1,40})\": *\"(?P<value>[\w+/][\w.+/=%-]{5,})\"",
    r"\bcurl\b[^\n|;]{0,300}? (?:-u|--user) *[\"']?[\w.@-]+:(?P<value>[\w+/][\w.+/=%-]+)",
)
# A setting's value is data, so any spelling of an assignment counts there.
_IN_VALUE = (
    rf"(?:^|[;, ])(?P<name>[\w-]{{1,40}}) ?= ?{_PASSWORD}",
    r"(?i)(?:^|;) ?pwd ?= ?(?P<value>[^;]+);",  # by itself, `PWD` is the working folder
    r"(?i)^bearer +(?P<value>[\w.+/=-]{8,})$",
    r"\beyJ(?P<value>[\w-]{8,2000}\.eyJ[\w-]+\.[\w-]+)",
)


class Secret(NamedTuple):
    start: int
    end: int


def is_secret_name(name: str) -> bool:
    """Whether a variable, header, flag or field of this name holds a secret. Whole words count: `AUTHOR` is none."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name)).lower()
    return bool(re.search(_SECRET_WORDS, re.sub(_LOOK_ALIKES, "", words))) and not re.search(_HARMLESS_WORDS, words)


def is_user_name(login: str) -> bool:
    """Whether what stands before an address's `@` is plainly a user's name, and so can be stored and shown."""
    name, _, domain = login.partition("%40")
    if not login or not re.fullmatch(_USER_NAME, name, re.ASCII) or not re.fullmatch(r"[A-Za-z0-9.-]{0,60}", domain):
        return False
    has_issuer = name.startswith(tuple(prefix for prefix, _, _ in _TOKENS if prefix not in _ALSO_IN_NAMES))
    is_called_secret = re.search(_CALLED_SECRET, name) and name not in _NAMES_FOR_TOKENS
    return not (has_issuer or is_called_secret or re.search(_HOST_LIKE, name) or re.search(_RANDOM, name))


def is_harmless(name: str, value: str) -> bool:
    """Whether a value is plainly no secret, though its name suggests one: a switch, a mode or a key file's path."""
    is_mode = re.fullmatch(_AMBIGUOUS_NAME, name) and re.fullmatch(r"[a-z-]{1,12}\d?", value)
    return value.strip().lower() in _SWITCHES or bool(is_mode or re.fullmatch(_KEY_FILE, value))


def is_secret(name: str, value: str) -> bool:
    """Whether a setting or variable is a secret, by its name or by what it holds."""
    return (is_secret_name(name) and not is_harmless(name, value)) or in_value(value)


def in_value(value: str) -> bool:
    """Whether a setting's value holds a secret, whatever the setting is called."""
    return in_command(value) or any(_secrets_matching(_IN_VALUE, value))


def in_command(command: str) -> bool:
    """Whether shell text spells out a secret."""
    command = command.replace("://git@", "://")  # That user name is everybody's.
    return (
        _without_logins(command) != command
        or any(_unmistakable(command))
        or any(_secrets_matching(_IN_COMMAND, command))
    )


def can_hide(value: object) -> bool:
    """Whether a sensitive option's value, and each item of a list, is empty or long enough to be hidden."""
    items = value if isinstance(value, list) else [value]
    return not any(0 < len(str(item).strip()) < MIN_LENGTH for item in items)


def find_credentials(content: str) -> Iterator[tuple[int, str]]:
    """Where each credential of a known issuer starts, and what it is. Made-up examples are passed over."""
    for found, owner in _tokens(content):
        made_up = _MADE_UP_KEY if found[0].startswith("PRIVATE KEY") else _MADE_UP_TOKEN
        if not content[found.start() - 1 : found.start()].isalnum() and not re.search(made_up, found[0]):
            yield found.start(), owner


def redact(text: str) -> str:
    """A message without the logins of its addresses, and with other unmistakable secrets cut short."""
    text = _without_logins(text, keep_names=True)
    return _hide(text, _unmistakable(text))


def redact_quoted(code: str) -> str:
    """For code that a report quotes: the literal values of secret variables, flags and headers go too."""
    code = redact(code)
    return _hide(code, _secrets_matching((_QUERY, *_IN_COMMAND), code))


def mask(code: str) -> str:
    """For code that a person is asked about: only a plain login is hidden, and a mark shows where.

    Its author chooses what looks like a token, so hiding more would let a command or a recipient pass unseen.
    """
    return re.sub(r"://[\w.~%+-]+(?::[\w.~%+=-]*)?@", "://***@", code) if "@" in code else code


def _without_logins(text: str, *, keep_names: bool = False) -> str:
    def cleaned(found: re.Match[str]) -> str:
        if keep_names and found[1] and is_user_name(found[0][len(found[1]) : -1]):
            return found[0]
        return found[1] or f"{found[2]}@"

    return re.sub(_LOGIN, cleaned, text) if "@" in text and "://" in text else text


def _tokens(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for prefix, rest, owner in _TOKENS:
        if prefix in text:
            yield from ((found, owner) for found in re.finditer(f"{re.escape(prefix)}({rest})", text))


def _unmistakable(text: str) -> Iterator[Secret]:
    yield from (Secret(*found.span(1)) for found, _ in _tokens(text))
    if "://" in text and "?" in text:
        yield from _secrets_matching([_QUERY], text)
    if "://" in text and "hook" in text:
        yield from _secrets_matching([_WEBHOOK], text)
    if text.count("=") > 1:
        yield from _secrets_matching([_CONNECTION], text)


def _secrets_matching(patterns: Iterable[str], text: str) -> Iterator[Secret]:
    for pattern in patterns:
        for found in re.finditer(pattern, text):
            name = found.groupdict().get("name")
            if (name is None or is_secret_name(name)) and not is_harmless(name or "", found["value"]):
                yield Secret(*found.span("value"))


def _hide(text: str, secrets: Iterable[Secret]) -> str:
    kept, position = [], 0
    for start, end in sorted(secrets):
        if start >= position:
            kept += [text[position:start], "…"]
        position = max(position, end)
    return "".join(kept) + text[position:]
