"""Hook declarations, from `hooks.json`, a manifest, an entry or frontmatter."""

from collections.abc import Collection, Mapping
from typing import cast

from piplug.model.events import EVENTS
from piplug.model.plugins import ACTION_FIELDS, Hook, HookHandler
from piplug.plugin import locations
from piplug.plugin.folder import PluginFolder
from piplug.plugin.manifest import Declared, Manifest, items
from piplug.util import text
from piplug.util import validation as v

_GROUP_EXAMPLE = '{"matcher": "…", "hooks": […]}'
_HANDLER = v.Shape(
    **dict.fromkeys(("type", "command", "url", "prompt", "tool", "server", "if", "shell", "model"), v.TEXT),
    **dict.fromkeys(("async", "asyncRewake", "once", "continueOnBlock"), v.FLAG),
    **dict.fromkeys(("args", "allowedEnvVars"), v.TEXTS),
    statusMessage=v.TEXT,
    timeout=v.number(0.001, 1e7),
    headers=v.TEXT_MAP,
    air=v.OBJECT,
)
_GROUP_FIELDS = ("matcher", "hooks")


def read_hooks(folder: PluginFolder, manifest: Manifest) -> list[Hook]:
    """An event that the marketplace entry has hooks for keeps none of the plugin's own."""
    files: set[str] = set()

    def load(declared: Declared) -> list[Hook]:
        if not isinstance(declared.value, str):
            return parse_events(declared.value, declared.file, folder)
        path = folder.declared(declared.value, "hooks", declared.file)
        if path is None or path in files:
            return []
        files.add(path)
        if (document := folder.json(path)) is None:
            return []
        if "modules" in document:
            folder.report("pi-unsupported", path, "hook modules do not load in pi", '"modules"')
        elif "hooks" not in document:
            folder.report("bad-hook", path, 'it has no top-level `"hooks"`, so no hook in it loads', broken=True)
        return [] if document.get("disableAllHooks") is True else parse_events(document.get("hooks", {}), path, folder)

    sources = [*manifest.default_file(locations.HOOKS), *items(manifest.primary("hooks"))]
    hooks = [hook for declared in sources for hook in load(declared)]
    from_entry = [hook for declared in items(manifest.appended("hooks")) for hook in load(declared)]
    replaced = {hook["event"] for hook in from_entry}
    return [hook for hook in hooks if hook["event"] not in replaced] + from_entry


def parse_events(events: object, file: str, folder: PluginFolder) -> list[Hook]:
    if not isinstance(events, dict):
        folder.report("bad-hook", file, "`hooks` should map event names to lists", "hooks", broken=True)
        return []
    hooks: list[Hook] = []
    for event, groups in events.items():
        if event not in EVENTS:
            message = f"`{event}` is not a hook event, so its hooks never run. {text.suggest(event, EVENTS, '')}"
            folder.report("unknown-event", file, message.rstrip(". "), event)
            continue
        for position, group in enumerate(groups if isinstance(groups, list) else [None]):
            fields = group if isinstance(group, dict) else {}
            handlers, matcher = fields.get("hooks"), fields.get("matcher") or ""
            if not isinstance(handlers, list) or not isinstance(matcher, str):
                message = f"`{event}` should be a list of `{_GROUP_EXAMPLE}`; a hook in it does not load"
                folder.report("bad-hook", file, message, event, broken=True, under=f"{event}/{position}")
                continue
            _report_slips(fields, _GROUP_FIELDS, event, file, folder, f"{event}/{position}")
            for number, raw in enumerate(handlers):
                if handler := _handler(raw, event, file, folder, f"{event}/{position}/hooks/{number}"):
                    hooks.append({"event": event, "matcher": matcher, "handler": handler, "file": file})
    return hooks


def _handler(raw: object, event: str, file: str, folder: PluginFolder, under: str) -> HookHandler | None:
    written = raw if isinstance(raw, dict) else {}
    _report_slips(written, _HANDLER.fields, event, file, folder, under)
    handler = _HANDLER.clean(written, folder.mistyped(file, f"in a `{event}` hook, ", under))
    if missing := _missing_field(handler, written):
        message = f"a `{event}` hook has no valid `{missing}`, and does not load"
        folder.report("bad-hook", file, message, event, broken=True, under=under)
        return None
    return cast(HookHandler, {field: value for field, value in handler.items() if field in _HANDLER.fields})


def _report_slips(
    written: Collection[str], known: Collection[str], event: str, file: str, folder: PluginFolder, under: str
) -> None:
    """Name each field that is misspelt or one level off. Any other may be a comment, or meant for another program."""
    for field in (str(field) for field in written if field not in known):
        from difflib import get_close_matches

        if field == "matcher":
            advice = "It belongs beside `hooks`"
        elif field in ("if", "timeout", "async", "once"):
            advice = "It belongs beside `type`"
        elif near := get_close_matches(field.lower(), known, n=1, cutoff=0.8):
            advice = f"Did you mean `{near[0]}`?"
        else:
            continue
        message = f"in a `{event}` hook, `{field}` is ignored. {advice}"
        folder.report("unknown-field", file, message, f'"{field}"', under=under)


def _missing_field(handler: Mapping[str, object], written: Collection[str]) -> str | None:
    if not (action := ACTION_FIELDS.get(str(handler.get("type")))):
        return "type"
    if not handler.get(action):
        return action
    # Without these, it would run another command, or on other occasions, than its author wrote.
    return next((field for field in ("args", "if") if field in written and field not in handler), None)
