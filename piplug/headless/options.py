"""Claude Code's headless command line. An option that is not known here is refused, since it may be a limit."""

import argparse
import math
import os
import re
from collections.abc import Mapping, Sequence
from itertools import filterfalse, takewhile
from typing import NoReturn

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.util.documents import parse_json, parse_object, read_file
from piplug.version import __version__

MODES = ("default", "manual", "acceptEdits", "plan", "dontAsk", "bypassPermissions")
SOURCES = ("user", "project", "local")
_FORMATS = ("text", "json", "stream-json")
_HELP = "`piplug-claude --help` lists the options"
# The tokens that pi gives each level by default.
_THINKING_BUDGETS = {"high": 16384, "medium": 8192, "low": 2048, "minimal": 1024, "off": 0}
# None of these limits anything, and pi has nothing that they could change.
_IDLE_SWITCHES = (
    "--include-hook-events",
    "--exclude-dynamic-system-prompt-sections",
    "--no-chrome",
    "--debug-to-stderr",
)
_IDLE_OPTIONS = ("--fallback-model", "--betas", "--thinking-display", "--debug-file")


class Options(argparse.Namespace):
    prompt: str | None
    print: bool
    input_format: str
    output_format: str
    verbose: bool
    include_partial_messages: bool
    replay_user_messages: bool
    json_schema: Mapping[str, object] | None
    model: str | None
    effort: str | None
    thinking: str | None
    max_thinking_tokens: int | None
    system_prompt: str | None
    append_system_prompt: str | None
    max_turns: int | None
    max_budget_usd: float | None
    tools: list[str] | None
    allowed_tools: list[str]
    disallowed_tools: list[str]
    permission_mode: str
    allow_dangerously_skip_permissions: bool
    permission_prompt_tool: str | None
    add_dir: list[str]
    disable_slash_commands: bool
    mcp_config: list[Mapping[str, object]]
    strict_mcp_config: bool
    setting_sources: list[str]
    bare: bool
    plugin_dir: list[str]
    resume: str | None
    continues: bool
    fork_session: bool
    session_id: str | None
    no_session_persistence: bool

    @property
    def thinking_level(self) -> str | None:
        """As pi names it. `None` leaves pi's own."""
        if self.thinking == "disabled":
            return "off"
        if (most := self.max_thinking_tokens) is not None:
            fitting = [level for level, tokens in _THINKING_BUDGETS.items() if tokens <= most]
            return self.effort if self.effort in fitting else fitting[0]
        return self.effort


class _Parser(argparse.ArgumentParser):
    """click has no option that takes any number of values, as `--allowedTools Read Edit` does."""

    def knows(self, name: str) -> bool:
        return name in self._option_string_actions

    def error(self, message: str) -> NoReturn:
        raise PiplugError("usage", f"Cannot use {message}", _HELP)


def output_format(arguments: Sequence[str]) -> str:
    """The format for an error, which the rest of the command line may be the cause of."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--output-format", nargs="?")
    chosen = parser.parse_known_args(arguments)[0].output_format
    return str(chosen) if chosen in _FORMATS else "text"


def parse(arguments: Sequence[str]) -> Options:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments, Options())
    # argparse takes an unknown `--name=a b` for a plain word, because of its space.
    before_prompt = takewhile(lambda word: word != "--", arguments)
    named = [found[1] for word in before_prompt if (found := re.match(r"(--[\w-]+)=", word))]
    if unknown := [*filterfalse(parser.knows, named), *(word for word in rest if word.startswith("-"))]:
        raise PiplugError("usage", f"piplug-claude cannot obey `{unknown[0]}`, so nothing was run", _HELP)
    if not options.print and options.output_format == "text":
        raise PiplugError(
            "usage", "This is piplug-claude, which has only Claude Code's `-p` mode", "Add `-p`, or run pi"
        )
    if rest:
        raise PiplugError("usage", "There is more than one prompt", "Put the prompt in quotes")
    if options.input_format == "stream-json" and (options.output_format != "stream-json" or options.prompt):
        message = "`--input-format stream-json` takes its prompts from the input, and answers in that format"
        raise PiplugError("usage", message, "Add `--output-format stream-json`, and give no prompt as an argument")
    if options.permission_prompt_tool and options.input_format != "stream-json":
        raise PiplugError("usage", "Nothing could answer a permission request", "Add `--input-format stream-json`")
    if options.session_id and (options.resume or options.continues) and not options.fork_session:
        raise PiplugError("usage", "A conversation that goes on keeps its id", "Add `--fork-session` for a new one")
    options.allowed_tools = _rules(options.allowed_tools)
    options.disallowed_tools = _rules(options.disallowed_tools)
    options.tools = None if options.tools in (None, ["default"]) else _rules(options.tools or ())
    if options.bare:
        options.setting_sources, options.strict_mcp_config = [], True
    _check_sources(options.setting_sources)
    return options


def _parser() -> _Parser:
    about = "Claude Code's headless command line, answered by pi."
    parser = _Parser("piplug-claude", usage="%(prog)s -p [PROMPT] [OPTIONS]", description=about, allow_abbrev=False)
    add = parser.add_argument

    def switch(*names: str, help: str) -> None:
        add(*names, action="store_true", help=help)

    def many(*names: str, metavar: str, help: str) -> None:
        add(*names, action="extend", nargs="+", default=[], metavar=metavar, help=help)

    add("prompt", nargs="?", help="It follows whatever is on standard input")
    add("-v", "--version", action="version", version=f"{wire.VERSION} ({wire.OWN_NAME} {__version__}, answered by pi)")
    switch("-p", "--print", help="Answer and exit")
    add("--input-format", choices=("text", "stream-json"), default="text")
    add("--output-format", choices=_FORMATS, default="text")
    switch("--verbose", help="With `json`, print every message")
    switch("--include-partial-messages", help="Stream each answer as it is written")
    switch("--replay-user-messages", help="Repeat each prompt as its turn begins")
    add("--json-schema", type=_schema, metavar="SCHEMA", help="The form of the answer")

    add("--model", help="One of pi's, as ID or PROVIDER/ID, or a name such as `sonnet`")
    add("--effort", choices=("low", "medium", "high", "xhigh", "max"))
    add("--thinking", choices=("adaptive", "enabled", "disabled"))
    add("--max-thinking-tokens", type=_count, metavar="N")
    for name in ("system-prompt", "append-system-prompt"):
        add(f"--{name}", metavar="TEXT")
        add(f"--{name}-file", dest=name.replace("-", "_"), type=_file_text, metavar="FILE")

    add("--max-turns", type=_positive_count, metavar="N", help="Answers of the model to one prompt")
    add("--max-budget-usd", type=_dollars, metavar="DOLLARS")
    add("--tools", action="extend", nargs="+", metavar="NAME", help="The only tools there are, besides those of MCP")
    many("--allowed-tools", "--allowedTools", metavar="RULE", help="Calls that run without a question")
    many("--disallowed-tools", "--disallowedTools", metavar="RULE", help="Calls that never run")
    add("--permission-mode", choices=MODES, default="default")
    add("--dangerously-skip-permissions", dest="permission_mode", action="store_const", const="bypassPermissions")
    switch("--allow-dangerously-skip-permissions", help="Let the caller switch to `bypassPermissions` later")
    add("--permission-prompt-tool", choices=("stdio",), help="Ask the caller about other calls")
    many("--add-dir", metavar="FOLDER", help="More working folders")
    switch("--disable-slash-commands", help="No skills or commands")

    add("--mcp-config", action="extend", nargs="+", default=[], type=_document, metavar="JSON|FILE")
    switch("--strict-mcp-config", help="No other MCP servers")
    add("--setting-sources", type=_sources, default=list(SOURCES), metavar="user,project,local")
    switch("--bare", help="No plugins, instruction files or other MCP servers")
    add("--plugin-dir", action="append", default=[], type=_real_path, metavar="FOLDER", help="A plugin for this run")

    add("-r", "--resume", type=_session_id, metavar="ID")
    add("-c", "--continue", dest="continues", action="store_true", help="Resume this folder's latest conversation")
    switch("--fork-session", help="Resume under a new id")
    add("--session-id", type=_session_id, metavar="UUID")
    switch("--no-session-persistence", help="Save nothing")

    add(*_IDLE_SWITCHES, dest="idle", action="store_true", help=argparse.SUPPRESS)
    add(*_IDLE_OPTIONS, dest="idle", help=argparse.SUPPRESS)
    add("-d", "--debug", dest="idle", nargs="?", help=argparse.SUPPRESS)
    return parser


def _rules(lists: Sequence[str]) -> list[str]:
    """Commas and spaces part the rules, except between parentheses."""
    rules = []
    for written in lists:
        depth, rule = 0, ""
        for character in f"{written},":
            depth += {"(": 1, ")": -1}.get(character, 0)
            if depth == 0 and (character == "," or character.isspace()):
                rules.append(rule)
                rule = ""
            else:
                rule += character
        if rule:
            rules.append(rule[:-1])
    for rule in filter(None, rules):
        if not re.fullmatch(r"[\w*.:-]+(\(.*\))?", rule, re.DOTALL) or rule.count("(") != rule.count(")"):
            raise PiplugError(
                "usage", f"`{rule}` is not a tool or a rule", "Write one like `Read` or `Bash(git log *)`"
            )
    return list(filter(None, rules))


def _count(written: str) -> int:
    if not written.isdecimal():
        raise argparse.ArgumentTypeError("it takes a whole number")
    return int(written)


def _positive_count(written: str) -> int:
    if not (number := _count(written)):
        raise argparse.ArgumentTypeError("it takes a number above 0")
    return number


def _dollars(written: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+(e-?\d+)?", written) or not 0 < float(written) < math.inf:
        raise argparse.ArgumentTypeError("it takes a number above 0")
    return float(written)


def _session_id(written: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", written.lower()):
        raise argparse.ArgumentTypeError("it takes a UUID, such as the `session_id` of a result")
    return written.lower()


def _sources(written: str) -> list[str]:
    sources = written.replace(",", " ").split()
    if set(sources).difference(SOURCES):
        raise argparse.ArgumentTypeError("it takes any of `user`, `project` and `local`")
    return sources


def _check_sources(sources: list[str]) -> None:
    """A project's settings load as one, which matters only if it has local ones."""
    if ("project" in sources) != ("local" in sources) and os.path.exists(".claude/settings.local.json"):
        message = "`--setting-sources` cannot part this project's local settings from its shared ones"
        raise PiplugError("usage", message, "Name both `project` and `local`, or neither")


def _real_path(written: str) -> str:
    if not written:
        raise argparse.ArgumentTypeError("it is empty")
    return os.path.realpath(os.path.expanduser(written))


def _read(path: str) -> bytes:
    try:
        return read_file(path)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"`{path}` cannot be read ({error.strerror})") from error


def _file_text(path: str) -> str:
    return _read(path).decode("utf-8-sig", errors="replace")


def _document(written: str) -> Mapping[str, object]:
    if written.lstrip().startswith("{"):
        return parse_object(os.fsencode(written), "--mcp-config", "usage")
    return parse_object(_read(written), written, "usage")


def _schema(written: str) -> Mapping[str, object]:
    try:
        schema = parse_json(os.fsencode(written), "--json-schema", "usage")
    except PiplugError as error:
        raise argparse.ArgumentTypeError("it is not JSON") from error
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise argparse.ArgumentTypeError("it must describe an object")
    return {"type": "object", **schema}
