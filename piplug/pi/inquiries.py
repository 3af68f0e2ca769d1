"""The process that answers `install/engine.py`: the engine, with no pi behind it."""

import json
import os
import signal
import sys
from tempfile import TemporaryDirectory

from piplug.api import Piplug
from piplug.claude.environment import settings_environment
from piplug.errors import PiplugError, as_error
from piplug.install.engine import ActivePlugin, Inquiry, Reply, Survey
from piplug.model.plugins import option_defaults
from piplug.pi.channel import background
from piplug.pi.hooks.engine import Hooks, HookState
from piplug.pi.hooks.permissions import Permissions
from piplug.pi.hooks.rows import hook_row
from piplug.pi.hooks.trial import run_trial
from piplug.pi.lease import Lease
from piplug.pi.plugins import Plugin, configurations
from piplug.pi.runner import end_all
from piplug.pi.session import PiSession
from piplug.pi.startup import LoadedPlugins, load_plugins
from piplug.store.layout import Layout


def _answer(inquiry: Inquiry, scratch: str) -> object:
    piplug, trial = Piplug(inquiry["agent"], inquiry["cwd"]), inquiry["trial"]
    # An installed plugin runs only once its files have been checked, as in pi.
    loaded = load_plugins(piplug, read_only=not (trial and trial["run"] and not trial["inventory"]))
    session = PiSession(piplug.layout, {"id": "hooks-test", "cwd": inquiry["cwd"], "mode": "print"})
    session.lease = Lease(Layout(scratch))
    session.settings_env, session.user_env, variable_faults = settings_environment(configurations(loaded.plugins))
    if not trial:
        return _survey(session, loaded, variable_faults)
    if inventory := trial["inventory"]:
        defaults = option_defaults(inventory)
        plugins = [Plugin(trial["names"][0], trial["root"], os.path.join(scratch, "data"), inventory, [], defaults)]
    else:
        plugins = [
            plugin for plugin in loaded.plugins if plugin.name in trial["names"] and plugin.root == trial["root"]
        ]
    report = run_trial(session, plugins, trial)
    report["notices"][:0] = loaded.urgent
    return report


def _survey(session: PiSession, loaded: LoadedPlugins, variable_faults: list[str]) -> Survey:
    plugins = loaded.plugins
    by_event = Hooks(session, HookState(session), plugins).by_event
    return {
        "plugins": list(map(_active, plugins)),
        "hooks": [hook_row(handler, event) for event, handlers in by_event.items() for handler in handlers],
        "warnings": loaded.warnings,
        "news": [news.message for news in loaded.news],
        "rule_faults": Permissions(session, plugins).warnings,
        "variable_faults": variable_faults,
        "settings_path": session.settings_env.get("PATH"),
    }


def _active(plugin: Plugin) -> ActivePlugin:
    """Without its options, which may be secret."""
    return {
        "name": plugin.name,
        "root": plugin.root,
        "inventory": plugin.inventory,
        "off": plugin.off,
        "withheld": plugin.withheld,
        "linked": plugin.linked,
        "is_configuration": bool(plugin.configuration),
        "project": plugin.configuration["project"] if plugin.configuration else None,
    }


def _end_with_caller() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    inquiry: Inquiry = json.loads(sys.stdin.readline())
    os.environ["PI_CODING_AGENT_DIR"] = inquiry["agent"]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    background(_end_with_caller)
    reply: Reply
    try:
        with TemporaryDirectory(prefix="piplug-", ignore_cleanup_errors=True) as scratch:
            try:
                reply = {"result": _answer(inquiry, scratch)}
            finally:
                end_all()
    except (PiplugError, OSError) as error:
        reply = {"error": as_error(error).to_json()}
    print(f"\n{json.dumps(reply)}", flush=True)  # on a line of its own, after whatever else has been printed
    os._exit(0)  # Nothing may be printed after it.


if __name__ == "__main__":
    main()
