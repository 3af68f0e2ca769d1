"""Runs first in every Python process that a `Cli` starts.

It fences the process in, so that even a broken guard cannot look up or contact anything but 127.0.0.1, and then
runs the stand-ins that the test gave to `Cli.inject`.
"""

import os
import sys


def fence(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1", "localhost", b"localhost"):
        raise sys.modules["_socket"].gaierror(-2, f"The tests allow no contact with {host}")


sys.addaudithook(fence)
if "KIT_INJECT" in os.environ:
    exec(os.environ.pop("KIT_INJECT"), {})
