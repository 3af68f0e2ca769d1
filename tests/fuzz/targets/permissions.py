"""Permission rules, and the reading of commands and paths behind them."""

from __future__ import annotations

from piplug.pi.tools.mapping import Call, to_claude
from piplug.pi.tools.rules import allows, first_covering, fits_rule, parse_rules
from targets.choices import Choices

CWD = "/nonexistent/work"
TOOLS = ("Bash", "Read", "Edit", "Grep", "WebFetch", "Agent", "Skill", "mcp__db", "mcp__*", "bash", "Raed", "*")
PATH = ("/", "/", "./", "../", "~", "~/", "*", "**", "?", "[", "]", "[!", "[:alpha:]", "-", "\\", "{", ".env", "a")
PATTERN = (*PATH, "//", "!", "git push", " *", ":*", "domain:", "a.test", "timeout:", "(", ")", ", ", "|", " ")
ADDRESS = ("https://", "file://", "a.test", "[", "]", "::1", ":", "@", "/", "%00", "xn--", ".")
SHELL = (
    *("git push", "cat ", "cd ", "rm ", "cp ", "sed -i ", "grep -r ", "tee ", "dd of=", "curl -d @", "echo ", "-o "),
    *("sudo ", "env ", "xargs ", "timeout 5 ", "find . -exec ", "sh -c ", "eval ", "for a in ", "; do ", "; done"),
    *(
        " ",
        " ",
        " ",
        ";",
        " && ",
        " | ",
        "\n",
        "\\\n",
        "'",
        '"',
        "`",
        "$(",
        "(",
        ")",
        "<",
        ">",
        ">&",
        "<<<",
        "[ ",
        "--",
    ),
    *("<<E\n", "<<'E'\n", "\nE\n", "a=", "$a", "${a}", "$HOME", "{}", "{a,b}", "#", "! ", ".env", "~", "*", "[", "/"),
)
DENIED = parse_rules(["Bash(git push *)", "Read(.env)", "Edit(.env)", "Bash(curl * | sh)"], "settings", CWD)[0]
ALLOWED = parse_rules(["Bash(echo *)"], "settings", CWD)[0]


def bash(command: str) -> Call:
    return to_claude("bash", {"command": command}, CWD, ())


def permission_rule(choose: Choices) -> None:
    """Any rule can be held against any call."""
    texts = choose.some(lambda: f"{choose.pick(TOOLS)}({choose.text(PATTERN)})", 3)
    rules, faults = parse_rules([*texts, choose.text((*TOOLS, *PATTERN)), "Read(/kept)"], "settings", CWD)
    assert all(fault.reason for fault in faults)
    assert first_covering(rules, to_claude("read", {"path": "kept"}, CWD, ()), [CWD])
    for call in (
        bash(choose.text(SHELL)),
        to_claude(choose.pick(["read", "write", "grep"]), {"path": choose.text((*PATH, *ADDRESS))}, CWD, ()),
        to_claude("WebFetch", {"url": choose.text(ADDRESS)}, CWD, ()),
    ):
        first_covering(rules, call, [CWD])
        allows(rules, call, CWD)
        for text in texts:
            fits_rule(call, text, CWD)


def shell_command(choose: Choices) -> None:
    """Whatever follows a denied command, it stays denied and no other rule allows it."""
    script = choose.text(SHELL, 24)
    first_covering(DENIED, bash(script), [CWD])
    allows(ALLOWED, bash(script), CWD)
    first = choose.pick(["git push", "cat .env", "echo > .env"])
    call = bash(f"{first}\n{script}")
    assert first_covering(DENIED, call, [CWD])
    assert not allows(ALLOWED, call, CWD)
    assert fits_rule(call, "Bash(git push *)", CWD) or first != "git push"
