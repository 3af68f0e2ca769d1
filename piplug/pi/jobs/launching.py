"""The jobs that the model starts and stops through its tools."""

import math
import os
from collections.abc import Callable

from piplug.pi.channel import Host, Refused
from piplug.pi.hooks.bounds import Bounds, bounded
from piplug.pi.hooks.calls import BARRED
from piplug.pi.hooks.engine import Hooks
from piplug.pi.jobs.board import TICK, Ending, Job, Kind, board_of
from piplug.pi.jobs.commands import Command, Exit
from piplug.pi.messages import CallChanges, ToolCall, ToolRequest, text_of
from piplug.pi.tools.on_demand import wanted_tools
from piplug.pi.tools.protocol import Reply, StartedJob
from piplug.util import text


class Jobs:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._session = hooks.session
        self.board = board_of(hooks.session)

    def start_command(
        self, host: Host, call: ToolRequest, *, reports_lines: bool = False, seconds: float = math.inf
    ) -> StartedJob:
        """Returns once the command runs. Raises `Refused` if a guard blocks it."""
        script = call["input"]["command"]
        kind: Kind = "monitor" if reports_lines else "command"
        job = Job(self._hooks, kind, call["input"].get("description") or script, call["id"], script)
        job.is_awaited = seconds < math.inf and not job.agent_id
        command = Command(job, seconds)

        def work(own: Host) -> Ending:
            try:
                return command.run(own, lambda prelude: self._run_bash(own, job, prelude))
            finally:
                job.is_quiet = job.is_quiet or not command.has_started  # The call itself says why.

        self.board.start(host, job, work)
        while not command.has_started and not job.ended.wait(TICK / 10):
            if host.cancelled:
                self.board.stop_quietly(host, job)
                raise Refused("The run was interrupted")
        if job.ending and not command.has_started:
            raise Refused(job.ending.result or f"The command {job.ending.summary}")
        return self._started(job)

    def _run_bash(self, host: Host, job: Job, prelude: str) -> Exit:
        around = bounded(self._session).around(job.call_id) or Bounds()
        with bounded(self._session).holding(host, job.call_id, around._replace(prelude=prelude, in_background=True)):
            result = host.ask("runBash", input={"command": job.command, "run_in_background": True})
        # The first block is the bash tool's own, which has no output to show once the command has started.
        has_run = result.get("code") is not None and os.path.exists(job.output)
        return Exit(result.get("code"), text_of(result["content"][1:] if has_run else result["content"]).strip())

    def start_agent(self, host: Host, call: ToolRequest, agent_type: str, run: Callable[[Host], Reply]) -> StartedJob:
        job = Job(self._hooks, "agent", call["input"].get("description") or call["input"]["prompt"], call["id"])
        job.is_awaited, job.agent_type = True, agent_type
        bounds = Bounds(in_background=True, barred=tuple(self._session.recall(BARRED)))

        def work(own: Host) -> Ending:
            with bounded(self._session).holding(own, job.call_id, bounds):
                report = run(own).text
            self._session.lease.write(os.path.relpath(job.output, self._session.lease.folder), report)
            return Ending("completed", "has finished", report)

        self.board.start(host, job, work)
        return self._started(job)

    def redirection(self, call: ToolCall) -> CallChanges | None:
        """pi's bash tool would ignore `run_in_background`, and wait for a command that may never end."""
        around = bounded(self._session).around(call.get("parentToolCallId"))
        if (around and around.prelude) or "BackgroundBash" not in wanted_tools(self._hooks.plugins):
            return None
        return {"block": True, "reason": "The bash tool has no `run_in_background`. Use the BackgroundBash tool"}

    def _started(self, job: Job) -> StartedJob:
        if job.agent_id:
            outlook = "It is stopped when you give your report; until then you are told when it ends."
        elif self._session.has_ui or job.is_awaited:
            news = "what it prints, and when it ends" if job.kind == "monitor" else "when it ends"
            outlook = f"You are told {news}, so do not poll."
        else:
            outlook = "This session ends with your answer, and stops it if it is still running."
        return StartedJob(job.id, job.output, outlook)

    def stop(self, host: Host, call: ToolRequest) -> Reply:
        """An agent can stop only its own."""
        wanted, caller = call["input"]["task_id"], bounded(self._session).around(call["id"])
        jobs = {
            job.id: job for job in list(self.board.running.values()) if not caller or job.agent_id == caller.agent_id
        }
        if not (job := jobs.get(wanted)):
            others = f"These are: {text.listing(jobs)}" if jobs else "Nothing is"
            raise Refused(f"`{wanted}` is not running in the background. {others}")
        self.board.stop_quietly(host, job)
        message = f"Stopped {job.id} ({job.description})."
        if job.ending and job.ending.result:
            message += f"\n{job.ending.result}"
        kind = "local_agent" if job.kind == "agent" else "local_bash"
        return Reply(message, {"message": message, "task_id": job.id, "task_type": kind, "command": job.command})
