"""Parsers of short texts."""

from __future__ import annotations

import json
import re
from urllib.parse import urlsplit

import httpx

from piplug.model.names import NAME
from piplug.net import addresses
from piplug.plugin.frontmatter import parse_markdown
from piplug.sources.identity import identity, spell_with_path
from piplug.sources.locations import repository_key
from piplug.sources.npm_settings import Login, NpmSettings
from piplug.sources.npmrc import parse_npmrc
from piplug.sources.requests import Listed
from piplug.sources.spec import parse_spec
from piplug.util import text, versions
from targets.choices import Choices, assert_json, encoded, refusable

ADDRESS = (
    *("https://", "http://", "ssh://", "git://", "file://", "git@", "git.test", "Other.test", "127.0.0.1", "[::1]"),
    *(
        "user",
        ":443",
        ":99999",
        "0x7f.1",
        "%00",
        "%2e",
        "%40",
        "/",
        "/",
        "@",
        ":",
        "#",
        "?",
        "\\",
        "-",
        ".",
        "..",
        "[",
        "]",
    ),
)
SPEC = (
    *ADDRESS,
    *("github:", "npm:", "air:", "./", "~", "acme/notes", "notes", "v1.0.0", "^1", "a" * 40, ".zip", ".json", ".git"),
    *("https://github.com/acme/notes/tree/", "air.json", "?token=x", "@acme/", ".tgz", "latest"),
)
PASSWORD = "pa55word"


def specs(choose: Choices) -> None:
    spec = choose.text(SPEC)
    if choose.rarely(4):
        spec = f"{choose.pick(['', 'air:', 'npm:'])}{choose.pick(ADDRESS[:2])}user:{PASSWORD}@git.test/{spec}"
    with refusable():
        parsed = parse_spec(spec, "/nonexistent/work", must_exist=choose.rarely())
        if isinstance(parsed, Listed):
            assert re.fullmatch(NAME, parsed.name)
            return
        source = parsed.source
        assert_json([source, identity(source), spell_with_path(source)])
        assert PASSWORD not in json.dumps([source, parsed.ref])
        assert ".." not in source.get("path", "").split("/")
        assert not source.get("path", "").startswith("/")
        assert (source["location"] + (parsed.ref or "")).isprintable()


def address(choose: Choices) -> None:
    """The host that is checked must be the host that a client would contact."""
    url = choose.pick(["", *ADDRESS[:5]]) + choose.text(ADDRESS)
    assert not re.search("[\0-\x1f\x7f\u202e\ud800-\udfff]", text.visible(url))
    with refusable():
        parsed = addresses.parse_address(url)
        addresses.grant(url), addresses.split_signature(url), repository_key(url)
        assert not parsed.host.startswith("-") and not parsed.login.startswith("-")
        if parsed.scheme not in ("http", "https"):
            return
        plain = addresses.split_login(url)[0]
        assert addresses.parse_address(plain)[:4] == parsed._replace(login="")[:4]
        try:
            hosts = {urlsplit(plain).hostname, httpx.URL(plain).host.lower()}
        except (ValueError, httpx.InvalidURL):
            return
        assert hosts == {parsed.host}


YAML = (
    *("name", "description", ": ", ": ", "\n", "\n", "  ", "\t", "- ", "&a ", "*a", "!!x ", "---", "...", "? ", "<<"),
    *("[", "]", "{", "}", ", ", '"', "'", "|", ">", " #", "%", "@", "`", "\\", "\\ud800", "\\U99999999", "null", "x"),
)


def frontmatter(choose: Choices) -> None:
    parsed = parse_markdown(encoded(f"---\n{choose.text(YAML, 30)}\n---\nBody.\n"))
    assert_json(parsed)
    assert parsed.body.endswith("Body.\n")

    # However broken its neighbours are, a limit is read as written or known to be unread.
    before, after = (choose.text(YAML, 10).replace("---", "") for _ in range(2))
    limited = parse_markdown(encoded(f"---\n{before}\ntools: Read\nmodel: m\n{after}\n---\nBody.\n"))
    assert limited.fields.get("tools") == "Read" or "tools" in limited.unread

    # What people write without quotes must be read as they wrote it.
    pieces = choose.some(lambda: choose.pick(["word", " ", "[a]", "{b}", "*", "`c`", '"', "'", "\\", "é", ": "]), 8)
    value = f"Use when: {''.join(pieces)}."
    assert parse_markdown(f"---\nname: x\ndescription: {value}\n---\n".encode()).fields == {
        "name": "x",
        "description": value,
    }


NPMRC = (
    *("registry", "=", "=", "\n", "\n", "//git.test/", ":_authToken", ":_auth", ":username", ":_password", "${SET}"),
    *("${UNSET}", "${UNSET?}", "${", "}", "\\", '"', "'", ";", "#", "[", " ", "eA==", "@acme:", "/"),
)


def npmrc(choose: Choices) -> None:
    """A token reaches only the host and path that it was set for."""
    settings = NpmSettings()
    settings.values = parse_npmrc(
        "//private.test/team/:_authToken=${TOKEN}\n" + choose.text(NPMRC, 30), {"TOKEN": PASSWORD, "SET": "\\1"}
    )
    assert settings.login("https://private.test/team/notes") == Login(f"Bearer {PASSWORD}")
    url = "https://" + choose.text(["private.test", "private.test/team", "/team", "/team/", *ADDRESS[6:]])
    with refusable():
        if settings.login(url) == Login(f"Bearer {PASSWORD}"):
            parsed = addresses.parse_address(url)
            assert parsed.origin == ("https", "private.test", 443) and parsed.path.startswith("/team/")


VERSION = ("1", "2", "10", "0", ".", ".", "1.2.3", "1.0.0-", "v", "-", "rc", "+", "notes", "--v", "@", "/", "a1", "!")
RANGE = ("^", "~", ">=", "<", "=", " ", " - ", " || ", "*", "x", ".", "1", "2", "1.2", "1.2.3", "-rc.1", "v", "+")


def tags_and_ranges(choose: Choices) -> None:
    tags = choose.some(lambda: choose.text(VERSION), 5)
    with refusable():
        latest = versions.latest_tag(tags, lambda: ["notes"], whole := choose.rarely(2))
        assert latest in (None, *tags)
        assert latest == versions.latest_tag(tags[::-1], lambda: ["notes"], whole)
    if versions.is_range(spelling := choose.text(RANGE)):
        assert versions.highest([*tags, "1.2.3", "2.0.0-rc.1"], [spelling]) in (None, *tags, "1.2.3", "2.0.0-rc.1")

    def release() -> tuple[bool, tuple[int, ...]]:
        return not choose.rarely(3), tuple(choose.pick([1, 2, 9, 10]) for _ in range(3))

    spelled = {r: ".".join(map(str, r[1])) + ("" if r[0] else "-rc.1") for r in (release(), *choose.some(release, 5))}
    assert versions.latest_tag([f"v{v}" for v in spelled.values()], list, True) == f"v{spelled[max(spelled)]}"
    floor = release()[1]
    fitting = [r for r in spelled if r[0] and r[1][0] == floor[0] and r[1] >= floor]
    caret = "^" + ".".join(map(str, floor))
    assert versions.highest(spelled.values(), [caret]) == (spelled[max(fitting)] if fitting else None)
