"""An HTTP server on loopback, with a login, TLS, a request log and scripted faults."""

from __future__ import annotations

import base64
import gzip
import ssl
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    stall: bool = False  # Send nothing until the server stops.
    cut: bool = False  # Hang up halfway through the body.

    @classmethod
    def redirect(cls, url: str) -> Reply:
        return cls(302, headers={"Location": url})


@dataclass
class Fault:
    reply: Reply
    path: str
    times: float


def basic(login: str) -> str:
    """The header value for `user:password`."""
    return "Basic " + base64.b64encode(login.encode()).decode()


class Server(ThreadingHTTPServer):
    """Serves what was `put`. `authorization` is the header value that every request must carry."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, port: int = 0, delay_ms: float = 0, *, authorization: str = "", tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.delay = delay_ms / 1000
        self.drip = 0.0  # Seconds of silence before each eighth of a body.
        self.authorization = authorization
        self.rate = 0  # Requests a second. One that comes sooner after the last that was served gets 429.
        self.last_served = 0.0
        self.tls = tls
        self.files: dict[str, Reply] = {}
        self.faults: list[Fault] = []
        self.log: list[Request] = []
        self.requests = 0
        self.bytes_sent = 0
        self.counting = threading.Lock()
        self.stopped = threading.Event()

    def start(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self) -> None:
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def put(self, path: str, content: bytes | Reply) -> str:
        """Serve `content` at `path`, and return its address."""
        self.files[f"/{path}"] = content if isinstance(content, Reply) else Reply(body=content)
        return f"{self.url}/{path}"

    def fail(self, reply: Reply, path: str = "", times: float = float("inf")) -> None:
        """Give this reply to the next requests whose path contains `path`."""
        self.faults.append(Fault(reply, path, times))

    def credentials_seen(self) -> set[str]:
        return {request.headers["Authorization"] for request in self.log} - {None}

    def answer(self, request: Request) -> Reply:
        return self.files.get(request.path.partition("?")[0], Reply(404))

    def handle_one(self, request: Request) -> Reply:
        with self.counting:
            self.log.append(request)
            if self.rate:
                if time.monotonic() < self.last_served + 1 / self.rate:
                    return Reply(429)
                self.last_served = time.monotonic()
            for fault in self.faults:
                if fault.times and fault.path in request.path:
                    fault.times -= 1
                    return fault.reply
        if self.authorization and request.headers["Authorization"] != self.authorization:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="tests"'})
        return self.answer(request)

    def finish_request(self, request, client_address) -> None:
        # The handshake happens here, in the connection's thread, so that a slow client blocks nobody.
        if self.tls:
            with self.tls.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, client_address)
        else:
            super().finish_request(request, client_address)

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up mid-reply is an ordinary event here."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def setup(self) -> None:
        super().setup()
        time.sleep(2 * self.server.delay)

    def do_GET(self) -> None:
        self.send(self.server.handle_one(Request(self.command, self.path, self.headers, self.body())))

    do_POST = do_GET

    def body(self) -> bytes:
        if self.headers["Transfer-Encoding"] == "chunked":
            parts = []
            while size := int(self.rfile.readline(), 16):
                parts.append(self.rfile.read(size))
                self.rfile.readline()
            self.rfile.readline()
            data = b"".join(parts)
        else:
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(data) if self.headers["Content-Encoding"] == "gzip" else data

    def send(self, reply: Reply) -> None:
        server = self.server
        time.sleep(server.delay)
        with server.counting:
            server.requests += 1
            server.bytes_sent += len(reply.body)
        if reply.stall or reply.cut:
            self.close_connection = True
        if reply.stall:
            server.stopped.wait()
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        body = reply.body[: len(reply.body) // 2] if reply.cut else reply.body
        step = len(body) // (8 if server.drip else 1) + 1
        for start in range(0, len(body), step):
            time.sleep(server.drip)
            self.wfile.write(body[start : start + step])

    def log_message(self, format: str, *args: object) -> None:
        pass
