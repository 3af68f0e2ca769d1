"""What the model is told of skills, commands and agents, and what that costs. Sizes are bytes in a request."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from json.encoder import encode_basestring
from typing import NamedTuple

from piplug.model.plugins import Document, Inventory, short_name, skills_and_commands
from piplug.plugin.frontmatter import flag
from piplug.util import text

CEILING = 10_000  # for both listings together
AGENTS_SHARE = 3_000  # what the skills must leave of it, if the agents need that much
TOOLS_SIZE = 1_400  # about what the `Skill` and `Agent` tools take, apart from the listings
LONGEST, SHORTEST = 1_000, 60  # characters of a description; any fewer would say nothing
_BYTES_IN_A_TOKEN = 4


class Listing(NamedTuple):
    lines: list[str]
    is_cut: bool  # some entries are shortened or left out
    left_out: int = 0


def is_listed(document: Document) -> bool:
    """Whether the model is told of this skill or command. A pi prompt template is only ever typed."""
    meta = document.get("meta", {})
    return not flag(meta.get("disable-model-invocation")) and not meta.get("pi")


def listing_line(document: Document, width: int = LONGEST) -> str:
    """A `width` of 0 gives only the name."""
    if not width:
        return f"- {document['name']}"
    about = f"{document['description']} {document.get('meta', {}).get('when_to_use', '')}"
    return f"- {document['name']}: {text.shorten(about, width)}"


def _size(line: str) -> int:
    """The quotes that JSON adds stand for the escaped line end."""
    return len(encode_basestring(line).encode(errors="replace"))


def _total(documents: Iterable[Document], width: int = LONGEST) -> int:
    """Counting stops once it is past the ceiling."""
    total = 0
    for document in documents:
        if (total := total + _size(listing_line(document, width))) > CEILING:
            break
    return total


def listings(skills: Sequence[Document], agents: Sequence[Document]) -> tuple[Listing, Listing]:
    """Those of the skills and of the agents, which together stay under the ceiling."""
    of_agents = _fitted(agents, max(AGENTS_SHARE, CEILING - _total(skills)))
    return _fitted(skills, CEILING - sum(map(_size, of_agents.lines))), of_agents


def _fitted(documents: Sequence[Document], room: int) -> Listing:
    """The longest descriptions shorten first. Then descriptions go, and last of all names."""
    widths = range(SHORTEST, LONGEST + 1)
    if fitting := bisect_right(widths, room, key=lambda width: _total(documents, width)):
        return Listing([listing_line(document, widths[fitting - 1]) for document in documents], fitting < len(widths))
    lines: dict[str, str] = {}
    candidates = _in_turns(documents)
    for width in (0, SHORTEST):
        for document in candidates:
            line, before = listing_line(document, width), lines.get(document["name"])
            if (growth := _size(line) - (_size(before) if before else 0)) <= room:
                lines[document["name"]], room = line, room - growth
        candidates = [document for document in candidates if document["name"] in lines]
    kept = [lines[document["name"]] for document in documents if document["name"] in lines]
    return Listing(kept, True, len(documents) - len(kept))


def _in_turns(documents: Sequence[Document]) -> list[Document]:
    """Each plugin's first, then each one's second, and so on, so that a large plugin crowds out no small one."""
    seen: Counter[str] = Counter()

    def turn(document: Document) -> int:
        seen[prefix := document["name"].partition(":")[0]] += 1
        return seen[prefix]

    return sorted(documents, key=turn)


def _listed(inventory: Inventory, off: Sequence[str]) -> Iterator[Document]:
    listed = (*filter(is_listed, skills_and_commands(inventory)), *inventory["agents"])
    return (document for document in listed if short_name(document["name"]) not in off)


def prompt_tokens(inventory: Inventory, off: Sequence[str] = ()) -> int:
    """Roughly the most that one plugin's entries add to every prompt."""
    return min(_total(_listed(inventory, off)), CEILING) // _BYTES_IN_A_TOKEN


def total_tokens(plugins: Iterable[tuple[Inventory, Sequence[str]]]) -> int:
    """Roughly what these plugins, each with the components that are off, add to every prompt with the tools."""
    size = min(_total(document for inventory, off in plugins for document in _listed(inventory, off)), CEILING)
    return (size + TOOLS_SIZE) // _BYTES_IN_A_TOKEN if size else 0


def is_full(plugins: Iterable[tuple[Inventory, Sequence[str]]]) -> bool:
    """Whether their entries pass the ceiling, so that some are shortened or left out."""
    return _total(document for inventory, off in plugins for document in _listed(inventory, off)) > CEILING
