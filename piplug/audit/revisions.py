"""`--base`: the same marketplace or plugin at an earlier revision."""

import os
import re
from typing import NamedTuple

from piplug.audit.context import AuditContext
from piplug.audit.targets import AuditTarget, open_target
from piplug.errors import MissingPath, PiplugError
from piplug.model.sources import Source
from piplug.sources.locations import is_repository
from piplug.sources.registry import browse, kind_of, reader
from piplug.sources.requests import Direct, SourceRequest, check_ref, with_path
from piplug.sources.view import read_document
from piplug.store.layout import ancestors
from piplug.util.paths import within


def checkout_of(path: str) -> str | None:
    return next((folder for folder in ancestors(path) if is_repository(folder)), None)


def path_within(top: str, path: str) -> str | None:
    """A path on this machine as the checkout at `top` spells it, if it is inside."""
    # By spelling alone: a link that the change adds must not lead away from the base's file.
    folder = top.rstrip("/")
    return path[len(folder) :].strip("/") if os.path.isabs(top) and within(path, folder) else None


class Revision(NamedTuple):
    """The base. Its methods take paths on this machine."""

    context: AuditContext
    location: str  # a checkout, or a repository's address
    commit: str
    login: str = ""

    def inner(self, path: str) -> str | None:
        return path_within(self.location, path)

    def holds(self, path: str) -> bool:
        return self.inner(path) is not None

    def label(self, path: str) -> str:
        return f"{self.commit[:12]}:{self.inner(path)}"

    def anchor(self, path: str) -> str:
        """`path` with links resolved only down to the checkout, since those inside it are the change's to make."""
        outer = [folder for folder in ancestors(path) if os.path.realpath(folder) == self.location]
        if outer:
            return self.location + path[len(min(outer, key=len)) :]
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))

    def read(self, path: str) -> bytes | None:
        if not (inner := self.inner(path)):
            return None
        request = SourceRequest({"kind": "git", "location": self.location}, login=self.login)
        return read_document(browse(request, {"commit": self.commit}, self.context.fetcher), inner)

    def earlier(self, target: AuditTarget) -> AuditTarget:
        now = target.source
        source = kind_of(now).in_repository(now, self.location)
        assert source  # `find_revision` has checked that it has history
        if os.path.isabs(self.location):
            source = with_path(source, self.inner(os.path.realpath(now["location"].removeprefix("file://"))) or "")
        source = with_path(source, now.get("path", ""))
        try:
            found = open_target(self.context, Direct(source, self.commit, self.login))
        except MissingPath:
            return AuditTarget(source)  # The change adds this folder, so all in it is new.
        return found._replace(prefix=target.prefix, only=target.only)


def find_revision(context: AuditContext, target: AuditTarget, spelling: str) -> Revision:
    location = target.source["location"].removeprefix("file://")
    if not kind_of(target.source).in_repository(target.source, location):
        raise PiplugError("usage", "`--base` applies only to a git repository or a folder in one", "Leave it out")
    if not os.path.isabs(location):
        source: Source = {"kind": "git", "location": location}
        request = SourceRequest(source, check_ref(spelling), rule="entry", login=target.login)
        return Revision(context, location, reader(source).resolve(request, context.fetcher)["commit"], target.login)
    if not (checkout := checkout_of(os.path.realpath(location))):
        raise PiplugError("usage", f"`--base` needs git history, and `{location}` is in no checkout", "Leave it out")
    return Revision(context, checkout, _local_commit(checkout, spelling))


def _local_commit(checkout: str, spelling: str) -> str:
    from dulwich.objectspec import parse_commit, parse_object
    from dulwich.repo import Repo

    # One of dulwich's parsers knows short ids, and the other `~` and `^`.
    name = re.split(r"[~^]", spelling)[0]
    try:
        with Repo(checkout) as repo:
            found = parse_object(repo, parse_commit(repo, name).id + spelling[len(name) :].encode())
            return parse_commit(repo, found.id).id.decode()
    except Exception as error:  # dulwich has no common base class for a revision that it cannot find
        hint = "Check the spelling; in a shallow clone, fetch it first with `git fetch --depth=1 origin <revision>`"
        raise PiplugError("not-found", f"`{checkout}` has no commit `{spelling}`", hint) from error
