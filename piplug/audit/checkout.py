"""Where a checkout's working files are not what an install would get from its commit."""

import os
import posixpath
import stat
from contextlib import suppress
from typing import NamedTuple

from piplug.audit.revisions import checkout_of
from piplug.errors import PiplugError
from piplug.resolve.pipeline import Job
from piplug.sources.registry import working_folder
from piplug.sources.requests import with_path
from piplug.store.files import children
from piplug.util.documents import read_file
from piplug.util.paths import join, within


class CheckoutGaps(NamedTuple):
    top: str = ""
    head: str = ""
    reasons: tuple[tuple[str, str], ...] = ()  # each folder, and what is wrong with its files
    links: tuple[str, ...] = ()

    def reason(self, job: Job) -> str | None:
        """Why this plugin's working files will not do. A link may lead into any of the gaps."""
        if not self.reasons or not working_folder(job.request.source):
            return None
        path = self._path(job)

        def touches(other: str) -> bool:
            return not path or not other or within(path, other) or within(other, path)

        linked = any(map(touches, self.links))
        reason = next((reason for folder, reason in self.reasons if linked or touches(folder)), None)
        return reason if reason and self._is_committed(path) else None

    def committed(self, job: Job) -> Job:
        source = with_path({"kind": "git", "location": self.top}, self._path(job))
        return job._replace(request=job.request._replace(source=source, ref=self.head, rule="entry"))

    def _path(self, job: Job) -> str:
        source = job.request.source
        return join(os.path.realpath(source["location"])[len(self.top) + 1 :], source.get("path", ""))

    def _is_committed(self, path: str) -> bool:
        from dulwich.objects import Commit, Tree
        from dulwich.repo import Repo

        with Repo(self.top) as repo:
            commit = repo[self.head.encode()]
            assert isinstance(commit, Commit)
            mode, sha = stat.S_IFDIR, commit.tree
            for name in filter(None, os.fsencode(path).split(b"/")):
                if not stat.S_ISDIR(mode):
                    break  # The rest lies behind a link, or in a submodule.
                if not isinstance(tree := repo[sha], Tree) or name not in tree:
                    return False
                mode, sha = tree[name]
        return True


def find_gaps(folder: str) -> CheckoutGaps:
    top = checkout_of(os.path.realpath(folder))
    if not top or not _may_have_gaps(top):
        return CheckoutGaps()
    from dulwich.index import IndexEntry
    from dulwich.objects import S_ISGITLINK
    from dulwich.repo import Repo

    try:
        with Repo(top) as repo:
            head, index = repo.head().decode(), repo.open_index()
            modes = {os.fsdecode(path): entry.mode for path, entry in index.items() if isinstance(entry, IndexEntry)}
    except Exception:  # No commit yet, or a format that dulwich lacks: the working files are all there is.
        return CheckoutGaps()
    reasons = []
    for path, mode in modes.items():
        if S_ISGITLINK(mode) and not children(f"{top}/{path}"):
            reasons.append((path, f"the submodule `{path}` is not checked out"))
        elif posixpath.basename(path) == ".gitattributes" and stat.S_ISREG(mode) and _reencodes(f"{top}/{path}"):
            reasons.append((posixpath.dirname(path), f"`{path}` has git re-encode working files"))
    return CheckoutGaps(top, head, tuple(reasons), tuple(path for path, mode in modes.items() if stat.S_ISLNK(mode)))


def _may_have_gaps(top: str) -> bool:
    """Most checkouts are ruled out without the cost of parsing their index."""
    with suppress(OSError), open(f"{top}/.git/index", "rb") as index:
        return os.path.exists(f"{top}/.gitmodules") or b"attributes\0" in index.read()
    return True


def _reencodes(file: str) -> bool:
    try:
        content = read_file(file).decode()
    except FileNotFoundError:
        return False
    except (OSError, PiplugError, UnicodeError):
        return True
    # The attribute can apply to the very file that sets it.
    return "working-tree-encoding=" in content or "\0" in content
