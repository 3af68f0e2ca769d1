"""The plugins that pi would load here, wherever they come from: what cannot run, clashes, and their cost."""

import os
import shlex
from collections.abc import Iterator

from piplug.commands.doctor.findings import finding
from piplug.install.context import Context
from piplug.install.engine import ActivePlugin, Survey, as_piplug
from piplug.install.lacking import without_package_gap
from piplug.model.plugins import Hook, Inventory, all_servers
from piplug.plugin import dead_hooks
from piplug.plugin.commands import ROOT, hook_command
from piplug.plugin.folder import PluginFolder
from piplug.plugin.inventory import survey_folder
from piplug.plugin.listing import is_full, prompt_tokens, total_tokens
from piplug.plugin.obstacles import find_obstacles, report_hooks, report_servers
from piplug.plugin.support import hook_gap, unsupported
from piplug.plugin.triggers import is_guard
from piplug.results import Finding
from piplug.store.hook_log import logged_runs
from piplug.util import text


def check_active(context: Context, found: Survey) -> Iterator[Finding]:
    plugins = [plugin for plugin in found["plugins"] if not plugin["withheld"]]
    yield from (finding("error", fault, "Correct the rule") for fault in found["rule_faults"])
    yield from (finding("warning", fault, "Correct the settings' `env`") for fault in found["variable_faults"])
    for plugin in plugins:
        yield from _check_plugin(plugin, sees_path=found["settings_path"] is None)
    yield from _guards_without_verdict(found)
    yield from _clashes(plugins)
    yield from _failing_hooks(context, found)
    yield from _cost(plugins)


def _switched_on(plugin: ActivePlugin) -> Inventory:
    inventory, off = without_package_gap(plugin["inventory"]), plugin["off"]
    if "hooks" in off:
        inventory["hooks"] = []
    for kind in ("mcp_servers", "lsp_servers", "monitors"):
        inventory[kind] = [server for server in inventory[kind] if server["name"] not in off]
    return inventory


def _check_plugin(plugin: ActivePlugin, *, sees_path: bool) -> Iterator[Finding]:
    """Unless it `sees_path`, the plugin's processes get another `PATH` than this one."""
    name, root, inventory = plugin["name"], plugin["root"], _switched_on(plugin)
    for dead in dead_hooks.find_dead_hooks(inventory["hooks"]):
        if not hook_gap(inventory, dead.hook):
            yield finding("error" if is_guard(dead.hook) else "warning", f"Its {dead.message}", dead.fix, name)
    if (inventory["hooks"] or all_servers(inventory)) and os.path.isdir(root):
        # Claude Code's own folder also holds its whole history.
        folder = PluginFolder(root, {} if plugin["is_configuration"] else survey_folder(root))
        report_hooks(folder, inventory)
        report_servers(folder, inventory)
        for problem in folder.problems:
            if problem.rule == "missing-program" and sees_path:
                yield finding("error", problem.message, "Install that program", name)
            elif problem.rule not in ("missing-program", dead_hooks.RULE) and not plugin["is_configuration"]:
                step = "Update the plugin, or tell its author"
                yield finding("error", problem.message, f"Correct it in `{root}`" if plugin["linked"] else step, name)
    if plugin["project"]:
        yield from _check_project_scripts(name, plugin["project"], inventory["hooks"])
    for gap in () if plugin["is_configuration"] else unsupported(inventory):
        yield finding("note", f"pi cannot use its {gap}", "The rest of it works", name)


def _check_project_scripts(name: str, project: str, hooks: list[Hook]) -> Iterator[Finding]:
    """A project's hook names its scripts from the project's root, as a plugin's does from the plugin's."""
    commands = []
    for hook in hooks:
        if hook["handler"]["type"] == "command":
            handler = hook["handler"].copy()
            handler["command"] = handler["command"].replace("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")
            commands.append(hook_command({**hook, "handler": handler}))
    for command in commands:
        for obstacle in find_obstacles(project, command, commands):
            root = ROOT.match(obstacle.start.word)
            if root and not obstacle.allowed_for:
                path = obstacle.start.word[root.end() :].lstrip("/")
                if obstacle.rule != "missing-script":
                    yield finding("error", f"A hook runs {obstacle.reason}", "Correct that file", name)
                elif not os.path.exists(os.path.join(project, path)):
                    yield finding("error", f"A hook runs `{path}`, which is missing", "Correct the hook", name)


def _guards_without_verdict(found: Survey) -> Iterator[Finding]:
    withheld = {plugin["name"] for plugin in found["plugins"] if plugin["withheld"]}
    # A link that does not load is one finding, which `installed` makes.
    links = {plugin["name"] for plugin in found["plugins"] if plugin["withheld"] and plugin["linked"]}
    for hook in (hook for hook in found["hooks"] if hook["plugin"] not in links):
        name, message = hook["plugin"], f"Its `{hook['event']}` guard cannot run, and blocks what it would check"
        if hook["obstacle"] and name in withheld:  # The reason for that ends with the next step.
            yield finding("error", message, as_piplug(hook["obstacle"]), name)
        elif hook["obstacle"]:
            yield finding("error", f"{message}: {hook['obstacle']}", "Correct the hook, or turn it off", name)


def _clashes(plugins: list[ActivePlugin]) -> Iterator[Finding]:
    owners: dict[str, str] = {}
    for plugin in plugins:
        name, prefix = plugin["name"], plugin["inventory"]["prefix"]
        if prefix and (first := owners.setdefault(prefix, name)) != name:
            message = f"It shares the prefix `{prefix}` with `{first}`, which wins where names clash"
            yield finding("warning", message, "Disable one of the two", name)


def _failing_hooks(context: Context, found: Survey) -> Iterator[Finding]:
    latest = {(run["plugin"], run["event"], run["command"]): run for run in logged_runs(context.layout)}
    for hook in found["hooks"]:
        name, event = hook["plugin"], hook["event"]
        if (run := latest.get((name, event, hook["command"]))) and run["outcome"] == "failed":
            message = f"The last time that pi ran its `{event}` hook, it {run['failure']}"
            yield finding(
                "warning", message, f"Run `piplug hooks test {shlex.quote(name)} {event}` to see its output", name
            )


def _cost(plugins: list[ActivePlugin]) -> Iterator[Finding]:
    if not (total := total_tokens((plugin["inventory"], plugin["off"]) for plugin in plugins)):
        return
    costs = {plugin["name"]: prompt_tokens(plugin["inventory"], plugin["off"]) for plugin in plugins}
    costliest = sorted((name for name in costs if costs[name]), key=lambda name: -costs[name])[:3]
    message = f"Skills, commands and agents add about {total:,} tokens to every prompt"
    hint = f"Most comes from {text.listing(costliest)}; disable or remove what you do not use"
    if is_full((plugin["inventory"], plugin["off"]) for plugin in plugins):
        yield finding("warning", f"{message}, and the model sees their list cut short", hint)
    else:
        yield finding("note", message, hint)
