"""A forward and CONNECT proxy that reaches only the servers that a test gives it."""

from __future__ import annotations

import select
import socket
from urllib.parse import urlsplit

from kit.server import Handler, Reply, Request, Server, basic


class Proxy(Server):
    """`routes` maps a host name, or `host:port`, to the server that stands in for it. Anything else gets 502."""

    def __init__(self, routes: dict[str, Server] | None = None, *, login: str = "") -> None:
        super().__init__()
        self.RequestHandlerClass = ProxyHandler
        self.routes = routes or {}
        self.login = login

    @property
    def env(self) -> dict[str, str]:
        """The variables that send a client here, with the login."""
        address = self.url.replace("://", f"://{self.login}@") if self.login else self.url
        return {"http_proxy": address, "https_proxy": address}

    def hosts_seen(self) -> set[str]:
        return {authority(request) for request in self.log}


def authority(request: Request) -> str:
    return request.path if request.method == "CONNECT" else urlsplit(request.path).netloc


class ProxyHandler(Handler):
    server: Proxy

    def do_GET(self) -> None:
        proxy = self.server
        request = Request(self.command, self.path, self.headers, self.body())
        proxy.log.append(request)
        wanted = authority(request)
        target = proxy.routes.get(wanted) or proxy.routes.get(wanted.partition(":")[0])
        if proxy.login and self.headers["Proxy-Authorization"] != basic(proxy.login):
            self.send(Reply(407, headers={"Proxy-Authenticate": 'Basic realm="proxy"'}))
        elif not target:
            self.send(Reply(502))
        elif self.command == "CONNECT":
            self.tunnel(target)
        else:
            path = self.path.partition(wanted)[2]
            self.send(target.handle_one(Request(self.command, path, self.headers, request.body)))

    do_POST = do_CONNECT = do_GET

    def tunnel(self, target: Server) -> None:
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", target.port)) as upstream:
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            other = {self.connection: upstream, upstream: self.connection}
            while True:
                for side in select.select(list(other), [], [])[0]:
                    if not (data := side.recv(65536)):
                        return
                    other[side].sendall(data)
