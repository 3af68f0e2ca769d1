"""The user's and the project's policy."""

import hashlib
from pathlib import Path

import tomli_w
from kit import Cli, GitHost, Marketplace, Plugin, Registry, Tree, stable, zipped
from kit.project import clone, want


def set_policy(cli: Cli, **rules: object) -> Path:
    content = tomli_w.dumps({key.replace("_", "-"): value for key, value in rules.items()})
    return Tree().file("policy.toml", content).write(cli.store.parent) / "policy.toml"


def test_a_source_must_be_allowed_by_the_user_and_by_the_project(cli: Cli, host: GitHost) -> None:
    for name in ("acme/both", "acme/users", "other/projects"):
        host.repo(name).release(Plugin(name.partition("/")[2]).skill())
    set_policy(cli, allowed_sources=["github:acme/*"])
    want(cli, policy={"allowed-sources": ["github:acme/both", "github:other/*"]})

    by_user, by_project = (cli.refused("add", spec, "--project") for spec in ("other/projects", "acme/users"))

    assert by_user["code"] == by_project["code"] == "policy"
    assert stable(by_user["message"]) == (
        "The policy in `<tmp>/machine/home/agent/pi-claude/policy.toml` does not allow "
        "`github:other/projects`; it allows `github:acme/*`"
    )
    assert stable(by_project["message"]) == (
        "The policy in `<tmp>/machine/work/piplug.toml` does not allow `github:acme/users`; it allows "
        "`github:acme/both`, `github:other/*`"
    )
    assert cli.refused("marketplace", "add", "other/projects")["code"] == "policy"
    assert host.log == []
    assert cli.statuses("add", "https://github.com/acme/both.git", "--project") == {"both": "added"}
    assert cli.statuses("add", "acme/users", cwd=cli.home) == {"users": "added"}


def test_look_alike_addresses_do_not_match_an_allowed_source(cli: Cli, host: GitHost) -> None:
    host.repo("other/code.corp.test/notes").release(Plugin("notes").skill())
    set_policy(cli, allowed_sources=["https://git.test/acme/*", "*.corp.test/*"])
    specs = [
        "https://git.test/acme-other/notes",
        "https://git.test/acme/../other/notes",
        "https://git.test/acme/%2e%2e/other/notes",
        "https://git.test/other/code.corp.test/notes",
    ]

    assert [cli.refused("add", spec)["code"] for spec in specs] == ["policy"] * len(specs)
    assert host.log == []


def test_an_allowed_source_cannot_bring_in_files_from_one_that_is_not(cli: Cli, host: GitHost) -> None:
    outside = host.repo("other/outside")
    catalog = Plugin("outside").skill().json("skills.json", {"greet": {"description": "G", "path": "skills/greet"}})
    commit = outside.release(catalog)
    shop = Marketplace("shop", Plugin("app", dependencies=["outside"]))
    cli.subscribe(shop.entry("outside", {"source": "github", "repo": "other/outside"}))
    host.repo("acme/nested").commit(Plugin("nested"), tag="v1.0.0", submodules={"skills": (outside.url, commit)})
    air = Tree().json("air.json", {"name": "air", "catalogs": ["github://other/outside"], "plugins": ["plugins.json"]})
    host.repo("acme/air").commit(air.json("plugins.json", {"kit": {"skills": ["greet"]}}), tag="v1.0.0")
    set_policy(cli, allowed_sources=["github:acme/*"])

    specs = ["outside@shop", "app@shop", "acme/nested", "air:acme/air#kit"]
    allowed = [spec for spec in specs if "policy" not in cli.run("add", spec, "--dry-run").stderr]

    assert allowed == []
    assert not [request for request in host.log if "other/" in request.path]


def test_required_pins_refuse_whatever_can_move(cli: Cli, host: GitHost, registry: Registry) -> None:
    commit = host.publish(Plugin("notes").skill()).head
    registry.publish(Plugin("package").skill())
    archive = zipped(Plugin("archive").skill())
    url = host.put("archive.zip", archive)
    shop = Marketplace("shop", Plugin("relative").skill())
    shop.entry("branch", {"source": "github", "repo": "acme/notes"})
    shop.entry("sha", {"source": "github", "repo": "acme/notes", "sha": commit})
    shop.entry("range", {"source": "npm", "package": "package", "version": "^1"})
    shop.entry("exact", {"source": "npm", "package": "package", "version": "1.0.0"})
    cli.subscribe(shop)
    set_policy(cli, require_pins=True)
    want(cli, policy={"require-pins": False})

    assert [cli.refused("add", spec)["code"] for spec in ("branch@shop", "range@shop", url)] == ["policy"] * 3
    cli.ok("add", url, "--sha256", hashlib.sha256(archive).hexdigest())
    cli.ok("add", "sha@shop", "exact@shop", "relative@shop", "acme/notes")
    assert cli.installed() == ["archive", "exact", "notes", "relative", "sha"]


def test_either_policy_turns_commands_off(cli: Cli) -> None:
    cli.stub("produce")
    shop = Marketplace("shop").entry("made", {"source": "command", "command": "produce"})
    cli.ok("marketplace", "add", shop.write(cli.home / "shop"))

    for users, projects in ((True, False), (False, True)):
        set_policy(cli, allow_commands=users)
        want(cli, policy={"allow-commands": projects})
        assert cli.refused("add", "made@shop", "--yes")["code"] == "policy"

    assert cli.calls("produce") == []


def test_a_new_policy_covers_sync_bundles_update_enable_and_rollback(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    repo.release(Plugin("notes", "2.0.0").skill())
    cli.ok("update", "--project")
    cli.ok("bundle", "b.tar.zst")
    other = clone(cli)
    for machine in (cli, other):
        set_policy(machine, allowed_sources=[])

    assert other.refused("sync", "--from", "b.tar.zst")["code"] == "policy"
    assert cli.refused("sync")["code"] == "policy"
    cli.ok("disable", "notes", "--project")
    for command in ("update", "enable", "rollback"):
        assert cli.json(command, "notes", "--project", exit_code=1)["error"]["code"] == "policy", command
    assert cli.statuses("remove", "notes", "--project") == {"notes": "removed"}


def test_a_policy_that_cannot_be_read_allows_nothing(cli: Cli) -> None:
    folder = Plugin("notes").skill().write(cli.home / "notes")

    for rules, fault in (
        ({"require_pin": True}, "`require-pin` is not a known key"),
        ({"allowed_sources": "a/*"}, "`allowed-sources` should be a valid list"),
    ):
        file = set_policy(cli, **rules)
        error = cli.refused("add", folder)
        assert (error["code"], error["message"]) == ("bad-config", f"Cannot read `{file}`: {fault}")

    # At the top of `piplug.toml`, as the user's file has it, a rule must not pass for another tool's key.
    set_policy(cli).unlink()
    want(cli, **{"allowed-sources": ["github:acme/*"]})
    assert (
        cli.refused("add", folder)["message"] == "Cannot read `piplug.toml`: `allowed-sources` stands outside its table"
    )


def test_audit_applies_the_same_policy(cli: Cli, host: GitHost) -> None:
    host.repo("other/outside").release(Plugin("outside").skill())
    shop = Marketplace("shop", Plugin("near").skill()).entry("outside", {"source": "github", "repo": "other/outside"})
    shop.write(cli.cwd)
    want(cli, policy={"allowed-sources": ["./"]})

    report = cli.json("audit", ".", exit_code=1)

    (finding,) = [finding for finding in report["findings"] if finding["severity"] == "error"]
    assert finding["plugin"] == "outside"
    assert stable(finding["message"]) == (
        "The policy in `<tmp>/machine/work/piplug.toml` does not allow `github:other/outside`; it allows "
        "`<tmp>/machine/work`, `<tmp>/machine/work`, `<tmp>/machine/work/*`, `<tmp>/machine/work`, "
        "`<tmp>/machine/work/*`"
    )
    assert host.log == []
