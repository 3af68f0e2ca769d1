"""Which arguments a shell span may get, and the words that they become in it."""

import os
import re
from collections.abc import Collection

from piplug.pi.channel import Refused
from piplug.pi.shell import (
    Value,
    Word,
    could_become_code,
    could_become_option,
    could_become_pattern,
    could_choose_program,
    has_wildcard,
)
from piplug.util.shell import quoting

MAX_MATCHES = 2_000


def span_value(place: re.Match[str], value: Value, filled: Collection[int], cwd: str, *, typed: bool) -> Value:
    """What a placeholder in a span's command stands for. `filled` is as for `could_become_option`. Raises `Refused`."""
    command = place.string
    if not typed:
        _check_models_words(place, value, filled)
    if value.words is not None and quoting(command)[place.start()] == " ":
        words = [_with_home(word) for word in value.words]
        if typed:
            words = [match for word in words for match in _matches(word, place, cwd)]
        value = value._replace(words=words)
    if any(could_become_code(command, text) for text in (value.text, *(word.text for word in value.words or ()))):
        raise Refused("it could read the punctuation in these arguments as code")
    return value


def _check_models_words(place: re.Match[str], value: Value, filled: Collection[int]) -> None:
    """The person accepted this command, not whichever one the model would make of it."""
    command, position = place.string, place.start()
    if could_choose_program(command, position, value.text):
        raise Refused("it could run these arguments, and only those that the user types may be run")
    if value.words is None:  # the author's own default
        return
    if could_become_option(command, filled, position, value):
        raise Refused("it could take these arguments for options, which only the user may give")
    if could_become_pattern(command, filled, value):
        raise Refused("it could take these arguments for file patterns, which only the user may give")


def _with_home(word: Word) -> Word:
    if word.is_bare and word.text.partition("/")[0] == "~":
        return word._replace(text=os.path.expanduser(word.text))
    return word


def _matches(word: Word, place: re.Match[str], cwd: str) -> list[Word]:
    """The files that a pattern names. Any other word, and a pattern that names none, stays."""
    if not word.is_bare or not has_wildcard(word.text) or os.path.lexists(os.path.join(cwd, word.text)):
        return [word]
    before, after = place.string[: place.start()], place.string[place.end() :]
    if re.search(r"\b(?:cd|pushd)\b|[^\s(<]\Z", before) or re.match(r"[^\s;&|)<>]", after):
        # The span changes folder or adds to the word, so only the shell can tell which files are meant.
        return [word._replace(is_pattern=True)]
    from wcmatch import glob

    names = sorted(glob.glob(word.text, root_dir=cwd))
    if len(names) > MAX_MATCHES:
        raise Refused(f"`{word.text}` matches more than {MAX_MATCHES:,} files. Give a narrower pattern")
    # A file's name must not pass for an option.
    return [Word(f"./{name}" if name.startswith(("-", "+")) else name) for name in names] or [word]
