"""The picker's menus for installed plugins: one plugin, its parts and options, and what can be updated."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from piplug.api import Piplug
from piplug.cli.lines import styled
from piplug.cli.render import option_value
from piplug.errors import PiplugError
from piplug.model.plugins import short_name
from piplug.pi.ui.console import PiConsole
from piplug.pi.ui.facts import PARTS, facts_of
from piplug.pi.ui.menus import Fact, Menu, Menus, Outcome, Row, Ticks, searching
from piplug.results import OptionRow, PluginRow, ShownRow
from piplug.util import text


def _in_project(plugin: PluginRow) -> bool:
    return plugin["scope"] == "project" and plugin["origin"] == "piplug"


def _key(plugin: PluginRow) -> str:
    return f"{plugin['origin']} {plugin['scope']} {plugin['name']}"


def _state(plugin: PluginRow) -> str:
    if plugin.get("hidden"):
        return styled("hidden", "yellow")
    if plugin.get("waiting"):
        return styled("waiting", "yellow")
    return styled("enabled", "green") if plugin["enabled"] else styled("disabled", "dim")


def _whose(plugin: PluginRow) -> list[str]:
    marks = {"project": plugin["scope"] == "project", "Claude Code's": plugin["origin"] == "claude"}
    marks["linked"] = plugin.get("linked", False)
    return [mark for mark, applies in marks.items() if applies]


class InstalledMenus:
    def __init__(self, console: PiConsole, menus: Menus, piplug: Piplug) -> None:
        self._console = console
        self._menus = menus
        self._piplug = piplug

    def rows(self) -> list[Row]:
        rows = []
        for plugin in self._piplug.list_plugins()["plugins"]:
            about = " · ".join(filter(None, [*_whose(plugin), plugin["label"], plugin["source"]]))
            rows.append(Row(plugin["name"], partial(self.open, plugin), _state(plugin), about))
        return rows

    def open(self, plugin: PluginRow) -> None:
        self._menus.run(partial(self._plugin_menu, plugin))

    def _run(self, plugin: PluginRow, command: str, *flags: str, part: str = "") -> int:
        scope = ["--project"] if _in_project(plugin) else []
        name = f"{plugin['name']}:{part}" if part else plugin["name"]
        return self._console.run([command, *flags, *scope, "--", name])

    def _plugin_menu(self, known: PluginRow) -> Menu:
        plugin = next((row for row in self._piplug.list_plugins()["plugins"] if _key(row) == _key(known)), known)
        shown, facts = self._describe(plugin)
        subtitle = " · ".join(filter(None, [plugin["label"], _state(plugin), *_whose(plugin)]))
        return Menu(plugin["name"], list(self._actions(plugin, shown)), subtitle, facts)

    def _describe(self, plugin: PluginRow) -> tuple[ShownRow | None, list[Fact]]:
        if plugin.get("hidden"):  # `show` describes the plugin that is in use under a name.
            return None, [Fact("", "Another plugin of this name is used here.")]
        try:
            result = self._piplug.show(plugin["name"], project=_in_project(plugin), offline=True)
        except PiplugError as error:  # It can still be turned off or removed.
            return None, [Fact("Not read", styled(error.message, "red"))]
        shown = result["plugins"][0]
        return shown, list(facts_of(shown, result["warnings"]))

    def _actions(self, plugin: PluginRow, shown: ShownRow | None) -> Iterator[Row]:
        run = partial(self._run, plugin)
        show = Row("Show everything", partial(run, "show"))
        if plugin["origin"] != "piplug":
            yield show
            if plugin["origin"] == "claude":
                yield Row("Copy it into piplug", partial(self._finish, plugin, "import"))
            return
        switch = "disable" if plugin["enabled"] else "enable"
        yield Row(switch.title(), partial(run, switch))
        if shown and (parts := _parts(shown)):
            off = plugin["disabled_components"]
            yield Row("Parts", partial(self._open_parts, plugin, parts), f"{len(off)} off" if off else "")
        if shown and shown["provides"]["options"]:
            yield Row("Options", partial(self._menus.run, partial(self._options_menu, plugin)))
        if not plugin.get("linked"):
            yield Row("Update", partial(run, "update"))
        if shown and (versions := shown.get("versions")):
            yield Row("Roll back", partial(run, "rollback"), f"to {versions[0]['label']}")
        if shown:
            yield show
        yield Row("Remove", partial(self._remove, plugin))

    def _finish(self, plugin: PluginRow, command: str) -> Outcome | None:
        """For a command after which the plugin is no longer what the menu shows."""
        return Outcome.LEAVE if self._run(plugin, command) == 0 else None

    def _remove(self, plugin: PluginRow) -> Outcome | None:
        if self._console.confirm(f"Remove `{plugin['name']}`? Its data and options are kept."):
            return self._finish(plugin, "remove")
        return None

    def _open_parts(self, plugin: PluginRow, parts: dict[str, str]) -> None:
        def build() -> Menu:
            listed = self._piplug.list_plugins()["plugins"]
            off = next((row["disabled_components"] for row in listed if _key(row) == _key(plugin)), [])
            rows = []
            for part, kind in parts.items():
                action = partial(self._run, plugin, "enable" if part in off else "disable", part=part)
                rows.append(Row(part, action, styled("off", "yellow") if part in off else styled("on", "green"), kind))
            return Menu(f"Parts of {plugin['name']}", rows, search=searching(rows))

        self._menus.run(build)

    def _options_menu(self, plugin: PluginRow) -> Menu:
        rows = []
        for option in self._piplug.config(plugin["name"], project=_in_project(plugin))["options"]:
            value = option_value(option)
            value = value if option["value"] is None else text.shorten(value, 30)
            source = f"{option['key']}, a {'secret' if option['sensitive'] else option['type']}"
            edit = partial(self._edit_option, plugin, option)
            rows.append(Row(option["key"], edit, value, text.shorten(option["description"], 500), source))
        return Menu(f"Options of {plugin['name']}", rows, search=searching(rows))

    def _edit_option(self, plugin: PluginRow, option: OptionRow) -> None:
        key = option["key"]
        configure = partial(self._piplug.config, plugin["name"], project=_in_project(plugin))

        def change() -> Outcome:
            if option["type"] == "boolean" and not option["sensitive"]:
                configure({key: "false" if option["value"] else "true"})
            elif typed := self._console.ask(f"{plugin['name']}: {key}", secret=option["sensitive"]):
                configure({key: typed})
            return Outcome.LEAVE

        def unset() -> Outcome:
            configure(unset=[key])
            return Outcome.LEAVE

        if option["set"]:
            facts = [Fact("", text.shorten(option["description"], 500)), Fact("Value", option_value(option))]
            rows = [Row("Change", change), Row("Unset", unset)]
            self._menus.run(lambda: Menu(key, rows, facts=[fact for fact in facts if fact.text]))
        else:
            change()

    def open_updates(self) -> None:
        self._console.progress("Looking for updates")
        found = self._piplug.outdated()["plugins"]
        failed = [Fact("", styled(row["error"]["message"], "red")) for row in found if "error" in row]
        outdated = {_key(row): row for row in found if "latest" in row}
        chosen: list[str] = []

        def update_ticked() -> None:
            self._update([outdated[key] for key in chosen])
            chosen.clear()

        def build() -> Menu:
            digests = {_key(row): row["digest"] for row in self._piplug.list_plugins()["plugins"]}
            waiting = [row for key, row in outdated.items() if digests.get(key) == row["digest"]]
            if not waiting:
                return Menu("Updates", [], facts=failed or [Fact("", "Everything is up to date.")])
            rows = [self._update_row(plugin) for plugin in waiting]
            if len(free := [plugin for plugin in waiting if not plugin["held"]]) > 1:
                rows.insert(0, Row("Update all", partial(self._update, free), text.count(len(free), "plugin")))
            ticks = Ticks(chosen, "update", update_ticked)
            return Menu("Updates", rows, facts=failed[:3], search=searching(rows), ticks=ticks)

        self._menus.run(build)

    def _update_row(self, plugin: PluginRow) -> Row:
        change = f"{plugin['label']} → {plugin['latest']['label']}"
        actions = [
            Row("Update", partial(self._finish, plugin, "update")),
            Row("Show what changes", partial(self._run, plugin, "diff")),
            Row("Show the patch", partial(self._run, plugin, "diff", "--patch")),
        ]
        held = {"rollback": "rolled back", None: ""}.get(plugin["held"], "pinned")
        about = ", ".join(filter(None, [*_whose(plugin), held]))
        action = partial(self._menus.run, lambda: Menu(plugin["name"], actions, change))
        return Row(plugin["name"], action, change, about, tick=_key(plugin))

    def _update(self, plugins: Sequence[PluginRow]) -> None:
        for scope in ([], ["--project"]):
            if names := [plugin["name"] for plugin in plugins if _in_project(plugin) == bool(scope)]:
                self._console.run(["update", *scope, "--", *names])


def _parts(shown: ShownRow) -> dict[str, str]:
    """The kind of each name that may follow `plugin:` in `disable`."""
    parts = {"hooks": "all of its hooks"} if any(run["kind"] == "hook" for run in shown["runs"]) else {}
    for key, kind in PARTS.items():
        for name in map(str, shown["provides"][key]):
            parts.setdefault(name if key.endswith("_servers") else short_name(name), kind)
    return parts
