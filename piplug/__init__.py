"""Install Claude Code plugins for the pi coding agent. `Piplug` has a method for each command."""

from piplug.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from piplug.api import Piplug
    from piplug.errors import PiplugError
    from piplug.install.ui import Item, Ui
    from piplug.results import Result

__all__ = ["Item", "Piplug", "PiplugError", "Result", "Ui", "__version__"]

_HOMES = {"Item": "install.ui", "Ui": "install.ui", "Piplug": "api", "Result": "results", "PiplugError": "errors"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imported on first use, so that the command is ready for Ctrl-C before anything slow is loaded."""
        if name not in _HOMES:
            raise AttributeError(name)
        from importlib import import_module

        return getattr(import_module(f"piplug.{_HOMES[name]}"), name)
