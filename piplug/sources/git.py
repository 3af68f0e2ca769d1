"""The git source: the ref rules, and the choice of a transport."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from dulwich.config import apply_instead_of

from piplug.errors import MissingRef, PiplugError, UnpinnedBranch
from piplug.git.clone_config import CloneConfigs
from piplug.git.config import GitConfig, UrlSettings, setting
from piplug.model.sources import Pin
from piplug.net.addresses import (
    AddressScope,
    check_encrypted,
    check_resolved,
    check_scope,
    climbs,
    grant,
    parse_address,
    split_git_login,
    split_login,
)
from piplug.plugin.locations import MANIFEST
from piplug.secrets import redact
from piplug.sources.base import Fetcher, Reading
from piplug.sources.locations import clone_url, repository_key
from piplug.sources.requests import SourceRequest, is_commit
from piplug.sources.view import collect, read_document
from piplug.store.entries import Entry
from piplug.util import text
from piplug.util.documents import parse_object
from piplug.util.paths import join
from piplug.util.versions import latest_tag, lower_tags

if TYPE_CHECKING:
    from piplug.git.commit import CommitView
    from piplug.git.protocol import Refs
    from piplug.git.remote import Connection, Repository

MAX_NESTING = 8


def _config(request: SourceRequest, fetcher: Fetcher) -> GitConfig:
    configs = fetcher.memo.get("git config", lambda: CloneConfigs(fetcher.cwd, fetcher.cleanup))
    return configs.for_address(clone_url(request.source["location"]))


def _is_persons_own(request: SourceRequest) -> bool:
    """No address from a catalog, a project or a submodule is given this scope."""
    return request.max_scope == AddressScope.ANY


def _route(request: SourceRequest, fetcher: Fetcher, *, by_commit: bool) -> tuple[str, AddressScope]:
    """The address to contact and how far it may lead. The user's own `insteadOf` is trusted."""
    written = clone_url(request.source["location"])
    address = parse_address(written)
    if address.scheme not in ("https", "http", "ssh", "git", "file") or (
        address.scheme != "file" and climbs(address.path)
    ):
        raise PiplugError("unsafe-address", f"`{redact(written)}` is not a usable git address", "Check its spelling")
    check_scope(written, request.max_scope)
    config, nameless = _config(request, fetcher).values, split_login(written)[0]
    typed = written
    # Git matches its rules against the address as typed, so a rule for the bare host never takes a password along.
    # A typed login is first seen in the person's own request; entries and submodules beside that one inherit it.
    if request.login and fetcher.hosts.get(("typed login", request.login), lambda: _is_persons_own(request)):
        typed = written.replace("://", f"://{request.login}@", 1)
    if (url := apply_instead_of(config, typed)) == typed:
        url = written
    if url == written != nameless and (rewritten := apply_instead_of(config, nameless)) != nameless:
        url = rewritten  # A rule for a host holds whichever user name a catalog's author copied with the address.
    if url == written and not by_commit:
        check_encrypted(url, "Use its `https://` address, or name a full commit id")
    return url, request.max_scope if parse_address(url).host == address.host else AddressScope.ANY


def dial(request: SourceRequest, fetcher: Fetcher) -> None:
    url, max_scope = _route(request, fetcher, by_commit=False)
    if (address := parse_address(url)).scheme in ("http", "https"):
        route = UrlSettings(_config(request, fetcher), "http", url, address.login).route()
        fetcher.http.dial(url, max_scope, route, ahead=True)


def repository(request: SourceRequest, fetcher: Fetcher, *, by_commit: bool = False) -> Repository:
    url, max_scope = _route(request, fetcher, by_commit=by_commit)
    return fetcher.memo.get(("repository", url, max_scope), lambda: _connect(url, request, max_scope, fetcher))


def _connect(url: str, request: SourceRequest, max_scope: AddressScope, fetcher: Fetcher) -> Repository:
    address = parse_address(url)
    config = _config(request, fetcher)
    if address.scheme == "file":
        from piplug.git.local import LocalRepository

        local = LocalRepository(address.path)
        fetcher.cleanup.callback(local.close)
        return local
    connection: Connection
    if address.scheme in ("http", "https"):
        written = clone_url(request.source["location"])
        login = request.login if url == written else ""
        fetcher.http.dial(url, max_scope, UrlSettings(config, "http", url, address.login or login).route())
        from piplug.git.smart_http import HttpConnection, Naming

        naming = Naming(_is_persons_own(request), parse_address(written).login)
        connection = HttpConnection(url, login, max_scope, config, fetcher.http, fetcher.hosts, naming)
    else:
        from piplug.git.ssh import SharedHost, SshOrDaemonConnection

        fetcher.http.require_network(url)
        check_resolved(url, max_scope)
        key = ("ssh host", address.origin, address.login, setting(config.values, "core", "sshCommand"))
        host = fetcher.hosts.get(key, lambda: SharedHost(fetcher.http.pacer(url)))
        connection = SshOrDaemonConnection(url, config.values, host, fetcher.cleanup, may_prompt=fetcher.prompts)

    from piplug.git.pack import Spool
    from piplug.git.remote import RemoteRepository

    def new_spool() -> Spool:
        spool = Spool()
        fetcher.cleanup.callback(spool.close)
        return spool

    return RemoteRepository(redact(url), connection, fetcher.memo.get("spool", new_spool))


def _below(refs: Refs, prefix: str) -> dict[str, str]:
    return {name[len(prefix) :]: commit for name, commit in refs.commits.items() if name.startswith(prefix)}


def tags(request: SourceRequest, fetcher: Fetcher) -> dict[str, str]:
    return _below(repository(request, fetcher).refs("refs/tags/", "HEAD"), "refs/tags/")


def resolve(request: SourceRequest, fetcher: Fetcher) -> Pin:
    if request.exact or (request.ref and is_commit(request.ref)):
        _route(request, fetcher, by_commit=True)
        commit = (request.exact or request.ref or "").lower()
        return {"commit": commit} if request.exact else {"ref": commit, "commit": commit}
    repo = repository(request, fetcher)
    if request.ref in (None, "HEAD"):
        by_tag = request.rule in ("person", "look") and not request.ref
        refs = repo.refs("refs/tags/", "HEAD") if by_tag else repo.refs("HEAD")
        if by_tag and (tag := _latest(request, refs, fetcher)):
            _warn_of_later_tag(request, tag, fetcher, installing=False)
            return {"ref": tag, "commit": refs.commits[f"refs/tags/{tag}"]}
        if "HEAD" not in refs.commits:
            message = f"`{request.source['location']}` has no commits on a default branch"
            raise PiplugError(
                "not-found", message, "Name a tag or commit after `@`; a new checkout needs a commit first"
            )
        return _branch(request, refs.head or "HEAD", refs.commits["HEAD"])
    assert request.ref
    tag, branch = request.ref.removeprefix("refs/tags/"), request.ref.removeprefix("refs/heads/")
    commits = repo.refs(f"refs/tags/{tag}", f"refs/heads/{branch}").commits
    if f"refs/tags/{tag}" in commits:
        return {"ref": tag, "commit": commits[f"refs/tags/{tag}"]}
    if f"refs/heads/{branch}" in commits:
        return _branch(request, branch, commits[f"refs/heads/{branch}"])
    raise _unknown_ref(request, request.ref, repo.refs("refs/tags/", "refs/heads/", "HEAD"))


def _branch(request: SourceRequest, branch: str, commit: str) -> Pin:
    if request.rule == "entry":
        return {"commit": commit, "follows": branch, "unpinned": True}
    if request.rule != "person":
        return {"ref": commit, "commit": commit, "follows": branch}
    if request.ref:
        message = f"`{request.ref}` is a branch, which can move; it is now at {commit}"
    else:
        message = f"`{request.source['location']}` has no version tag; its branch `{branch}` is now at {commit}"
    hint = f"Pin that commit with `{request.retry.replace('{}', commit)}`, or add `--pin`"
    if os.path.exists(f"{request.source['location']}/.git"):
        hint += f"; for the working files, add `folder:{request.source['location']}`"
    raise UnpinnedBranch("unpinned-ref" if request.ref else "no-tag", message, hint, commit=commit)


def _unknown_ref(request: SourceRequest, ref: str, refs: Refs) -> PiplugError:
    if re.fullmatch(r"[0-9a-fA-F]{7,39}", ref):
        full = next((commit for commit in refs.commits.values() if commit.startswith(ref.lower())), None)
        hint = "Give all 40 digits of the commit"
        if full and request.retry:
            hint = f"Run `{request.retry.replace('{}', full)}`"
        message = f"`{ref}` is a short commit id, which another commit could come to match"
        return PiplugError("unpinned-ref", message, hint)
    known = list(_below(refs, "refs/tags/"))
    otherwise = f"Its tags include {text.listing(known[::-1], 5)}" if known else "It has no tags; use `--pin`"
    message = f"`{request.source['location']}` has no tag or branch `{ref}`"
    return MissingRef(message, text.suggest(ref, known, otherwise), ref)


def _latest(request: SourceRequest, refs: Refs, fetcher: Fetcher) -> str | None:
    path = request.source.get("path", "")

    def plugin_names() -> Sequence[str]:
        found = [request.name, posixpath.basename(path or repository_key(request.source["location"]))]
        if head := refs.commits.get("HEAD"):
            with suppress(PiplugError):
                manifest = read_document(view(request, {"commit": head}, fetcher), join(path, MANIFEST))
                found.insert(0, parse_object(manifest or b"{}", MANIFEST, "bad-manifest").get("name"))
        return [name for name in found if isinstance(name, str)]

    return latest_tag(_below(refs, "refs/tags/"), plugin_names, whole_repository=not path)


def _warn_of_later_tag(request: SourceRequest, tag: str, fetcher: Fetcher, *, installing: bool) -> None:
    """An author who starts the numbering again leaves a highest tag that is not the newest.

    The history is asked for only if the refs give cause: a lower tag is at the default branch's tip, or the plugin is
    being installed and has tags of another major version.
    """
    if request.rule != "person" or request.ref or request.exact:
        return
    repo = repository(request, fetcher)
    refs = repo.refs("refs/tags/", "HEAD")
    commits, head = _below(refs, "refs/tags/"), refs.commits.get("HEAD")
    if not head or commits.get(tag, head) == head or not (installing or head in commits.values()):
        return
    lower = lower_tags(commits, tag)
    if not any(commits[other] == head or (installing and other_major) for other, other_major in lower.items()):
        return
    since = fetcher.memo.get(("commits since", id(repo), tag), lambda: repo.commits_since(tag, head))
    if newer := next((other for other in lower if commits[other] in ({head} if since is None else since)), None):
        advice = f"; for that one, run `{request.retry.replace('{}', newer)}`" if request.retry else ""
        fetcher.warn(f"`{tag}` is the highest tag of `{request.source['location']}`, but `{newer}` is newer{advice}")


def view(request: SourceRequest, pin: Pin, fetcher: Fetcher, *, blobs: bool = False, nesting: int = 0) -> CommitView:
    repo, commit, location = repository(request, fetcher, by_commit=True), pin["commit"], request.source["location"]
    repo.fetch_commit(commit, blobs=blobs)
    from piplug.git.commit import CommitView

    def open_submodule(url: str, commit: str) -> CommitView:
        if nesting >= MAX_NESTING:
            raise PiplugError("too-large", f"Submodules nest more than {MAX_NESTING} deep", "Ask the plugin's author")
        parent = clone_url(location)
        relative = url.startswith(("./", "../"))
        # A relative address stays on the host that was already contacted.
        allowed = grant(parent) if relative and grant(parent) != AddressScope.LOCAL else fetcher.grant(grant(parent))
        address = _beside(parent, url) if relative else split_git_login(url)[0]
        inner = SourceRequest(
            {"kind": "git", "location": address},
            max_scope=min(request.max_scope, allowed),
            login=request.login if relative else "",
        )
        fetcher.vet(inner.source)
        return view(inner, {"commit": commit}, fetcher, nesting=nesting + 1)

    return fetcher.memo.get(
        ("commit", id(repo), commit, request.max_scope, nesting),
        lambda: CommitView(repo, commit, lambda: fetcher.expected(location), open_submodule),
    )


def _beside(parent: str, relative: str) -> str:
    """A submodule's relative address, which can change the path but never the host."""
    path = parse_address(parent).path
    return parent[: max(len(parent) - len(path), 0)] + posixpath.normpath(posixpath.join(path, relative))


def read(request: SourceRequest, pin: Pin, fetcher: Fetcher, reading: Reading) -> Iterable[Entry]:
    path = request.source.get("path", "")
    _warn_of_later_tag(request, pin.get("ref", ""), fetcher, installing=True)
    return collect(view(request, pin, fetcher, blobs=not path), path, reading)
