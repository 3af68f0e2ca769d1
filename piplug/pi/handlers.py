"""Running one hook, and reading what it answers by Claude Code's protocol."""

from __future__ import annotations

import json
import os
import re
import time
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from piplug import text
from piplug.model import Hook, Json
from piplug.pi.channel import Host, Refused
from piplug.pi.live import Live
from piplug.pi.models import agent_session, answer_text, choose_model
from piplug.pi.plugins import HIDDEN, Plugin
from piplug.pi.transcript import compact_json, last_answer

if TYPE_CHECKING:
    import httpx

    from piplug.pi.runner import Finished

GUARDS = ("PreToolUse", "UserPromptSubmit")
_PLAIN_CONTEXT = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_SECONDS = {"prompt": 30, "agent": 60, "UserPromptSubmit": 30, "SessionEnd": 10}
_JUDGE = (
    "You judge one event in a coding session by the instructions that follow. End with one JSON object: "
    '{"ok": true} to let the session go on, or {"ok": false, "reason": "why not"}.'
)


class Answer(NamedTuple):
    block: str = ""
    ask: str = ""
    stop: str = ""
    context: str = ""
    message: str = ""  # for the person
    failure: str = ""  # it ran, but not as the protocol wants
    input: Json | None = None
    output: object = None
    watch: list[str] | None = None


class Handler(NamedTuple):
    live: Live
    plugin: Plugin
    hook: Hook

    @property
    def settings(self) -> Json:
        return self.hook["handler"]

    @property
    def label(self) -> str:
        return f"`{self.plugin.name}`'s {self.hook['event']} hook"

    @property
    def seconds(self) -> float:
        default = _SECONDS.get(self.settings["type"]) or _SECONDS.get(self.hook["event"], 600)
        return float(self.settings.get("timeout", default))

    @property
    def is_async(self) -> bool:
        return bool(self.settings.get("async") or self.settings.get("asyncRewake"))

    def run(self, host: Host, payload: Json) -> Answer:
        """Raises `Refused` if the hook could not be asked at all."""
        kinds = {"command": self._command, "http": self._http, "prompt": self._judge, "agent": self._judge}
        answer = kinds[self.settings["type"]](host, compact_json(payload))
        # The new input goes to the tool, which may need the secret; the rest is for the person or the model.
        return Answer._make(map(self.plugin.hide_secrets, answer))._replace(input=answer.input, watch=answer.watch)

    def _environment(self) -> dict[str, str]:
        options = {f"CLAUDE_PLUGIN_OPTION_{key.upper()}": self.plugin.option(key) for key in self.plugin.options}
        return {**os.environ, **self.live.search_path, **self.live.variables(self.plugin), **options}

    def _command(self, host: Host, payload: str) -> Answer:
        from piplug.pi import runner
        from piplug.pi.variables import fill, fill_command

        plugin, settings, env, cwd = self.plugin, self.settings, self._environment(), self.live.cwd
        variables = self.live.variables(plugin)
        if air := settings.get("air"):
            own = {key: str(value) for key, value in fill(air.get("env") or {}, plugin, env).items()}
            config = json.dumps(fill(air.get("config") or {}, plugin, env))
            variables = env = env | own | {"AIR_HOOK_ID": str(air.get("id", "")), "AIR_HOOK_CONFIG": config}
            cwd = os.path.join(plugin.root, str(air.get("folder", "")))
        shell = [runner.bash() if settings.get("shell") == "bash" else "/bin/sh", "-c"]
        words = [settings["command"], *settings["args"]] if "args" in settings else [*shell, settings["command"]]
        command, values = fill_command(words, plugin, variables)
        env = env | values
        if exports := self.hook["event"] == "SessionStart" and self.live.lease.write(f"env-{os.urandom(4).hex()}", ""):
            env["CLAUDE_ENV_FILE"] = exports
        stdin = payload.encode(errors="backslashreplace") + b"\n"
        done = runner.run(host, command, cwd=cwd, env=env, seconds=self.seconds, stdin=stdin)
        if exports and os.path.isfile(exports) and os.path.getsize(exports):
            with open(exports, errors="replace") as file:
                self.live.remember(host, f"exports {plugin.root}", file.read())
        return self._finished(done)

    def _finished(self, done: Finished) -> Answer:
        if done.code == 0:
            return self._read(done.stdout)
        said = done.stderr.strip()
        ending = done.ending(self.seconds)
        if self.hook["event"] in GUARDS if "air" in self.settings else done.code == 2:
            reason = said or self._read(done.stdout).block or done.stdout.strip()
            return Answer(block=reason or f"{self.label} {ending}")
        # Shortened only once the secrets are out, or part of one could remain.
        return Answer(failure=f"{ending}: {text.shorten(self.plugin.hide_secrets(said), 300)}" if said else ending)

    def _read(self, output: str) -> Answer:
        output = output.strip()
        try:
            data = json.loads(output, parse_float=_finite, parse_constant=_finite) if output.startswith("{") else None
        except (ValueError, RecursionError):
            if self.hook["event"] not in _PLAIN_CONTEXT:
                return Answer(failure="printed something that starts like JSON and is not")
            data = None
        if data is None:
            return Answer(context=output if self.hook["event"] in _PLAIN_CONTEXT else "")
        fields = data | (data["hookSpecificOutput"] if isinstance(data.get("hookSpecificOutput"), dict) else {})

        def said(*keys: str) -> str:
            return next((fields[key] for key in keys if fields.get(key) and isinstance(fields[key], str)), "")

        decision = said("permissionDecision")
        reason = said("permissionDecisionReason", "reason", "systemMessage") or f"{self.label} gave no reason"
        watch = fields.get("watchPaths")
        return Answer(
            block=reason if decision == "deny" or data.get("decision") == "block" else "",
            ask=reason if decision == "ask" else "",
            stop=(said("stopReason") or f"{self.label} stopped the run") if data.get("continue") is False else "",
            context=said("additionalContext"),
            message=said("systemMessage"),
            input=fields["updatedInput"] if isinstance(fields.get("updatedInput"), dict) else None,
            output=fields.get("updatedToolOutput", fields.get("updatedMCPToolOutput")),
            watch=[path for path in watch if isinstance(path, str)] if isinstance(watch, list) else None,
        )

    def _http(self, host: Host, payload: str) -> Answer:
        import httpx

        from piplug.pi.runner import MAX_OUTPUT
        from piplug.pi.variables import fill

        env = self._environment()
        allowed = {name: env.get(name, "") for name in self.settings.get("allowedEnvVars", ())}

        def header(found: re.Match[str]) -> str:
            return self.plugin.option(found[1]) if found[1] else allowed.get(found[2] or found[3], "")

        pattern = r"\$\{user_config\.(\w+)\}|\$\{(\w+)\}|\$(\w+)"
        headers = {key: re.sub(pattern, header, value) for key, value in self.settings.get("headers", {}).items()}
        headers = {**{key: value.strip() for key, value in headers.items()}, "Content-Type": "application/json"}
        url, content = fill(self.settings["url"], self.plugin, {}), payload.encode(errors="backslashreplace")
        late, deadline = Answer(failure=f"did not answer in {self.seconds:g} s"), time.monotonic() + self.seconds
        body = bytearray()
        try:
            with _client().stream("POST", url, content=content, headers=headers, timeout=self.seconds) as reply:
                if not reply.is_success:
                    return Answer(failure=f"answered {reply.status_code}")
                # The library's timeout is for each read, which a server that never stops sending does not reach.
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_OUTPUT:
                        return Answer(failure=f"answered with more than {text.size(MAX_OUTPUT)}")
                    if host.cancelled or time.monotonic() > deadline:
                        return late
        except httpx.ReadTimeout:
            return late
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            # The library's message may quote a header.
            raise Refused(f"its server could not be reached ({type(error).__name__})") from error
        return self._read(body.decode(errors="replace"))

    def _judge(self, host: Host, payload: str) -> Answer:
        from piplug.pi.variables import fill

        shown = {key: HIDDEN if self.plugin.is_sensitive(key) else value for key, value in self.plugin.options.items()}
        prompt = fill(self.settings["prompt"], self.plugin._replace(options=shown), self.live.variables(self.plugin))
        prompt = prompt.replace("$ARGUMENTS", payload) if "$ARGUMENTS" in prompt else f"{prompt}\n\n{payload}"
        model, seconds = self.settings.get("model"), self.seconds
        if self.settings["type"] == "prompt":
            message = host.ask(
                "complete", system=_JUDGE, prompt=prompt, model=choose_model(host, model), seconds=seconds
            )
        else:
            with agent_session(host, os.urandom(8).hex(), _JUDGE, model, turns=50, seconds=seconds) as ask:
                message = last_answer(ask(prompt))
        reply = answer_text(message)
        for start in reversed([found.start() for found in re.finditer(r'\{\s*"', reply)]):
            try:
                verdict, _ = json.JSONDecoder().raw_decode(reply, start)
            except ValueError:
                continue
            if isinstance(verdict.get("ok"), bool):
                return Answer(block="" if verdict["ok"] else str(verdict.get("reason") or f"{self.label} said no"))
            if verdict.keys() & {"decision", "permissionDecision"}:
                return self._read(json.dumps(verdict))._replace(input=None)
        raise Refused("the model gave no verdict")


def _finite(number: str) -> float:
    """Python reads `NaN` and `1e999`, which cannot be passed on as JSON."""
    if not abs(value := float(number)) < float("inf"):
        raise ValueError(number)
    return value


@cache
def _client() -> httpx.Client:
    import httpx

    return httpx.Client()
