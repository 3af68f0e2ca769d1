"""The words by which the model finds a skill, in real pi."""

from collections.abc import Iterator

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install

ABOUT = "Can debug a query, its dependencies and caching"


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    plugin = Plugin("big").markdown("skills/zz/SKILL.md", name="quokka", description=ABOUT)
    for number in range(20):
        plugin.skill(f"filler-{number}", description="word " * 150)
    install(shared_cli, plugin)
    with Pi(shared_cli) as pi:
        yield pi


@pytest.mark.parametrize(
    "query", ["quokka", "quokkas", "queries", "queried", "dependency", "debugging", "cache", "qokka"]
)
def test_a_skill_is_found_by_its_frontmatter_name_and_by_a_words_other_forms(pi: Pi, query: str) -> None:
    assert pi.tool(call("SkillSearch", query=query)) == f"Skills:\n- big:zz: {ABOUT}"
