"""What an HTTP hook is sent, and what its reply does."""

import json
from dataclasses import replace

from kit.server import Reply, Request, Server

from conformance.builders import Fixture, group, specific
from conformance.model import json_reply
from conformance.scenarios.answers import effect_of_turn
from conformance.session import Cases, Session

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
DENY = specific("PreToolUse", permissionDecision="deny", permissionDecisionReason="@")
BLOCK = {"decision": "block", "reason": "@"}
# `@` stands for a text that is then looked for in what the model is told.
REPLIES = {
    "PreToolUse": {
        "empty": Reply(),
        "no content": Reply(204),
        "plain text": Reply(body=b"@"),
        "broken JSON": Reply(body=b'{"decision": "@'),
        "deny": json_reply(DENY),
        "deny, no content type": Reply(body=json.dumps(DENY).encode()),
        "deny, status 403": json_reply(DENY, 403),
        "status 500": Reply(500, b"@"),
        "redirect": Reply(307, headers={"Location": "/moved"}),
        "hangs up": Reply(body=b"{}  ", cut=True),
        "context": json_reply(specific("PreToolUse", additionalContext="@")),
        "new input": json_reply(specific("PreToolUse", updatedInput={"command": "echo @"})),
    },
    "PostToolUse": {"block": json_reply(BLOCK), "status 500": Reply(500, b"@")},
    "UserPromptSubmit": {
        "plain text": Reply(body=b"@"),
        "context": json_reply(specific("UserPromptSubmit", additionalContext="@")),
        "block": json_reply(BLOCK),
    },
    "Stop": {"block": json_reply(BLOCK), "status 500": Reply(500, b"@")},
}


class HookServer(Server):
    """Gives each reply in `next` once, at the path of its event, and otherwise has nothing to say."""

    def __init__(self) -> None:
        super().__init__()
        self.next: dict[str, Reply] = {}

    def answer(self, request: Request) -> Reply:
        return self.next.pop(request.path.removeprefix("/"), json_reply({}))

    def sent_to(self, path: str) -> list[Request]:
        return [request for request in self.log if request.path == f"/{path}"]


def http_hooks(session: Session) -> Cases:
    server = session.serve(HookServer())
    session.env["OTHER"] = "other"
    headers = {"X-Braced": "${SET}", "X-Bare": "$SET", "X-Not-Allowed": "[$OTHER]", "X-Default": "${UNSET:-d}"}
    handler = {"type": "http", "headers": headers, "allowedEnvVars": ["SET", "UNSET"]}
    session.start(Fixture().hooks(**{event: [group(url=f"{server.url}/{event}", **handler)] for event in EVENTS}))

    effect_of_turn(session, "first")
    yield "events that are sent", [event for event in EVENTS if server.sent_to(event)]
    (sent,) = server.sent_to("PreToolUse")
    yield "request", {"method": sent.method, "content type": sent.headers["Content-Type"]}
    yield "body", {key: json.loads(sent.body)[key] for key in ("hook_event_name", "cwd", "tool_name", "tool_input")}
    for name in headers:
        yield f"header {name}", sent.headers[name]

    cases = [(event, name, reply) for event, replies in REPLIES.items() for name, reply in replies.items()]
    for number, (event, name, reply) in enumerate(cases):
        key = f"KEY_{number:02}"
        server.next = {event: replace(reply, body=reply.body.replace(b"@", f"SAID-{key}".encode()))}
        yield f"{event}, {name}", effect_of_turn(session, key)
    yield "follows a redirect", bool(server.sent_to("moved"))
