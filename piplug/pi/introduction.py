"""What pi asks or tells, as it starts, of Claude Code's configuration that waits for the person."""

from __future__ import annotations

import os
from contextlib import suppress

from piplug.api import Piplug
from piplug.errors import PiplugError
from piplug.install.context import Options, open_context
from piplug.pi.channel import Host, explain
from piplug.pi.session import PiSession
from piplug.pi.startup import LoadedPlugins, load_plugins
from piplug.store.files import write_atomic
from piplug.util.documents import fingerprint


def introduce(piplug: Piplug, host: Host, session: PiSession, loaded: LoadedPlugins) -> LoadedPlugins:
    """The plugins that the session then starts with."""
    # Over RPC, pi reads no answer while it starts.
    if session.mode == "tui" and any(not news.once for news in loaded.news):
        from piplug.pi.ui.trust import ask_to_trust

        try:
            with open_context(piplug.layout, piplug.cwd, piplug.ui, Options()) as context:
                if ask_to_trust(context, host, session) and not (now := load_plugins(piplug)).failure:
                    loaded = now
        except PiplugError as error:
            session.warn(host, f"Your answer is not kept: {explain(error)}")
    for message, once, urgent in loaded.news:
        if not once or _is_first_time(session, message):
            session.warn(host, message.replace("`piplug ", f"`{session.command} "), urgent=urgent)
    return loaded


def _is_first_time(session: PiSession, message: str) -> bool:
    """A run with nobody there does not use up the one time that a person is told."""
    seen, unseen = (session.layout.path("told", fingerprint(message, has_ui)[:32]) for has_ui in (True, False))
    mark = seen if session.has_ui else unseen
    if os.path.exists(seen) or os.path.exists(mark):
        return False
    with suppress(OSError):
        write_atomic(mark, b"", durable=False)
    return True
