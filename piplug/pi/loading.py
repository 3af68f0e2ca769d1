"""Which plugins are active in a folder, each checked against what was accepted."""

from __future__ import annotations

import os

from piplug.claude.config import CLAUDE_CONSENT, FOLDERS_OFF, PROJECT_ROW, USER_ROW, ClaudeConfig, project_roots
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.option_values import missing_options, option_values, withheld_notes
from piplug.install.precedence import by_precedence, installed
from piplug.install.rereading import reread
from piplug.model.plugins import Inventory, option_defaults
from piplug.model.records import Record
from piplug.model.sources import Source
from piplug.pi.channel import explain
from piplug.pi.plugins import News, Plugin
from piplug.plugin.behaviour import runs
from piplug.secrets import can_hide, redact
from piplug.sources.identity import identity, supplier
from piplug.sources.registry import is_linked, kind_of
from piplug.store.layout import USER, Layout, claude_folder, set_of
from piplug.store.seals import Restoration, Seal
from piplug.util import text


def active_plugins(context: Context, *, read_only: bool = False) -> tuple[list[Plugin], list[str], list[News]]:
    """The plugins, the warnings that tell of a lost or restored guard, and news. One that fails stops no other.

    With `read_only` nothing is recorded, and no file is checked or restored, so the plugins are not fit to run.
    """
    active = (row for row in by_precedence(installed(context)) if row.record["enabled"] and not row.hidden)
    urgent: list[str] = []
    news: list[News] = []
    folders: list[Plugin] = []
    if _may_have_folders(context):
        from piplug.pi.folders import folder_plugins

        folders = folder_plugins(context, urgent, news, read_only)
    plugins = [
        _beside(folders, record, _own(context, scope.key, record, urgent, read_only)) for scope, record, _ in active
    ]
    if context.index.settings.get(CLAUDE_CONSENT):
        plugins += _from_claude(context, urgent, read_only)
    owners: dict[str, str] = {}
    for plugin in plugins:
        if (first := owners.setdefault(prefix := plugin.inventory["prefix"], plugin.name)) != plugin.name:
            context.warn(
                f"`{first}` and `{plugin.name}` share the prefix `{prefix}`; where names clash, `{first}` wins"
            )
    return [*folders, *plugins], urgent, news


def _may_have_folders(context: Context) -> bool:
    """Without any configuration of Claude Code's, these few stats are all that it costs."""
    settings = context.index.settings
    if FOLDERS_OFF in settings and not any(key.startswith((USER_ROW, PROJECT_ROW)) for key in settings):
        return False
    return os.path.isdir(claude_folder()) or bool(project_roots(context.cwd, settings))


def _beside(folders: list[Plugin], record: Record, plugin: Plugin) -> Plugin:
    if not (folders and plugin.imported):
        return plugin
    from piplug.pi.folders import without_twins

    return without_twins(plugin, record["source"]["location"], folders)


def _own(context: Context, scope: str, record: Record, urgent: list[str], read_only: bool) -> Plugin:
    if scope == USER and is_linked(record["source"]):
        return _linked(context, record, urgent)
    layout, name = context.layout, record["name"]
    flag = "" if scope == USER else " --project"
    rereading = reread(layout, record)
    if waiting := [f"{behaviour['kind']} {behaviour['name']}" for behaviour in rereading.waiting]:
        context.warn(
            f"`{name}` has more that this version of piplug can run: {text.listing(dict.fromkeys(waiting), 3)}. "
            f"It waits for your yes to `/plugin enable {name}{flag}`"
        )
    plugin = Plugin(
        name,
        layout.tree(record["folder"]),
        (scope, name, *supplier(record)),  # Few need the folder, and hashing would slow every start.
        rereading.accepted,
        record["off"],
        {},
        folder=record["folder"],
        digest=record["digest"],
        imported=kind_of(record["source"]).keeps_server_names,
    )
    plugin, notice = (plugin, None) if read_only else with_accepted_files(layout, plugin)
    if notice:
        _report(context, plugin, notice, urgent)
    return plugin if plugin.withheld else _with_options(context, scope, record, plugin, urgent)


def _linked(context: Context, record: Record, urgent: list[str]) -> Plugin:
    from piplug.install.links import read_link

    link, name = read_link(context, record), record["name"]
    data = context.layout.data(USER, name, supplier(record))
    plugin = Plugin(name, record["source"]["location"], data, link.record["inventory"], record["off"], {}, linked=True)
    if link.failure:
        _report(context, plugin, link.warnings()[0], urgent)
        return plugin.withhold(explain(link.failure))
    for warning in link.warnings():
        context.warn(warning)
    for loss in link.lost_guards:
        context.warn(notice := f"The linked `{name}` has changed. {loss}")
        urgent.append(redact(notice))
    return _with_options(context, USER, link.record, plugin, urgent)


def _report(context: Context, plugin: Plugin, fault: str, urgent: list[str]) -> None:
    context.warn(fault)
    if plugin.has_guards:
        urgent.append(redact(fault))


def _with_options(context: Context, scope: str, record: Record, plugin: Plugin, urgent: list[str]) -> Plugin:
    layout, name = context.layout, record["name"]
    flag = "" if scope == USER else " --project"
    try:
        options = option_values(layout, scope, record)
    except (PiplugError, OSError) as error:
        _report(context, plugin, f"`{name}` does not load: {explain(error)}", urgent)
        return plugin.withhold(explain(error))
    for note in withheld_notes(layout, scope, record):
        context.warn(note)
    for key in missing_options(record, options):
        command = f"/plugin config {name} {key}{flag}"
        context.warn(f"`{name}` needs its option `{key}`; set it with `{command}`")
    return plugin._replace(options=options)


def with_accepted_files(layout: Layout, plugin: Plugin) -> tuple[Plugin, str | None]:
    """The plugin, restored or else withheld if its files are not the accepted ones, and what to tell the person."""
    if not plugin.folder or plugin.withheld:
        return plugin, None
    try:
        if _runs_anything(plugin.inventory) or set_of(plugin.folder):
            restoration = Seal(layout, plugin.folder, plugin.digest).enforce()
            return plugin, restoration_notice(plugin, restoration) if restoration else None
        if not os.path.isdir(plugin.root):
            raise PiplugError("damaged", "Its files are missing", "Run `/plugin verify --repair`")
    except (PiplugError, OSError) as error:
        return plugin.withhold(explain(error)), f"`{plugin.name}` does not load: {explain(error)}"
    return plugin, None


def _runs_anything(inventory: Inventory) -> bool:
    """`runs` puts each thing into words, which takes long, so the usual kinds are tried first."""
    return bool(inventory["scripts"] or inventory["hooks"] or inventory["mcp_servers"] or runs(inventory))


def restoration_notice(plugin: Plugin, restoration: Restoration) -> str:
    notice = f"`{plugin.name}` was not as you accepted it, so piplug restored {text.listing(restoration.paths, 5)}"
    return f"{notice}. What had been changed is kept in `{restoration.aside}`" if restoration.aside else notice


def _from_claude(context: Context, urgent: list[str], read_only: bool) -> list[Plugin]:
    from piplug.pi.claude import claude_plugins

    (settings,) = ClaudeConfig(context.warn).settings()
    plugins = []
    known = len(context.state.warnings)
    reviewed = claude_plugins(context, read_only)
    if any(plugin.withheld for plugin in reviewed):  # Only one with guards is withheld.
        urgent += context.state.warnings[known:]
    for install, inventory, code, withheld in reviewed:
        stored: object = settings
        for key in ("pluginConfigs", install.spec, "options"):
            stored = stored.get(key) if isinstance(stored, dict) else None
        defaults = option_defaults(inventory)
        options = defaults | (stored if isinstance(stored, dict) else {})
        for key, option in inventory["options"].items():
            if option["sensitive"] and key in options and key not in defaults and not can_hide(options[key]):
                del options[key]
                context.warn(f"`{install.name}` does not get its sensitive option `{key}`, which is too short to hide")
        # Claude Code's own data folder is inside its config folder, which piplug only reads.
        source: Source = {"kind": "folder", "location": f"claude:{install.marketplace}"}
        data = context.layout.data(USER, install.name, identity(source))
        off = ["hooks"] if settings.get("disableAllHooks") is True else []
        plugin = Plugin(install.name, install.path, data, inventory, off, options, code=code)
        plugins.append(plugin.withhold(withheld) if withheld else plugin)
    return plugins
