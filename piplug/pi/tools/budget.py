"""A limit on the work of judging one command, which variables, wrappers, globs and `cd` can multiply."""

_MAX_COST = 1_500_000
_COST_OF_ITEM = 100  # beside its characters


class TooIntricate(Exception):
    """The command was not read to its end, so any rule may cover it."""


class Budget:
    def __init__(self) -> None:
        self._left = _MAX_COST

    def spend(self, *texts: str) -> None:
        """For one command, path or value. Raises `TooIntricate`."""
        self._left -= _COST_OF_ITEM + len(texts) + sum(map(len, texts))
        if self._left < 0:
            raise TooIntricate
