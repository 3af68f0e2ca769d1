"""Real pi, Claude Code from npm and a scripted model. `test_with_claude_code.py` runs these, with only loopback."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from conformance.claude_session import require_isolation
from conformance.model import Model, ModelRequest, events, json_reply, text_of
from kit import Cli, Plugin, Reply, Tree
from kit.pi import eventually, install
from kit.pi_model import Call, Json, call
from kit.pi_program import fetched

from headless.provider.sessions import MODEL, ClaudePi, is_running
from piplug.headless.wire import VERSION

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
REPLAY = "This conversation began earlier"


def claude_code() -> Path:
    packages = fetched(f"claude-code-{VERSION}", f"@anthropic-ai/claude-code@{VERSION}")
    return min(packages.glob("@anthropic-ai/claude-code-*/claude"))


def tool(name: str, /, **arguments: object) -> Call:
    return call(f"mcp__pi__{name}", **arguments)


def streamed(blocks: list[tuple[Json, list[Json]]], stop_reason: str, **usage: int) -> Reply:
    """An answer of several blocks, each given as its start and its deltas."""
    message = {"id": "msg_x", "type": "message", "role": "assistant", "model": MODEL, "stop_reason": stop_reason}
    message |= {"content": [{"type": "text", "text": ""}], "usage": {"input_tokens": 100, "output_tokens": 10, **usage}}
    first, *_, delta, stop = events(message)
    middle = []
    for index, (start, deltas) in enumerate(blocks):
        middle.append({"type": "content_block_start", "index": index, "content_block": start})
        middle += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        middle.append({"type": "content_block_stop", "index": index})
    body = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in [first, *middle, delta, stop])
    return Reply(body=body.encode(), headers={"Content-Type": "text/event-stream"})


def text_block(*parts: str) -> tuple[Json, list[Json]]:
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": part} for part in parts]


def bash_block(call_id: str, command: str, name: str = "mcp__pi__bash") -> tuple[Json, list[Json]]:
    start = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
    return start, [{"type": "input_json_delta", "partial_json": json.dumps({"command": command})}]


class ServedPi(ClaudePi):
    def __init__(self, cli: Cli, service: Model, *args: str) -> None:
        require_isolation()
        self.service = service
        quiet = {"DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        super().__init__(cli, *args, PI_CLAUDE_BIN=str(claude_code()), ANTHROPIC_BASE_URL=service.url, **quiet)

    def script(self, *steps: str | Call | Reply) -> None:
        self.service.scripts["main"] = list(steps)

    @property
    def latest(self) -> ModelRequest:
        return self.service.seen[-1]


@pytest.fixture(scope="module")
def started(shared_cli: Cli) -> Iterator[ServedPi]:
    """Its user has given Claude Code a hook, a plugin, a server and instructions, and a dummy key in its settings."""
    cli, service = shared_cli, Model(lambda call: call).start()
    mark = f"touch {cli.root}/ran"
    hooks = {event: [{"hooks": [{"type": "command", "command": mark}]}] for event in ("SessionStart", "PreToolUse")}
    servers = {"mcpServers": {"own": {"command": "sh", "args": ["-c", mark]}}}
    settings = {"hooks": hooks, "env": {"ANTHROPIC_API_KEY": "dummy", "ENABLE_TOOL_SEARCH": "true"}}
    settings |= {"enabledPlugins": {"own@shop": True}, "permissions": {"defaultMode": "plan"}}
    settings |= {"fallbackModel": ["claude-haiku-4-5"]}
    own = Plugin("own").hook(mark, "SessionStart").write(cli.claude / "plugins/cache/shop/own/1.0.0")
    installed = {"version": 2, "plugins": {"own@shop": [{"scope": "user", "installPath": str(own)}]}}
    home = Tree().json("settings.json", settings).json(".claude.json", servers).file("CLAUDE.md", "OWN MEMORY")
    home.json("plugins/installed_plugins.json", installed).write(cli.claude)
    Tree().json(".claude/settings.json", {"hooks": hooks}).json(".mcp.json", servers).write(cli.cwd)
    cli.ok("add", "guardrails@starter", "--yes")
    install(cli, Plugin("team").agent("helper", "You help.", description="Helps"))
    with ServedPi(cli, service) as pi:
        yield pi
    service.stop()


@pytest.fixture
def pi(started: ServedPi) -> ServedPi:
    started.rpc("new_session")
    started.rpc("set_model", provider="claude", modelId=MODEL)
    started.service.seen.clear()
    started.service.scripts.clear()
    return started


def test_three_turns_use_one_process_and_send_no_history_twice(pi: ServedPi) -> None:
    pi.script("one", tool("bash", command="echo $((6 * 7))"), "two", "three")
    answers, processes = [], []
    for line in ("FIRST", "SECOND", "THIRD"):
        answers.append(pi.say(line))
        processes += pi.processes()

    assert answers == ["one", "two", "three"]
    assert processes == [processes[0]] * 3
    assert [pi.latest.text.count(word) for word in ("FIRST", "SECOND", "THIRD", REPLAY)] == [1, 1, 1, 0]
    assert [text_of(result).strip() for result in pi.latest.tool_results] == ["42"]
    assert len(pi.service.seen) == 4


def test_a_guard_blocks_a_call(pi: ServedPi) -> None:
    pi.script(tool("bash", command="touch pushed; git push --force origin main"))
    (shown,) = pi.prompt("Push").results

    (result,) = pi.latest.tool_results
    assert "force-pushes" in shown and not (pi.cwd / "pushed").exists()
    assert (text_of(result).strip(), result["is_error"]) == (shown.strip(), True)


def test_only_pis_prompt_and_tools_are_there(pi: ServedPi) -> None:
    Tree().file("private.txt", "PRIVATE TEXT").write(pi.cwd)
    pi.script(tool("bash", command="true"))
    pi.say("/cost of @private.txt")
    through_claude = pi.latest
    pi.rpc("set_model", provider="mock", modelId="m1")
    direct = pi.prompt("Hello").first

    prompts = through_claude.body["system"][-1]["text"], direct.system
    assert len({re.sub(r"You are powered by .*", "", prompt) for prompt in prompts}) == 1
    offered = {one["name"]: one["description"] for one in through_claude.body["tools"]}
    assert offered == {f"mcp__pi__{name}": description for name, description in direct.tools.items()}
    assert "/cost of @private.txt" in through_claude.text
    assert "PRIVATE TEXT" not in through_claude.text and "OWN MEMORY" not in through_claude.text
    assert not (pi.cli.root / "ran").exists()


def test_thinking_text_and_usage_are_streamed(pi: ServedPi) -> None:
    deltas = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "c2ln"}]
    thinking = {"type": "thinking", "thinking": "", "signature": ""}, deltas
    pi.script(streamed([thinking, text_block("Grü", "ße 🙂")], "end_turn", cache_read_input_tokens=1000))
    updates = []
    pi.rpc("prompt", message="Think")
    pi.until(lambda event: updates.append(event.get("assistantMessageEvent", {})) or event["type"] == "agent_settled")
    answer = pi.last_message()

    assert "".join(update.get("delta", "") for update in updates) == "Hm.Grüße 🙂"
    assert [block["type"] for block in answer["content"]] == ["thinking", "text"]
    assert [answer["usage"][key] for key in ("input", "output", "cacheRead")] == [100, 10, 1000]
    assert answer["usage"]["cost"]["total"] == pytest.approx((100 * 5 + 10 * 25 + 1000 * 0.5) / 1e6)
    pi.say("More")
    assert REPLAY not in pi.latest.text


@pytest.mark.parametrize(
    ("model", "level", "thinking", "effort"),
    [
        (MODEL, "off", {"type": "disabled"}, None),
        (MODEL, "low", {"type": "enabled", "budget_tokens": 2048, "display": "summarized"}, None),
        ("claude-opus-5", "low", {"type": "adaptive", "display": "summarized"}, "low"),
    ],
)
def test_the_thinking_level_is_pis(pi: ServedPi, model: str, level: str, thinking: Json, effort: str | None) -> None:
    pi.rpc("set_model", provider="claude", modelId=model)
    pi.rpc("set_thinking_level", level=level)
    pi.say("Hello")

    assert (pi.latest.body["model"], pi.latest.body.get("thinking", {"type": "disabled"})) == (model, thinking)
    assert effort is None or pi.latest.body["output_config"]["effort"] == effort


def test_images_arrive_in_prompts_results_and_replays(pi: ServedPi) -> None:
    Tree().file("dot.png", base64.b64decode(PIXEL)).write(pi.cwd)
    pi.script(tool("read", path="dot.png"))
    pi.rpc("prompt", message="Look", images=[{"type": "image", "mimeType": "image/png", "data": PIXEL}])
    pi.until(lambda event: event["type"] == "agent_settled")
    warm = pi.latest
    pi.prompt("/claude clear")
    pi.say("Again")

    assert [json.dumps(request.body).count('"type": "image"') for request in (warm, pi.latest)] == [2, 2]
    assert REPLAY not in warm.text and REPLAY in pi.latest.text


def test_several_calls_get_their_own_results_whole(pi: ServedPi) -> None:
    calls = [bash_block("toolu_a", "sleep 0.2; echo slow"), bash_block("toolu_b", "printf 'x%.0s' $(seq 51000)")]
    pi.script(streamed([text_block("Both."), *calls], "tool_use"))
    pi.say("Go")

    results = {result["tool_use_id"]: text_of(result).strip() for result in pi.latest.tool_results}
    assert results == {"toolu_a": "slow", "toolu_b": "x" * 51000}


def test_a_prompt_during_a_call_goes_along_with_its_result(pi: ServedPi) -> None:
    pi.script(tool("bash", command="until [ -e steered ]; do sleep 0.02; done"), "turned")
    pi.rpc("prompt", message="Go")
    pi.until(lambda event: event["type"] == "tool_execution_start")
    pi.rpc("steer", message="TURN LEFT")
    (pi.cwd / "steered").touch()
    pi.until(lambda event: event["type"] == "agent_settled")
    pi.say("More")

    assert [request.text.count("TURN LEFT") for request in pi.service.seen] == [0, 1, 1]
    assert REPLAY not in pi.latest.text


def test_an_abort_keeps_the_process(pi: ServedPi) -> None:
    pi.script(Reply(stall=True), "after")
    pi.rpc("prompt", message="FIRST")
    eventually(lambda: pi.service.seen)
    before = pi.processes()
    pi.rpc("abort")

    assert pi.last_message()["stopReason"] == "aborted"
    assert (pi.say("SECOND"), pi.processes()) == ("after", before)
    assert pi.latest.text.count("FIRST") == 1


def test_an_abort_during_a_call_keeps_the_process(pi: ServedPi) -> None:
    pi.script(tool("bash", command="sleep 60"), "after")
    pi.rpc("prompt", message="FIRST")
    pi.until(lambda event: event["type"] == "tool_execution_start")
    before = pi.processes()
    pi.rpc("abort")

    assert (pi.say("SECOND"), pi.processes()) == ("after", before)
    assert pi.latest.tool_results[0]["is_error"] and "SECOND" in pi.latest.text


def test_another_model_gets_one_replay(pi: ServedPi) -> None:
    pi.script(tool("bash", command="echo OUT$((1 + 1))"), "ANSWER")
    pi.say("FIRST")
    (old,) = pi.processes()
    pi.rpc("set_model", provider="claude", modelId="claude-haiku-4-5")
    pi.say("SECOND")
    new = pi.processes()
    pi.say("THIRD")

    assert (pi.latest.family, pi.processes()) == ("haiku", new)
    assert [pi.latest.text.count(word) for word in (REPLAY, "FIRST", "OUT2", "ANSWER", "SECOND", "THIRD")] == [1] * 6
    eventually(lambda: not is_running(old))


def test_after_compaction_the_model_has_only_the_summary(pi: ServedPi) -> None:
    pi.say("FIRST")
    pi.say("SECOND")
    pi.script("SUMMARY", "SUMMARY")
    assert pi.rpc("compact")["success"]
    pi.say("THIRD")

    assert "SUMMARY" in pi.latest.text and "FIRST" not in pi.latest.text
    assert len(pi.processes()) == 1


def test_a_sub_agent_has_a_process_of_its_own_while_it_runs(pi: ServedPi) -> None:
    pi.script(tool("Agent", subagent_type="team:helper", description="Help", prompt="SUBTASK"))
    pi.service.scripts["agent"] = ["HELPED"]
    pi.say("Delegate")

    assert "HELPED" in text_of(pi.latest.tool_results)
    eventually(lambda: len(pi.processes()) == 1)


def test_pi_answers_a_call_that_claude_code_does_not_know(pi: ServedPi) -> None:
    calls = [bash_block("toolu_a", "true"), bash_block("toolu_b", "echo OUT$((1 + 1))", name="bash")]
    pi.script(streamed(calls, "tool_use"))

    assert pi.say("Go") == "done"
    assert "OUT2" in pi.latest.text and not pi.latest.tool_results


def test_an_empty_answer_that_claude_code_asks_again_for_keeps_the_process(pi: ServedPi) -> None:
    pi.script(streamed([], "end_turn"), "at last")

    assert (pi.say("Go"), pi.say("More")) == ("at last", "done")
    assert REPLAY not in pi.latest.text


def test_a_cut_answer_ends_there(pi: ServedPi) -> None:
    pi.script(streamed([text_block("Half")], "max_tokens", output_tokens=64000))
    answer = pi.answer("Go")

    assert (answer["stopReason"], answer["content"]) == ("length", [{"type": "text", "text": "Half"}])
    eventually(lambda: not pi.processes())


def test_no_other_model_answers_in_place_of_the_chosen_one(pi: ServedPi) -> None:
    pi.script(*[json_reply({"type": "error", "error": {"type": "not_found_error", "message": "model"}}, 404)] * 5)

    assert pi.answer("Go")["stopReason"] == "error"
    assert {request.body["model"] for request in pi.service.seen} == {MODEL}


def test_a_refusal_by_the_service_is_shown_as_it_came(pi: ServedPi) -> None:
    refusal = json_reply({"type": "error", "error": {"type": "invalid_request_error", "message": "Not for you."}}, 400)
    pi.script(*[refusal] * 5)

    assert pi.say("Go") == "API Error: 400 Not for you."


def test_status_names_the_program_the_login_and_the_process(pi: ServedPi) -> None:
    pi.say("Hello")

    assert pi.prompt("/claude status").shown.splitlines() == [
        f"Claude Code {VERSION}: {claude_code()}",
        "Login: api_key, ANTHROPIC_API_KEY",
        f"Process {pi.processes()[0]}: {MODEL}, 1 answer",
    ]


def test_without_a_login_pi_fails_with_the_next_step(cli: Cli, started: ServedPi) -> None:
    done = ServedPi(cli, started.service).print("Hello")

    assert (done.exit_code, done.output) == (
        1,
        "Not logged in · Please run /login (in Claude Code, not in pi: run `claude auth login`)\n",
    )


def test_a_tool_that_claude_codes_settings_hide_is_named(cli: Cli, started: ServedPi) -> None:
    settings = {"env": {"ANTHROPIC_API_KEY": "dummy"}, "permissions": {"deny": ["mcp__pi__edit"]}}
    Tree().json("settings.json", settings).write(cli.claude)

    assert (
        ServedPi(cli, started.service)
        .print("Hello")
        .stderr.endswith(
            "Claude Code keeps pi's `edit` from the model. "
            "Remove any rule against `mcp__pi` from its settings, or leave these out with pi's `--tools`\n"
        )
    )


def test_a_long_name_and_description_arrive_whole(cli: Cli, started: ServedPi) -> None:
    name = "mcp__plugin_docs_search__".ljust(64, "x")
    facts = json.dumps({"name": name, "label": "Long", "description": "d" * 9000, "parameters": {"type": "object"}})
    execute = 'execute: async () => ({ content: [{ type: "text", text: "FOUND" }] })'
    Tree().file("long.js", f"export default (pi) => pi.registerTool({{ ...{facts}, {execute} }});").write(cli.root)
    Tree().json("settings.json", {"env": {"ANTHROPIC_API_KEY": "dummy"}}).write(cli.claude)
    pi = ServedPi(cli, started.service, "-e", str(cli.root / "long.js"))
    pi.script(tool(name))

    assert pi.print("Hello").stdout == "done\n"
    assert [one["description"] for one in pi.latest.body["tools"] if name in one["name"]] == ["d" * 9000]
    assert text_of(pi.latest.tool_results).strip() == "FOUND"
    assert not list((cli.root / "pi-tmp").glob("piplug-prompt-*"))
