"""`search`: its order, its marks, and the way to the well-known marketplaces."""

import random
import string

import pytest
from kit import Cli, GitHost, Marketplace, Plugin

from piplug.catalog.marketplaces import well_known
from piplug.catalog.ranking import Item, Ranking

ENTRIES = {
    "airy": {"description": "Tables for teams, with a review of each row, and sync to many other products"},
    "clangd-lsp": {"description": "C/C++ language server"},
    "code-review": {"description": "Automated code review for pull requests"},
    "csharp-lsp": {"description": "C# language server"},
    "frontend-design": {"description": "Distinctive interfaces"},
    "linter": {"description": "Finds faults", "keywords": ["review"]},
    "mongodb": {"description": "Query a library of documents", "category": "database"},
    "odd": {"description": 7, "tags": {"not": "a list"}, "hooks": [3], "channels": {}},
    "playwright": {"description": "Browser automation"},
    "translator": {"description": "把文档翻译成中文", "tags": ["language"]},
}
OFFER = (
    "Add the well-known marketplaces from GitHub (anthropics/skills, anthropics/claude-code, "
    "anthropics/claude-plugins-official, EveryInc/compound-engineering-plugin, obra/superpowers-marketplace), "
    "and search them too? [y/N]"
)
HINT = "To add the well-known marketplaces and search them too, use `--well-known`.\n"
NOTHING = "Nothing matches in your marketplaces.\n"


def names(cli: Cli, *args: str) -> list[str]:
    return [row["name"] for row in cli.json("search", *args)["plugins"]]


def added(cli: Cli) -> set[str]:
    return {row["name"] for row in cli.json("marketplace", "list")["marketplaces"]} - {"starter"}


def publish_well_known(host: GitHost, *, but: str = "") -> None:
    for name, marketplace in well_known().items():
        plugin = Plugin("superpowers" if name == "superpowers-marketplace" else f"of-{name[:9]}").skill()
        if name != but:
            host.repo(marketplace["source"]["location"].removeprefix("github:")).commit(Marketplace(name, plugin))


def allow_only(cli: Cli, pattern: str) -> None:
    cli.store.parent.mkdir(parents=True)
    (cli.store.parent / "policy.toml").write_text(f'allowed-sources = ["{pattern}"]\n')


@pytest.fixture(scope="module")
def shopper(shared_cli: Cli) -> Cli:
    shop = Marketplace("shop")
    for name, fields in ENTRIES.items():
        shop.entry(name, f"./{name}", **fields)
    shared_cli.subscribe(shop)
    shared_cli.host.log.clear()
    return shared_cli


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("REVIEW", ["code-review", "linter", "airy"]),
        ("playwrite", ["playwright"]),
        ("browsre", ["playwright"]),
        ("playw", ["playwright"]),
        ("libraries", ["mongodb"]),
        ("database", ["mongodb"]),
        ("db", ["mongodb"]),
        ("front end", ["frontend-design"]),
        ("c++", ["clangd-lsp"]),
        ("c#", ["csharp-lsp"]),
        ("翻译", ["translator"]),
        ("a tool for the browser", ["playwright"]),
        ("okapi", []),
        ("cdoe", ["code-review"]),
        ("pill", []),
        ("(*", []),
    ],
)
def test_the_best_match_is_first_and_needs_no_request(shopper: Cli, query: str, found: list[str]) -> None:
    assert names(shopper, "-m", "shop", query) == found
    assert shopper.host.log == []


def test_a_word_that_was_taken_for_a_typo_is_named(shopper: Cli) -> None:
    assert shopper.ok("search", "-m", "shop", "browser", "playwrite").stderr == (
        "warning: No entry has the word `playwrite`, so it was read as `playwright`\n"
    )


def test_an_entry_with_every_word_comes_before_those_with_some(shopper: Cli) -> None:
    assert names(shopper, "-m", "shop", "faults", "review")[0] == "linter"


def test_no_words_list_every_entry_by_name(shopper: Cli) -> None:
    assert names(shopper, "-m", "shop") == list(ENTRIES)


def test_any_name_finds_itself_first() -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase + "019", k=chance.randint(1, 8))) for _ in range(60)]
    all_names = {"".join(parts): "-".join(parts) for parts in (chance.sample(words, k=n % 3 + 1) for n in range(200))}
    items = [Item(name, "", " ".join(chance.choices(words, k=20))) for name in all_names.values()]
    ranking = Ranking(items)
    assert [ranking.best_first(item.name)[0] for item in items] == list(range(len(items)))


def test_what_an_entry_shows_pi_cannot_use_is_marked(cli: Cli) -> None:
    shop = Marketplace("shop").entry("kit-far", {"source": "pip"}).entry("kit-plain", "./a", description="Plain")
    shop.entry("kit-sse", "./b", description="Feeds", mcpServers={"feed": {"type": "sse", "url": "https://a.test/"}})
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))
    assert cli.ok("search", "kit").stdout == (
        "kit-far@shop    unsupported    its source is of the unsupported kind `pip`\n"
        "kit-sse@shop    partly usable  pi cannot use its sse MCP server. Feeds\n"
        "kit-plain@shop                 Plain\n"
    )


def test_a_screen_gets_the_best_ten_and_long_names_get_a_line_of_their_own(cli: Cli) -> None:
    shop = Marketplace("a-marketplace-of-a-long-name")
    for letter in "abcdefghijkl":
        shop.entry(f"kit-{letter}", "./a", description="Tools " * 20)
    cli.ok("marketplace", "add", shop.write(cli.cwd / "shop"))
    rows = [f"kit-{letter}@{shop.name}\n  {'Tools ' * 12}Tools…\n" for letter in "abcdefghijkl"]

    assert cli.terminal("search", "kit").stdout == "".join(rows[:10]) + "2 more match less well; `--all` lists them.\n"
    assert cli.terminal("search", "kit", "--all").stdout == "".join(rows)
    assert len(cli.ok("search", "kit").stdout.splitlines()) == 12


def test_a_new_home_is_told_of_the_well_known_marketplaces_and_contacts_none(cli: Cli, host: GitHost) -> None:
    result = cli.ok("search", "superpowers")
    assert (result.stdout, result.stderr) == (NOTHING, HINT)
    assert [row["name"] for row in cli.json("search", "superpowers")["well_known"]] == list(well_known())
    assert host.log == []


def test_one_flag_adds_them_all_once(cli: Cli, host: GitHost) -> None:
    publish_well_known(host)
    assert names(cli, "superpowers", "--well-known") == ["superpowers"]
    assert added(cli) == set(well_known())
    host.log.clear()
    assert names(cli, "superpowers", "--well-known") == ["superpowers"]
    assert host.log == []
    assert cli.statuses("add", "superpowers") == {"superpowers": "added"}


def test_one_yes_adds_them_all(cli: Cli, host: GitHost) -> None:
    publish_well_known(host)
    screen = cli.terminal("search", "superpowers", answers=["y"]).stdout
    assert screen.startswith(f"{OFFER} y\n")
    assert screen.endswith("superpowers@superpowers-marketplace\n")
    assert added(cli) == set(well_known())


def test_a_no_contacts_nothing(cli: Cli, host: GitHost) -> None:
    assert cli.terminal("search", "superpowers", answers=[""]).stdout == f"{OFFER} \n{NOTHING}{HINT}"
    assert host.log == []


@pytest.mark.parametrize("line", ["superpowers --json", "superpowers --offline", "guardrails", "x -m starter"])
def test_there_is_no_question_where_it_would_be_in_the_way(cli: Cli, line: str) -> None:
    assert "[y/N]" not in cli.terminal("search", *line.split()).stdout


def test_a_dead_one_is_a_warning_and_stays_on_offer(cli: Cli, host: GitHost) -> None:
    publish_well_known(host, but="claude-code-plugins")
    result = cli.json("search", "superpowers", "--well-known")
    assert [row["name"] for row in result["plugins"]] == ["superpowers"]
    assert [warning.partition(":")[0] for warning in result["warnings"]] == ["`claude-code-plugins`"]
    assert [row["name"] for row in result["well_known"]] == ["claude-code-plugins"]


def test_one_that_was_added_under_another_name_is_not_added_again(cli: Cli, host: GitHost) -> None:
    publish_well_known(host)
    cli.ok("marketplace", "add", "obra/superpowers-marketplace", "--name", "mine")
    assert [row["source"] for row in cli.json("search", "superpowers", "--well-known")["plugins"]] == [
        "superpowers@mine"
    ]


def test_a_dry_run_searches_them_and_keeps_none(cli: Cli, host: GitHost) -> None:
    publish_well_known(host)
    assert names(cli, "superpowers", "--well-known", "--dry-run") == ["superpowers"]
    assert cli.picture() == {}


def test_offline_fetches_none(cli: Cli, host: GitHost) -> None:
    assert cli.refused("search", "superpowers", "--well-known", "--offline")["code"] == "offline"
    assert host.log == []


def test_policy_limits_what_is_offered_and_fetched(cli: Cli, host: GitHost) -> None:
    publish_well_known(host)
    allow_only(cli, "github.com/obra/*")
    assert [row["name"] for row in cli.json("search", "x")["well_known"]] == ["superpowers-marketplace"]
    assert cli.refused("search", "-m", "claude-plugins-official")["code"] == "policy"
    cli.ok("search", "superpowers", "--well-known")
    assert added(cli) == {"superpowers-marketplace"}
    assert {request.path.split("/")[1] for request in host.log} == {"obra"}


def test_a_policy_that_allows_none_of_them_leaves_no_offer(cli: Cli, host: GitHost) -> None:
    allow_only(cli, "git.test/*")
    assert cli.terminal("search", "superpowers").stdout == NOTHING
    assert cli.refused("search", "--well-known")["code"] == "policy"
    assert host.log == []


def test_inside_a_project_they_are_added_for_the_user(cli: Cli, host: GitHost) -> None:
    publish_well_known(host)
    cli.ok("add", "git-workflow@starter", "--project")
    before = (cli.cwd / "piplug.toml").read_text()
    assert names(cli, "superpowers", "--well-known") == ["superpowers"]
    assert (cli.cwd / "piplug.toml").read_text() == before
    assert cli.json("search", cwd=cli.home)["searched"] == ["starter", *well_known()]
