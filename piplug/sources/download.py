"""What zip and npm archives share: a capped, hashed download, and a limit on the size of headers."""

import hashlib
import tempfile
from collections.abc import Iterable
from typing import IO

from piplug.errors import PiplugError
from piplug.net.http import HttpRequest, Response, refusal, shown
from piplug.sources.base import Fetcher
from piplug.store.entries import MAX_BYTES
from piplug.util import text
from piplug.util.paths import refuse

Download = tuple[IO[bytes], bytes]  # the file, and its hash


def spool(chunks: Iterable[bytes], name: str, algorithm: str, limit: int = MAX_BYTES) -> Download:
    """The caller closes the file, which has no name and so leaves nothing behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    hasher = hashlib.new(algorithm)
    try:
        for chunk in chunks:
            if file.tell() + len(chunk) > limit:
                raise too_large(name, limit)
            hasher.update(chunk)
            file.write(chunk)
        file.seek(0)
    except BaseException:
        file.close()
        raise
    return file, hasher.digest()


def too_large(name: str, limit: int) -> PiplugError:
    stated = text.size(MAX_BYTES if limit < 2 * MAX_BYTES else limit)
    return PiplugError("too-large", f"`{name}` is over the limit of {stated}", "Ask its author to shrink it")


def download(
    fetcher: Fetcher, request: HttpRequest, algorithm: str, login_hint: str, limit: int = MAX_BYTES
) -> Download:
    def consume(response: Response) -> Download:
        if response.status != 200:
            raise refusal(response, login_hint)
        length = response.headers.get("content-length", "")
        if length.isdecimal() and int(length[:20]) > limit:
            raise too_large(shown(request.url), limit)
        return spool(response.chunks, shown(request.url), algorithm, limit)

    return fetcher.http.fetch(request, consume)


def refuse_member(path: str, is_link: bool) -> PiplugError:
    if not is_link:
        return refuse(path, "is a special file, which an archive may not hold")
    message = f"The archive holds the link `{path}`, and links are not allowed in archives"
    return PiplugError("unsafe-link", message, "Ask the plugin's author to replace the link with a copy")


class LimitedReader:
    """A file that gives only `allowance` more bytes. `zipfile` and `tarfile` load headers of any size."""

    def __init__(self, file: IO[bytes], allowance: float) -> None:
        self.allowance = allowance
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(int(min(size if size >= 0 else 1 << 30, self.allowance + 1)))
        self.allowance -= len(data)
        if self.allowance < 0:
            message = "The archive's headers are larger than those of 20,000 files can be"
            raise PiplugError("too-large", message, "Ask the plugin's author to pack it again, with fewer files")
        return data
