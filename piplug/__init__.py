"""Install Claude Code plugins for the pi coding agent.

from piplug import Piplug

result = Piplug().add(["guardrails@starter"], yes=True)
"""

from piplug.api import Piplug, Result
from piplug.errors import PiplugError
from piplug.install.ui import Item, Ui
from piplug.version import __version__

__all__ = ["Item", "Piplug", "PiplugError", "Result", "Ui", "__version__"]
