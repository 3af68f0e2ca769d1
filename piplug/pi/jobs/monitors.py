"""The monitors that plugins declare, which start by themselves."""

import math
import os
import threading
from collections.abc import Mapping
from functools import partial

from piplug.model.plugins import Server
from piplug.pi import runner
from piplug.pi.channel import Host, Refused, background, explain
from piplug.pi.hooks.calls import Calls, Gate, ToolOutput
from piplug.pi.jobs.board import Ending, Job, board_of
from piplug.pi.jobs.commands import Command, Exit
from piplug.pi.plugins import Plugin
from piplug.pi.variables import fill, fill_command
from piplug.plugin.support import monitor_gap

_ON_SKILL = "on-skill-invoke:"
_SKILL_PAUSE = 0.25


def start_monitors(host: Host, calls: Calls, plugins: list[Plugin], until: threading.Event) -> None:
    for plugin in plugins:
        for monitor in plugin.inventory["monitors"]:
            is_on = monitor["name"] not in plugin.off and "command" in monitor["config"]
            if is_on and not monitor_gap(plugin.inventory, monitor):
                background(PluginMonitor(calls, plugin, monitor, until).start_when_due, host)


class PluginMonitor:
    def __init__(self, calls: Calls, plugin: Plugin, monitor: Server, until: threading.Event) -> None:
        self._calls, self._session = calls, calls.session
        self._plugin, self._config = plugin, monitor["config"]
        self._until = until
        self._name = f"{plugin.name}:{monitor['name']}"
        self._variables = self._session.variables(plugin)

    def start_when_due(self, host: Host) -> None:
        when = str(self._config.get("when"))
        if when.startswith(_ON_SKILL):
            skill = when.removeprefix(_ON_SKILL)
            while not {skill, f"{self._plugin.inventory['prefix']}:{skill}"} & set(self._session.recall("invoked")):
                if self._until.wait(_SKILL_PAUSE):
                    return
        command = fill(self._config["command"], self._plugin, self._variables)
        job = Job(self._calls.hooks, "monitor", str(self._config.get("description") or self._name), command=command)
        try:
            board_of(self._session).start(host, job, partial(self._run, job))
        except (Refused, OSError) as error:
            self._warn(host, error)

    def _run(self, job: Job, host: Host) -> Ending:
        try:
            return Command(job, until=self._until).run(host, partial(self._launch, host, job.command))
        except Refused as error:
            job.is_quiet = True
            self._warn(host, error)
            raise

    def _warn(self, host: Host, error: Exception) -> None:
        self._session.warn(host, f"The monitor `{self._name}` does not start: {explain(error)}")

    def _launch(self, host: Host, shown: str, prelude: str) -> Exit:
        """Hooks judge the command with its values written in. What runs has a variable for each."""
        code = None

        def perform(given: Mapping[str, object]) -> ToolOutput:
            nonlocal code
            words = [runner.bash(), "-c", self._config["command"]]
            (shell, option, script), values = fill_command(words, self._plugin, self._variables)
            if given["command"] != shown:
                script = str(given["command"])
            command = [shell, option, f"{prelude}{self._calls.launchers.prelude()}\n{script}"]
            env = {**os.environ, **self._session.environment, **self._variables, **values}
            code = runner.run(host, command, cwd=self._session.cwd, env=env, seconds=math.inf).code
            return ToolOutput("", failed=code != 0)

        remarks = Gate(host, self._calls).call("bash", {"command": shown}, perform)
        return Exit(code, remarks.strip())
