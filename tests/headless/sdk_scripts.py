"""Conversations that the real Agent SDK holds with either command line, and the facts that are kept of them."""

import asyncio
import dataclasses
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    PermissionResultDeny,
    ResultError,
    query,
)
from conformance.model import FAILURE
from kit.pi import eventually
from kit.pi_model import Json, call

from headless.machines import Machine

SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
# The fields whose values are compared. Of any other, only the type is.
_VALUES = {"type", "subtype", "role", "is_error", "num_turns", "stop_reason", "terminal_reason", "name", "tool_name"}
_VALUES |= {"input_tokens", "output_tokens", "inputTokens", "outputTokens", "api_error_status", "error", "status"}
_WHOLE_VALUES = {"input", "tool_input", "structured_output", "total_cost_usd"}
# What these hold depends on the tools and commands that are installed.
_OPAQUE = {"tools", "commands", "slash_commands", "agents", "skills", "plugins", "models", "available_output_styles"}
_OPAQUE |= {"permission_suggestions", "data", "capabilities", "terminal_slash_commands"}
# Claude Code's own statistics, which would be most of the recording.
_OPAQUE |= {"subagent_stats", "model_usage_since_last_result", "tool_calls", "work_in_flight", "tool_result_meta"}

Options = Callable[..., ClaudeAgentOptions]


async def _query(options: ClaudeAgentOptions) -> list[object]:
    messages = []
    with suppress(ResultError):  # The result that it repeats is among the messages.
        async for message in query(prompt="Go.", options=options):
            messages.append(message)
    return messages


async def _turn(client: ClaudeSDKClient, prompt: str) -> list[object]:
    await client.query(prompt)
    return [message async for message in client.receive_response()]


async def tool_call(machine: Machine, options: Options) -> list[object]:
    machine.script(call("Bash", command="echo made | tee made"), "Finished.")
    messages = await _query(options(allowed_tools=["Bash"]))
    assert (machine.cwd / "made").read_text() == "made\n"
    assert messages[-1].result == "Finished."
    return messages


async def several_turns(machine: Machine, options: Options) -> list[object]:
    machine.script("One.", "Two.", "Three.")
    async with ClaudeSDKClient(options()) as client:
        messages = [message for word in ("FIRST", "SECOND", "THIRD") for message in await _turn(client, word)]
    assert all(word in machine.model.seen[-1].text for word in ("FIRST", "SECOND", "THIRD"))
    return messages


async def denial(machine: Machine, options: Options) -> list[object]:
    asked = []

    async def deny(tool: str, given: Json, _: object) -> PermissionResultDeny:
        asked.append((tool, given))
        return PermissionResultDeny(message="Not today.")

    machine.script(call("Bash", command="touch made"), "Finished.")
    async with ClaudeSDKClient(options(can_use_tool=deny)) as client:
        messages = await _turn(client, "Go.")
    assert asked == [("Bash", {"command": "touch made"})]
    assert "Not today." in machine.model.seen[-1].text
    assert not (machine.cwd / "made").exists()
    return messages


async def interrupt(machine: Machine, options: Options) -> list[object]:
    machine.script(call("Bash", command="touch began; tail -f /dev/null"), "Again.")
    async with ClaudeSDKClient(options(allowed_tools=["Bash"])) as client:
        await client.query("Go.")
        await asyncio.to_thread(eventually, (machine.cwd / "began").exists)
        await client.interrupt()
        messages = [message async for message in client.receive_response()]
        messages += await _turn(client, "Go on.")
    assert messages[-1].result == "Again."
    return messages


async def structured_output(machine: Machine, options: Options) -> list[object]:
    machine.script("Three.", call("StructuredOutput", count="many"), call("StructuredOutput", count=3))
    messages = await _query(options(output_format={"type": "json_schema", "schema": SCHEMA}))
    assert messages[-1].structured_output == {"count": 3}
    return messages


async def partial_messages(machine: Machine, options: Options) -> list[object]:
    machine.script("Finished.")
    return await _query(options(include_partial_messages=True))


async def turn_limit(machine: Machine, options: Options) -> list[object]:
    machine.script(*(call("Bash", command=f"touch {name}") for name in "abc"))
    messages = await _query(options(max_turns=2))
    assert len(machine.model.seen) == 2
    return messages


async def model_failure(machine: Machine, options: Options) -> list[object]:
    machine.script(*[FAILURE] * 5)
    return await _query(options())


SCRIPTS: dict[str, Callable[[Machine, Options], Awaitable[list[object]]]] = {
    script.__name__: script
    for script in (
        *(tool_call, several_turns, denial, interrupt, structured_output),
        *(partial_messages, turn_limit, model_failure),
    )
}


def play(name: str, machine: Machine) -> dict[str, list[Json]]:
    """The facts of each message: as the SDK hands it to a program, and as it was on the wire."""
    log = machine.cli.root / "wire.jsonl"
    options = partial(ClaudeAgentOptions, cli_path=machine.launcher(log), cwd=machine.cwd)
    messages = asyncio.run(SCRIPTS[name](machine, options))
    return {
        "sdk": [{"class": type(message).__name__, **facts(dataclasses.asdict(message))} for message in messages],
        "wire": [facts(json.loads(line)) for line in log.read_bytes().splitlines()],
    }


def facts(value: object, path: str = "") -> Json:
    """Each field by its path, with its type or its value. No text that either program has written is kept."""
    key = path.rpartition(".")[2]
    if key in _WHOLE_VALUES or (key in _VALUES and not isinstance(value, dict | list)):
        return {path: round(value, 9) if isinstance(value, float) else value}
    if value and isinstance(value, dict | list) and key not in _OPAQUE:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {at: fact for name, item in items for at, fact in facts(item, f"{path}.{name}".lstrip(".")).items()}
    return {path: "<number>" if type(value) in (int, float) else f"<{type(value).__name__}>"}
