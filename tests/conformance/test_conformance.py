"""pi with piplug does what Claude Code was seen to do, but for the differences that the table keeps."""

import pytest

from conformance.pi_session import PiSession, obstacle
from conformance.scenarios import SCENARIOS, play
from conformance.table import KINDS, Table, scenario_of

TABLE = Table.read()


def on_one_worker(scenario, *values, id):
    return pytest.param(scenario, *values, id=id, marks=pytest.mark.xdist_group(f"conformance.{scenario}"))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Gives the values of a scenario's cases. It is played once, even if that fails."""
    outcomes = {}

    def values(scenario):
        if scenario not in outcomes:
            outcomes[scenario] = None
            outcomes[scenario] = play(scenario, PiSession(tmp_path_factory.mktemp("conformance")))
        if outcomes[scenario] is None:
            pytest.fail(f"`{scenario}` broke off; its first failure says why", pytrace=False)
        return outcomes[scenario]

    return values


@pytest.mark.parametrize(("scenario", "case"), [on_one_worker(scenario_of(case), case, id=case) for case in TABLE.rows])
def test_pi_does_what_the_table_says(played, pytestconfig, scenario, case):
    if why := obstacle(case):
        if pytestconfig.getoption("--require-servers"):
            pytest.fail(why, pytrace=False)
        pytest.skip(why)

    assert played(scenario)[case] == TABLE.rows[case].expected


@pytest.mark.parametrize("scenario", [on_one_worker(scenario, id=scenario) for scenario in SCENARIOS])
def test_every_case_is_in_the_table(played, scenario):
    assert set(played(scenario)) == set(TABLE.of(scenario))


def test_every_kept_difference_has_a_kind_and_a_reason():
    kept = {case: row.kept for case, row in TABLE.rows.items() if row.kept}

    assert [case for case, difference in kept.items() if difference.kind not in KINDS or not difference.reason] == []


def test_every_kept_difference_differs():
    assert [case for case, row in TABLE.rows.items() if row.kept and row.kept.pi == row.claude] == []
