"""What lets pi's next start go on without waiting for the child. `js/prepared.mjs` reads it."""

import json
import os
from contextlib import suppress

from piplug.pi.components.menu import menu_for_pi
from piplug.pi.plugin_set import PluginSet
from piplug.pi.plugins import Plugin
from piplug.store.files import delete, keep_newest, write_atomic

_KEPT = 16  # one for each folder that pi is started in


def prepare_next_start(active: PluginSet, key: str, *, is_exact: bool) -> None:
    """`is_exact` says that the same index always gives the same commands."""
    folder = active.session.layout.path("cache", "starts")
    path = os.path.join(folder, f"{key}.json")
    with suppress(OSError):
        if active.failure or active.menu is None or active.main_agent.agent or any(map(_makes_pi_wait, active.plugins)):
            delete(path)
            return
        prepared = {
            "isExact": is_exact,
            "hasSessionHooks": active.hooks.has("SessionStart") or active.hooks.has("SessionEnd"),
            "commands": active.commands,
            "menu": menu_for_pi(active.menu),
        }
        write_atomic(path, json.dumps(prepared).encode(), durable=False)
        keep_newest(folder, _KEPT)


def _makes_pi_wait(plugin: Plugin) -> bool:
    """Whether pi needs more of it than its commands as it starts, or it can change at any time."""
    return bool(plugin.inventory["extensions"] or plugin.inventory["pi_themes"] or plugin.withheld or plugin.linked)
