"""How MCP servers are started or reached, and how their tools look to the model and to hooks."""

import json

from kit.pi_model import Json, call
from kit.server import Reply, Request, Server

from conformance.builders import Fixture, echo, mark, record
from conformance.model import json_reply
from conformance.programs.mcp_server import respond
from conformance.session import Cases, Session

PREFIX = "mcp__plugin_fx_my-srv__"


def declared_tools(session: Session) -> list[str]:
    """Hold a turn, and give the MCP tools that the model was offered."""
    session.say("go")
    return sorted(name for name in session.requests()[-1].tools if name.startswith("mcp__"))


def server_facts(session: Session) -> Json:
    """What `my-srv` says of itself, once it is connected."""
    session.wait(lambda: declared_tools(session))
    session.say("go", call(f"{PREFIX}get-doc"))
    return json.JSONDecoder().raw_decode(session.tool_result())[0]


def stdio(session: Session) -> Cases:
    env = {
        "T_SET": "${SET}",
        "T_DEFAULT": "${UNSET:-d}",
        "T_EMPTY": "${EMPTY:-d}",
        "T_UNSET": "${UNSET}",
        "T_BARE": "$SET",
    }
    server = {"command": "${CLAUDE_PLUGIN_ROOT}/server", "args": ["${SET}", "${CLAUDE_PROJECT_DIR}", "~/x"], "env": env}
    matchers = ("mcp__.*", f"{PREFIX}get-doc", "mcp__my-srv__.*", PREFIX.removesuffix("__"))
    plugin = Fixture().servers({"my-srv": server})
    session.start(plugin.hooks(PreToolUse=[mark(matcher, matcher) for matcher in matchers], PostToolUse=[record()]))

    facts = server_facts(session)
    for name in ("args", "cwd", *env, "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR"):
        yield name, facts.get(name)
    yield "instructions", "SAID-instructions" in session.told()
    yield "matchers", session.marks()
    (seen,) = session.records()
    yield "tool_name", seen.input["tool_name"]
    yield "mcp_server", "mcp_server" in seen.input
    yield "tool_response", [sorted(block) for block in seen.input["tool_response"]]

    yield "names", declared_tools(session)

    session.say(f"/{PREFIX}hello")
    yield "prompt as a command", "SAID-prompt" in session.told()


class RemoteServer(Server):
    """The same MCP server over streamable HTTP, at every path. Its tool `facts` fails."""

    def answer(self, request: Request) -> Reply:
        if request.method != "POST":
            return Reply(405)
        message = json.loads(request.body)
        response = respond(message)
        if response is None:
            return Reply(202)
        if message["method"] == "tools/call":
            failed = message["params"]["name"] == "facts"
            response["result"] = {"content": [{"type": "text", "text": "SAID-result"}], "isError": failed}
        reply = json_reply(response)
        reply.headers["Mcp-Session-Id"] = "session-1"
        return reply

    def last_post(self, path: str) -> Request | None:
        posts = [request for request in self.log if request.method == "POST" and request.path == path]
        return posts[-1] if posts else None


def http(session: Session) -> Cases:
    server = session.serve(RemoteServer())
    headers = {"X-Set": "${SET}", "X-Default": "${UNSET:-d}", "X-Unset": "${UNSET}", "X-Bare": "$SET"}
    helper = echo({"X-Helper": "helper", "X-Both": "helper"})
    servers = {
        "my-srv": {"type": "http", "url": f"{server.url}/main", "headers": headers},
        "alias": {"type": "streamable-http", "url": f"{server.url}/alias"},
        "expanded": {"type": "http", "url": f"{server.url}/${{SET}}/${{UNSET:-d}}"},
        "helped": {
            "type": "http",
            "url": f"{server.url}/helped",
            "headers": {"X-Fixed": "fixed", "X-Both": "fixed"},
            "headersHelper": helper,
        },
        "unhelped": {"type": "http", "url": f"{server.url}/unhelped", "headersHelper": "exit 1"},
        "untyped": {"url": f"{server.url}/untyped"},
    }
    session.start(Fixture().servers(servers).hooks(PostToolUse=[record()], PostToolUseFailure=[record()]))

    def connected() -> set[str]:
        return {name.split("__")[1].removeprefix("plugin_fx_").replace("_", "-") for name in declared_tools(session)}

    session.wait(lambda: connected() >= {"my-srv", "alias", "expanded", "helped", "unhelped"})
    names = connected()
    yield "type streamable-http", "alias" in names
    yield "no type", "untyped" in names
    yield "connects when its helper fails", "unhelped" in names
    yield "variables in the address", bool(server.last_post("/set/d"))
    helped = server.last_post("/helped")
    yield "headersHelper", {name: helped.headers[name] for name in ("X-Fixed", "X-Helper", "X-Both")}
    yield "instructions", "SAID-instructions" in session.told()

    session.say("go", call(f"{PREFIX}get-doc"))
    yield "result", session.tool_result()
    yield "hook after a result", [seen.input["tool_name"] for seen in session.records("PostToolUse")]
    sent = server.last_post("/main")
    for name in (*headers, "Mcp-Session-Id", "Mcp-Protocol-Version"):
        yield f"header {name}", sent.headers[name]

    session.say("go", call(f"{PREFIX}facts"))
    marked = session.requests()[-1].tool_results[-1].get("is_error", False)
    yield "failed call", {"model is told": "SAID-result" in session.tool_result(), "marked as an error": marked}
    yield "hook after a failed call", [seen.input["hook_event_name"] for seen in session.records()]
