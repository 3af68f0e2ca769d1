"""The requests and answers of `git upload-pack`, in protocol versions 2 and 0."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from piplug.errors import PiplugError
from piplug.git.pack import MAX_DOWNLOAD, too_large
from piplug.git.stream import Rejected, Stream
from piplug.util import text

MAX_REFS = 500_000
_REF = re.compile(r"([0-9a-f]{40}) ([^ \0\n]+)(.*)", re.DOTALL)


class Refs(NamedTuple):
    commits: dict[str, str]  # by full name, with annotated tags peeled
    head: str | None  # the default branch
    tips: dict[str, str]  # by commit, the id that the server advertises for it


class Abilities(NamedTuple):
    version: int
    features: frozenset[str]
    refs: Refs | None = None  # version 0 lists them all unasked


# What the large hosts offer. Assuming it saves a round trip; a server that differs rejects the request.
ASSUMED = Abilities(2, frozenset({"shallow", "filter"}))


def pkt_line(data: bytes) -> bytes:
    """`data` after its length, which counts its own four digits."""
    return b"%04x" % (len(data) + 4) + data


def _lines(*lines: str) -> bytes:
    return b"".join(pkt_line(f"{line}\n".encode()) for line in lines)


def _text(stream: Stream) -> Iterator[str]:
    for number, packet in enumerate(stream.packets()):
        if number > MAX_REFS or stream.position > 128 << 20:
            raise too_large(f"{MAX_REFS:,} refs")
        yield packet.decode(errors="replace").rstrip("\n")


def read_abilities(stream: Stream) -> Abilities:
    lines = list(_text(stream))
    if lines and lines[0].startswith("# service="):
        lines = lines[1:] or list(_text(stream))
    if any("object-format=sha256" in line for line in lines[:20]):
        raise PiplugError("unsupported", "The repository uses SHA-256 object ids", "Use a SHA-1 mirror, or a zip")
    if lines[:1] == ["version 2"]:
        return Abilities(2, frozenset(word for line in lines if line[:6] == "fetch=" for word in line[6:].split()))
    features = next((line.partition("\0")[2] for line in lines if "\0" in line), "")
    # Version 0 servers rarely serve a lone tree or file afterwards, so a filter would only add requests.
    return Abilities(0, frozenset(features.split()) - {"filter"}, parse_refs(lines))


def parse_refs(lines: Iterable[str]) -> Refs:
    commits: dict[str, str] = {}
    tips: dict[str, str] = {}
    head = None
    for line in lines:
        if not (found := _REF.match(line)):
            continue
        tip, name, extra = found.groups()
        commit = peeled[1] if extra and (peeled := re.search(r" peeled:([0-9a-f]{40})", extra)) else tip
        if name.endswith("^{}"):
            name = name[:-3]
            tip = commits.get(name, tip)
        commits[name] = commit
        tips.setdefault(commit, tip)
        if name == "HEAD" and (target := re.search(r"symref(?:-target|=HEAD):refs/heads/(\S+)", extra)):
            head = target[1]
    return Refs(commits, head, tips)


def refs_request(prefixes: Sequence[str]) -> bytes:
    arguments = _lines("peel", "symrefs", *(f"ref-prefix {prefix}" for prefix in prefixes))
    return _lines("command=ls-refs") + b"0001" + arguments + b"0000"


def read_refs(stream: Stream) -> Refs:
    lines = list(_text(stream))
    if not all(map(_REF.match, lines)):
        raise Rejected("the answer is not a list of refs")
    return parse_refs(lines)


def fetch_request(abilities: Abilities, wants: Sequence[str], *, shallow: bool, blobs: bool) -> bytes:
    features = abilities.features
    options = ["deepen 1"] if shallow and "shallow" in features else []
    options += ["filter blob:none"] if not blobs and "filter" in features else []
    lines = [f"want {want}" for want in wants]
    if abilities.version == 2:
        return _lines("command=fetch") + b"0001" + _lines("ofs-delta", *options, *lines, "done") + b"0000"
    band = "side-band-64k" if "side-band-64k" in features else "side-band"
    # With no `have` lines this changes nothing, but Azure DevOps refuses a client that offers neither.
    acks = "multi_ack_detailed" if "multi_ack_detailed" in features else "multi_ack"
    lines[0] = " ".join([lines[0], *(word for word in (acks, band, "ofs-delta", "shallow") if word in features)])
    return _lines(*lines, *options) + b"0000" + _lines("done")


def commits_request(tip: str, known_ref: str) -> bytes:
    """In version 2: the commits, without their trees, that lead to `tip` and not to `known_ref`."""
    arguments = _lines(f"deepen-not {known_ref}", "filter tree:0", f"want {tip}", "done")
    return _lines("command=fetch") + b"0001" + arguments + b"0000"


def pack_of(stream: Stream, abilities: Abilities) -> Stream:
    """The pack inside the answer to a fetch."""
    for _ in range(10_000):
        if (stream.packet() or b"").rstrip(b"\n") in (b"packfile", b"NAK"):
            break
    banded = abilities.version == 2 or not abilities.features.isdisjoint(("side-band", "side-band-64k"))

    def chunks() -> Iterator[bytes]:
        for packet in stream.packets() if banded else stream.rest():
            if stream.position > MAX_DOWNLOAD:
                raise too_large(text.size(MAX_DOWNLOAD))
            if not banded or packet[:1] == b"\1":
                yield packet[banded:]
            elif packet[:1] == b"\3":
                raise Rejected(packet[1:300].decode(errors="replace").strip())

    return Stream(chunks())
