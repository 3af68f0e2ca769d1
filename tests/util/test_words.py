"""Finding many words at once."""

import random

from piplug.util.words import words_in

WORDS = (b"claude -", b"claude -p", b".claude", b"de", b"Task")


def test_it_finds_what_a_search_for_each_finds_wherever_the_text_is_cut():
    rng = random.Random(3)
    for _ in range(300):
        padding = b"x" * rng.choice([0, (1 << 16) - rng.randrange(12)])
        content = padding + b"".join(rng.choices([*WORDS, b".", b"claude", b"Tas", b"\xff"], k=rng.randrange(4)))

        assert words_in(content, WORDS) == {word for word in WORDS if word in content}
