"""Completing the arguments of `/plugin` and `/output-style`."""

from piplug.pi import notices
from piplug.pi.shell import split_words


def complete_command(typed: str) -> list[dict[str, str]] | None:
    """What the shell would offer."""
    from click.shell_completion import ShellComplete

    from piplug.cli.main import piplug

    before, _, last = typed.rpartition(" ")
    items = ShellComplete(piplug, {}, "piplug", "").get_completions([word.text for word in split_words(before)], last)
    words = {item.value: item.help or "" for item in items if item.type == "plain"}
    if notices.COMMAND.startswith(typed):
        words[notices.COMMAND] = "Print this session's notices."
    return _menu(typed, last, words)


def complete_style(typed: str, names: list[str]) -> list[dict[str, str]] | None:
    return _menu(typed, typed, {name: "" for name in names if name.startswith(typed)})


def _menu(typed: str, last: str, descriptions: dict[str, str]) -> list[dict[str, str]] | None:
    """pi's rows for the words that could replace `last`, which ends `typed`."""
    if last in descriptions:  # With the menu open, Enter would choose from it instead of submitting.
        return None
    lead = typed.removesuffix(last)
    rows = [{"value": lead + word, "label": word, "description": about} for word, about in descriptions.items()]
    return [row for row in rows if row["label"].isprintable()] or None
