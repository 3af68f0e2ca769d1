"""Plugin names that mislead: those that pass for a neighbour's, and those that pass for Anthropic's."""

import re
from collections.abc import Collection, Iterator

from piplug.audit.faults import Fault
from piplug.catalog.marketplaces import is_anthropic_name
from piplug.model.sources import Origin

_SAME_LOOK = str.maketrans("01i5", "olls", "-_.")
# Below these lengths, honest names and words are often one letter apart: `npm` and `nim`, `nextjs` and `nestjs`.
_SLIP_LENGTH = 8
_WORD_LENGTH = 5
_WORD_LENGTH_FOR_REPLACEMENT = 7


def check_reserved(name: str, origin: Origin | None, file: str = "") -> Iterator[Fault]:
    """As `claude plugin validate` does, which spares the plugins of Anthropic's own marketplaces."""
    words = re.sub(r"[-_.]+", "-", name.lower())
    by_prefix = re.match(r"(claude|anthropics?)(-|$)|cc-?plugin-", words)
    as_official = re.search(r"official-?(claude|anthropic)|(claude|anthropic)-?official", words)
    if (by_prefix or as_official) and not (origin and is_anthropic_name(origin["name"])):
        message = f"Claude Code's validator refuses the name `{name}`, which passes for one of Anthropic's"
        yield Fault("claude-rejects", message, file, '"name"', fix="Name the plugin for what it does")


def look_alikes(listed: Collection[str], established: set[str]) -> dict[str, Fault]:
    """Each name that resembles an older one. Names meet in a table, as comparing all pairs would be quadratic."""
    seen: dict[str, list[str]] = {}
    faults = {}
    for name in sorted(listed, key=lambda name: name not in established):
        keys = set(_keys(name))
        near = sorted({other for key in keys for other in seen.get(key, ())})
        if twin := next((other for other in near if _is_confusing(name, other)), None):
            faults[name] = Fault("look-alike", f"`{name}` is easily taken for `{twin}`", marker_text='"name"')
        else:
            for key in keys:
                seen.setdefault(key, []).append(name)
    return faults


def _shape(name: str) -> str:
    return name.lower().translate(_SAME_LOOK).replace("rn", "m").replace("vv", "w")


def _keys(name: str) -> Iterator[str]:
    """Names share a key if they look the same, or if they do once an inner letter of either is dropped."""
    yield (shape := _shape(name))
    if len(shape) >= _SLIP_LENGTH:
        yield from (shape[:at] + shape[at + 1 :] for at in range(1, len(shape) - 1))


def _is_confusing(one: str, other: str) -> bool:
    """Only the words that differ count, so a shared prefix does not make a short word a long one."""
    if _is_series(one, other):
        return False
    if _shape(one) == _shape(other):
        return True
    from rapidfuzz.distance import OSA, Postfix, Prefix

    first, second = (re.split(r"[-_.]", name.lower()) for name in (one, other))
    lead = Prefix.similarity(first, second)
    tail = Postfix.similarity(first[lead:], second[lead:])
    shorter, longer = sorted((_shape("".join(words[lead : len(words) - tail])) for words in (first, second)), key=len)
    is_replacement = len(shorter) == len(longer) and sorted(shorter) != sorted(longer)
    needed = _WORD_LENGTH_FOR_REPLACEMENT if is_replacement else _WORD_LENGTH
    return len(longer) >= needed and OSA.distance(shorter, longer) == 1


def _is_series(one: str, other: str) -> bool:
    """Numbered siblings, such as `python-311` and `python-312`, are told apart on purpose."""
    return re.sub(r"\d+", "#", one) == re.sub(r"\d+", "#", other) or one.rstrip("0123456789") == other
