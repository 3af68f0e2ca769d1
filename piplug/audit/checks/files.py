"""What a file's name and first bytes give away."""

from collections.abc import Iterator
from contextlib import suppress

from piplug.audit.checks import substance
from piplug.audit.checks.context import Role, Roles
from piplug.audit.faults import Fault
from piplug.store.tree import FileFacts, Tree
from piplug.util import text
from piplug.util.paths import windows_forbids

_COMPILED = {
    b"\x7fELF": "a Linux binary",
    **dict.fromkeys((b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe"), "a macOS binary"),
    b"\xca\xfe\xba\xbe": "a macOS binary or Java class",
    b"\0asm": "a WebAssembly module",
}
_ENCRYPTED = (b"Salted__", b"age-encryption.org/", b"-----BEGIN PGP MESSAGE", b"-----BEGIN AGE ENCRYPTED")
_ZIP = b"PK\x03\x04"
_MAX_LISTED = 32 << 20  # `zipfile` holds an archive's whole directory in memory


def check_files(tree: Tree, roles: Roles) -> Iterator[Fault]:
    if forbidden := [path for path in tree.files if windows_forbids(path)]:
        message = f"Windows does not allow {text.listing(forbidden, 3)}"
        yield Fault("windows-path", message, forbidden[0], line=1, evidence=forbidden[0])
    for path, facts in tree.files.items():
        if kind := _compiled(path, facts.head):
            rule = "bundled-binary"
        elif _is_encrypted(f"{tree.root}/{path}", facts):
            rule, kind = "encrypted-archive", "encrypted"
        else:
            continue
        evidence = f"{text.size(facts.size)}, {facts.head[:8]!r}…"
        digest = substance.of_file(f"{tree.root}/{path}")
        fault = Fault(rule, f"`{path}` is {kind}", path, line=1, evidence=evidence, substance=digest)
        yield fault._replace(ceiling="note") if roles.of(path) is Role.TEST else fault


def _compiled(path: str, head: bytes) -> str | None:
    if head.startswith(b"MZ") and b"\0" in head:
        return "a Windows binary"
    if path.endswith((".pyc", ".jar")) and b"\0" in head:
        return "bytecode"
    return _COMPILED.get(head[:4])


def _is_encrypted(location: str, facts: FileFacts) -> bool:
    if not facts.head.startswith(_ZIP):
        return facts.head.startswith(_ENCRYPTED)
    if facts.size <= _MAX_LISTED:
        import zipfile

        with (
            suppress(zipfile.BadZipFile, ValueError, OSError, NotImplementedError),
            zipfile.ZipFile(location) as archive,
        ):
            return any(member.flag_bits & 1 for member in archive.infolist())
    return bool(int.from_bytes(facts.head[6:7]) & 1)
