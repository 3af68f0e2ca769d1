"""A zip archive, at an HTTPS address or on this machine."""

import re
from typing import ClassVar

from piplug.errors import PiplugError
from piplug.model.sources import EntrySource, Pin, Source
from piplug.net.addresses import parse_address
from piplug.sources.kind import RELEASE_NUMBER, SourceKind
from piplug.sources.requests import SourceRequest, bad_entry


class Zip(SourceKind):
    reader_module = "piplug.sources.archive"
    entry_fields: ClassVar = {"archive": ("url",)}
    pin_field = "sha256"
    has_folders = takes_checksum = True

    def from_entry(self, fields: EntrySource, marketplace: Source) -> SourceRequest:
        address = parse_address(fields["url"])
        if address.login or address.scheme not in ("https", "http"):
            raise bad_entry("has an archive address with a login, or one that is not HTTPS")
        checksum = f"sha256:{fields['sha256'].lower()}" if "sha256" in fields else None
        return SourceRequest({"kind": "zip", "location": fields["url"]}, exact=checksum)

    def accepts_pin(self, source: Source, pin: Pin) -> bool:
        return "checksum" in pin and "commit" not in pin

    def pin_value(self, pin: Pin) -> str:
        return pin["checksum"].removeprefix("sha256:")

    def objection_to_move(self, source: Source, old: str, pin: Pin) -> str | None:
        is_release = re.search(RELEASE_NUMBER, parse_address(source["location"]).path)
        return "the archive of a numbered release has been replaced" if is_release else None

    def check_login(self, login: str) -> None:
        if login and not login.startswith("?"):
            hint = "Download it yourself, then add the file"
            raise PiplugError("invalid-spec", "piplug sends no login for a zip", hint)
