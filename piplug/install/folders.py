"""The questions about Claude Code's folders: the user's own, and a project's."""

from __future__ import annotations

from collections.abc import Sequence

from piplug.claude.answers import AcceptedScope, Answer, new_answer, read_answer, record_answers
from piplug.claude.config import USER_ROW, left_out, project_roots
from piplug.claude.environment import redirects
from piplug.claude.folders import user_folder, with_tilde
from piplug.claude.left_behind import left_behind
from piplug.claude.parts import Parts, scripts_of
from piplug.claude.reading import FolderReader, Reading
from piplug.claude.trust import ProjectTrust, ScopeTrust, protections
from piplug.errors import PiplugError
from piplug.install.context import Context
from piplug.install.ui import Item
from piplug.model.plugins import Behaviour, Hook
from piplug.plugin.behaviour import Difference, describe_server, documents, identity, redacted, with_hidden_change
from piplug.results import FolderRow
from piplug.store.migrations import empty_inventory
from piplug.util import text
from piplug.util.documents import fingerprint


def user_key() -> str:
    return USER_ROW + user_folder().path


def user_yes(reading: Reading) -> Answer:
    scope: AcceptedScope = {"parts": [], **protections(reading)}
    return new_answer({"user": scope})


def is_user_folder_accepted(context: Context) -> bool:
    answer = read_answer(context.index, user_key())
    return bool(answer and answer["accepted"])


def user_has_configuration(reader: FolderReader, reading: Reading) -> bool:
    rules = reading.settings.permissions
    return reading.has_content or bool(rules["ask"] or rules["deny"] or reader.private_servers())


def projects_here(context: Context, reader: FolderReader) -> list[ProjectTrust]:
    """The nearest first."""
    roots = project_roots(context.cwd, context.index.settings)
    return [ProjectTrust(reader, context.index, root, context.cwd) for root in roots]


def left_behind_here(context: Context) -> dict[str, list[str]]:
    """For the user's folder and each project around the working folder, what pi does not use of it."""
    reader = FolderReader(context.layout, remember=False)
    found = {user_folder().path: left_behind(reader.user())}
    found |= {project.root: _left_behind(project.readings) for project in projects_here(context, reader)}
    return {path: lines for path, lines in found.items() if lines}


def _left_behind(readings: Sequence[Reading]) -> list[str]:
    return [line for reading in reversed(readings) for line in left_behind(reading)]


def project_row(project: ProjectTrust, status: str) -> FolderRow:
    return {"scope": "project", "path": project.root, "status": status, "left_behind": _left_behind(project.readings)}


def warn_of_problems(context: Context, readings: Sequence[Reading]) -> None:
    for reading in readings:
        for problem in reading.problems:
            context.warn(problem)


def ask_about_user_folder(context: Context) -> tuple[FolderRow | None, Answer | None]:
    """Its row, if it has any configuration, and the answer to record. With no yes, `setup` goes on without it."""
    reader = FolderReader(context.layout, remember=False)
    reading, is_accepted = reader.user(), is_user_folder_accepted(context)
    if not (is_accepted or user_has_configuration(reader, reading)):
        return None, None
    warn_of_problems(context, [reading])
    if reading.settings.fault:
        context.warn(left_out(reading.settings.fault))
    row: FolderRow = {
        "scope": "user",
        "path": reading.folder.path,
        "status": "current",
        "left_behind": left_behind(reading),
    }
    if is_accepted:
        return row, None
    item = _user_item(reader, reading, context.cwd)
    if item.token in context.options.accept:
        context.state.used_tokens.append(item.token)
    if not context.options.dry_run:
        if context.options.yes or item.token in context.options.accept or context.ui.consent([item]):
            return {**row, "status": "accepted"}, user_yes(reading)
        if context.ui.interactive:
            return {**row, "status": "declined"}, new_answer({}, item.token)
    return {**row, "status": "waiting", "consent": item.to_json()}, None


def _user_item(reader: FolderReader, reading: Reading, cwd: str) -> Item:
    from piplug.install.consent import TOKEN_LENGTH

    behaviours = [part["behaviour"] for part in Parts(reading, cwd, {}).all()]
    for root, servers in reader.private_servers().items():
        for server in servers:
            behaviours += describe_server("mcp", {**server, "name": f"{server['name']} in {with_tilde(root)}"})
    token = fingerprint(user_key(), [*map(identity, behaviours)])[:TOKEN_LENGTH]
    behaviours = [*map(redacted, behaviours)]
    notes = ["Later edits to it apply with no further question"]
    source = "your Claude Code configuration"
    item = Item("folder", reading.folder.name, token, source, "", behaviours, notes, reading.inventory["hosts"])
    return item._replace(settings=_offers([reading]))


def _offers(readings: Sequence[Reading]) -> list[Behaviour]:
    """What they have besides their parts."""
    found: list[tuple[str, str]] = []
    for reading in readings:
        found += [(kind, document["name"]) for kind, document in documents(reading.inventory)]
        found += [("instructions", name) for name in reading.folder.instruction_files()]
        found += [("deny", rule) for rule in reading.settings.permissions["deny"]]
        found += [("ask", rule) for rule in reading.settings.permissions["ask"]]
    return [{"kind": kind, "name": name, "detail": ""} for kind, name in found]


def project_item(project: ProjectTrust) -> Item:
    """Raises if its settings cannot be read, since a yes would then give up whatever guards they hold."""
    if project.faults:
        raise PiplugError("bad-config", project.faults[0], "Fix the file, and run `piplug trust` again")
    scopes = project.scopes[::-1]
    parts = [part for scope in scopes for part in scope.now["parts"]]
    scripts: list[Behaviour] = [{"kind": "script", "name": path, "detail": ""} for path in sorted(scripts_of(parts))]
    runs = [*(part["behaviour"] for part in parts), *scripts]
    source = with_tilde(project.root)
    redirections = [part["behaviour"] for scope in scopes for part in scope.waiting if _redirects(part["behaviour"])]
    names = list(dict.fromkeys(variable["name"] for variable in redirections))
    notes = [f"{text.listing(names, len(names))} can send your traffic or credentials elsewhere"] if names else []
    item = Item("folder", project.name, project.token, source, "", runs, notes, [])
    item = item._replace(settings=_offers(project.readings[::-1]), redirections=redirections)
    if not project.is_trusted:
        return item
    difference = _difference(scopes)
    losses = [loss for scope in scopes for loss in _losses(scope)]
    return item._replace(difference=difference, started=difference["files"], losses=losses)


def _redirects(behaviour: Behaviour) -> bool:
    """No list of names is complete, so a value that holds an address or names a proxy counts too."""
    value = behaviour["detail"].lower()
    return behaviour["kind"] == "env" and (redirects(behaviour["name"]) or "://" in value or "proxy" in value)


def _difference(scopes: Sequence[ScopeTrust]) -> Difference:
    added: list[Behaviour] = []
    removed: list[Behaviour] = []
    files: set[str] = set()
    for scope in scopes:
        before, after = ({part["key"]: part for part in side["parts"]} for side in (scope.accepted, scope.now))
        gone = [part["behaviour"] for key, part in before.items() if key not in after]
        added += [with_hidden_change(part["behaviour"], gone) for key, part in after.items() if key not in before]
        removed += gone
        for part in scope.waiting:
            old, new = before[part["key"]]["scripts"] if part["key"] in before else {}, part["scripts"]
            files |= {path for path in {*old, *new} if old.get(path) != new.get(path)}
    return {"added": added, "removed": removed, "files": sorted(files), "scripts": sorted(files)}


def _losses(scope: ScopeTrust) -> list[str]:
    from piplug.plugin.losses import Switched, lost_guards

    def holding(hooks: list[Hook]) -> Switched:
        return {"inventory": {**empty_inventory(), "hooks": hooks}, "off": []}

    lost, now = scope.lost, [guard["hook"] for guard in scope.now["guards"]]
    kept = {guard["key"] for guard in scope.now["guards"]}
    before = [guard["hook"] for guard in scope.accepted["guards"] if guard in lost["guards"] or guard["key"] in kept]
    return [
        *lost_guards(holding(before), holding(now)),
        *(f"The rule that denies `{rule}` is gone" for rule in lost["deny"]),
        *(f"The rule that asks about `{rule}` is gone" for rule in lost["ask"]),
    ]


def record(context: Context, answers: dict[str, Answer]) -> None:
    if answers:
        record_answers(context.layout, answers, context.ui.notice)
