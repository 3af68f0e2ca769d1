"""The `piplug-claude` command."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING

from piplug.errors import PiplugError
from piplug.headless import prompts, wire
from piplug.headless.options import Options, output_format, parse
from piplug.headless.output import Output, warn
from piplug.headless.pi_process import Event, PiProcess
from piplug.headless.sessions import choose_session
from piplug.pi.caller_protocol import NOTICES
from piplug.store.layout import Layout, agent_folder

if TYPE_CHECKING:
    from piplug.headless.conversation import Conversation


class FromPi:
    def __init__(self, event: Event | None) -> None:
        self.event = event


# `None` is the end of the caller's input.
Inbox = SimpleQueue[FromPi | wire.Message | PiplugError | None]


def main() -> None:
    gc.set_threshold(100_000)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, _leave)
    try:
        code = run(sys.argv[1:])
    except SystemExit as leaving:
        code = int(leaving.code or 0)
    except BrokenPipeError:
        code = 141
    except OSError as error:
        warn(f"Error: {error.strerror}")
        code = 1
    with suppress(OSError):
        sys.stdout.flush()
    # A thread may still be reading the caller's input.
    os._exit(code)


def _leave(number: int, _: object) -> None:
    raise SystemExit(128 + number)


def run(arguments: list[str]) -> int:
    if not _errors_are_discarded():
        os.environ.pop(NOTICES, None)
    output, conversation = Output(output_format(arguments)), None
    with ExitStack() as cleanup:
        try:
            options, inbox = parse(arguments), Inbox()
            conversation = _start(options, output, inbox, cleanup)
            _converse(conversation, options, inbox)
        except PiplugError as error:
            output.fail(error, conversation.result_so_far() if conversation else None)
            return 1
    return 1 if conversation.has_failed else 0


def _errors_are_discarded() -> bool:
    return not sys.stderr or os.path.samestat(os.fstat(sys.stderr.fileno()), os.stat(os.devnull))


def _start(options: Options, output: Output, inbox: Inbox, cleanup: ExitStack) -> Conversation:
    cwd = os.getcwd()
    if options.plugin_dir:
        _check_plugins(options.plugin_dir, cwd)
    session = choose_session(options, Layout(agent_folder()), cwd, cleanup)
    output.session_id, output.is_verbose = session.id, options.verbose
    pi = PiProcess(options, session, lambda event: inbox.put(FromPi(event)))
    cleanup.callback(pi.close)
    # Imported while pi starts.
    from piplug.headless.conversation import Conversation

    return Conversation(pi, options, session, output, cwd)


def _check_plugins(folders: list[str], cwd: str) -> None:
    """The bridge reads them again, but could not fail in the caller's format."""
    from piplug.api import Piplug
    from piplug.pi.caller_plugins import plugin_in

    for folder in folders:
        plugin_in(Piplug(cwd=cwd), folder)


def _converse(conversation: Conversation, options: Options, inbox: Inbox) -> None:
    def take_next() -> None:
        item = inbox.get()
        if isinstance(item, PiplugError):
            raise item
        if isinstance(item, FromPi):
            conversation.from_pi(item.event)
        else:
            conversation.from_caller(item)

    while not inbox.empty():
        take_next()
    conversation.prepare()
    if options.input_format == "text":
        inbox.put(prompts.read_one(options.prompt))
        inbox.put(None)
    else:
        threading.Thread(target=prompts.read_stream, args=[inbox.put], daemon=True).start()
    while not conversation.is_over:
        take_next()


if __name__ == "__main__":
    main()
