"""The one request of an `http` hook. Unlike a download, it is never sent twice and follows no redirect."""

import time
from contextlib import closing
from functools import cache

from piplug.errors import PiplugError
from piplug.net.addresses import parse_address, split_login
from piplug.net.http import login_header
from piplug.net.routes import Route, proxy_for
from piplug.net.transports import HttpxTransport
from piplug.pi.channel import Host, Refused
from piplug.pi.runner import MAX_OUTPUT
from piplug.util import text
from piplug.version import __version__


class NoAnswer(Exception):
    """The server gave no answer that can be used. The text is worded to follow the hook's name."""


def post(host: Host, url: str, headers: dict[str, str], content: bytes, seconds: float) -> bytes:
    """The body of the answer. Raises `Refused` if the server cannot be reached."""
    deadline, body = time.monotonic() + seconds, bytearray()
    url, login = split_login(url)
    layers = ({"User-Agent": f"piplug/{__version__}"}, headers, login_header(login), {"Accept-Encoding": "identity"})
    sent = {key.title(): value for layer in layers if layer for key, value in layer.items()}
    try:
        proxy = proxy_for(parse_address(url), Route())
        with closing(_transport(seconds).send(url, sent, content, Route(), proxy)) as reply:
            if not 200 <= reply.status < 300:
                raise NoAnswer(f"answered {reply.status}")
            if reply.headers.get("content-encoding", "identity") != "identity":
                raise NoAnswer("compressed its answer, though it was asked not to")
            # The transport's timeout is for each read, which a server that never stops sending does not reach.
            for chunk in reply.chunks:
                body += chunk
                if len(body) > MAX_OUTPUT:
                    raise NoAnswer(f"answered with more than {text.size(MAX_OUTPUT)}")
                if host.cancelled or time.monotonic() > deadline:
                    raise TimeoutError
    except TimeoutError as error:
        raise NoAnswer(f"did not answer in {seconds:g} s") from error
    except (OSError, PiplugError) as error:
        # The error's own message may quote a header.
        raise Refused(f"its server could not be reached ({type(error.__cause__ or error).__name__})") from error
    return bytes(body)


@cache
def _transport(seconds: float) -> HttpxTransport:
    return HttpxTransport(seconds, on_wait=lambda: None)
