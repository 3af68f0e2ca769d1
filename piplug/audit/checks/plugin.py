"""Every check of a plugin whose files are on disk."""

from collections.abc import Iterator, Sequence

from piplug.audit.checks.commands import check_commands
from piplug.audit.checks.content import scan_command, scan_file
from piplug.audit.checks.context import Roles
from piplug.audit.checks.files import check_files
from piplug.audit.checks.names import check_reserved
from piplug.audit.faults import Fault, declared_in
from piplug.errors import PiplugError
from piplug.model.plugins import Inventory, all_servers
from piplug.net.addresses import check_encrypted
from piplug.plugin import locations
from piplug.plugin.commands import Command, declared_commands
from piplug.plugin.dead_hooks import find_dead_hooks
from piplug.plugin.folder import PluginFolder
from piplug.plugin.package import PACKAGE
from piplug.plugin.reliance import NODE_PACKAGES
from piplug.plugin.support import describe_gap, gaps, hook_gap
from piplug.resolve.pipeline import Candidate
from piplug.sources.base import Fetcher
from piplug.sources.registry import kind_of
from piplug.util import text


def check_plugin(candidate: Candidate, fetcher: Fetcher) -> Iterator[Fault]:
    tree, inventory = candidate.tree, candidate.inventory
    assert tree
    commands = [command._replace(file=declared_in(command.file)) for command in declared_commands(inventory)]
    roles = Roles(inventory, [command.text for command in commands])
    yield from check_commands(tree.root, commands)
    yield from check_files(tree, roles)
    yield from _scan(candidate, commands, roles)
    yield from _dead_hooks(inventory)
    yield from _cleartext(inventory)
    yield from _check_packages(tree.root, inventory, fetcher)
    generated = kind_of(candidate.job.request.source).generates_manifest
    if not generated and (manifest := PluginFolder(tree.root, tree.files).json(locations.MANIFEST)) is not None:
        yield from _check_manifest(candidate, manifest)
    for gap, names in gaps(inventory).items():
        # A rule in place of a matcher is seldom a regular expression, and has been reported for what it is.
        if gap != NODE_PACKAGES and not (gap == "hook matcher" and _all_named_dead(inventory, gap)):
            subject = names[0] if names else gap.partition(" ")[0]
            message = f"pi cannot use its {describe_gap(gap, names)}"
            file = _declaring(inventory, subject)
            # Elsewhere the name is no place: a script that holds its own path does so by chance.
            yield Fault("pi-unsupported", message, file, "" if file and not file.endswith(".json") else subject)


def _scan(candidate: Candidate, commands: Sequence[Command], roles: Roles) -> Iterator[Fault]:
    tree = candidate.tree
    assert tree
    declared = [fault for c in commands for fault in scan_command(c.text, c.file, c.marker_text, c.under)]
    yield from declared
    # A declared command is also met as text in its file.
    covered = {(fault.rule, fault.file) for fault in declared}
    covered |= {("prose-download", file) for rule, file in covered if rule == "runtime-download"}
    for path, facts in tree.files.items():
        # A catalog beside the plugin is checked entry by entry.
        if facts.kind != "link" and (declared_in(path) or not candidate.job.origin):
            matches = scan_file(tree.root, path, facts, roles.of(path))
            yield from (fault for fault in matches if (fault.rule, path) not in covered)


def _dead_hooks(inventory: Inventory) -> Iterator[Fault]:
    for dead in find_dead_hooks(inventory["hooks"]):
        file, event = declared_in(dead.hook["file"]), dead.hook["event"]
        yield Fault("never-fires", f"A {dead.message}", file, dead.written, fix=dead.fix, under=event)


def _all_named_dead(inventory: Inventory, gap: str) -> bool:
    return all(any(find_dead_hooks([hook])) for hook in inventory["hooks"] if hook_gap(inventory, hook) == gap)


def _cleartext(inventory: Inventory) -> Iterator[Fault]:
    remote = [(f"The server `{s['name']}`", s["config"].get("url"), s["file"]) for s in inventory["mcp_servers"]]
    remote += [(f"A `{hook['event']}` hook", hook["handler"].get("url"), hook["file"]) for hook in inventory["hooks"]]
    for subject, url, file in remote:
        scheme, _, rest = (url or "").partition("://")
        if scheme.lower() in ("http", "ws"):
            try:
                # The port and path may hold variables, which no address parser takes.
                host = rest.partition("/")[0].partition(":$")[0]
                check_encrypted(f"http://{host}")
            except PiplugError as error:
                if error.code == "unsafe-address":
                    yield Fault("cleartext-server", f"{subject} uses `{url}`", declared_in(file), str(url))


def _check_packages(root: str, inventory: Inventory, fetcher: Fetcher) -> Iterator[Fault]:
    if not (names := inventory["relies_on"].get(NODE_PACKAGES)):
        return
    from piplug.packages.lockfile import judge_packages, lockfile_in

    refusals = judge_packages(root, inventory, fetcher)
    for file, package, error in refusals:
        place = package if file == PACKAGE else f"node_modules/{package}"
        yield Fault("refused-package", error.message, file, place)
    if not refusals and not lockfile_in(root):
        message = f"It needs Node packages that it neither bundles nor locks: {text.listing(names, 60)}"
        yield Fault("missing-packages", message, PACKAGE, names[0])


def _check_manifest(candidate: Candidate, manifest: dict[str, object]) -> Iterator[Fault]:
    entry, listed, own = candidate.job.entry or {}, candidate.job.version, candidate.inventory["version"]
    name, origin = manifest.get("name", ""), candidate.job.origin
    if isinstance(name, str) and (not name or " " in name or not name.isprintable()):
        yield Fault("claude-rejects", "Claude Code wants a `name` with no space in the manifest", locations.MANIFEST)
    elif isinstance(name, str) and not (origin and origin["plugin"] == name):  # The entry's name has its own finding.
        yield from check_reserved(name, origin, locations.MANIFEST)
    if listed and own and listed != own:
        message = f"The entry says version `{listed}`, but the manifest's `{own}` is the one that counts"
        yield Fault("claude-ignores", message, marker_text='"version"')
    for field in (*locations.SERVER_FIELDS, "userConfig", "channels") if entry.get("strict", True) else ():
        if field in entry:
            message = f"The entry's `{field}` is ignored, since the plugin has a manifest"
            yield Fault("claude-ignores", message, marker_text=f'"{field}"', fix="Move it into `plugin.json`")


def _declaring(inventory: Inventory, name: str) -> str:
    """The file that declares the server, event or component of this name, or that has this path."""
    servers = all_servers(inventory)
    files = [server["file"] for server in servers if server["name"] == name]
    files += [hook["file"] for hook in inventory["hooks"] if name in (hook["event"], hook["handler"]["type"])]
    documents = (*inventory["skills"], *inventory["commands"], *inventory["agents"], *inventory["output_styles"])
    files += [document["path"] for document in documents if document["name"] == name]
    files += [name] if name in (*inventory["scripts"], *inventory["workflows"], *inventory["themes"]) else []
    return declared_in(files[0]) if files else ""
