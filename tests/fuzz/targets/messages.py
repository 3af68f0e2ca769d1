"""What other programs say: callers of `piplug-claude`, hooks, and the servers of channels."""

from __future__ import annotations

import io
import json
import re
from contextlib import chdir, redirect_stdout, suppress
from types import SimpleNamespace

from piplug.cli.hooks import _render_log
from piplug.headless import options, wire
from piplug.headless.prompts import Prompt
from piplug.model.events import EVENTS
from piplug.pi.hooks.answers import AnswerReader, background_seconds
from piplug.pi.inbox.channels import prompt_for
from piplug.pi.inbox.tap import is_pushed
from piplug.pi.runner import Finished
from piplug.store.hook_log import append_run, logged_runs
from piplug.store.layout import Layout
from targets.arguments import PLUGIN, SECRET
from targets.choices import Choices, assert_json, document, encoded, refusable, scratch
from targets.documents import keys_of

LINES = (
    wire.user_message([{"type": "text", "text": "Go."}, wire.image_block("image/png", "AA==")]),
    {"type": "control_request", "request_id": "1", "request": {"subtype": "set_model", "model": "x"}},
    wire.control_success("1", {"behavior": "allow"}),
    {"type": "result", "subtype": "success", "is_error": False},
)
OPTIONS = (
    *("-p", "-c", "-d", "-r", "--", "--bare", "--input-format", "--output-format", "--json-schema", "--max-turns"),
    *("--max-budget-usd", "--max-thinking-tokens", "--tools", "--allowedTools", "--disallowedTools", "--mcp-config"),
    *("--plugin-dir", "--setting-sources", "--system-prompt-file", "--session-id", "--permission-mode", "--other"),
)
VALUES = ("stream-json", "json", "Read", "Bash(", ")", ",", " ", "=", "-", "1", ".", "e", "~", "{", '"a":', "NaN", "}")
SPECIFIC = {"hookEventName": "PreToolUse", "additionalContext": "Hm.", "updatedInput": {"a": 1}, "watchPaths": ["a"]}
ADDED = [{"type": "addRules", "behavior": "deny", "rules": [{"toolName": "Bash", "ruleContent": "rm *"}]}]
ANSWERS = (
    {"continue": True, "systemMessage": "Hi", "hookSpecificOutput": SPECIFIC | {"permissionDecision": "allow"}},
    {"hookSpecificOutput": {"decision": {"behavior": "allow", "updatedPermissions": ADDED}}},
    {"async": True, "asyncTimeout": 5},
)
OUTPUT = ("{", "}", "\n", " ", '"decision"', ":", '"block"', "deny", "ask", "Traceback", ": line 1: ", "/", "\x1b[1m")
RUN = {"plugin": "notes", "event": "Stop", "command": "x", "outcome": "allowed", "exit": 0, "ms": 1, "failure": ""}
RUN |= {"time": 1, "session": "s", "tool": None}
PUSHED = {"content": "Hello", "meta": {"from": "a"}}
MARKUP = ("<", ">", '"', "&", "</channel>", " source=", "source", "\n", "a", SECRET)


def stream_json(choose: Choices) -> None:
    """A line that is taken can be passed on as it came."""
    line = document(choose.altered(choose.pick(LINES), [*keys_of(LINES)], ("user", "result", "text", "image")))
    with suppress(wire.MalformedLine), refusable():
        if message := wire.decode(choose.damaged(line) if choose.rarely() else line):
            assert_json(message)
            assert json.loads(wire.encode(message).decode()) == json.loads(json.dumps(message))
            if message["type"] == "user":
                assert_json(Prompt.of(message))


def headless_arguments(choose: Choices) -> None:
    def value() -> str:
        """Only what a command line can hold, and no path that leaves the scratch folder."""
        return re.sub("[\0/\ud800]", "", choose.text(VALUES, 4))

    pairs = choose.some(lambda: [choose.pick(OPTIONS), *choose.some(value, 1)], 3)
    arguments = ["-p", *(word for pair in pairs for word in (["=".join(pair)] if choose.rarely(4) else pair))]
    with scratch() as folder, chdir(folder), redirect_stdout(io.StringIO()), suppress(SystemExit):
        assert options.output_format(arguments) in ("text", "json", "stream-json")
        with refusable():
            parsed = options.parse(arguments)
            assert_json([vars(parsed), parsed.thinking_level])


def hook_answer(choose: Choices) -> None:
    """A guard's refusal holds, whatever else it prints and however it exits."""
    event = choose.pick(["PreToolUse", "PermissionRequest", choose.pick(list(EVENTS))])
    reader = AnswerReader(event, "The hook", PLUGIN.hide_secrets)
    answer = choose.altered(choose.pick(ANSWERS), [*keys_of(ANSWERS)], OUTPUT, 8)
    printed = choose.text(OUTPUT, 12) if choose.rarely(4) else document(answer).decode()
    done = Finished(choose.pick([0, 0, 1, 2, 127, -9, None]), printed, choose.text((*OUTPUT, SECRET)), choose.rarely())
    read = reader.from_process(done, 5, is_air=choose.rarely())
    assert_json([read, background_seconds(bytearray(encoded(printed)))])
    assert SECRET not in read.failure
    if isinstance(answer, dict) and event == "PreToolUse":
        refusal = choose.pick(["", "Checking\n"]) + document(answer | {"decision": "block"}).decode()
        read = reader.from_process(done._replace(stdout=refusal), 5, is_air=False)
        assert read.block or read.undecided


def hook_log(choose: Choices) -> None:
    """A damaged line hides no other, and whatever is read can be shown."""
    line = document(choose.altered(RUN, [*RUN], OUTPUT))
    with scratch() as folder:
        layout = Layout(str(folder))
        (folder / "pi-claude").mkdir()
        with open(layout.path("hooks.log"), "wb") as log:
            log.write(choose.damaged(line) if choose.rarely(2) else line)
        append_run(layout, RUN)
        runs = list(logged_runs(layout))
    assert runs[-1] == RUN
    assert_json(runs)
    list(_render_log({"runs": runs}, 80))


def channel_message(choose: Choices) -> None:
    """A sender's words can neither end the tag nor write its source."""
    params = choose.altered(PUSHED, ("content", "meta", *MARKUP), MARKUP, 4)
    line = document({"method": "notifications/claude/channel", "params": params})
    if not is_pushed(line := choose.damaged(line) if choose.rarely() else line):
        return
    session = SimpleNamespace(recall=lambda topic: [PLUGIN.name], warn=lambda host, message: None)
    pushed = {"server": "chat", "line": line.decode(errors="replace")}
    if prompt := prompt_for(session, None, {"chat": (PLUGIN, {"name": "chat"})}, pushed):
        assert re.fullmatch(r'<channel source="chat"( (?!source=)\w+="[^"<>\n]*")*>\n[^<>]*\n</channel>', prompt)
        assert SECRET.encode() not in prompt.encode()
