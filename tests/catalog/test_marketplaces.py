"""Adding catalogs, finding entries in them and installing those."""

import json
import os
from pathlib import Path

from kit import Cli, GitHost, Marketplace, Plugin, Reply, Tree, read_tree
from kit.marketplace import CATALOG


def marketplaces(cli: Cli) -> dict[str, dict]:
    return {row["name"]: row for row in cli.json("marketplace", "list")["marketplaces"]}


def test_a_whole_catalog_installs_in_one_command_from_one_fetch(cli: Cli, host: GitHost) -> None:
    plugins = {f"p{number}": Plugin(f"p{number}").skill(f"s{number}").script("run.sh") for number in range(12)}
    commit = cli.subscribe(Marketplace("shop", *plugins.values())).head
    host.log.clear()

    rows = cli.json("add", *(f"{name}@shop" for name in plugins), "--yes")["plugins"]

    assert {row["name"]: read_tree(row["path"]) for row in rows} == {n: p.entries for n, p in plugins.items()}
    assert all(row["source"] == f"{row['name']}@shop" for row in rows)
    assert {(row["marketplace"], row["sha"]) for row in rows} == {("shop", commit)}
    assert len(host.log) <= 4


def test_a_catalog_comes_from_git_a_folder_or_a_json_address(cli: Cli, host: GitHost) -> None:
    host.publish(Plugin("remote").skill())
    host.publish(Marketplace("from-git", Plugin("alpha").skill()))
    Marketplace("from-folder", Plugin("beta").skill()).write(cli.cwd / "folder")
    listing = Marketplace("from-url").entry("remote", {"source": "github", "repo": "acme/remote"}).entry("near", "./p")
    url = host.put("catalog.json", json.dumps(listing.catalog).encode())

    for source in ("https://git.test/acme/from-git.git", "./folder", url):
        cli.ok("marketplace", "add", source)

    counts = {name: row["plugins"] for name, row in marketplaces(cli).items() if name.startswith("from-")}
    assert counts == {"from-git": 1, "from-folder": 1, "from-url": 2}
    assert set(cli.statuses("add", "alpha", "beta", "remote", cwd=cli.home)) == {"alpha", "beta", "remote"}
    assert (
        cli.refused("add", "near@from-url")["message"]
        == "`near`: Its source `./p` is relative, but the marketplace is only a JSON file"
    )


def test_adding_a_large_marketplace_fetches_little_more_than_its_catalog(cli: Cli, host: GitHost) -> None:
    cli.subscribe(Marketplace("shop", Plugin("small").skill(), Plugin("large").file("big", os.urandom(3 << 20))))
    cli.ok("add", "small")

    assert host.bytes_sent < 100_000


def test_a_marketplace_at_a_ref_stays_there(cli: Cli, host: GitHost) -> None:
    repo = host.repo("acme/shop")
    repo.commit(Marketplace("shop", Plugin("alpha").skill()), tag="v1")
    repo.commit(Marketplace("shop", Plugin("alpha", "2.0.0").skill()))

    cli.ok("marketplace", "add", "acme/shop@v1")

    assert cli.plugin("add", "alpha")["version"] == "1.0.0"
    assert cli.plugin("update")["version"] == "1.0.0"


def test_a_second_marketplace_of_the_same_name_needs_an_alias(cli: Cli, host: GitHost) -> None:
    cli.subscribe(Marketplace("shop", Plugin("alpha").skill()))
    host.repo("rival/shop").commit(Marketplace("Shop", Plugin("alpha", "6.0.0").skill()))
    cli.ok("marketplace", "add", "acme/shop")

    taken = cli.refused("marketplace", "add", "rival/shop")
    assert taken["code"] == "name-taken"
    assert taken["message"] == "`github:rival/shop` calls itself `Shop`, but that name belongs to `github:acme/shop`"
    assert taken["hint"] == "Give this one another name with `--name`"

    cli.ok("marketplace", "add", "rival/shop", "--name", "rival")
    both = cli.refused("add", "alpha")
    assert both["code"] == "ambiguous"
    assert both["hint"] == "Choose one of `alpha@rival`, `alpha@shop`"
    assert cli.plugin("add", "alpha@rival")["version"] == "6.0.0"


def test_a_catalog_cannot_claim_a_well_known_or_unsafe_name(cli: Cli) -> None:
    codes = {"starter": "name-taken", "claude-plugins-official": "name-taken", "../up": "invalid-name"}

    hints = {
        "name-taken": "Give this one another name with `--name`",
        "invalid-name": (
            "Choose one with `--name`: up to 100 letters, digits, `.`, `_` and `-`, starting with a letter or digit"
        ),
    }

    for name, code in codes.items():
        Marketplace(name).write(cli.cwd / "shop")
        error = cli.refused("marketplace", "add", "./shop")
        assert (error["code"], error["hint"]) == (code, hints[code])


def test_a_well_known_marketplace_is_contacted_only_when_named(cli: Cli, host: GitHost) -> None:
    official = Marketplace("claude-plugins-official", Plugin("code-review").command("review"))
    host.repo("anthropics/claude-plugins-official").commit(official)

    cli.ok("search", "review")
    cli.ok("marketplace", "update")
    assert cli.refused("add", "code-review")["code"] == "not-found"
    assert host.log == []

    assert cli.statuses("add", "code-review@claude-plugins-official") == {"code-review": "added"}


def test_the_starter_marketplace_installs_with_no_network(cli: Cli, host: GitHost) -> None:
    row = cli.plugin("add", "guardrails@starter", "--yes")

    provides = cli.plugin("show", "guardrails")["provides"]
    assert (row["source"], host.log) == ("guardrails@starter", [])
    assert [hook["event"] for hook in provides["hooks"]] == ["PreToolUse"]
    assert provides["skills"]


def test_a_failed_refresh_keeps_the_old_catalog(cli: Cli, host: GitHost) -> None:
    shop = Marketplace("shop", Plugin("alpha").skill())
    repo = cli.subscribe(shop)
    before = marketplaces(cli)

    repo.commit(shop.file(CATALOG, '{"name": "shop",'))
    assert cli.refused("marketplace", "update", "shop")["code"] == "bad-catalog"
    host.fail(Reply(404))
    assert cli.refused("marketplace", "update", "shop")["code"] == "not-found"

    assert marketplaces(cli) == before


def test_removing_a_marketplace_names_its_plugins_and_keeps_them_and_their_data(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", Plugin("alpha").skill(), Plugin("beta").skill()))
    cli.ok("add", "alpha")
    data = Tree().file("state.txt").write(Path(cli.plugin("show", "alpha")["data"]))

    assert cli.ok("marketplace", "remove", "shop").output == (
        "removed  shop  github:acme/shop\n"
        "warning: These plugins stay installed, with their data, but get no more updates: `alpha`\n"
    )

    assert (data / "state.txt").exists()
    assert cli.plugin("show", "alpha")["provides"]["skills"] == ["alpha:greet"]
    assert cli.refused("add", "beta@shop")["code"] == "not-found"
    assert cli.json("marketplace", "remove", "shop")["warnings"]


def test_a_repository_that_is_only_a_marketplace_points_to_marketplace_add(cli: Cli, host: GitHost) -> None:
    host.publish(Marketplace("shop", Plugin("alpha").skill())).tag("v1.0.0")
    host.publish(Plugin("notes").skill())

    assert (
        cli.refused("add", "acme/shop")["hint"]
        == "Run `piplug marketplace add github:acme/shop`, then add its plugins by name"
    )
    assert (
        cli.refused("marketplace", "add", "acme/notes")["hint"]
        == "Check the source; if it is a single plugin, use `piplug add`"
    )


def test_broken_entries_are_named_and_spoil_nothing_else(cli: Cli, host: GitHost) -> None:
    shop = Marketplace("shop", Plugin("alpha").skill()).plugin(Plugin("beta").skill(), description=7, tags="x")
    shop.entry("later", {"source": "future"}).entry("empty", None).entry("missing", "./nowhere")
    shop.catalog["plugins"] += ["text", {"source": "./nameless"}, {"name": "alpha", "source": "./plugins/beta"}]
    host.publish(shop.file(CATALOG, "\ufeff" + json.dumps(shop.catalog)))

    warnings = cli.json("marketplace", "add", "acme/shop")["warnings"]

    assert warnings == [
        "shop: entry 6 has no usable name, and is left out",
        "shop: entry 7 has no usable name, and is left out",
        "shop: `alpha` is listed twice; the first is used",
        "shop: `later` cannot be installed: its source is of the unsupported kind `future`",
        "shop: `empty` cannot be installed: it has no source",
    ]
    rows = cli.json("add", "alpha", "beta")["plugins"]
    assert [read_tree(row["path"]) for row in rows] == [Plugin(name).skill().entries for name in ("alpha", "beta")]
    error = cli.refused("add", "later")
    assert error["code"] == "unsupported"
    assert error["message"] == "`later`: Its source is of the kind `future`, which piplug does not know"
    assert cli.refused("add", "missing")["code"] == "not-found"


def test_plugin_root_applies_to_bare_sources_only(cli: Cli) -> None:
    shop = Marketplace("shop", metadata={"pluginRoot": "./all"}).entry("bare", "lint").entry("dotted", "./lint")
    cli.subscribe(shop.include("all/lint", Plugin("lint", "1.0.0")).include("lint", Plugin("lint", "2.0.0")))

    rows = cli.json("add", "bare", "dotted")["plugins"]

    assert {row["name"]: row["version"] for row in rows} == {"bare": "1.0.0", "dotted": "2.0.0"}


def test_the_entry_wins_for_default_enabled_and_the_manifest_for_version(cli: Cli) -> None:
    shop = Marketplace("shop", Plugin("off", defaultEnabled=False).skill())
    shop.plugin(Plugin("on", "1.0.0", defaultEnabled=False).skill(), defaultEnabled=True, version="9.0.0")
    cli.subscribe(shop.plugin(Plugin("bare", manifest=False).skill(), defaultEnabled=False, version="3.0.0"))

    rows = cli.json("add", "off", "on", "bare")["plugins"]

    found = {row["name"]: (row["enabled"], row["version"]) for row in rows}
    assert found == {"off": (False, "1.0.0"), "on": (True, "1.0.0"), "bare": (False, "3.0.0")}


def test_update_follows_renames(cli: Cli) -> None:
    repo = cli.subscribe(Marketplace("shop", Plugin("old").skill(), Plugin("dropped").skill()))
    cli.ok("add", "old", "dropped")
    renames = {"old": "middle", "middle": "new", "dropped": None, "ping": "pong", "pong": "ping"}
    repo.commit(Marketplace("shop", Plugin("new", "2.0.0").skill(), renames=renames))

    rows = cli.json("update", exit_code=1)["plugins"]

    found = {row["name"]: (row["status"], row["version"]) for row in rows}
    assert found == {"old": ("updated", "2.0.0"), "dropped": ("failed", "1.0.0")}
    assert cli.refused("add", "ping@shop")["code"] == "not-found"


def test_entries_that_share_a_folder_get_only_what_they_declare(cli: Cli) -> None:
    shop = Marketplace("shop").include("", Plugin("x", manifest=False).skill("pdf").skill("xlsx").skill("art"))
    shop.entry("docs", "./", strict=False, skills=["./skills/pdf", "./skills/xlsx"])
    shop.entry("design", "./", strict=False, skills=["./skills/art"])
    shop.file("servers/README.md").entry("db", "./servers", strict=False, mcpServers={"db": {"command": "serve-db"}})
    cli.subscribe(shop)
    assert list(cli.asked("add", "docs", "design", "db")) == ["db"]
    cli.ok("add", "docs", "design", "db", "--yes")
    cli.ok("marketplace", "remove", "shop")

    docs, design, db = (cli.plugin("show", name) for name in ("docs", "design", "db"))

    assert docs["provides"]["skills"] == ["docs:pdf", "docs:xlsx"]
    assert design["provides"]["skills"] == ["design:art"]
    assert (db["provides"]["skills"], [run["detail"] for run in db["runs"]]) == ([], ["serve-db"])


def test_a_strict_entry_adds_to_the_manifest_and_replaces_hooks_by_event(cli: Cli) -> None:
    plugin = Plugin("tools").command("own").markdown("extra/more.md").hook("echo own").hook("echo stop", "Stop")
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo entry"}]}]}
    plugin.fields(hooks=plugin.read_json("hooks/hooks.json", None)["hooks"]).without("hooks")
    entry = {"commands": ["./extra/more.md"], "hooks": hooks, "mcpServers": {"ignored": {"command": "never"}}}
    cli.subscribe(Marketplace("shop").plugin(plugin, **entry))

    row = cli.plugin("show", "tools@shop")

    assert row["provides"]["commands"] == ["tools:own", "tools:more"]
    assert sorted(run["detail"] for run in row["runs"]) == ["echo entry", "echo stop"]


def test_mistyped_names_of_plugins_and_marketplaces_get_a_suggestion(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop").entry("tables", "./a").entry("zebra", "./b"))
    assert cli.refused("add", "tabels@shop")["hint"] == "Did you mean `tables`?"
    assert cli.refused("add", "tables@shpo")["hint"] == "Did you mean `shop`?"
