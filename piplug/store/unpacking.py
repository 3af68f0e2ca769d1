"""Unpacking verified npm tarballs into a set of packages. Only plain files come out, and nothing is run."""

import errno
import gzip
import os
import posixpath
import tarfile
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, cast

from piplug.errors import PiplugError
from piplug.store.entries import CHUNK, read_chunks
from piplug.store.files import FILE_MODE, delete, make_folders
from piplug.util import text
from piplug.util.documents import parse_object, read_file
from piplug.util.paths import MAX_DEPTH, inside, refuse

MAX_FILES = 150_000
MAX_BYTES = 2 << 30
# These come of an archive's own names, such as one for both a file and a folder, and not of the machine.
_NAME_ERRORS = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class _HeaderGuard:
    """`tarfile` loads an extended header in one read, whatever size that claims."""

    def __init__(self, file: gzip.GzipFile) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= CHUNK:
            raise tarfile.ReadError("it has an invalid header")
        return self._file.read(size)


@contextmanager
def _blaming_names(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NAME_ERRORS:
            raise
        message = f"The package `{place}` has a path that is too long, or is both a file and a folder"
        raise PiplugError("bad-archive", message, "Ask its author to publish it again") from error


class Unpacker:
    """Fills `<root>/node_modules`. Threads may share it, if each place is unpacked before those nested in it."""

    def __init__(self, root: str) -> None:
        self.modules = f"{root}/node_modules"
        self._files = self._bytes = 0
        self._guard = threading.Lock()
        make_folders(self.modules)

    def unpack(self, place: str, archive: str) -> None:
        home = f"{self.modules}/{place}"
        delete(home)  # The package around it may have brought another copy.
        with _blaming_names(place):
            make_folders(home)
            self._extract(place, archive, home)

    def _extract(self, place: str, archive: str, home: str) -> None:
        try:
            with gzip.open(archive) as plain, tarfile.TarFile(fileobj=cast(IO[bytes], _HeaderGuard(plain))) as members:
                while member := members.next():
                    self._count(member.size)
                    # As npm does, this drops the top folder, and passes over links.
                    path = inside(member.name.removeprefix("./").partition("/")[2])
                    if path is None or path.count("/") >= MAX_DEPTH:
                        raise refuse(member.name, f"leaves the package `{place}`, or is not portable")
                    if path and member.isreg() and not member.issparse():
                        plain.seek(member.offset_data)
                        _write(f"{home}/{path}", cast(IO[bytes], plain), member)
                    member.pax_headers = {}
        except (gzip.BadGzipFile, tarfile.TarError, zlib.error, EOFError, ValueError, RecursionError) as error:
            message = f"The package `{place}` is not a readable archive: {error}"
            raise PiplugError("bad-archive", message, "Ask its author to publish it again") from error

    def _count(self, size: int) -> None:
        if size < 0:
            raise tarfile.ReadError("it has an invalid header")
        with self._guard:
            self._files += 1
            self._bytes += size
        if self._files > MAX_FILES or self._bytes > MAX_BYTES:
            limit = f"{MAX_FILES:,} files" if self._files > MAX_FILES else text.size(MAX_BYTES)
            message = f"Its Node packages are over the limit of {limit}"
            raise PiplugError("too-large", message, "Ask its author to need fewer")

    def link_programs(self, places: list[str]) -> None:
        """Fill each `.bin`; of two programs with one name the first wins. It comes last, so no write follows a link."""
        for place in places:
            home = f"{self.modules}/{place}"
            modules, _, name = home.rpartition("/node_modules/")
            for command, path in _programs(home).items():
                link = f"{modules}/node_modules/.bin/{command}"
                if os.path.isfile(f"{home}/{path}") and not os.path.lexists(link):
                    _make_runnable(f"{home}/{path}")
                    with _blaming_names(place):
                        make_folders(os.path.dirname(link))
                        os.symlink(f"../{name}/{path}", link)


def _write(path: str, content: IO[bytes], member: tarfile.TarInfo) -> None:
    make_folders(os.path.dirname(path))
    mode = 0o755 if member.mode & 0o100 else FILE_MODE
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.writelines(read_chunks(content, member.size))


def _make_runnable(path: str) -> None:
    """As npm does, this mends a first line from Windows, with which the system would not find the interpreter."""
    os.chmod(path, 0o755)
    with open(path, "r+b") as file:
        if (line := file.readline(2048)).startswith(b"#!") and line.endswith(b"\r\n"):
            rest = file.read()
            file.seek(len(line) - 2)
            file.write(b"\n" + rest)
            file.truncate()


def _programs(home: str) -> Mapping[str, str]:
    """A package's `bin`: each command, and its file inside the package."""
    with suppress(OSError, PiplugError):
        document = parse_object(read_file(f"{home}/package.json"), "package.json", "bad-manifest")
        declared = document.get("bin")
        programs = {str(document.get("name")): declared} if isinstance(declared, str) else declared
        if isinstance(programs, dict):
            named = {inside(posixpath.basename(command)): inside(str(path)) for command, path in programs.items()}
            return {command: path for command, path in named.items() if command and path}
    return {}
