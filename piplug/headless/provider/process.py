"""One Claude Code process: starting it, reading it, and leaving nothing of it behind."""

import os
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from queue import SimpleQueue

from piplug.errors import PiplugError
from piplug.headless import wire
from piplug.headless.provider.program import cannot_run, find_program
from piplug.headless.provider.setup import Setup
from piplug.headless.provider.tool_server import ToolServer, blocks_of
from piplug.pi.channel import background
from piplug.util import processes, text

_EXIT_SECONDS = 2
# Its input ends only if this process is killed outright. Until it has acted, it holds Claude Code's input open, at
# whose end Claude Code would go on alone with its turn.
_WATCHDOG = 'read -r _; kill -s KILL -- "-$1"; rm -f "$2"'
_TRY_IT = "See whether `claude -p hello` works here, and run `claude update`"


class OutOfStep(Exception):
    """The process holds a result that pi did not give it."""


class ClaudeProcess:
    """`inbox` gets the events and results of its turns, and at last the reason for its end."""

    def __init__(self, setup: Setup) -> None:
        self.inbox: SimpleQueue[wire.StreamEvent | wire.Result | PiplugError | OutOfStep] = SimpleQueue()
        self.tools = ToolServer(setup.tools, self.send)
        self.is_usable = True
        self._outbox: SimpleQueue[wire.Message | None] = SimpleQueue()
        self._complaint = ""
        self._closing = threading.Lock()
        program = find_program(setup.cwd)
        # On the command line, the prompt could be too long, and any user could read it.
        descriptor, self._prompt_file = tempfile.mkstemp(prefix="piplug-prompt-")
        with open(descriptor, "wb") as file:
            file.write(setup.prompt.encode(errors="replace"))
        command = [program.path, *setup.arguments(self._prompt_file)]
        try:
            self._process = processes.start(command, setup.cwd, setup.environment())
        except OSError as error:
            os.unlink(self._prompt_file)
            find_program.cache_clear()
            raise cannot_run(program.path, error) from error
        self.pid = self._process.pid
        watchdog = ["/bin/sh", "-c", _WATCHDOG, "sh", str(self.pid), self._prompt_file]
        self._watchdog = subprocess.Popen(
            watchdog, stdin=subprocess.PIPE, stdout=self._process.stdin, start_new_session=True
        )
        self._error_reader = background(self._read_errors)
        background(self._write)
        background(self._read)
        self.send(wire.control_request({"subtype": "initialize"}))

    def send(self, message: wire.Message) -> None:
        """Never waits, so a process that has stopped reading cannot hold up an abort."""
        self._outbox.put(message)

    def close(self) -> None:
        """The end of its input alone would let it finish its turn, and spend more."""
        self.is_usable = False
        with self._closing:
            if self._process.returncode is None:
                self._signal(signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_EXIT_SECONDS)
                self._signal(signal.SIGKILL)
                self._process.wait()
            processes.end_group(self._watchdog)
            with suppress(FileNotFoundError):
                os.unlink(self._prompt_file)
            self._outbox.put(None)

    def _signal(self, number: int) -> None:
        with suppress(OSError):
            os.killpg(self.pid, number)

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:  # The reader tells of its end.
            while message := self._outbox.get():
                pipe.write(wire.encode(message))
                pipe.flush()

    def _read(self) -> None:
        failure: PiplugError | OutOfStep | None = None
        try:
            self._take_messages()
        except (PiplugError, OutOfStep) as error:
            failure = error
        except wire.MalformedLine as error:
            failure = PiplugError("command-failed", f"A line from Claude Code {error}", _TRY_IT)
        finally:
            self.close()
            self.inbox.put(failure or self._ending())

    def _take_messages(self) -> None:
        assert self._process.stdout
        is_streaming = is_out_of_step = is_cut = False
        for line in self._process.stdout:
            if not (message := wire.decode(line)):
                continue
            if message["type"] == "stream_event":
                is_streaming = message["event"]["type"] != "message_stop"
                is_cut = is_cut or _is_cut(message["event"])
                if is_cut and not is_streaming:
                    # It is about to ask again by itself, and would get that request out before it heeded SIGTERM.
                    self._signal(signal.SIGKILL)
                self.inbox.put(message)
            elif message["type"] == "result":
                self.inbox.put(message)
            elif message["type"] == "control_request" and message["request"]["subtype"] == "mcp_message":
                self.tools.handle(message)
            elif message["type"] == "control_request":
                self.send(wire.control_error(message["request_id"], "pi does not answer this request"))
            elif message["type"] == "user" and self._has_own_result(message):
                is_out_of_step = True
            elif message["type"] == "system" and message["subtype"] == "init":
                self.tools.check_offered(message.get("tools", []))
            if is_out_of_step and not is_streaming:
                raise OutOfStep

    def _has_own_result(self, message: wire.User) -> bool:
        """Claude Code answers a call of a tool that it was not offered, though pi may know it."""
        results = [block for block in blocks_of(message["message"]["content"]) if block["type"] == "tool_result"]
        return any(result["tool_use_id"] not in self.tools.answered for result in results)

    def _read_errors(self) -> None:
        assert self._process.stderr
        for line in self._process.stderr:
            self._complaint = line.decode(errors="replace").strip() or self._complaint

    def _ending(self) -> PiplugError:
        self._error_reader.join(1)
        code = self._process.returncode
        ending = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
        cause = f": {text.shorten(self._complaint, 300).rstrip('.')}" if self._complaint and code > 0 else ""
        return PiplugError("command-failed", f"Claude Code {ending}{cause}", _TRY_IT)


def _is_cut(event: wire.ApiEvent) -> bool:
    """Whether it says that the answer was refused, or has reached a limit."""
    return event["type"] == "message_delta" and event["delta"].get("stop_reason") not in (None, "end_turn", "tool_use")
