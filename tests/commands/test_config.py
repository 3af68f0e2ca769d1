"""`config`: typed values, and secrets that stay secret."""

import json
from pathlib import Path

from kit import Cli, Plugin


def declaring(**options: dict) -> Plugin:
    return Plugin("notes", userConfig=options).skill()


def values(cli: Cli) -> dict:
    return {option["key"]: option["value"] for option in cli.json("config", "notes")["options"]}


def test_values_take_their_declared_types_and_wrong_ones_are_refused(cli: Cli) -> None:
    plugin = declaring(
        depth={"type": "number", "min": 1, "max": 5, "default": 2},
        loud={"type": "boolean"},
        tags={"type": "string", "multiple": True, "options": ["a", "b"]},
    )
    cli.ok("add", plugin.write(cli.cwd / "notes"))

    cli.ok("config", "notes", "depth=3", "loud=yes", "tags=a, b")
    assert values(cli) == {"depth": 3, "loud": True, "tags": ["a", "b"]}
    for wrong in ("depth=9", "depth=nan", "loud=maybe", "tags=c"):
        assert cli.refused("config", "notes", wrong)["code"] == "bad-config"
    cli.ok("config", "notes", "--unset", "depth")
    assert values(cli)["depth"] == 2


def test_a_piped_secret_is_kept_whole_and_withheld_once_it_is_not_marked(cli: Cli) -> None:
    folder = declaring(key={"type": "string", "sensitive": True}).write(cli.cwd / "notes")
    cli.ok("add", folder)
    secret = cli.cwd / "key.pem"
    secret.write_text("dummy-one\ndummy-two\n")
    cli.inject(f"import os; os.dup2(os.open({str(secret)!r}, os.O_RDONLY), 0)")

    assert "dummy" not in cli.ok("config", "notes", "key").output
    [file] = Path(cli.agent, "pi-claude", "options").iterdir()
    assert json.loads(file.read_text())["key"]["value"] == "dummy-one\ndummy-two"
    assert file.stat().st_mode & 0o777 == 0o600

    declaring(key={"type": "string"}).write(folder)
    cli.ok("update")
    assert values(cli) == {"key": None}


def test_a_secret_too_short_to_hide_is_refused(cli: Cli) -> None:
    plugin = declaring(
        key={"type": "string", "sensitive": True},
        pin={"type": "number", "sensitive": True},
        keys={"type": "string", "sensitive": True, "multiple": True},
        tone={"type": "string"},
    )
    cli.ok("add", plugin.write(cli.cwd / "notes"))

    assert [cli.refused("config", "notes", pair)["message"] for pair in ("key= abc ", "pin=0123", "keys=long,abc")] == [
        "The sensitive option `key` needs at least 4 characters to be hidden from the model",
        "The sensitive option `pin` needs at least 4 characters to be hidden from the model",
        "Each item of the sensitive option `keys` needs at least 4 characters to be hidden from the model",
    ]
    cli.ok("config", "notes", "key=abcd", "keys=long,abcd", "tone=dry")
