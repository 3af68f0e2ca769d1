"""Plugins that need other plugins."""

from kit import Cli, GitHost, Marketplace, Plugin, Tree


def needs(name: str, *dependencies: str | dict, version: str = "1.0.0") -> Plugin:
    return Plugin(name, version, dependencies=list(dependencies)).skill()


def lib(wanted: str) -> dict[str, str]:
    return {"name": "lib", "version": wanted}


def with_tagged_lib(host: GitHost, *plugins: Plugin) -> Marketplace:
    """A marketplace whose `lib` is in a monorepo that has tags for 1.0.0 to 2.0.0, and another plugin's."""
    repo = host.repo("acme/mono")
    for version in ("1.0.0", "1.2.0", "1.3.0-rc.1", "2.0.0"):
        repo.commit(Tree().include("lib", Plugin("lib", version)), tag=f"lib--v{version}")
    repo.tag("other--v1.9.0")
    return Marketplace("shop", *plugins).entry("lib", {"source": "git-subdir", "url": repo.url, "path": "lib"})


def versions(cli: Cli) -> dict[str, str]:
    return {name: row["version"] for name, row in cli.listed().items()}


def test_every_spelling_installs_in_one_transaction(cli: Cli) -> None:
    app = needs("app", "bare", "placed@shop", {"name": "object", "marketplace": "shop"}, "ranged@^1.0")
    others = [Plugin(name) for name in ("placed", "object", "ranged", "by-entry")]
    shop = Marketplace("shop", needs("bare", "deep"), Plugin("deep").hook(), *others)
    cli.subscribe(shop.plugin(app.hook(), dependencies=["by-entry"]))

    assert sorted(cli.asked("add", "app")) == ["app", "deep"]
    assert cli.terminal("add", "app", answers=["y", "y"]).stdout.count("[y/N]") == 2
    assert cli.installed() == ["app", "bare", "by-entry", "deep", "object", "placed", "ranged"]


def test_a_range_picks_the_highest_of_the_dependencys_own_tags(cli: Cli, host: GitHost) -> None:
    plugins = [needs("app", lib("^1")), needs("typo", lib("one or two")), needs("future", lib("^7"))]
    cli.subscribe(with_tagged_lib(host, *plugins))

    assert (
        cli.refused("add", "typo")["message"]
        == "`typo`: The dependency `lib` has the malformed version range `one or two`"
    )
    assert cli.refused("add", "future")["message"] == "No version of `lib` fits: future → lib ^7"
    cli.ok("add", "app")
    assert versions(cli) == {"app": "1.0.0", "lib": "1.2.0"}
    cli.ok("update")
    assert versions(cli)["lib"] == "1.2.0", "an update keeps within its dependents' ranges"


def test_ranges_intersect_and_a_conflict_is_explained(cli: Cli, host: GitHost) -> None:
    plugins = [needs("wide", lib(">=1")), needs("narrow", lib("~1.0")), needs("top", "modern")]
    cli.subscribe(with_tagged_lib(host, *plugins, needs("modern", lib("^2"))))

    cli.ok("add", "wide", "narrow")
    assert versions(cli)["lib"] == "1.0.0"

    error = cli.refused("add", "top")
    assert error["code"] == "dependency"
    assert error["message"] == "No version of `lib` fits: narrow → lib ~1.0; wide → lib >=1; top → modern → lib ^2"


def test_a_relative_dependency_uses_its_marketplaces_tags_or_its_current_copy(cli: Cli) -> None:
    shop = Marketplace("shop", needs("app", lib("^1"), {"name": "untagged", "version": "^3"}), Plugin("lib", "1.4.0"))
    shop.plugin(Plugin("untagged", "3.1.0")).plugin(needs("picky", {"name": "untagged", "version": "^4"}))
    repo = cli.subscribe(shop)
    repo.tag("lib--v1.4.0")
    repo.commit(shop.plugin(Plugin("lib", "2.0.0")), tag="lib--v2.0.0")
    cli.ok("marketplace", "update")

    assert cli.refused("add", "picky")["message"] == "No version of `untagged` fits: picky → untagged ^4"
    cli.ok("add", "app")
    assert versions(cli) == {"app": "1.0.0", "lib": "1.4.0", "untagged": "3.1.0"}


def test_a_cycle_or_a_missing_plugin_is_shown_as_a_chain(cli: Cli) -> None:
    cycle = [needs("one", "two"), needs("two", "three"), needs("three", "one")]
    cli.subscribe(Marketplace("shop", *cycle, needs("app", "middle"), needs("middle", "absent")))

    looped, missing = cli.refused("add", "one"), cli.refused("add", "app")

    assert (looped["code"], missing["code"]) == ("dependency", "dependency")
    assert looped["message"] == "Plugins need each other in a circle: one → two → three → one"
    assert missing["message"] == "app → middle → absent: The marketplace `shop` has no plugin `absent`"


def test_another_marketplace_needs_the_first_ones_permission_which_does_not_chain(cli: Cli) -> None:
    allow = "allowCrossMarketplaceDependenciesOn"
    shop = [needs("near", "leaf@friend"), needs("direct", "far@stranger"), needs("chained", "bridge@friend")]
    cli.subscribe(Marketplace("shop", *shop, **{allow: ["friend"]}))
    cli.subscribe(Marketplace("friend", Plugin("leaf"), needs("bridge", "far@stranger"), **{allow: ["stranger"]}))
    cli.subscribe(Marketplace("stranger", Plugin("far")))

    assert cli.statuses("add", "near") == {"near": "added", "leaf": "added"}
    for name in ("direct", "chained"):
        error = cli.refused("add", name)
        assert error["code"] == "dependency"
        assert error["hint"] == "If you trust it, add `far@stranger` in the same command"

    cli.ok("add", "far@stranger")
    assert cli.statuses("add", "direct")["direct"] == "added"


def test_update_installs_new_dependencies_all_or_nothing(cli: Cli) -> None:
    shop = Marketplace("shop", Plugin("alpha"), needs("beta", "gamma", "delta"), Plugin("gamma"))
    repo = cli.subscribe(shop)
    cli.ok("add", "alpha")

    repo.commit(shop.plugin(needs("alpha", "beta", version="2.0.0")))
    assert cli.statuses("update", exit_code=1) == {"alpha": "failed"}
    assert versions(cli) == {"alpha": "1.0.0"}

    repo.commit(shop.plugin(Plugin("delta")).plugin(Plugin("alpha"), dependencies=["beta"]))
    assert cli.statuses("update") == {"alpha": "updated", "beta": "added", "gamma": "added", "delta": "added"}

    repo.commit(shop.plugin(Plugin("alpha", "3.0.0")))
    cli.ok("update", "alpha")
    assert cli.installed() == ["alpha"]


def test_enable_cascades_with_consent_and_disable_names_the_dependents(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", needs("app", "lib"), Plugin("lib").hook()))
    cli.ok("add", "app", "--disabled")

    assert list(cli.asked("enable", "app")) == ["lib"]
    assert cli.statuses("enable", "app", "--yes") == {"app": "enabled", "lib": "enabled"}

    assert cli.refused("disable", "lib") == {
        "code": "needed",
        "message": "`lib` is needed by `app`",
        "hint": "To disable them together, run `piplug disable app lib`",
    }
    assert cli.statuses("disable", "lib", "app") == {"app": "disabled", "lib": "disabled"}


def test_automatic_installs_go_with_their_last_dependent(cli: Cli) -> None:
    plugins = [needs("one", "lib", "wanted"), needs("two", "lib"), needs("lib", "base"), Plugin("base")]
    cli.subscribe(Marketplace("shop", *plugins, Plugin("wanted")))
    cli.ok("add", "one", "two")
    cli.ok("add", "wanted")

    error = cli.refused("remove", "lib")
    assert error["code"] == "needed"
    assert error["message"] == "`lib` is needed by `one`, `two`"
    assert cli.statuses("remove", "one") == {"one": "removed"}
    assert cli.statuses("remove", "two") == dict.fromkeys(["two", "lib", "base"], "removed")
    assert cli.installed() == ["wanted"]


def test_list_draws_the_tree(cli: Cli) -> None:
    cli.subscribe(Marketplace("shop", needs("app", "lib"), needs("lib", "base"), Plugin("base")))
    cli.ok("add", "app")

    lines = cli.ok("list", "--tree").stdout.splitlines()

    columns = [line.index(name) for line, name in zip(lines, ("app", "lib", "base"), strict=True)]
    assert columns[0] < columns[1] < columns[2]
