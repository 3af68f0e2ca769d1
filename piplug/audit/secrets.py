"""Recognising credentials, and keeping them out of reports."""

from __future__ import annotations

import re
from collections.abc import Iterator

from piplug import text

# Each prefix, what must follow it, and whose it is.
_TOKENS = (
    *((prefix, r"[A-Za-z0-9]{36,}", "a GitHub token") for prefix in ("ghp_", "gho_", "ghs_", "ghu_")),
    ("github_pat_", r"\w{60,}", "a GitHub token"),
    ("glpat-", r"[\w-]{20,}", "a GitLab token"),
    ("AKIA", r"[A-Z0-9]{16}\b", "an AWS access key"),
    ("AIza", r"[\w-]{35}", "a Google API key"),
    ("sk-ant-", r"[\w-]{40,}", "an Anthropic key"),
    ("sk-proj-", r"[\w-]{40,}", "an OpenAI key"),
    ("sk_live_", r"[A-Za-z0-9]{24,}", "a Stripe key"),
    ("xox", r"[bpas]-\d{8,}-[\w-]{20,}", "a Slack token"),
    ("npm_", r"[A-Za-z0-9]{36}\b", "an npm token"),
    ("PRIVATE KEY-----", r"(?:\s|\\[nr]){1,20}[A-Za-z0-9+/]{60,}", "a private key"),
)
_PLACEHOLDER = r"(?i)example|x{5}|your|placeholder|dummy|redacted|(.)\1{7}|abcdefg|1234567"
# A literal header or a signed address. A value that names a variable is no secret, and says what is sent.
_CARRIED = (
    r"(?i)(authorization\W{1,4}(?:bearer|basic|token) |[?&][\w-]{0,30}(?:token|key|sig|signature|secret)=)[\w.~+/=%-]+"
)
_EVIDENCE = 200


def _matches(content: str) -> Iterator[tuple[re.Match[str], str, str]]:
    for prefix, rest, owner in _TOKENS:
        if prefix in content:
            yield from ((found, prefix, owner) for found in re.finditer(re.escape(prefix) + rest, content))


def find_credentials(content: str) -> Iterator[tuple[int, str]]:
    """Where each starts, and what it is."""
    for found, _, owner in _matches(content):
        if not content[found.start() - 1 : found.start()].isalnum() and not re.search(_PLACEHOLDER, found[0]):
            yield found.start(), owner


def presentable(content: str) -> str:
    """Outside text as any report may hold it: on one line, with nothing hidden and nothing secret."""
    for found, prefix, _ in list(_matches(content)):
        content = content.replace(found[0], f"{prefix}…")
    if "=" in content or "uthorization" in content:
        content = re.sub(_CARRIED, r"\1…", content)
    return text.visible(text.redact(content))


def excerpt(content: str, position: int) -> str:
    """The line around `position`. Secrets go before it is cut, since half of one would not be recognised."""
    start, end = content.rfind("\n", 0, position) + 1, content.find("\n", position)
    end = len(content) if end < 0 else end
    near = max(start, position - 2000)
    line = presentable(content[near : min(end, position + 2000)].rstrip("\r").expandtabs(1))
    skipped = max(len(presentable(content[near:position])) - _EVIDENCE // 3, 0) if len(line) > _EVIDENCE else 0
    return "…" * bool(skipped) + text.shorten(line[skipped:], _EVIDENCE)
