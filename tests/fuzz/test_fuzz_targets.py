"""The quick, seeded form of each fuzz target. `PIPLUG_TEST_EXAMPLES` sets how many inputs each one gets."""

from __future__ import annotations

import os
import random
from pathlib import Path

import pytest
from targets import TARGETS
from targets.choices import Choices


@pytest.mark.parametrize("name", TARGETS)
def test_seeded_input_is_handled_or_refused(name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOME", str(tmp_path))
    for seed in range(int(os.environ.get("PIPLUG_TEST_EXAMPLES", 300))):
        try:
            TARGETS[name](Choices(random.Random(seed).randbytes(2048)))
        except Exception as error:
            error.add_note(f"The seed was {seed}")
            raise
