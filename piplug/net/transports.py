"""One HTTP exchange, with no policy. `http.py` adds redirects, retries and checks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from piplug.errors import PiplugError
from piplug.net.addresses import Address, parse_address
from piplug.net.routes import Route, tls_context
from piplug.util.threads import Memo, Task

if TYPE_CHECKING:
    import http.client
    import socket
    import ssl

    import httpx


class ProxyLoginNeeded(OSError):
    """The proxy answered 407."""


class Reply(NamedTuple):
    """Failures surface as `OSError`, from the call or from `chunks`."""

    status: int
    headers: dict[str, str]
    chunks: Iterator[bytes]
    close: Callable[[], None]


class DirectTransport:
    """Kept-alive connections for git, where importing httpx would add a third to a whole install."""

    def __init__(self, timeout: float, on_wait: Callable[[], None]) -> None:
        self._timeout = timeout
        self._on_wait = on_wait
        self._idle: dict[object, list[http.client.HTTPConnection]] = {}
        self._dialled: dict[object, list[Task[socket.socket]]] = {}
        self._unclaimed: set[object] = set()  # where a connection was dialled before its request was known
        self._guard = threading.Lock()
        self._contexts = Memo()

    def dial(self, address: Address, route: Route, *, ahead: bool = False) -> None:
        """Start the handshakes for a request that is about to be made, while its code is still being imported.

        A connection that is dialled `ahead` serves the next request that would dial its host.
        """
        with self._guard:
            key = address.origin, route
            if key not in self._unclaimed and not self._idle.get(key):
                self._dialled.setdefault(key, []).append(Task(partial(self._open, address, route)))
            if ahead:
                self._unclaimed.add(key)
            else:
                self._unclaimed.discard(key)

    def _loading_context(self, route: Route) -> Task[ssl.SSLContext]:
        """Loading the authorities takes as long as a round trip, so it is done during the first one."""
        return self._contexts.get(route, lambda: Task(partial(tls_context, route)))

    def _open(self, address: Address, route: Route) -> socket.socket:
        import socket

        scheme, host, port = address.origin
        context = self._loading_context(route) if scheme == "https" else None
        # As bytes, since a host given as text would load the IDNA tables; addresses here are ASCII.
        connection = socket.create_connection((host.encode(), port), self._timeout)  # type: ignore[arg-type]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return context.result().wrap_socket(connection, server_hostname=host.encode()) if context else connection

    def send(self, url: str, headers: dict[str, str], body: bytes | None, route: Route) -> Reply:
        import http.client
        from urllib.parse import quote

        address = parse_address(url)
        with self._guard:
            idle = self._idle.setdefault(key := (address.origin, route), [])
            dialled = self._dialled[key].pop(0) if self._dialled.get(key) else None
            kept = None if dialled else _take_open(idle)
        self._on_wait()
        connection = kept or http.client.HTTPConnection(address.host, address.origin[2])
        if not connection.sock:
            connection.default_port = 443 if address.scheme == "https" else 80  # left out of the `Host` header
            connection.sock = dialled.result() if dialled else self._open(address, route)
        try:
            target = quote(address.path, safe="%/:=&?~+!$,;'@()*[]")
            connection.request("GET" if body is None else "POST", target, body, headers)
            response = connection.getresponse()
        except BaseException as error:
            connection.close()
            if isinstance(error, http.client.HTTPException) and not isinstance(error, OSError):
                raise ConnectionResetError("the answer is not HTTP") from error
            raise
        finished = False

        def chunks() -> Iterator[bytes]:
            nonlocal finished
            try:
                yield from iter(lambda: response.read1(1 << 16), b"")
            except http.client.HTTPException as error:
                raise ConnectionResetError("the answer was cut short") from error
            if response.length:
                raise ConnectionResetError("the answer was cut short")
            finished = True

        def close() -> None:
            response.close()
            if finished:
                idle.append(connection)
            else:
                connection.close()

        received = {key.lower(): value for key, value in response.getheaders()}
        if challenges := response.getheader("www-authenticate"):  # It joins them; a host may send one for each scheme.
            received["www-authenticate"] = challenges
        return Reply(response.status, received, chunks(), close)

    def close(self) -> None:
        for connection in [connection for kept in list(self._idle.values()) for connection in kept]:
            connection.close()
        for task in [task for unused in list(self._dialled.values()) for task in unused]:
            with suppress(OSError, PiplugError):
                task.result(0).close()


def _take_open(idle: list[http.client.HTTPConnection]) -> http.client.HTTPConnection | None:
    """Servers hang up on idle connections, as during a pause or a password dialog. That makes a socket readable."""
    import select

    while idle:
        if (connection := idle.pop()).sock:
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            if not poll.poll(0):
                return connection
        connection.close()
    return None


class HttpxTransport:
    """Downloads, and anything that goes through a proxy."""

    def __init__(self, timeout: float, on_wait: Callable[[], None]) -> None:
        self._timeout = timeout
        self._on_wait = on_wait
        self._transports: dict[object, httpx.HTTPTransport] = {}
        self._guard = threading.Lock()

    def send(
        self,
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        route: Route,
        proxy: str | None,
        *,
        connect_to: str | None = None,
    ) -> Reply:
        """`connect_to` is an IP address for the host, whose name then only goes into `Host` and the TLS handshake."""
        with self._guard:
            import httpx

        with _as_os_error():
            request = httpx.Request(
                "GET" if body is None else "POST",
                url,
                headers=headers,
                content=body,
                extensions={"timeout": httpx.Timeout(self._timeout).as_dict()},
            )
            if connect_to:
                request.extensions["sni_hostname"] = request.url.raw_host.decode()
                request.url = request.url.copy_with(host=connect_to)
            transport = self._transport(route, proxy, request.url.scheme == "https")
            self._on_wait()
            response = transport.handle_request(request)

        def chunks() -> Iterator[bytes]:
            with _as_os_error():
                yield from response.iter_raw()

        return Reply(response.status_code, dict(response.headers), chunks(), response.close)

    def _transport(self, route: Route, proxy: str | None, secure: bool) -> httpx.HTTPTransport:
        import ssl

        import httpx

        with self._guard:
            if (key := (route, proxy, secure)) not in self._transports:
                # Loading the authorities is slow, and plain HTTP never consults them.
                context = tls_context(route) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                proxy_context = tls_context(route) if proxy and proxy.startswith("https:") else None
                through = httpx.Proxy(proxy, ssl_context=proxy_context) if proxy else None
                limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
                self._transports[key] = httpx.HTTPTransport(verify=context, proxy=through, limits=limits)
            return self._transports[key]

    def close(self) -> None:
        for transport in list(self._transports.values()):
            transport.close()


@contextmanager
def _as_os_error() -> Iterator[None]:
    import ssl

    import httpx

    try:
        yield
    except httpx.TimeoutException as error:
        raise TimeoutError from error
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError) as error:
        raise ConnectionResetError("the answer was cut short") from error
    except httpx.ProxyError as error:
        # httpx gives the proxy's status only as the first word of its message.
        kind = ProxyLoginNeeded if str(error).startswith("407") else OSError
        raise kind(f"the proxy answered {error}") from error
    except httpx.LocalProtocolError as error:
        raise OSError("a configured header or token is not valid in HTTP") from error
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        # httpx wraps httpcore's error, which wraps the socket's.
        if error.__context__ and isinstance(original := error.__context__.__context__, ssl.SSLCertVerificationError):
            raise original from None
        raise OSError(str(error)) from error
