"""A guard that gave no verdict has allowed nothing. The person says once what should happen then."""

import threading

from piplug.pi.channel import Host
from piplug.pi.hooks.answers import Answer
from piplug.pi.hooks.handlers import Handler
from piplug.pi.session import PiSession
from piplug.secrets import redact
from piplug.util import text

BLOCK, GO_ON = "No, block what it cannot check", "Yes, go on without it"


class UndecidedGuards:
    def __init__(self, session: PiSession) -> None:
        self._session = session
        self._one_dialog = threading.Lock()

    def settle(self, host: Host, handler: Handler, failure: str) -> Answer:
        """The answer that stands in for the guard's."""
        if self._choice(host, handler, failure) == GO_ON:
            return Answer(undecided=True)
        reason = f"{handler.label} gave no verdict, so this is blocked: it {failure}"
        if handler.plugin.folder:
            reason += f". `/plugin disable {handler.plugin.name}:hooks` turns it off"
        return Answer(block=reason, undecided=True)

    def _choice(self, host: Host, handler: Handler, failure: str) -> str:
        """A dialog that is cancelled blocks this once, and is shown again the next time."""
        session, topic = self._session, f"undecided {handler.key}"
        with self._one_dialog:
            if session.has_ui and not session.recall(topic) and not host.cancelled:
                question = "Go on without it whenever that happens in this session?"
                lines = [f"{handler.label} gave no verdict: it {failure}", "", question]
                title = "\n".join(text.visible(redact(line)) for line in lines)
                if (choice := host.ask("select", title=title, options=[BLOCK, GO_ON])) in (BLOCK, GO_ON):
                    session.remember(host, topic, choice)
            return next(iter(session.recall(topic)), BLOCK)
