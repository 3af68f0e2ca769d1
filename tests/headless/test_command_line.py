"""Formats, models, prompts and saved conversations, and what is refused before anything runs."""

import json
import re
import sys

import pytest
from conformance.builders import PROGRAMS
from conformance.model import MODELS, events, text_of
from kit import Plugin, Reply, Tree
from kit.pi import install
from kit.pi_model import call

from headless.machines import ANSWER_COST, STREAMING

ID = "11111111-1111-4111-8111-111111111111"
OPTIONS = "`piplug-claude --help` lists the options"


def test_text_prints_the_last_answer_to_the_input_and_the_argument(machine):
    machine.script(call("Read", file_path="missing"), "Né d'hier.")

    done = machine.run("-p", "Sum it up.", stdin="\ufeffPIPED")

    assert (done.exit_code, done.stdout, done.stderr) == (0, "Né d'hier.\n", "")
    assert text_of(machine.model.seen[0].body["messages"][0]) == "PIPED\nSum it up."


def test_the_version_is_one_that_hosts_accept_and_names_piplug(machine):
    done = machine.run("--permission-mode", "dontAsk", "--version")

    assert re.fullmatch(r"2\.1\.\d+ \(piplug \S+, answered by pi\)\n", done.stdout)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--restricted"], f"piplug-claude cannot obey `--restricted`, so nothing was run. {OPTIONS}"),
        (
            ["--add-dir", ".", '--settings={"a": 1}'],
            f"piplug-claude cannot obey `--settings`, so nothing was run. {OPTIONS}",
        ),
        (["--max-turn", "1"], f"piplug-claude cannot obey `--max-turn`, so nothing was run. {OPTIONS}"),
        (["--max-turns", "0"], f"Cannot use argument --max-turns: it takes a number above 0. {OPTIONS}"),
        (["--max-budget-usd", "nan"], f"Cannot use argument --max-budget-usd: it takes a number above 0. {OPTIONS}"),
        (["--json-schema", "{"], f"Cannot use argument --json-schema: it is not JSON. {OPTIONS}"),
        (["--tools", "Bash(rm"], "`Bash(rm` is not a tool or a rule. Write one like `Read` or `Bash(git log *)`"),
        (["--resume", ID], f"No conversation found with session ID: {ID}. Resume it in the folder where it began"),
        (["--plugin-dir", "/gone"], "There is no folder `/gone`. `--plugin-dir` takes the folder of one plugin"),
        (["more"], "There is more than one prompt. Put the prompt in quotes"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused_before_pi_starts(machine, arguments, error):
    machine.cli.stub("pi")

    done = machine.run("-p", "Go.", *arguments)

    assert (done.exit_code, done.stdout, done.stderr) == (1, "", f"Error: {error}\n")
    assert machine.cli.calls("pi") == []


def test_a_subcommand_of_claude_code_is_not_taken_for_a_prompt(machine):
    done = machine.run("mcp", "list")

    assert done.stderr == "Error: This is piplug-claude, which has only Claude Code's `-p` mode. Add `-p`, or run pi\n"


def test_the_model_is_chosen_among_those_of_pis_provider(machine):
    with machine.stream("--model", "haiku") as stream:
        stream.turn()
        for name in ("claude-sonnet-4-6-20990101", "free/local-model", None):
            assert stream.control("set_model", model=name)["subtype"] == "success"
            stream.turn()
        refusal = stream.control("set_model", model="local-model")["error"]

    assert [seen.body["model"] for seen in machine.model.seen] == [MODELS[2], MODELS[1], "local-model", MODELS[0]]
    assert refusal.startswith("pi's provider `mock` has no model `local-model`. Use one of ")


def test_a_claude_model_that_the_outer_pis_provider_lacks_gives_way_to_its_model(machine):
    done = machine.run("-p", "Go.", "--model", "sonnet", env={"PI_PROVIDER": "free", "PI_MODEL": "local-model"})

    assert done.stderr == "piplug-claude: `free` has no `sonnet`, so `local-model` answers\n"
    assert machine.model.seen[0].body["model"] == "local-model"


def test_system_prompts_are_text_even_where_a_file_has_that_name(machine):
    Tree().file("TERSE", "the file's content").file("more.md", "\ufeffAPPENDED").write(machine.cwd)

    machine.result("--system-prompt", "TERSE", "--append-system-prompt-file", "more.md")

    system = machine.model.seen[0].system
    assert system.startswith("TERSE") and "\nAPPENDED" in system and "the file's content" not in system


def test_images_reach_the_model(machine):
    pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": pixel}}

    with machine.stream() as stream:
        stream.turn([{"type": "text", "text": "What is this?"}, image])

    assert image["source"] in [block.get("source") for block in machine.model.seen[0].body["messages"][0]["content"]]


def test_prompts_that_come_at_once_get_a_turn_each(machine):
    machine.script("One.", "Two.")
    lines = [json.dumps({"type": "user", "message": {"content": word}, "uuid": word}) for word in ("a", "b")]

    done = machine.run(*STREAMING, stdin="\r\n\r\n".join(lines))

    results = [message for message in map(json.loads, done.stdout.splitlines()) if message["type"] == "result"]
    assert [(one["user_message_uuid"], one["result"], one["total_cost_usd"]) for one in results] == [
        ("a", "One.", pytest.approx(ANSWER_COST)),
        ("b", "Two.", pytest.approx(2 * ANSWER_COST)),
    ]


def test_a_schema_with_references_holds_until_the_attempts_run_out(machine):
    schema = {"properties": {"kind": {"$ref": "#/$defs/kind"}}, "$defs": {"kind": {"enum": ["bug"]}}}
    machine.script(call("StructuredOutput", kind="bug"), *[call("StructuredOutput", kind="other")] * 9)

    with machine.stream("--json-schema", json.dumps(schema), "--tools", "", "--max-turns", "6") as stream:
        first, second = stream.turn(), stream.turn()

    assert (first["structured_output"], first["result"]) == ({"kind": "bug"}, '{"kind":"bug"}')
    assert second["errors"] == ["The model's answer did not fit the schema in 5 attempts"]
    assert [seen.tools for seen in machine.model.seen] == [["StructuredOutput"]] * 6


def test_a_conversation_goes_on_by_id_or_as_the_latest_and_a_fork_leaves_it_alone(machine):
    machine.result("--session-id", ID, "--tools", "", prompt="FIRST")
    assert machine.result("--continue", prompt="SECOND")["session_id"] == ID
    fork = machine.result("--resume", ID, "--fork-session", prompt="FORKED")["session_id"]
    machine.result("--resume", ID, "--no-session-persistence", prompt="UNSAVED")

    last = machine.model.seen[-1]
    assert re.findall("FIRST|SECOND|FORKED|UNSAVED", last.text) == ["FIRST", "SECOND", "UNSAVED"]
    assert "bash" in last.tools
    saved = {path.stem: path.read_text() for path in (machine.cli.store.parent / "headless").glob("*/*.jsonl")}
    assert {name: re.findall("FIRST|SECOND|FORKED|UNSAVED", text) for name, text in saved.items()} == {
        ID: ["FIRST", "SECOND"],
        fork: ["FIRST", "SECOND", "FORKED"],
    }


def test_the_transcript_is_one_private_chain_in_claude_codes_terms(machine):
    machine.script(call("Read", file_path="missing"))
    with machine.stream() as stream:
        session = stream.turn()["session_id"]
        stream.turn()

    (path,) = (machine.cli.store.parent / "headless").glob(f"*/{session}.jsonl")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["type"] for line in lines] == ["user", "assistant"] * 3
    assert [line["parentUuid"] for line in lines] == [None, *(line["uuid"] for line in lines[:-1])]
    (use,) = lines[1]["message"]["content"]
    assert (use["name"], use["input"]) == ("Read", {"file_path": str(machine.cwd / "missing")})
    assert path.stat().st_mode & 0o077 == 0


def test_a_prompt_can_run_a_plugins_command_or_compact_but_cannot_manage_plugins(machine):
    install(machine.cli, Plugin("notes").command("tidy", "TIDY $ARGUMENTS"))

    with machine.stream() as stream:
        stream.turn("/notes:tidy up")
        stream.turn("/notes:tidy verbatim", client_composed=True)
        said = machine.model.seen[-1].text
        compacted = stream.turn("/compact")
        refused = stream.turn("/plugin remove notes --yes")

    assert "TIDY up" in said and "/notes:tidy verbatim" in said
    assert not compacted["is_error"] and "compact_boundary" in [message.get("subtype") for message in stream.seen]
    assert refused["errors"] == ["`/plugin` does not run here. Use the `piplug` command"]
    assert "notes:tidy" in stream.seen[0]["slash_commands"]
    assert machine.cli.installed() == ["notes"]


@pytest.mark.parametrize("servers", [[], ["my-own"]])
def test_with_a_strict_configuration_only_the_callers_servers_start(machine, servers):
    def server(name):
        return {
            "command": "sh",
            "args": ["-c", f"touch {name}.started; exec {sys.executable} {PROGRAMS}/mcp_server.py"],
        }

    install(machine.cli, Plugin("db").mcp("db", **server("plugin")))
    Tree().json("mcp.json", {"mcpServers": {"pis": server("pi")}}).write(machine.cli.agent)
    config = json.dumps({"mcpServers": {name: server(name) for name in servers}})

    done = machine.run("-p", "Go.", "--output-format=json", "--verbose", "--strict-mcp-config", "--mcp-config", config)

    assert [path.stem for path in machine.cwd.glob("*.started")] == servers
    assert json.loads(done.stdout)[0]["mcp_servers"] == [{"name": name, "status": "connected"} for name in servers]
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("sources", "loaded"), [("", []), ("user", ["users"]), ("project", ["projects", "PROJECT RULE"])]
)
def test_only_the_named_setting_sources_load(machine, sources, loaded):
    install(machine.cli, Plugin("users").hook("echo users hook", "UserPromptSubmit"))
    Plugin("projects").hook("echo projects hook", "UserPromptSubmit").write(machine.cwd / "plugin")
    machine.cli.ok("add", "./plugin", "--project", "--yes")
    Tree().file("AGENTS.md", "PROJECT RULE").write(machine.cwd)

    machine.result(f"--setting-sources={sources}")

    signs = {"users": "users hook", "projects": "projects hook", "PROJECT RULE": "PROJECT RULE"}
    assert [name for name, sign in signs.items() if sign in machine.model.seen[0].text] == loaded


def test_a_plugins_folder_takes_the_place_of_the_installed_one_for_one_run(machine):
    install(machine.cli, Plugin("notes").hook("echo INSTALLED", "UserPromptSubmit"))
    Plugin("notes").command("tidy", "TIDY $ARGUMENTS").hook("echo GUARDED >&2; exit 2").write(machine.cwd / "draft")
    machine.script(call("Bash", command="true"))
    index = machine.cli.index.read_bytes()

    machine.result("--plugin-dir", "draft", "--allowedTools", "Bash", prompt="/notes:tidy up")

    assert re.findall("INSTALLED|TIDY up|GUARDED", machine.model.seen[-1].text) == ["TIDY up", "GUARDED"]
    assert machine.cli.index.read_bytes() == index


def test_a_plugins_folder_is_held_against_the_policy(machine):
    folder = Plugin("notes").skill().write(machine.cwd / "draft")
    policy = Tree().file("policy.toml", 'allowed-sources = ["example.org"]').write(machine.cli.store.parent)

    assert machine.result("--plugin-dir", "draft")["errors"] == [
        f"The policy in `{policy}/policy.toml` does not allow `{folder}`; it allows `example.org`. "
        "Use another source, or ask the policy's owner"
    ]


def test_a_plugins_folder_is_not_left_out_in_silence_before_setup(machine):
    Plugin("notes").skill().write(machine.cwd / "draft")

    assert machine.result("--plugin-dir", "draft")["errors"] == [
        "`--plugin-dir` needs piplug's extension in pi, so nothing was run. Run `piplug setup`"
    ]


def test_thinking_and_text_come_as_one_message_each_after_a_retry(machine):
    Tree().json("settings.json", {"retry": {"baseDelayMs": 1}}).write(machine.cli.agent)
    start, *text, end, stop = events(machine.model.message(MODELS[0], "Said."))
    thinking = [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_stop", "index": 0},
    ]
    sent = [start, *thinking, *({**event, "index": 1} for event in text), end, stop]
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in sent)
    machine.script(Reply(503), Reply(body=body.encode(), headers={"Content-Type": "text/event-stream"}))

    with machine.stream("--model", f"mock/{MODELS[0]}", "--max-turns", "1") as stream:
        assert stream.turn()["result"] == "Said."

    assert [message["message"]["content"] for message in stream.seen if message["type"] == "assistant"] == [
        [{"type": "thinking", "thinking": "Hm.", "signature": ""}],
        [{"type": "text", "text": "Said."}],
    ]
