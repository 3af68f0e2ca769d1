"""The pipeline with a cache of trees. Verdicts are never kept, and a kept tree never vouches for its pin."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from piplug.errors import PiplugError
from piplug.model.sources import Pin
from piplug.resolve.pipeline import Candidate, Job, Pipeline
from piplug.sources.base import Fetcher
from piplug.sources.identity import pin_key
from piplug.sources.registry import browse, kind_of, reader
from piplug.store.files import children, delete, rename
from piplug.store.layout import Layout, cache_folder
from piplug.store.pins import recall, remember
from piplug.store.workspace import Workspace
from piplug.util.documents import fingerprint
from piplug.util.threads import Memo

KEPT_SECONDS = 30 * 86400
_NO_CACHE = Layout(os.devnull + ".none")


def cache_layout(folder: str | None) -> Layout:
    return Layout(folder or cache_folder())


def prune(cache: Layout) -> None:
    """Pins are bumped daily, so trees that no audit has used for a month go."""
    oldest = time.time() - KEPT_SECONDS
    for folder in (cache.path("pins"), cache.path("snapshots")):
        with suppress(OSError):
            for name in children(folder):
                if os.path.getmtime(path := os.path.join(folder, name)) < oldest:
                    os.unlink(path)


class CachingPipeline(Pipeline):
    def __init__(self, cache: Layout, workspace: Workspace, fetcher: Fetcher) -> None:
        super().__init__(cache, workspace, fetcher, durable=False)
        self._described = Memo()
        self._open: set[Workspace] = set()

    def close(self) -> None:
        """After Ctrl-C, the threads that were staging never get to tidy up."""
        for workspace in list(self._open):
            workspace.close()

    def prepare(self, job: Job) -> Candidate:
        """For the dependency resolver, which reads inventories and no files."""

        def describe() -> Candidate:
            with self.staged(job) as candidate:
                return candidate._replace(tree=None)

        return self._described.get(fingerprint(job.request, job.name, job.origin, job.entry), describe)

    @contextmanager
    def staged(self, job: Job) -> Iterator[Candidate]:
        """The files last only for the block, so thousands of entries never lie on disk together."""
        pin = reader(job.request.source).resolve(job.request, self.fetcher)
        key = None if os.path.isabs(job.request.source["location"]) else pin_key(job.request.source, pin, job.entry)
        layout = self.layout if key and recall(self.layout, key) and self._may_reuse(job, pin) else _NO_CACHE
        # A workspace and a pipeline of its own, since each keeps all that it has staged, even for a refusal.
        self._open.add(workspace := Workspace(None))
        try:
            candidate = Pipeline(layout, workspace, self.fetcher, durable=False).prepare(job._replace(pin=pin))
            if key:
                # A cache that cannot be written costs time, and nothing else.
                with suppress(OSError, PiplugError):
                    self._keep(key, candidate)
            yield candidate._replace(job=job)
        finally:
            workspace.close()
            self._open.discard(workspace)

    def _may_reuse(self, job: Job, pin: Pin) -> bool:
        if self.fetcher.http.offline:
            return True
        if not kind_of(job.request.source).confirms_pins:
            return False
        # Submodules have pins of their own.
        return ".gitmodules" not in browse(job.request, pin, self.fetcher).list("")

    def _keep(self, key: str, candidate: Candidate) -> None:
        assert candidate.tree
        snapshot = self.layout.snapshot(candidate.digest)
        if not candidate.learned:
            os.utime(snapshot)
            os.utime(self.layout.path("pins", key))
            return
        os.makedirs(self.layout.root, mode=0o700, exist_ok=True)
        os.makedirs(os.path.dirname(snapshot), exist_ok=True)
        # The cache may be on another file system, where only a rename within it is atomic.
        arriving = f"{snapshot}.{os.urandom(6).hex()}"
        try:
            rename(shutil.copyfile(candidate.tree.snapshot, arriving), snapshot)
        finally:
            delete(arriving)
        remember(self.layout, *candidate.learned)
