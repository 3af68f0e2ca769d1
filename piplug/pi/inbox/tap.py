"""`python -m piplug.pi.inbox.tap PIPE COMMAND...` becomes an MCP server, and copies its pushed messages to a pipe.

pi's client drops the notifications that it does not know, and shows them to no extension.
"""

import json
import os
import signal
import sys

_METHOD = "notifications/claude/channel"


def is_pushed(line: bytes) -> bool:
    try:
        return b"channel" in line and json.loads(line)["method"] == _METHOD
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


def main(pipe: str, *command: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the server would inherit that.
    inbox = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)  # fails, rather than waits, if pi no longer reads it
    os.set_blocking(inbox, True)
    printed, output = os.pipe()
    # The server keeps this process, so that pi's signals reach it. The copy ends when the server's output does.
    if os.fork():
        os.dup2(output, 1)
        try:
            os.execvp(command[0], command)
        except OSError as error:
            sys.exit(f"Cannot run `{command[0]}`: {error.strerror}")
    os.close(output)
    os.close(0)
    with open(printed, "rb") as lines, open(inbox, "wb") as pushed:
        for line in lines:
            target = pushed if is_pushed(line) else sys.stdout.buffer
            target.write(line)
            target.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
