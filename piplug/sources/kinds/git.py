"""A git repository, on a server or on this machine."""

from __future__ import annotations

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from piplug.errors import NoCatalog, PiplugError
from piplug.model.sources import EntrySource, Pin, Source
from piplug.net.addresses import parse_address, split_git_login, split_login
from piplug.sources.kind import RELEASE_NUMBER, SourceKind
from piplug.sources.locations import SHORTHAND, as_url, repository_key
from piplug.sources.requests import SourceRequest, bad_entry, check_ref, is_commit, with_path

if TYPE_CHECKING:
    from piplug.sources.base import Fetcher


class Git(SourceKind):
    reader_module = "piplug.sources.git"
    entry_fields: ClassVar = {"github": ("repo",), "url": ("url",), "git-subdir": ("url", "path")}
    pin_field = "sha"
    has_folders = browsable = confirms_pins = True
    default_version = "the default branch"

    def from_entry(self, fields: EntrySource, marketplace: Source) -> SourceRequest:
        on_github = fields["source"] == "github"
        location, login = split_git_login((fields["repo"] if on_github else fields["url"]).strip())
        if re.fullmatch(SHORTHAND, location, re.ASCII):
            location = f"github:{location.removesuffix('.git')}"
        elif on_github or (parse_address(location).scheme == "file" and not location.startswith(("/", "file://"))):
            raise bad_entry(f"has the repository `{location}`, which is neither `owner/repo` nor a full address")
        source = with_path({"kind": "git", "location": location}, fields.get("path", ""))
        ref = fields.get("ref") or None
        if commit := fields.get("sha") or (ref if ref and is_commit(ref) else None):
            return SourceRequest(source, exact=commit.lower(), login=login)
        return SourceRequest(source, ref and check_ref(ref), login=login)

    def canonical_location(self, source: Source) -> str:
        return repository_key(source["location"])

    def has_commits(self, source: Source) -> bool:
        return True

    def accepts_pin(self, source: Source, pin: Pin) -> bool:
        return "commit" in pin

    def is_pinned(self, request: SourceRequest) -> bool:
        return request.rule != "entry"  # What a person names is pinned when it is recorded.

    def pin_value(self, pin: Pin) -> str | None:
        return pin.get("commit")

    def objection_to_move(self, source: Source, old: str, pin: Pin) -> str | None:
        tag = pin.get("ref", "")
        return f"the release tag `{tag}` names another commit than its pin" if re.search(RELEASE_NUMBER, tag) else None

    def tag_repository(self, source: Source) -> Source:
        return source

    def in_repository(self, source: Source, location: str) -> Source:
        return {"kind": "git", "location": location}

    def dial(self, request: SourceRequest, fetcher: Fetcher) -> None:
        import_module(self.reader_module).dial(request, fetcher)

    def as_marketplace(self, source: Source, ref: str | None) -> Source:
        """A checkout with no ref is read in place, as a folder."""
        is_checkout = os.path.isabs(source["location"]) and os.path.exists(f"{source['location']}/.git")
        return {**source, "kind": "folder"} if is_checkout and not ref else source

    def other_marketplace(self, source: Source, ref: str | None, error: PiplugError) -> Source | None:
        location = source["location"]
        if isinstance(error, NoCatalog):
            return {**source, "kind": "air", "location": as_url(location)}
        may_be_file = location.startswith("http") and not location.endswith(".git") and not ref
        if may_be_file and error.code in ("not-found", "bad-repository"):
            return {**source, "kind": "json", "location": split_login(location)[0]}
        return None
