"""The plugins of `--plugin-dir`, which load in place for one run. Naming one is the caller's yes to it."""

import os

from piplug.api import Piplug
from piplug.errors import PiplugError, as_error
from piplug.install.context import Options, open_context
from piplug.model.plugins import option_defaults
from piplug.model.sources import Source
from piplug.pi.plugins import Plugin
from piplug.plugin.behaviour import provides
from piplug.plugin.inventory import inspect, survey_folder
from piplug.sources.identity import identity
from piplug.store.layout import USER

_HINT = "`--plugin-dir` takes the folder of one plugin"


def plugin_in(piplug: Piplug, root: str) -> Plugin:
    """Raises if a policy forbids it, or it has nothing to load."""
    if not os.path.isdir(root):
        raise PiplugError("not-found", f"There is no folder `{root}`", _HINT)
    source: Source = {"kind": "folder", "location": root}
    with open_context(piplug.layout, piplug.cwd, piplug.ui, Options(dry_run=True)) as context:
        context.check_source(source)
    try:
        name, inventory, _ = inspect(root, survey_folder(root), fallback=os.path.basename(root))
    except OSError as error:
        raise as_error(error) from error
    # As in Claude Code, which has neither.
    inventory["extensions"], inventory["pi_themes"] = [], []
    if not any(provides(inventory).values()):
        raise PiplugError("not-found", f"`{root}` holds no plugin", _HINT)
    data = piplug.layout.data(USER, name, identity(source))
    return Plugin(name, root, data, inventory, [], option_defaults(inventory))
