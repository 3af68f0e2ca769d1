"""A guard that gave no verdict, or a rule that cannot be read, has allowed nothing. The person decides, once."""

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
        question = "Go on without it whenever that happens in this session?"
        if self._goes_on(host, handler.key, f"{handler.label} gave no verdict: it {failure}", question):
            return Answer(undecided=True)
        reason = f"{handler.label} gave no verdict, so this is blocked: it {failure}"
        if handler.plugin.folder or handler.plugin.linked:
            reason += f". `/plugin disable {handler.plugin.name}:hooks` turns it off"
        return Answer(block=reason, undecided=True)

    def refusal(self, host: Host, doubts: list[str]) -> str | None:
        """The reason to block a call that these unreadable rules may be about."""
        for doubt in doubts:
            if not self._goes_on(host, doubt, doubt, "Go on without it in this session?"):
                return f"{doubt}. This call is blocked until the user has corrected that and reloaded pi"
        return None

    def _goes_on(self, host: Host, key: str, trouble: str, question: str) -> bool:
        """A dialog that is cancelled blocks this once, and is shown again the next time."""
        session, topic = self._session, f"undecided {key}"
        with self._one_dialog:
            if session.has_ui and not session.recall(topic) and not host.cancelled:
                title = "\n".join(text.visible(redact(line)) for line in (trouble, "", question))
                if (choice := host.ask("select", title=title, options=[BLOCK, GO_ON])) in (BLOCK, GO_ON):
                    session.remember(host, topic, choice)
            return GO_ON in session.recall(topic)
