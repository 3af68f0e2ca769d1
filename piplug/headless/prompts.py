"""The caller's prompts: reading them, and putting each as pi takes it."""

import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.headless import wire

_INPUT_SECONDS = 3  # A caller that gives a prompt may leave its input open and unused


class Prompt(NamedTuple):
    text: str
    images: list[dict[str, str]]

    @classmethod
    def of(cls, message: wire.User) -> "Prompt":
        content = message["message"]["content"]
        if isinstance(content, str):
            return cls(content, [])
        texts, images = [], []
        for block in content:
            match block:
                case {"type": "text", "text": str(text)}:
                    texts.append(text)
                case {"type": "image", "source": {"type": "base64", "media_type": str(kind), "data": str(data)}}:
                    images.append({"type": "image", "mimeType": kind, "data": data})
                case _:
                    raise PiplugError(
                        "unsupported", "pi cannot take a block of this prompt", "Send text or base64 images"
                    )
        return cls("\n".join(texts), images)


def read_one(argument: str | None) -> wire.User:
    """What is on standard input, and then the argument."""
    piped = b""
    with suppress(OSError):
        if not os.isatty(0) and (not argument or select.select([0], [], [], _INPUT_SECONDS)[0]):
            with open(0, "rb", closefd=False) as source:
                piped = source.read()
    parts = (piped.decode("utf-8-sig", errors="replace"), os.fsencode(argument or "").decode(errors="replace"))
    if not (text := "\n".join(part for part in parts if part.strip())):
        hint = "Give it on standard input, or as an argument before any option that takes a list"
        raise PiplugError("usage", "There is no prompt", hint)
    return wire.user_message(text)


def read_stream(deliver: Callable[[wire.Message | PiplugError | None], None]) -> None:
    """Each message on standard input, and then `None`. A malformed line ends the input."""
    try:
        for number, line in enumerate(sys.stdin.buffer if sys.stdin else (), 1):  # noqa: B007
            if message := wire.decode(line):
                deliver(message)
    except wire.MalformedLine as error:
        deliver(PiplugError("usage", f"Line {number} of the input {error}", "Write one stream-json message to a line"))
    finally:
        deliver(None)
