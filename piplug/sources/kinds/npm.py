"""A package on an npm registry, or a link to its tarball."""

from typing import ClassVar

from piplug.model.sources import EntrySource, Pin, Source
from piplug.net.addresses import parse_address
from piplug.sources.kind import SourceKind
from piplug.sources.npm_specs import is_link, parse_package
from piplug.sources.requests import Direct, SourceRequest, bad_entry


class Npm(SourceKind):
    reader_module = "piplug.sources.npm"
    entry_fields: ClassVar = {"npm": ("package",)}
    pin_field = "version"
    policy_uses_spec = True
    default_version = "the latest version"

    def parse(self, rest: str, cwd: str, must_exist: bool) -> Direct:
        return parse_package(rest)

    def from_entry(self, fields: EntrySource, marketplace: Source) -> SourceRequest:
        source, ref, _ = parse_package(fields["package"], fields.get("version"))
        if registry := fields.get("registry"):
            if parse_address(registry).login:
                raise bad_entry("has a registry address with a user name or password")
            source["registry"] = registry
        return SourceRequest(source, ref)

    def spell(self, source: Source) -> str:
        return f"npm:{source['location']}"

    def is_valid(self, source: Source) -> bool:
        return parse_package(source["location"]).source["location"] == source["location"] and super().is_valid(source)

    def local_path(self, source: Source) -> None:
        return None

    def policy_address(self, source: Source) -> str:
        if is_link(source):
            return super().policy_address(source)
        if registry := source.get("registry"):
            # An entry that brings its own registry is not the package that the name suggests.
            return f"{super().policy_address({**source, 'location': registry})}/{source['location']}"
        return self.spell(source)

    def has_refs(self, source: Source) -> bool:
        return True

    def accepts_pin(self, source: Source, pin: Pin) -> bool:
        return "checksum" in pin and ("ref" in pin or is_link(source)) and "commit" not in pin

    def is_pinned(self, request: SourceRequest) -> bool:
        from piplug.util.versions import is_semver

        return not is_link(request.source) and (request.rule != "entry" or is_semver(request.ref or ""))

    def version(self, pin: Pin) -> str | None:
        return pin.get("ref")

    def pin_value(self, pin: Pin) -> str | None:
        return pin.get("ref")

    def can_repin(self, fields: EntrySource) -> bool:
        """The pin would take the place of a range or dist-tag. One that is written in `package` is not `version`."""
        from piplug.util.versions import is_semver

        source, ref, _ = parse_package(fields["package"])
        version = fields.get("version")
        return not (ref or is_link(source)) and (not version or is_semver(version))

    def objection_to_move(self, source: Source, old: str, pin: Pin) -> str | None:
        from piplug.util.versions import parse_version

        pinned, latest = parse_version(old), parse_version(pin["ref"])
        if pinned and latest and latest < pinned:
            return f"the latest version, `{pin['ref']}`, is lower than its pin"
        return None

    def followed_ref(self, pin: Pin) -> str | None:
        return pin.get("follows")
