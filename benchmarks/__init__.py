"""Times piplug beside its peers. Run `python -m benchmarks --help` from the top of the repository."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent

# The git host and the plugin builders are the test kit's.
sys.path.insert(0, str(REPOSITORY / "tests"))
