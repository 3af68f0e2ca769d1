"""pi with piplug does what Claude Code was seen to do, but for the differences that the table keeps."""

import pytest

from conformance.pi_session import PiSession, obstacle
from conformance.scenarios import SCENARIOS
from conformance.table import KINDS, Table, differences

TABLES = {scenario: Table.read(scenario) for scenario in SCENARIOS}
CASES = [(scenario, case) for scenario, table in TABLES.items() for case in table.rows]
DIFFERENCES = differences(TABLES.values())


def on_one_worker(scenario, *values, id):
    return pytest.param(scenario, *values, id=id, marks=pytest.mark.xdist_group(f"conformance.{scenario}"))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Gives the values of a scenario's cases. It is played once, even if that fails."""
    outcomes = {}

    def values(scenario):
        if scenario not in outcomes:
            outcomes[scenario] = None
            outcomes[scenario] = PiSession(tmp_path_factory.mktemp("conformance")).play(SCENARIOS[scenario])
        if outcomes[scenario] is None:
            pytest.fail(f"`{scenario}` broke off; its first failure says why", pytrace=False)
        return outcomes[scenario]

    return values


@pytest.mark.parametrize(("scenario", "case"), [on_one_worker(*case, id=": ".join(case)) for case in CASES])
def test_pi_does_what_the_table_says(played, scenario, case):
    if why := obstacle(scenario, case):
        pytest.skip(why)

    assert played(scenario)[case] == TABLES[scenario].rows[case].expected


@pytest.mark.parametrize("scenario", [on_one_worker(scenario, id=scenario) for scenario in SCENARIOS])
def test_every_case_is_in_the_table(played, scenario):
    assert set(played(scenario)) == set(TABLES[scenario].rows)


def test_every_kept_difference_has_a_kind_and_a_reason():
    assert [case for case, row in DIFFERENCES.items() if row.kept.kind not in KINDS or not row.kept.reason] == []


def test_every_kept_difference_differs():
    assert [case for case, row in DIFFERENCES.items() if row.kept.pi == row.claude] == []


def test_every_table_is_of_the_same_claude_code():
    assert len({table.version for table in TABLES.values()}) == 1
