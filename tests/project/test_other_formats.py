"""AIR plugins, pi packages and loose hooks go through the same lock, bundle and audit as any plugin."""

import shutil

from kit import Cli, GitHost, Plugin, Registry, Tree, read_tree
from kit.air import Air
from kit.project import clone, locked, project_files


def test_all_kinds_survive_lock_and_bundle_and_appear_in_audit(cli: Cli, host: GitHost, registry: Registry) -> None:
    air = Air().skill("greet").hook("guard").plugin("near", skills=["greet"]).plugin("far", hooks=["guard"])
    host.repo("acme/air").commit(air, tag="v1.0.0")
    package = Plugin("tools", manifest=False).json("package.json", {"name": "tools", "pi": {"extensions": ["a.ts"]}})
    registry.publish(package.file("a.ts", "export default function () {}\n"))
    loose = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo loose"}]}]}}
    files = Tree().include("air", air).json("loose.json", loose).include(".claude", Plugin("", manifest=False).skill())
    files.write(cli.cwd)
    cli.ok("add", "air:./air#near", "air:acme/air#far", "npm:tools", "./loose.json", "--project", "--yes")
    cli.ok("import", "--config", "--project", "--name", "config")
    expected = {name: read_tree(row["path"]) for name, row in cli.listed().items()}
    assert list(locked(cli)) == ["config", "far", "loose", "near", "tools"]
    bundle = cli.home / "plugins.tar.zst"
    cli.ok("bundle", bundle)

    online, offline = clone(cli), cli.another()
    online.npmrc(f"registry={registry.url}/")
    online.ok("sync", "--frozen", "--yes")
    host.stop()
    registry.stop()
    assert offline.asked("sync", "--offline", "--from", bundle).keys() == {"far", "loose", "tools"}
    offline.ok("sync", "--offline", "--from", bundle, "--yes")
    shutil.rmtree(offline.store / "near")
    offline.ok("verify", "--repair", "--offline")

    for machine in (online, offline):
        assert {name: read_tree(row["path"]) for name, row in machine.listed().items()} == expected
    assert project_files(offline)["piplug.lock"] == project_files(cli)["piplug.lock"]
    report = offline.json("audit", "--installed", "--offline")
    assert {entry["name"]: (entry["status"], entry["digest"]) for entry in report["entries"]} == {
        name: ("checked", row["digest"]) for name, row in locked(cli).items()
    }


def test_audit_reads_each_kind_from_its_source(cli: Cli) -> None:
    package = Tree().json("package.json", {"name": "tools", "pi": {"extensions": ["absent.ts"]}})
    files = Tree().include("air", Air().skill("greet").plugin("kit", skills=["greet", "no-skill"]))
    files.include("tools", package).json("loose.json", {"hooks": {"NoSuchEvent": []}}).write(cli.cwd)

    for spec, named in {"air:./air": "no-skill", "./tools": "absent.ts", "./loose.json": "NoSuchEvent"}.items():
        report = cli.json("audit", spec, "--fail-on", "never")
        assert len(report["entries"]) == 1 and named in str(report["findings"]), spec
