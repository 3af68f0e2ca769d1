"""`--json` is a flag anywhere before `--`, and an ordinary word after it."""

import json

import pytest
from kit import Cli, Marketplace, Plugin


@pytest.fixture(autouse=True)
def shop(cli: Cli) -> None:
    market = Marketplace("shop", Plugin("notes")).plugin(Plugin("printer"), description="Explains --json")
    cli.ok("marketplace", "add", market.write(cli.cwd / "shop"))


def test_after_two_dashes_it_is_searched_for(cli: Cli) -> None:
    assert cli.ok("search", "--", "--json").stdout == "printer@shop  Explains --json\n"


@pytest.mark.parametrize("line", ["--json search -- --json", "search --json -- --json", "search printer --json"])
def test_before_two_dashes_it_asks_for_json(cli: Cli, line: str) -> None:
    assert [row["name"] for row in json.loads(cli.ok(*line.split()).stdout)["plugins"]] == ["printer"]
