"""`hooks`, `hooks log` and `hooks test`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.engine import ActivePlugin, Survey, Trial, as_piplug, survey, try_hooks
from piplug.install.links import read_link, require_plugin
from piplug.install.lookup import find_in_use
from piplug.install.ui import Item
from piplug.model.events import EVENTS
from piplug.model.plugins import Hook
from piplug.plugin.behaviour import describe_hook
from piplug.plugin.support import GAPS, hook_gap
from piplug.plugin.triggers import trigger_of
from piplug.results import HookLogResult, HooksResult, HookTestResult
from piplug.store.hook_log import logged_runs
from piplug.store.layout import claude_folder, is_same_folder
from piplug.util import text
from piplug.util.documents import fingerprint

if TYPE_CHECKING:
    from piplug.store.tree import FileFacts


def list_hooks(context: Context, name: str | None) -> HooksResult:
    from piplug.plugin.dead_hooks import find_dead_hooks

    found = survey(context)
    plugins = _named(found, name, context.cwd) if name else found["plugins"]
    if name and not plugins:
        raise _why_inactive(context, found, name)
    if name:
        _check_link(context, plugins[0])
    for warning in () if name else (*found["warnings"], *found["news"]):
        context.warn(as_piplug(warning))
    for plugin in plugins:
        inventory = plugin["inventory"]
        if inventory["hooks"] and "hooks" in plugin["off"]:
            context.warn(f"{plugin['name']}: its hooks are turned off")
            continue
        for hook in inventory["hooks"]:
            if gap := hook_gap(inventory, hook):
                context.warn(f"{plugin['name']}: pi cannot use its {gap}: {GAPS[gap]}")
        for dead in find_dead_hooks(inventory["hooks"]):
            if not plugin["linked"]:  # Reading a link has named them already.
                context.warn(f"{plugin['name']}: its {dead.message}. {dead.fix}")
    names = {plugin["name"] for plugin in plugins}
    rows = [row for event in EVENTS for row in found["hooks"] if row["event"] == event and row["plugin"] in names]
    return {**context.result(), "plugins": [], "hooks": rows}


def show_log(context: Context, name: str | None, limit: int) -> HookLogResult:
    logged = list(logged_runs(context.layout))
    runs = [run for run in logged if not name or run["plugin"].lower() == name.lower()]
    if name and logged and not runs:
        names = dict.fromkeys(run["plugin"] for run in logged)
        context.warn(
            f"The log has no run of `{name}`. " + text.suggest(name, names, f"It has {text.listing(names, 5)}")
        )
    return {**context.result(), "plugins": [], "runs": runs[max(len(runs) - limit, 0) :]}


def fire_event(
    context: Context, target: str, event: str, tool: str | None, given: Mapping[str, object]
) -> HookTestResult:
    """In a dry run the hooks are only matched."""
    _check_event(event, tool)
    found, root = survey(context), _folder(target, context.cwd)
    trial: Trial = {
        "names": [],
        "root": root,
        "inventory": None,
        "event": event,
        "tool": tool,
        "input": dict(given),
        "run": not context.options.dry_run,
    }
    if active := _named(found, target, context.cwd):
        trial["names"], trial["root"] = [plugin["name"] for plugin in active], active[0]["root"]
        hooks = [hook for plugin in active for hook in plugin["inventory"]["hooks"]]
        _check_link(context, active[0])
    elif os.path.basename(root) == ".claude" or is_same_folder(root, claude_folder()):
        command = "setup" if is_same_folder(root, claude_folder()) else "trust"
        raise PiplugError("not-installed", f"pi does not use `{root}` here", f"Run `piplug {command}` where it applies")
    elif os.path.isdir(root):
        trial, hooks = _with_folder(context, trial)
    elif os.sep in target:
        raise PiplugError("not-found", f"There is no folder `{root}`", "Give the plugin's name, or its folder")
    else:
        raise _why_inactive(context, found, target)
    report, name = try_hooks(context, trial), trial["names"][-1]
    if not report["matches"]:
        others = dict.fromkeys(other for hook in hooks for other in trigger_of(hook).events)
        rest = f"it has hooks for {text.listing(others)}" if others else "it has no hooks at all"
        context.warn(f"`{name}` has no {event} hook; {rest}")
    errors = [
        PiplugError("command-failed", f"A hook of `{name}` failed", "Correct it, and test it again")
        for one in report["runs"]
        if one["outcome"] == "failed"
    ]
    return {**context.result(errors), "plugins": [], **report}


def _check_event(event: str, tool: str | None) -> None:
    if event not in EVENTS:
        fired = [name for name, row in EVENTS.items() if not row.lacking]
        hint = text.suggest(event, EVENTS, f"Use one of {text.listing(fired, len(fired))}")
        raise PiplugError("usage", f"There is no event `{event}`", hint)
    if lacking := EVENTS[event].lacking:
        raise PiplugError("unsupported", f"pi never fires `{event}`: {lacking}", "Test it in Claude Code")
    if tool and EVENTS[event].matches != "tool_name":
        raise PiplugError("usage", f"`{event}` is not about a tool", "Leave out `--tool`")


def _folder(path: str, cwd: str) -> str:
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(path)))


def _named(found: Survey, target: str, cwd: str) -> list[ActivePlugin]:
    """By name, or by the folder that pi loads it from."""
    by_name = [plugin for plugin in found["plugins"] if plugin["name"].lower() == target.lower()]
    return by_name or [one for one in found["plugins"] if os.path.realpath(one["root"]) == _folder(target, cwd)]


def _check_link(context: Context, plugin: ActivePlugin) -> None:
    """Its author has just edited it, and no install has said what is wrong."""
    if plugin["linked"] and (record := context.index.user.find(plugin["name"])):
        link = read_link(context, record)
        if link.failure:
            raise link.failure.about(plugin["name"])
        for warning in link.warnings():
            context.warn(warning)


def _why_inactive(context: Context, found: Survey, name: str) -> PiplugError:
    if own := find_in_use(context, name):
        flag = " --project" if own[0].options.project else ""
        return PiplugError("not-installed", f"`{name}` is not active in pi", f"Run `piplug enable {name}{flag}`")
    if install := context.claude_install(name):
        hint = "Run `piplug setup`" if install.enabled else "Enable it in Claude Code, then run `piplug setup`"
        return PiplugError("not-installed", f"Claude Code's `{install.name}` is not active in pi", hint)
    hint = text.suggest(name, (plugin["name"] for plugin in found["plugins"]), "Run `piplug hooks` to see what is")
    return PiplugError("not-installed", f"`{name}` is not an active plugin", hint)


def _with_folder(context: Context, trial: Trial) -> tuple[Trial, list[Hook]]:
    """For a plugin that pi does not load. Nobody has accepted it, so its hooks run only after a yes."""
    from piplug.install import consent
    from piplug.plugin.inventory import inspect, survey_folder

    root = trial["root"]
    context.check_source({"kind": "folder", "location": root})
    files = survey_folder(root)
    name, inventory, problems = inspect(root, files, fallback=os.path.basename(root))
    require_plugin(root, inventory)
    for problem in problems:
        context.warn(f"{name}: {problem}")
    trial = {**trial, "names": [name], "inventory": inventory}
    hooks = [describe_hook(hook) for hook in inventory["hooks"] if trial["event"] in trigger_of(hook).events]
    if trial["run"] and hooks and not context.options.yes:
        token = fingerprint("hooks test", root, hooks, _hashes(root, files))[: consent.TOKEN_LENGTH]
        notes = ["A yes runs the hooks that match, once, and installs nothing"]
        item = Item("plugin", name, token, root, inventory["version"] or "", hooks, notes, inventory["hosts"])
        consent.ask(context, [item], yes=False)
    return trial, inventory["hooks"]


def _hashes(root: str, files: Mapping[str, FileFacts]) -> dict[str, str]:
    from piplug.claude.watch import file_hash

    return {
        path: (os.readlink if facts.kind == "link" else file_hash)(f"{root}/{path}")
        for path, facts in sorted(files.items())
    }
