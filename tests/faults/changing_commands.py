"""Every command that changes something, each with a machine on which it has work to do."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import zstandard
from kit import Cli, Marketplace, Plugin, Repo, Tree, tarball, zipped
from kit.configuration import write_settings
from kit.packages import library, needing
from kit.registry import digests

from piplug.catalog.marketplaces import well_known

EDIT = b"An edit that must never be lost.\n"
Prepare = Callable[[Cli], str]  # gives the command line
COMMANDS: dict[str, Prepare] = {}


def command(prepare: Prepare) -> Prepare:
    COMMANDS[prepare.__name__] = prepare
    return prepare


def in_both_scopes(prepare: Callable[[Cli, list[str]], str]) -> None:
    COMMANDS[prepare.__name__] = lambda cli: prepare(cli, [])
    COMMANDS[f"{prepare.__name__}_in_project"] = lambda cli: prepare(cli, ["--project"]) + " --project"


def notes(version: str = "1.0.0") -> Plugin:
    options = {key: {"type": "string", "title": key, "description": key} for key in ("colour", "size")}
    return Plugin("notes", version, userConfig=options).script("run.sh", f"echo {version}").link("latest", "run.sh")


def installed(cli: Cli, *flags: str) -> Repo:
    repo = cli.host.publish(notes())
    cli.ok("add", "acme/notes", "--yes", *flags)
    return repo


def updated(cli: Cli, *flags: str) -> Path:
    """The folder of the version that was replaced."""
    installed(cli, *flags).release(notes("2.0.0"))
    folder = Path(cli.listed()["notes"]["path"])
    cli.ok("update", "--yes", *flags)
    return folder


def shop(cli: Cli, *flags: str) -> Repo:
    repo = cli.host.publish(Marketplace("shop", Plugin("app", dependencies=["lib"]), Plugin("lib")))
    cli.ok("marketplace", "add", "acme/shop", *flags)
    return repo


@in_both_scopes
def first_add(cli: Cli, scope: list[str]) -> str:
    cli.host.publish(notes())
    return "add acme/notes --yes"


@in_both_scopes
def add_with_dependency(cli: Cli, scope: list[str]) -> str:
    shop(cli, *scope)
    return "add app@shop"


@command
def add_from_zip_and_folder(cli: Cli) -> str:
    installed(cli)
    Plugin("loose").write(cli.cwd / "loose")
    return f"add ./loose {cli.host.put('packed.zip', zipped(Plugin('packed')))}"


@in_both_scopes
def update(cli: Cli, scope: list[str]) -> str:
    installed(cli, *scope).release(notes("2.0.0"))
    return "update --yes"


@command
def update_through_catalog(cli: Cli) -> str:
    repo = shop(cli)
    cli.ok("add", "app@shop")
    repo.commit(Marketplace("shop", Plugin("app", "2.0.0", dependencies=["new"]), Plugin("lib"), Plugin("new")))
    return "update"


@command
def update_onto_an_edited_folder(cli: Cli) -> str:
    (updated(cli) / "run.sh").write_bytes(EDIT)
    return "update notes@v1.0.0 --yes"


@in_both_scopes
def remove(cli: Cli, scope: list[str]) -> str:
    installed(cli, *scope)
    return "remove notes"


@command
def remove_and_purge(cli: Cli) -> str:
    installed(cli)
    cli.ok("config", "notes", "colour=red")
    return "remove notes --purge"


@in_both_scopes
def enable(cli: Cli, scope: list[str]) -> str:
    installed(cli, "--disabled", *scope)
    return "enable notes --yes"


@in_both_scopes
def disable(cli: Cli, scope: list[str]) -> str:
    installed(cli, *scope)
    return "disable notes"


@in_both_scopes
def config(cli: Cli, scope: list[str]) -> str:
    installed(cli, *scope)
    cli.ok("config", "notes", "colour=red", *scope)
    return "config notes colour=blue size=large"


@in_both_scopes
def rollback(cli: Cli, scope: list[str]) -> str:
    updated(cli, *scope)
    cli.ok("gc")
    return "rollback notes --yes"


@in_both_scopes
def marketplace_add(cli: Cli, scope: list[str]) -> str:
    cli.host.publish(Marketplace("shop", Plugin("app")))
    return "marketplace add acme/shop"


@in_both_scopes
def marketplace_update(cli: Cli, scope: list[str]) -> str:
    shop(cli, *scope).commit(Marketplace("shop", Plugin("other")))
    return "marketplace update"


@in_both_scopes
def marketplace_remove(cli: Cli, scope: list[str]) -> str:
    shop(cli, *scope)
    cli.ok("add", "app@shop", *scope)
    return "marketplace remove shop --plugins"


def installed_by_claude_code(cli: Cli, names: Sequence[str] = ("theirs",)) -> None:
    plugins = [Plugin(name).hook() for name in names]
    commit = cli.host.publish(market := Marketplace("shop", *plugins)).head
    catalog = "plugins/marketplaces/shop"
    tree, records = Tree().include(catalog, market), {}
    for plugin in plugins:
        tree.include(path := f"plugins/cache/shop/{plugin.name}/1.0.0", plugin)
        record = {"scope": "user", "installPath": str(cli.claude / path), "version": "1.0.0", "gitCommitSha": commit}
        records[f"{plugin.name}@shop"] = [record]
    known = {"source": {"source": "github", "repo": "acme/shop"}, "installLocation": str(cli.claude / catalog)}
    tree.json("plugins/installed_plugins.json", {"version": 2, "plugins": records})
    tree.json("plugins/known_marketplaces.json", {"shop": known})
    tree.json("settings.json", {"enabledPlugins": dict.fromkeys(records, True)}).write(cli.claude)


@command
def import_installs(cli: Cli) -> str:
    installed_by_claude_code(cli)
    return "import --yes"


@command
def import_config(cli: Cli) -> str:
    Plugin("loose", manifest=False).skill().write(cli.claude)
    return "import --config --name mine --yes"


@command
def setup(cli: Cli) -> str:
    installed_by_claude_code(cli)
    return "setup --yes"


@command
def trust(cli: Cli) -> str:
    cli.ok("setup")
    Tree().json(".claude/settings.json", {"env": {"TEAM": "blue"}}).write(cli.cwd)
    return "trust --yes"


@command
def revoke_trust(cli: Cli) -> str:
    cli.ok(*trust(cli).split())
    return "trust --revoke"


@command
def setup_with_a_folder(cli: Cli) -> str:
    installed_by_claude_code(cli)
    Plugin("loose", manifest=False).skill().write(cli.claude)
    return "setup --yes"


@command
def setup_without_claude(cli: Cli) -> str:
    cli.ok(*setup_with_a_folder(cli).split())
    return "setup --no-claude"


@command
def import_what_a_project_declares(cli: Cli) -> str:
    cli.host.publish(Marketplace("shop", notes()))
    known = {"shop": {"source": {"source": "github", "repo": "acme/shop"}}}
    write_settings(cli.cwd / ".claude", enabledPlugins={"notes@shop": True}, extraKnownMarketplaces=known)
    return "import --project --yes"


@command
def search_the_well_known(cli: Cli) -> str:
    for name, marketplace in well_known().items():
        repo = cli.host.repo(marketplace["source"]["location"].removeprefix("github:"))
        repo.commit(Marketplace(name, Plugin("app")))
    return "search app --well-known"


@command
def marketplace_bump(cli: Cli) -> str:
    repo = cli.host.publish(Plugin("notes").skill())
    Marketplace("shop").entry("notes", {"source": "github", "repo": "acme/notes", "sha": repo.head}).write(cli.cwd)
    repo.commit(Plugin("notes", "2.0.0").skill())
    return "marketplace bump"


@command
def write_a_baseline(cli: Cli) -> str:
    Marketplace("shop", Plugin("app").hook('"${CLAUDE_PLUGIN_ROOT}/absent"')).write(cli.cwd)
    (cli.cwd / "piplug-audit-baseline.json").write_text('{"version": 1, "findings": []}')
    return "audit --write-baseline"


@command
def setup_remove(cli: Cli) -> str:
    cli.ok("setup")
    return "setup --remove"


@command
def sync_a_fresh_clone(cli: Cli) -> str:
    installed(cli, "--project")
    shutil.rmtree(cli.agent)
    return "sync --frozen --yes"


@command
def sync_an_edited_file(cli: Cli) -> str:
    installed(cli, "--project")
    cli.host.publish(Plugin("other"))
    (cli.cwd / "piplug.toml").write_text('[plugins]\nother = "github:acme/other"\n')
    return "sync --yes"


@command
def sync_from_a_bundle(cli: Cli) -> str:
    installed(cli, "--project")
    cli.ok("bundle", "all.tar.zst")
    shutil.rmtree(cli.agent)
    return "sync --offline --from all.tar.zst --yes"


@command
def bundle(cli: Cli) -> str:
    installed(cli, "--project")
    (cli.cwd / "all.tar.zst").write_bytes(zstandard.compress(b"An earlier bundle."))
    return "bundle all.tar.zst"


@command
def repair_a_tree(cli: Cli) -> str:
    installed(cli)
    Path(cli.listed()["notes"]["path"], "run.sh").write_bytes(EDIT)
    return "verify --repair"


def with_packages(cli: Cli, *flags: str) -> Repo:
    """The git host stands in for a registry: a locked package needs only its tarball."""
    cli.npmrc(f"registry={cli.host.url}/")
    repo = cli.host.publish(locking(cli, "1.0.0"))
    if flags:
        cli.ok("add", "acme/kit", *flags)
    return repo


def locking(cli: Cli, version: str) -> Plugin:
    data = tarball(library("tool", version, bin="index.js", scripts={"install": "true"}))
    row = {"version": version, "resolved": cli.host.put(f"tool/-/tool-{version}.tgz", data), **digests(data)}
    return needing({"tool": version}, version).json("package-lock.json", {"packages": {"node_modules/tool": row}})


@command
def add_with_packages(cli: Cli) -> str:
    with_packages(cli)
    return "add acme/kit --yes"


@command
def update_packages(cli: Cli) -> str:
    with_packages(cli, "--yes").release(locking(cli, "2.0.0"))
    return "update --yes"


@command
def rollback_packages(cli: Cli) -> str:
    cli.ok(*update_packages(cli).split())
    cli.ok("gc")
    return "rollback kit --yes --offline"


@command
def sync_packages_from_a_bundle(cli: Cli) -> str:
    with_packages(cli, "--yes", "--project")
    cli.ok("bundle", "all.tar.zst")
    shutil.rmtree(cli.agent)
    return "sync --offline --from all.tar.zst --yes"


@command
def repair_packages(cli: Cli) -> str:
    with_packages(cli, "--yes")
    Path(cli.listed()["kit"]["path"], "node_modules/tool/index.js").write_bytes(EDIT)
    return "verify --repair --offline"


@command
def rebuild_packages(cli: Cli) -> str:
    with_packages(cli, "--yes")
    cli.stub("npm", "cd node_modules/tool && echo built > index.js && echo made > made.node")
    Path(cli.listed()["kit"]["path"], "node_modules/tool/index.js").write_bytes(EDIT)
    return "rebuild kit --yes"


@command
def gc_packages(cli: Cli) -> str:
    with_packages(cli, "--yes")
    cli.ok("remove", "kit")
    return "gc"


@command
def init(cli: Cli) -> str:
    return "init new --with hook --marketplace"


@command
def link(cli: Cli) -> str:
    notes().write(cli.cwd / "notes")
    return "link notes --yes"


@command
def remove_a_link(cli: Cli) -> str:
    cli.ok(*link(cli).split())
    return "remove notes --purge"


@command
def repair_the_index(cli: Cli) -> str:
    installed(cli)
    cli.index.write_bytes(cli.index.read_bytes()[:100])
    return "verify --repair"


@command
def gc(cli: Cli) -> str:
    (updated(cli) / "run.sh").write_bytes(EDIT)
    cli.ok("add", Plugin("gone").write(cli.cwd / "gone"))
    cli.ok("remove", "gone")
    return "gc"
