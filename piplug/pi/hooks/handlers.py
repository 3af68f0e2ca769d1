"""Running one hook."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from piplug.model.events import EVENTS
from piplug.model.plugins import Hook, HookHandler, command_words
from piplug.pi import runner
from piplug.pi.channel import Host
from piplug.pi.hooks.answers import Answer, AnswerReader, background_seconds, no_verdict
from piplug.pi.hooks.surroundings import Surroundings
from piplug.pi.hooks.transcript import compact_json, last_answer, retell
from piplug.pi.models import agent_session, answer_text, choose_model
from piplug.pi.plugins import HIDDEN, Plugin, enabled_components
from piplug.pi.session import PiSession
from piplug.pi.tools.mapping import SEARCH_TOOLS
from piplug.plugin.triggers import is_guard

_GUARD_LINGER_SECONDS = 1
_SECONDS_BY_TYPE = {"prompt": 30, "agent": 60}
_JUDGE = (
    "You judge one event in a coding session by the instructions that follow. End with one JSON object: "
    '{"ok": true} to let the session go on, or {"ok": false, "reason": "why not"}.'
)


class Detached(NamedTuple):
    """A command hook that has gone to the background by its first line."""

    answer: Callable[[], Answer]  # waits for it
    stop: Callable[[], None]


class Handler(NamedTuple):
    session: PiSession
    plugin: Plugin
    hook: Hook
    agent: str = ""  # the one whose frontmatter declares it, and for which alone it runs

    @property
    def settings(self) -> HookHandler:
        return self.hook["handler"]

    @property
    def label(self) -> str:
        return f"`{self.agent or self.plugin.name}`'s {self.hook['event']} hook"

    @property
    def seconds(self) -> float:
        default = _SECONDS_BY_TYPE.get(self.settings["type"], EVENTS[self.hook["event"]].seconds)
        return float(self.settings.get("timeout", default))

    @property
    def key(self) -> str:
        """The same for a hook that is declared twice, and another for each version of the plugin."""
        key = f"{self.plugin.root} {self.hook['event']} {self.settings}"
        return f"{key} {self.hook.get('owner')}" if "CLAUDE_SKILL_DIR" in key else key

    @property
    def _reader(self) -> AnswerReader:
        return AnswerReader(self.hook["event"], self.label, self.plugin.hide_secrets)

    def run(
        self, host: Host, payload: Mapping[str, object], surroundings: Surroundings, agent_id: str
    ) -> Answer | Detached:
        """Raises `Refused` if the hook could not be asked at all. An `agent` hook works under `agent_id`."""
        if self.settings["type"] == "command":
            return self._command(host, compact_json(payload), surroundings, self._folder(str(payload["cwd"])))
        if self.settings["type"] == "http":
            return self._without_secrets(self._http(host, compact_json(payload)))
        return self._without_secrets(self._judge(host, payload, agent_id))

    def _folder(self, cwd: str) -> str:
        """A project's hook names its scripts from the project's root, also when pi was started below that."""
        project = self.plugin.configuration["project"] if self.plugin.configuration else None
        return project if project and cwd == self.session.cwd else cwd

    def _without_secrets(self, answer: Answer) -> Answer:
        # The new input goes to the tool, which may need the secret; the rest is for the person or the model.
        return Answer._make(map(self.plugin.hide_secrets, answer))._replace(input=answer.input, watch=answer.watch)

    def _environment(self) -> dict[str, str]:
        options = {f"CLAUDE_PLUGIN_OPTION_{key.upper()}": self.plugin.option(key) for key in self.plugin.options}
        return {**os.environ, **self.session.environment, **self._variables(), **options}

    def _variables(self) -> dict[str, str]:
        variables = self.session.variables(self.plugin)
        owner = self.hook.get("owner")
        if owner and (skill := enabled_components([self.plugin], "skills", "commands").get(owner)):
            return {**variables, "CLAUDE_SKILL_DIR": os.path.dirname(skill.path)}
        return variables

    def _shell(self) -> list[str]:
        """Most authors' `sh` is bash in its POSIX mode, which knows `<<<` and `[[`, and reads no start-up file."""
        shell = runner.bash()
        return [shell] if self.settings.get("shell") == "bash" or shell == "/bin/sh" else [shell, "--posix"]

    def _command(self, host: Host, payload: str, surroundings: Surroundings, cwd: str) -> Answer | Detached:
        from piplug.pi.variables import fill, fill_command

        plugin, settings, env = self.plugin, self.settings, self._environment()
        env |= surroundings.variables()
        variables = self._variables()
        if air := settings.get("air"):
            own = {key: str(value) for key, value in fill(air.get("env") or {}, plugin, env).items()}
            config = json.dumps(fill(air.get("config") or {}, plugin, env))
            variables = env = env | own | {"AIR_HOOK_ID": str(air.get("id", "")), "AIR_HOOK_CONFIG": config}
            cwd = os.path.join(plugin.root, str(air.get("folder", "")))
        words = command_words(settings) if "args" in settings else [*self._shell(), "-c", settings["command"]]
        command, values = fill_command(words, plugin, variables)
        env = env | values
        exports = None
        if self.hook["event"] == "SessionStart":
            exports = env["CLAUDE_ENV_FILE"] = self.session.lease.write(f"env-{os.urandom(4).hex()}", "")
        stdin = payload.encode(errors="backslashreplace") + b"\n"
        linger = _GUARD_LINGER_SECONDS if is_guard(self.hook) else runner.LINGER_SECONDS
        process = runner.Detachable(
            host, command, cwd=cwd, env=env, seconds=self.seconds, stdin=stdin, linger=linger, asks=background_seconds
        )
        detached = process.detaches()

        def answer() -> Answer:
            done = process.result()
            if detached:
                done = done._replace(stdout=done.stdout.lstrip().partition("\n")[2])
            if exports and os.path.isfile(exports) and os.path.getsize(exports):
                with open(exports, errors="replace") as file:
                    self.session.remember(host.detached(), f"exports {plugin.root}", file.read())
            said = self._reader.from_process(done, process.seconds, is_air="air" in settings)
            return self._without_secrets(said)._replace(process=done, detached=detached)

        return Detached(answer, process.stop) if detached else answer()

    def _http(self, host: Host, payload: str) -> Answer:
        from piplug.pi.hooks.http import NoAnswer, post
        from piplug.pi.variables import fill

        env = self._environment()
        allowed = {name: env.get(name, "") for name in self.settings.get("allowedEnvVars", ())}

        def header(found: re.Match[str]) -> str:
            return self.plugin.option(found[1]) if found[1] else allowed.get(found[2] or found[3], "")

        pattern = r"\$\{user_config\.(\w+)\}|\$\{(\w+)\}|\$(\w+)"
        headers = {key: re.sub(pattern, header, value) for key, value in self.settings.get("headers", {}).items()}
        headers = {**{key: value.strip() for key, value in headers.items()}, "Content-Type": "application/json"}
        url, content = fill(self.settings["url"], self.plugin, {}), payload.encode(errors="backslashreplace")
        try:
            body = post(host, url, headers, content, self.seconds)
        except NoAnswer as failure:
            return no_verdict(str(failure))
        # A server's plain "OK" or web page is not meant for the model.
        return self._reader.from_output(body.decode(errors="replace"), plain_is_context=False)

    def _judge(self, host: Host, fields: Mapping[str, object], agent_id: str) -> Answer:
        from piplug.pi.variables import fill

        payload = compact_json(fields)
        shown = {key: HIDDEN if self.plugin.is_sensitive(key) else value for key, value in self.plugin.options.items()}
        prompt = fill(self.settings["prompt"], self.plugin._replace(options=shown), self._variables())
        prompt = prompt.replace("$ARGUMENTS", payload) if "$ARGUMENTS" in prompt else f"{prompt}\n\n{payload}"
        model, seconds = self.settings.get("model"), self.seconds
        if self.settings["type"] == "prompt":
            if EVENTS[self.hook["event"]].stopping:
                conversation = retell(str(fields.get("agent_transcript_path") or fields["transcript_path"]))
                prompt = f"<conversation>\n{conversation}\n</conversation>\n\n{prompt}"
            chosen = choose_model(host, model)
            message = host.ask("complete", system=_JUDGE, prompt=prompt, model=chosen, seconds=seconds)
        else:
            from piplug.pi.tools.selection import left_open

            tools = ["read", *left_open(host, SEARCH_TOOLS)]
            with agent_session(host, agent_id, _JUDGE, model, built_in=tools, turns=50, seconds=seconds) as ask:
                message = last_answer(ask(prompt))
        return self._read_judgement(answer_text(message), ends_run=self._ends_run(fields))

    def _ends_run(self, fields: Mapping[str, object]) -> bool:
        """As in Claude Code, a `prompt` hook's no to one of the main model's tool calls ends the run too."""
        judges_call = self.settings["type"] == "prompt" and self.hook["event"] in ("PreToolUse", "PostToolUse")
        return judges_call and "agent_id" not in fields and not self.settings.get("continueOnBlock")

    def _read_judgement(self, reply: str, *, ends_run: bool) -> Answer:
        """The last JSON object in a model's reply that holds a verdict."""
        for start in reversed([found.start() for found in re.finditer(r'\{\s*"', reply)]):
            try:
                verdict, _ = json.JSONDecoder().raw_decode(reply, start)
            except ValueError:
                continue
            if isinstance(verdict.get("ok"), bool):
                reason = "" if verdict["ok"] else str(verdict.get("reason") or f"{self.label} said no")
                return Answer(block=reason, stop=reason if ends_run else "")
            if verdict.keys() & {"decision", "permissionDecision"}:
                return self._reader.from_json(verdict)._replace(input=None)
        return no_verdict("got neither yes nor no from the model")
