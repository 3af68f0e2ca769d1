"""Git's wire protocol and packs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from kit import packs

from piplug.git import protocol
from piplug.git.pack import Spool, Unpacker
from piplug.git.stream import Rejected, Stream
from targets.choices import Choices, encoded, refusable

LINES = (
    *("version 2", "# service=git-upload-pack", "fetch=", "shallow", "filter", "side-band-64k", "a" * 40 + " ", " "),
    *("HEAD", "refs/tags/v1", "^{}", " peeled:" + "b" * 40, "symref=HEAD:refs/heads/", "\0", "\1", "\2", "\3", "\n"),
    *("ERR ", "packfile", "NAK", "PACK", "object-format=sha256"),
)


@contextmanager
def rejectable() -> Iterator[None]:
    with refusable(), suppress(Rejected):
        yield


def in_pieces(data: bytes, step: int) -> Stream:
    return Stream(data[start : start + step] for start in range(0, len(data), step))


def unpacked(stream: Stream, limit: int = 1 << 20) -> dict[str, packs.Object]:
    with closing(Spool()) as spool:
        return {
            name: packs.Object(stored.kind, b"".join(spool.read(stored.place, 0, stored.size)))
            for name, stored in Unpacker(spool, limit).unpack(stream).items()
        }


def git_protocol(choose: Choices) -> None:
    """How the bytes are split on the way must not change the outcome."""

    def packet() -> bytes:
        return choose.pick([b"0000", b"0001"]) if choose.rarely(4) else packs.packet(encoded(choose.text(LINES)))

    data = b"".join(choose.some(packet, 8)) + b"0000"
    data = choose.damaged(data) if choose.rarely(4) else data
    abilities = choose.pick([protocol.ASSUMED, protocol.Abilities(0, frozenset())])
    for read in (
        protocol.read_abilities,
        protocol.read_refs,
        lambda s: b"".join(protocol.pack_of(s, abilities).rest()),
    ):
        outcomes = [None, None]
        for number, step in enumerate((len(data) + 1, 1 + choose.below(30))):
            with rejectable():
                outcomes[number] = read(in_pieces(data, step))
        assert outcomes[0] == outcomes[1]
        if isinstance(refs := getattr(outcomes[0], "refs", outcomes[0]), protocol.Refs):
            assert all(re.fullmatch("[0-9a-f]{40}", name) for name in (*refs.commits.values(), *refs.tips.values()))


def git_pack(choose: Choices) -> None:
    """A sound pack gives exactly its objects. A damaged one gives none under an id that is not its own."""
    objects, records, sound = [packs.blob(b"The first object. " * 9)], [], True
    records.append(objects[0].packed)
    for _ in range(choose.below(6)):
        if choose.rarely(3):
            objects.append(packs.Object(choose.pick(["commit", "tree", "blob", "tag"]), b"." + choose.raw(20)))
            records.append(objects[-1].packed)
            continue
        base = objects[number := choose.below(len(objects))]
        data, steps = b"+", b"\1+"
        for _ in range(choose.below(4)):
            start = choose.below(len(base.data))
            part = base.data[start : start + 1 + choose.below(100)]
            data, steps = data + part, steps + packs.copy(start, len(part))
        delta = packs.varint(len(base.data)) + packs.varint(len(data)) + steps
        if choose.rarely():
            delta, sound = choose.damaged(delta), False
        back = packs.distance(sum(map(len, records[number:])))
        kind, name = choose.pick([("offset-delta", back), ("ref-delta", bytes.fromhex(base.id))])
        objects.append(packs.Object(base.kind, data))
        records.append(packs.record(kind, delta, base=name))
    pack = packs.pack(records)
    if choose.rarely(3):
        pack, sound = choose.damaged(pack), False
    stream = protocol.pack_of(in_pieces(packs.fetch_answer(pack, 1 + choose.below(200)), 64), protocol.ASSUMED)
    if sound:
        assert unpacked(stream) == {held.id: held for held in objects}
        return
    with rejectable():
        assert all(name == held.id for name, held in unpacked(stream).items())
