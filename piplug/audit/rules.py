"""Every rule. Ids are stable: config files and code-scanning alerts refer to them."""

from typing import Literal, NamedTuple

from piplug.errors import PiplugError
from piplug.util import text

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
THRESHOLDS = (*SEVERITIES, "never")


class Rule(NamedTuple):
    severity: Severity
    summary: str
    reason: str
    fix: str


def milder(one: Severity, other: Severity) -> Severity:
    return max(one, other, key=SEVERITIES.index)


def _rules(severity: Severity, table: dict[str, tuple[str, str, str]]) -> dict[str, Rule]:
    return {name: Rule(severity, *texts) for name, texts in table.items()}


_ERRORS = {
    "schema": (
        "A catalog, entry or manifest is malformed",
        "The installer refuses JSON that it cannot parse, an unusable name, and a source with a missing or bad field.",
        "Correct the JSON",
    ),
    "duplicate-entry": (
        "Two entries have one name",
        "Names are compared ignoring case and the first wins, so nobody can install the second.",
        "Rename or remove one of them",
    ),
    "unsupported-source": (
        "The source is of a kind that cannot be installed",
        "An unknown kind, a linked command folder or a relative path in a bare JSON catalog gives nothing to fetch.",
        "Use a relative path, or a `github`, `url`, `git-subdir`, `npm` or `archive` source",
    ),
    "dead-source": (
        "The repository, package or archive cannot be fetched",
        "It is gone, private or unreachable, so every install fails. Someone else could also claim a freed name.",
        "Correct the address, or remove the entry",
    ),
    "dead-pin": (
        "The source does not serve the commit or ref",
        "A force-push or a deleted branch breaks new installs, while machines with a cached copy notice nothing.",
        "Pin a commit that the repository has",
    ),
    "missing-path": (
        "The plugin's folder is not in its source",
        "The entry names a folder that was moved, never committed or is ignored by git.",
        "Correct the path, or commit the folder",
    ),
    "checksum": (
        "A download does not match its checksum",
        "The file was replaced or damaged after it was pinned.",
        "Find out why it changed before you pin the new checksum",
    ),
    "unreadable": (
        "The source is damaged",
        "The archive, repository or folder was reached, but its files cannot be read.",
        "Publish it again",
    ),
    "unsafe-address": (
        "An address points at this machine, or is not encrypted",
        "A catalog could make a CI runner or a laptop read its own services and files. The address is not contacted.",
        "Use a public HTTPS address; for a private mirror, audit with `--allow-local`",
    ),
    "unsafe-path": (
        "A path leaves its source, or collides with another",
        "`..`, absolute paths, look-alikes of `.git` and twins by case can read or write outside the plugin.",
        "Rename or remove the path",
    ),
    "unsafe-link": (
        "A link leaves its source",
        "Following it would copy a file from the user's machine to where the model reads it.",
        "Replace the link with a copy",
    ),
    "too-large": (
        "The plugin is over a size limit",
        "A plugin holds at most 256 MiB and 20,000 files.",
        "Point the entry at the plugin's own folder, or remove what it does not need",
    ),
    "dependency": (
        "A dependency cannot be met",
        "It is missing, out of range, circular, or in a marketplace that this one does not allow.",
        "List the dependency, or correct its name or range",
    ),
    "policy": (
        "A policy refuses the source",
        "Your `policy.toml` or the audited project's `piplug.toml` does not allow it, so it is not fetched.",
        "Use another source, or ask the policy's owner",
    ),
    "broken-component": (
        "A hook, server or other component does not load",
        "The plugin installs, but this part of it silently does nothing.",
        "Correct the declaration",
    ),
    "component-path": (
        "A declared component is missing, or outside the plugin",
        "The plugin installs without the skill, command, agent or hook file that it declares.",
        "Correct the path, or add the file",
    ),
    "missing-script": (
        "A hook or server runs a file that the plugin lacks",
        "It fails each time it starts. It is a warning if the command allows for that, or the file may be built later.",
        "Add the file, and name it from `${CLAUDE_PLUGIN_ROOT}`",
    ),
    "not-executable": (
        "A script that is run directly is not executable",
        "The shell answers `Permission denied`, so the hook or server never starts.",
        "Run `git update-index --chmod=+x` and `chmod +x` on it, or run it through its interpreter",
    ),
    "crlf-shebang": (
        "A script's first line ends in CRLF",
        "The system looks for an interpreter whose name ends in a carriage return, and finds none.",
        "Convert it to LF, and keep it so with `eol=lf` in `.gitattributes`",
    ),
    "refused-package": (
        "A Node package would be refused",
        "piplug installs only packages from a registry, with an integrity hash. Any other address fails the install.",
        "Depend on a published version, and commit npm's lockfile",
    ),
    "hidden-text": (
        "Invisible characters carry text",
        "A model reads tag characters and runs of selectors or zero-width characters that no reviewer sees.",
        "Remove the characters, and find out who added them",
    ),
    "encoded-payload": (
        "Encoded text is decoded and run",
        "Encoding a command serves only to keep it from whoever reviews the plugin.",
        "Ship the code as a readable script",
    ),
}
_WARNINGS = {
    "unpinned": (
        "The entry follows something that can move",
        "Whoever controls the source can change what users get, with no change in the catalog to review.",
        "Add `sha` to a git source, `sha256` to an archive, or an exact `version` to an npm package",
    ),
    "command-source": (
        "The plugin comes from a command",
        "The command runs on the user's machine at install. An audit never runs it, so its output is not checked.",
        "Publish the files in a repository or an archive",
    ),
    "runtime-download": (
        "Code is downloaded when the plugin runs",
        "A pin covers the plugin's files, not what `npx …@latest` or `curl | sh` brings later.",
        "Name an exact version, or ship the code in the plugin",
    ),
    "bundled-binary": (
        "The plugin holds compiled code",
        "Neither a reviewer nor an audit can read it.",
        "Ship the source, or say how to reproduce the build",
    ),
    "encrypted-archive": (
        "The plugin holds an encrypted file",
        "A password keeps its content from every scanner.",
        "Ship the files unpacked",
    ),
    "secret-access": (
        "Secrets are read beside a network call",
        "Keys, logins or the whole environment could leave the machine.",
        "Take the one value that is needed as a sensitive option",
    ),
    "settings-write": (
        "The plugin writes an agent's settings",
        "Settings can grant permissions and add hooks that outlive the plugin, and that nobody consented to.",
        "Declare hooks and servers in the plugin, and keep state in `${CLAUDE_PLUGIN_DATA}`",
    ),
    "credential": (
        "A credential is committed",
        "Everyone who installs the plugin gets it. Reports show only its first characters.",
        "Revoke it, and take it as a sensitive option instead",
    ),
    "cleartext-server": (
        "An MCP server or HTTP hook is not encrypted",
        "Anyone on the way can read the session's data and answer in the server's place.",
        "Use its `https://` address",
    ),
    "never-fires": (
        "A hook's matcher or `if` cannot fit",
        "The hook loads and stays silent, so a guard lets through what it was written to stop.",
        "Correct the matcher or the `if`",
    ),
    "unquoted-root": (
        "`${CLAUDE_PLUGIN_ROOT}` is not quoted",
        "The shell splits the path on a machine whose home folder has a space in its name.",
        "Put the path in double quotes",
    ),
    "look-alike": (
        "Two names are easily confused",
        "A slip of the hand or eye installs the other plugin.",
        "Choose a name that stands apart",
    ),
    "no-version-bump": (
        "The content changed, but the version did not",
        "Claude Code updates only when the version changes, so its users never get this.",
        "Raise `version`, or leave it out so that each commit counts",
    ),
    "invisible-characters": (
        "Text is reordered or interrupted by invisible characters",
        "A direction override or a stray tag character makes a line read differently from how it runs.",
        "Remove the characters, or write them as escapes",
    ),
    "claude-rejects": (
        "Claude Code would refuse this",
        "piplug accepts it, but Claude Code fails to validate, install or load it.",
        "Change it as the message says",
    ),
    "claude-ignores": (
        "A field or event has no effect",
        "It is unknown, misspelt or overridden, so it does not do what its author expects.",
        "Correct or remove it",
    ),
    "field-type": (
        "A field has the wrong type",
        "piplug drops the field and Claude Code's validator fails on it.",
        "Give it the type that the message names",
    ),
    "frontmatter": (
        "Markdown frontmatter cannot be read",
        "The field is ignored. If it is a limit, such as `tools`, the component is left out as `broken-component`.",
        "Quote the values that hold YAML syntax",
    ),
    "left-out": (
        "Part of the source is not installed or loaded",
        "A misplaced component, dangling link, unused submodule, unknown AIR id or taken name is passed over.",
        "Move or remove it, or supply what it names",
    ),
    "lfs-pointer": (
        "Git LFS files arrive as pointers",
        "Their content is neither installed nor audited, so the entry counts as skipped.",
        "Commit the files that the plugin needs without LFS",
    ),
    "windows-path": (
        "A file name is not allowed on Windows",
        "The plugin cannot be installed there.",
        "Rename the file",
    ),
    "modified": (
        "Installed files differ from what was accepted",
        "Someone edited, added or deleted files after the install. The audit reads them as they are now.",
        "Run `piplug verify --repair`",
    ),
    "source-gone": (
        "An installed plugin's commit is no longer served",
        "This copy works, but no other machine can fetch it. A withdrawn commit may have been withdrawn for a reason.",
        "Find out why, then run `piplug update`",
    ),
}
_NOTES = {
    "prose-download": (
        "A skill, command or agent mentions running a download",
        "Most such lines are examples or install steps. Nothing runs them unless the model does, in a tool call.",
        "Name an exact version, if the model is meant to run it",
    ),
    "missing-packages": (
        "Node packages are needed, but neither bundled nor locked",
        "Each install resolves them anew, so the plugin's pin does not say which code runs.",
        "Commit npm's lockfile, or bundle the code into one file",
    ),
    "pi-unsupported": (
        "pi cannot do this",
        "The rest of the plugin works in pi; this part works only in Claude Code.",
        "Nothing, unless the plugin depends on it",
    ),
}
RULES = _rules("error", _ERRORS) | _rules("warning", _WARNINGS) | _rules("note", _NOTES)


def explain(name: str) -> dict[str, str]:
    if name not in RULES:
        hint = text.suggest(name, RULES, f"The rules are {text.listing(RULES, len(RULES))}")
        raise PiplugError("usage", f"There is no rule `{name}`", hint)
    return {"id": name, **RULES[name]._asdict()}
