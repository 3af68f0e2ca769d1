"""The session's running jobs: starting and stopping them, and what the model and the person hear of them."""

import html
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Literal, NamedTuple

from piplug.pi.channel import Host, Refused, explain
from piplug.pi.hooks.bounds import bounded
from piplug.pi.hooks.engine import Hooks
from piplug.pi.messages import CommandOutcome
from piplug.pi.session import PiSession
from piplug.pi.tools.registry import free_name
from piplug.secrets import redact
from piplug.util import text

MAX_RUNNING = 32
TICK = 0.05
BY_PERSON = "by the user"
_STOP_SECONDS = 4
_LEAVE = "Leave them running"

Kind = Literal["command", "monitor", "agent"]


class Ending(NamedTuple):
    status: Literal["completed", "failed", "killed"]
    summary: str  # worded to follow the job's description
    result: str = ""


class Job:
    def __init__(self, hooks: Hooks, kind: Kind, description: str, call_id: str = "", command: str = "") -> None:
        self.hooks = hooks
        self.kind = kind
        self.id = f"{kind}-{os.urandom(3).hex()}"
        self.description = text.shorten(text.visible(" ".join(description.split())), 100)
        self.call_id = call_id  # empty for a plugin's monitor
        self.command = command
        self.agent_type = ""  # the full name of the agent that it runs
        self.output = os.path.join(hooks.session.lease.folder, "jobs", f"{self.id}.txt")
        around = bounded(hooks.session).around(call_id)
        self.agent_id = around.agent_id if around else None  # of the agent that started it
        self.is_awaited = False  # `pi -p` waits for it
        self.is_quiet = False  # its end is no news
        self.stopped = ""  # why, worded to follow "was stopped"
        self.ending: Ending | None = None
        self.ended = threading.Event()


class Board:
    def __init__(self, session: PiSession) -> None:
        self._session = session
        self.running: dict[str, Job] = {}
        self._work: dict[str, Callable[[Host], Ending]] = {}
        self._news: list[str] = []  # without a UI, it waits here for the end of the run
        self._command = ""
        self._lock = threading.Lock()

    def start(self, host: Host, job: Job, work: Callable[[Host], Ending]) -> None:
        """pi sends a request for the job, in which `run` does the work."""
        with self._lock:
            if len(self.running) >= MAX_RUNNING:
                raise Refused(f"{MAX_RUNNING} jobs are running in the background already. Stop one first")
            self._session.lease.make_folder(os.path.dirname(job.output))
            command = self._register_command(host)
            self.running[job.id], self._work[job.id] = job, work
        try:
            host.ask("startJob", id=job.id, kind=job.kind, label=job.description, command=f"/{command}")
        except Refused as error:
            del self.running[job.id], self._work[job.id]
            raise Refused("piplug was upgraded while pi was running. Start pi again to use this") from error
        if job.agent_id:
            bounded(self._session).at_end(job.agent_id, lambda: self.stop_quietly(host.detached(), job))
        if not self._session.has_ui:
            host.tell("listen", event="agent_before_settle")

    def _register_command(self, host: Host) -> str:
        if not self._command:
            self._session.remember(host, "jobs", "started")  # Until then, nothing else imports this module.
            taken = set(host.ask("names")["commands"])
            self._command = free_name(self._session, host, "background", "plugin-background", taken)
            host.tell("registerCommand", name=self._command, description="See and stop background work", method="jobs")
        return self._command

    def run(self, host: Host, job_id: str) -> None:
        job = self.running[job_id]
        job.hooks.state.background_tasks[job_id] = {
            "id": job_id,
            "type": {"command": "shell", "agent": "subagent", "monitor": "monitor"}[job.kind],
            "status": "running",
            "description": job.description,
            **({"agent_type": job.agent_type} if job.kind == "agent" else {"command": job.command}),
        }
        try:
            ending = self._work.pop(job_id)(host)
        except Exception as error:  # whatever has ended the work, the model is waiting to hear of it
            ending = Ending("failed", "failed", explain(error))
        if job.stopped:
            ending = ending._replace(status="killed", summary=f"was stopped {job.stopped}")
        job.ending = ending
        del job.hooks.state.background_tasks[job_id]
        try:
            if not job.is_quiet:
                self._announce(host, job, ending)
        finally:
            del self.running[job_id]
            job.ended.set()

    def _announce(self, host: Host, job: Job, ending: Ending) -> None:
        summary = f'The background {job.kind} "{job.description}" {ending.summary}'
        if self._session.has_ui:
            self._session.say(host, summary, "warning" if ending.status == "failed" else "info")
        output = job.output if os.path.exists(job.output) else ""
        fields = {"tool-use-id": job.call_id, "output-file": output, "status": ending.status, "summary": summary}
        # The model is not woken for what the person has just done, or for a monitor that it did not start.
        wakes = bool(job.call_id) and job.stopped != BY_PERSON
        # A stopped job's own request is cancelled, and so would its hooks be.
        self.tell_model(host.detached(), job, {**fields, "result": ending.result}, wakes=wakes)

    def tell_model(self, host: Host, job: Job, fields: Mapping[str, str], *, wakes: bool = True) -> None:
        """As in Claude Code, news for the main model passes the hooks as a prompt."""
        elements = {"task-id": job.id, **fields}.items()
        lines = [f"<{name}>{html.escape(value, quote=False)}</{name}>" for name, value in elements if value]
        news = "\n".join(["<task-notification>", *lines, "</task-notification>"])
        if job.agent_id:
            host.tell("steerAgent", id=job.agent_id, text=news)
            return
        verdict = job.hooks.fire(host, "UserPromptSubmit", {"prompt": news})
        if reason := verdict.reason("block", "stop"):
            self._session.say(host, f'A hook kept news of "{job.description}" from the model: {reason}', "warning")
        elif self._session.has_ui:
            self._session.add_context(host, [news, *verdict.texts("context")], triggerTurn=wakes)
        else:
            with self._lock:
                self._news += [news, *verdict.texts("context")]

    def await_news(self, host: Host) -> str:
        """Without a UI, pi exits when the run ends. So the run waits for news, while any is sure to come."""
        while not self._news and not host.cancelled and any(job.is_awaited for job in list(self.running.values())):
            time.sleep(TICK)
        with self._lock:
            news, self._news = self._news, []
        return "\n\n".join(news)

    def stop(self, host: Host, job: Job, why: str) -> None:
        job.stopped = job.stopped or why
        host.tell("stopJob", id=job.id)

    def stop_quietly(self, host: Host, *jobs: Job) -> None:
        """Returns once they have ended."""
        for job in jobs:
            job.is_quiet = True
            self.stop(host, job, "on request")
        deadline = time.monotonic() + _STOP_SECONDS
        for job in jobs:
            job.ended.wait(max(deadline - time.monotonic(), 0))

    def shut_down(self, host: Host, *, is_reload: bool) -> None:
        jobs = list(self.running.values())
        self.stop_quietly(host, *jobs)
        # The conversation goes on after a reload or a resume, and the model would wait for these in vain.
        if lost := [job for job in jobs if job.call_id and not job.agent_id]:
            rows = [f"- {job.id} ({job.description}) {job.ending.result if job.ending else ''}".strip() for job in lost]
            note = "\n".join(["This background work was stopped, since pi was closed or reloaded:", *rows])
            self._session.add_context(host, [note])
            if is_reload:  # `/plugin` reloads pi unasked. A plugin's monitors start again by themselves.
                names = ", ".join(f'"{job.description}"' for job in lost)
                host.tell("print", text=redact(f"The reload has stopped this background work: {names}"))

    def choose_and_stop(self, host: Host) -> CommandOutcome:
        """The `/background` command."""
        rows = {f"Stop {job.description} ({job.id})": job for job in list(self.running.values())}
        if not rows:
            host.tell("print", text="Nothing is running in the background.")
        elif job := rows.get(host.ask("select", title="Background work", options=[_LEAVE, *rows])):
            self.stop(host, job, BY_PERSON)
        return {"code": 0}


@cache
def board_of(session: PiSession) -> Board:
    """One for the session, since work goes on while its plugins are replaced."""
    return Board(session)
