"""`search` of a long catalog, beside `list` in the same home."""

from benchmarks.goals import at_most
from benchmarks.inputs import prose
from benchmarks.machine import Run, expect
from benchmarks.scenario import Group, Job
from benchmarks.tools import Tools, expect_named

GROUP = Group("finding", "`search` of 3,000 entries")
ENTRIES = 3000
WANTED = "other-1500"
LIST = "`list`"


def jobs(tools: Tools, *words: str) -> list[Job]:
    piplug, catalog = tools.piplug, tools.inputs.long_catalog(ENTRIES)
    start = piplug.installed(catalog)

    def found(_: object, run: Run) -> None:
        expect(run.stdout.startswith(f"{WANTED}@"), f"{WANTED} is not the first result")

    return [
        Job("`search`", start, [piplug("search", *words)], found, read_only=True),
        Job(LIST, start, [piplug("list")], lambda _, run: expect_named(run, catalog.plugins), read_only=True),
    ]


def long_words() -> list[str]:
    """From the description of the wanted entry, whose last word may be cut."""
    return sorted(prose(WANTED, 250).split()[:-1], key=len)[-3:]


@GROUP.scenario("search-name", "A name, half of which every entry has", at_most(2, LIST), network=False)
def by_name(tools: Tools) -> list[Job]:
    return jobs(tools, WANTED)


@GROUP.scenario("search-words", "Three words of a description", at_most(2, LIST), network=False)
def by_words(tools: Tools) -> list[Job]:
    return jobs(tools, *long_words())


@GROUP.scenario("search-typo", "The same, one of them mistyped", at_most(2, LIST), network=False)
def with_typo(tools: Tools) -> list[Job]:
    first, *rest = long_words()
    return jobs(tools, f"{first[:3]}x{first[4:]}", *rest)
