"""A model on loopback that says what the test has scripted, and keeps what it was sent."""

from __future__ import annotations

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kit.server import Reply, Request, Server

Json = dict[str, Any]
_ids = itertools.count(1)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


# One answer of the model: text, a tool call, several calls at once, or an HTTP failure.
Step = str | Call | list[Call] | Reply


def call(name: str, /, **arguments: Any) -> Call:
    return Call(name, arguments)


def bash(command: str) -> Call:
    return call("bash", command=command)


def _text(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


@dataclass
class Seen:
    """One request to the model."""

    body: Json

    def said(self, *roles: str) -> list[str]:
        return [_text(message) for message in self.body["messages"] if message["role"] in roles]

    @property
    def system(self) -> str:
        return "\n".join(self.said("system", "developer"))

    @property
    def user(self) -> str:
        """The prompts so far, with the context that hooks have added."""
        return "\n".join(self.said("user"))

    @property
    def tools(self) -> dict[str, str]:
        """Their descriptions, by name."""
        return {tool["function"]["name"]: tool["function"]["description"] for tool in self.body.get("tools", ())}

    @property
    def text(self) -> str:
        return "\n".join([*map(_text, self.body["messages"]), *self.tools, *self.tools.values()])


class Model(Server):
    """Answers with the next step of `script`, and with "done" when that has run out."""

    def __init__(self) -> None:
        super().__init__()
        self.script: list[Step] = []
        self.seen: list[Seen] = []

    def answer(self, request: Request) -> Reply:
        self.seen.append(Seen(json.loads(request.body)))
        step = self.script.pop(0) if self.script else "done"
        return step if isinstance(step, Reply) else streamed(step)


def write_models(agent: Path, url: str) -> None:
    """Make `mock/m1` and `mock/m2-haiku` known to the pi of this agent folder."""
    models = [{"id": "m1"}, {"id": "m2-haiku"}]
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "none", "models": models}
    agent.mkdir(parents=True, exist_ok=True)
    (agent / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))


def streamed(step: str | Call | list[Call]) -> Reply:
    if isinstance(step, str):
        choice = {"delta": {"content": step}, "finish_reason": "stop"}
    else:
        calls = [
            {
                "index": index,
                "id": f"call{next(_ids)}",
                "type": "function",
                "function": {"name": one.name, "arguments": json.dumps(one.arguments)},
            }
            for index, one in enumerate(step if isinstance(step, list) else [step])
        ]
        choice = {"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    body = f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n"
    return Reply(body=body.encode(), headers={"Content-Type": "text/event-stream"})
