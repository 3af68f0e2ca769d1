"""A machine on which a headless command line talks to the scripted model: `piplug-claude`, or Claude Code's own."""

import json
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conformance.claude_session import require_isolation
from conformance.model import MODELS, Model, Step
from conformance.pi_session import PiSession
from kit import Cli, Result, Tree
from kit.pi import PATIENCE
from kit.pi_cache import share_compiled_extensions
from kit.pi_model import Call, Json
from kit.pi_program import CACHE, SEARCH_PROGRAMS, quick_pi_command

PIPLUG_CLAUDE = str(Path(sys.executable).with_name("piplug-claude"))
STREAMING = ("--input-format", "stream-json", "--output-format", "stream-json")
PRICES = {"input": 5, "output": 25, "cacheRead": 0.5, "cacheWrite": 6.25}  # those of the first of `MODELS`
ANSWER_COST = 0.00075  # of each of the scripted model's answers


def pi_call(call: Call) -> Call:
    """Scripts use Claude Code's names."""
    return PiSession.translate(None, call)


class Machine:
    """Stop it with `close`. No `claude` is on its PATH."""

    def __init__(self, cli: Cli, program: str, model: Model) -> None:
        self.cli, self.program, self.model = cli, program, model.start()
        self.cwd, self.env = cli.cwd, dict(cli.env)
        folders = self.env["PATH"].split(os.pathsep)
        assert not any(Path(folder, "claude").exists() for folder in folders), "These tests must not meet a real CLI"

    def close(self) -> None:
        self.model.stop()

    def script(self, *steps: Step, agent: tuple[Step, ...] = ()) -> None:
        self.model.scripts = {"main": list(steps), "agent": list(agent)}
        self.model.seen.clear()

    def run(self, *args: str, stdin: str = "", env: dict[str, str] | None = None) -> Result:
        done = subprocess.run(
            [self.program, *args],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=self.cwd,
            env=self.env | (env or {}),
            timeout=PATIENCE,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def result(self, *args: str, prompt: str = "Go.") -> Json:
        done = self.run("-p", "--output-format", "json", *args, stdin=prompt)
        result = json.loads(done.stdout)
        assert done.exit_code == result["is_error"], done.output
        return result

    def tool_results(self) -> list[str]:
        """As the main model got them with its latest request."""
        latest = [request for request in self.model.seen if request.asker == "main"][-1]
        return [result["content"] for result in latest.tool_results]

    @contextmanager
    def stream(self, *args: str) -> Iterator["Stream"]:
        command, pipe = [self.program, *STREAMING, *args], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=self.cwd, env=self.env) as process:
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            try:
                yield Stream(process)
                process.stdin.close()
                process.wait(PATIENCE)
            finally:
                watchdog.cancel()
                process.kill()

    def launcher(self, log: Path) -> Path:
        """A program for the SDK to start. It passes on nothing of the tests' environment, and keeps the output."""
        command = shlex.join(["env", "-i", *(f"{key}={value}" for key, value in self.env.items()), self.program])
        script = f'#!/bin/bash\nset -o pipefail\n{command} "$@" | tee {shlex.quote(str(log))}\n'
        return Tree().file("launch", script, executable=True).write(self.cli.root) / "launch"


class Stream:
    """The caller's end of a conversation in stream-json."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.seen: list[Json] = []

    def send(self, message: Json | bytes) -> None:
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.process.stdin.flush()

    def until(self, kind: str) -> Json:
        for line in self.process.stdout:
            self.seen.append(json.loads(line))
            if self.seen[-1]["type"] == kind:
                return self.seen[-1]
        raise AssertionError(f"The output ended with {self.seen[-1:]}")

    def say(self, content: str | list[Json], **fields: object) -> None:
        self.send({"type": "user", "message": {"role": "user", "content": content}, **fields})

    def turn(self, content: str | list[Json] = "Go.", **fields: object) -> Json:
        self.say(content, **fields)
        return self.until("result")

    def control(self, subtype: str, **fields: object) -> Json:
        self.send({"type": "control_request", "request_id": "1", "request": {"subtype": subtype, **fields}})
        return self.until("control_response")["response"]

    def permit(self, **answer: object) -> Json:
        """Answer the next permission request, and return it."""
        asked = self.until("control_request")
        response = {"subtype": "success", "request_id": asked["request_id"], "response": answer}
        self.send({"type": "control_response", "response": response})
        return asked["request"]


def pi_machine(cli: Cli) -> Machine:
    """`piplug-claude` with real pi, whose provider `mock` has `MODELS`, and `free` one model without prices."""
    machine = Machine(cli, PIPLUG_CLAUDE, Model(pi_call))
    served = {"baseUrl": machine.model.url, "api": "anthropic-messages", "apiKey": "dummy"}
    priced = [{"id": model, "cost": PRICES, "input": ["text", "image"], "reasoning": True} for model in MODELS]
    providers = {"mock": {**served, "models": priced}, "free": {**served, "models": [{"id": "local-model"}]}}
    settings = {"defaultProvider": "mock", "defaultModel": MODELS[0], "retry": {"enabled": False}}
    settings |= {"compaction": {"keepRecentTokens": 1}}
    Tree().json("models.json", {"providers": providers}).json("settings.json", settings).write(cli.agent)
    Tree().script("pi", f'exec {shlex.join(quick_pi_command())} "$@"').write(cli.bin)
    machine.env["PATH"] = os.pathsep.join([str(SEARCH_PROGRAMS), machine.env["PATH"]])
    share_compiled_extensions(cli.agent, cli.tmp)
    machine.env |= {"PI_OFFLINE": "1", "NODE_COMPILE_CACHE": str(CACHE / "node")}
    return machine


def claude_machine(cli: Cli, program: Path) -> Machine:
    """Claude Code from npm, with a dummy key. Only where loopback is the whole network."""
    require_isolation()
    machine = Machine(cli, str(program), Model(lambda call: call))
    machine.env |= {
        "ANTHROPIC_BASE_URL": machine.model.url,
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_MODEL": MODELS[0],
        "ENABLE_TOOL_SEARCH": "false",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return machine
