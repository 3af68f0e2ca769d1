"""Marks for tests that need a program which a developer may lack."""

import pytest

from kit.pi_program import SEARCH_PROGRAMS

searches = pytest.mark.skipif(not SEARCH_PROGRAMS.exists(), reason="rg and fd are not installed; .ci/run installs them")
