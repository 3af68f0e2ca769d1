"""Opening what an earlier piplug stored.

The index stays at format version 1 while it only gains keys, so that a pi that is running the earlier piplug can
still read it. A key that a record lacks gets the value that means "none of these": the plugin then works as it was
accepted, and `install.rereading` finds what else it has.
"""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from piplug.model.plugins import Inventory

Row = TypeVar("Row", bound=Mapping[str, Any])

# A record that lacks one of these is damaged, not old. Filling in its `hooks` would drop its guards.
FIRST_INVENTORY_KEYS = frozenset(
    (
        *("prefix", "version", "description", "default_enabled", "skills", "commands", "agents", "output_styles"),
        *("hooks", "mcp_servers", "lsp_servers", "monitors", "themes", "workflows", "bin", "scripts", "hosts"),
        *("settings", "options", "channels", "dependencies", "extensions", "pi_themes"),
    )
)


def _empty(key: str) -> Any:
    """An empty value of the key's type, or `None` where the type allows that."""
    kind = Inventory.__annotations__[key]
    return None if type(None) in getattr(kind, "__args__", ()) else kind()


def empty_inventory() -> Inventory:
    return cast(Inventory, {key: _empty(key) for key in Inventory.__required_keys__})


def migrate_record(record: Row) -> Row:
    """Changes and returns anything that holds an `inventory`. Keys from a later piplug stay, and are written back."""
    inventory = record["inventory"]
    for key in Inventory.__required_keys__ - inventory.keys():
        inventory[key] = _empty(key)
    return record
