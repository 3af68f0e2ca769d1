"""The files that a shell script names for its redirections and for well-known programs."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from piplug.pi.tools.scripts import Words, read_script

_READERS = {
    *("base32", "base64", "bat", "cat", "cksum", "cmp", "column", "comm", "cut", "diff", "expand", "file", "fmt"),
    *("fold", "head", "hexdump", "join", "less", "md5sum", "more", "nl", "numfmt", "od", "paste", "pr", "rev"),
    *("sha1sum", "sha256sum", "sha512sum", "shasum", "sort", "strings", "tac", "tail", "tsort", "unexpand", "uniq"),
    *("wc", "xxd"),
}
_LISTERS = ("cd", "ls", "stat")
_WRITERS = ("mkdir", "rm", "rmdir", "tee", "touch", "truncate", "unlink")
_GREP_VALUES = r"-[ABCmdD]|--(?:(?:after-|before-)?context|max-count|include|exclude(?:-dir)?)"
# The programs whose first operand is a pattern or a script, each with its options whose value is no file.
_PATTERN_FIRST = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP_VALUES),
    "rg": rf"{_GREP_VALUES}|-[gtTrjM]|--(?:i?glob|type(?:-not)?|replace|max-depth)",
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), r"-[Fv]"),
    **dict.fromkeys(("jq", "yq"), r"--indent"),
    "sed": r"-l",
}
_INLINE_PATTERN = r"-e|--regexp|--expression"
_FILE_OPTION = r"-f|--(?:file|from-file|to-file|files0-from|exclude-from|ignore-file|target-directory)"
_MAX_FOLDERS, _MAX_MATCHES = 16, 2000


class Files(NamedTuple):
    read: list[str]
    written: list[str]


def files_of(text: str, cwd: str) -> Files:
    """Their absolute paths, from `cwd` and from each folder that the script has entered by then."""
    script, folders, files = read_script(text), [cwd], Files([], [])
    for program, *rest in script.commands:
        program, arguments = os.path.basename(program), tuple(rest)
        named = _named(program, arguments)
        files.read.extend(_located(named.read, folders, expand=program not in (*_LISTERS, "find")))
        files.written.extend(_located(named.written, folders, expand=True))
        if program in ("cd", "pushd"):
            folders = _after_entering(_operands(arguments)[:1] or ["~"], folders)
    files.read.extend(_located(script.sources, folders, expand=True))
    files.written.extend(_located(script.targets, folders, expand=True))
    return Files(list(dict.fromkeys(files.read)), list(dict.fromkeys(files.written)))


def _after_entering(names: list[str], folders: list[str]) -> list[str]:
    """The earlier ones stay, since the `cd` may fail or be in a subshell. The script may make the new one itself."""
    candidates = [os.path.normpath(path) for path in _located(names, folders)]
    entered = list(filter(os.path.isdir, candidates)) or candidates[-1:]
    first, *later = [*(folder for folder in folders if folder not in entered or folder == folders[0]), *entered]
    return [first, *later[-_MAX_FOLDERS:]]


def _located(names: list[str], folders: list[str], *, expand: bool = False) -> Iterator[str]:
    for name in names:
        if "\0" in name or name == os.devnull:
            continue
        for folder in folders:
            yield os.path.join(folder, os.path.expanduser(name))
            if expand and re.search(r"[*?\[]", name):
                matches = glob.iglob(os.path.join(glob.escape(folder), os.path.expanduser(name)))
                yield from filter(os.path.isfile, islice(matches, _MAX_MATCHES))


def _named(program: str, arguments: Words) -> Files:
    if program in _READERS or program in _LISTERS:
        return Files(_operands(arguments) or (["."] if program == "ls" else []), [])
    if program in _WRITERS:
        return Files([], _operands(arguments))
    if program in ("cp", "mv"):
        return _copied(arguments)
    if program in _PATTERN_FIRST:
        names = _after_pattern(program, arguments)
        return Files(names, names if program == "sed" and not _only_prints(arguments) else [])
    if program == "find":
        return Files(_searched(arguments), [])
    if program == "git":
        return Files(_shown_by_git(arguments), [])
    if program == "dd":
        return Files(*([word[3:] for word in arguments if word.startswith(key)] for key in ("if=", "of=")))
    return Files([], [])


def _options_apart(arguments: Words) -> Iterator[tuple[str, str]]:
    """Each word that is no option, with the option just before it, if any. `--name=value` gives such a pair too."""
    option = ""
    for at, word in enumerate(arguments):
        if word == "--":
            yield from (("", operand) for operand in arguments[at + 1 :])
            return
        if not word.startswith("-") or option == "-e":
            yield option, word
            option = ""
        elif attached := re.fullmatch(r"(--[\w-]+=|-f(?=\W))(.*)", word):
            yield attached[1], attached[2]
            option = ""
        else:
            option = word


def _is_file_option(option: str) -> bool:
    return bool(re.fullmatch(_FILE_OPTION, option.removesuffix("=")))


def _operands(arguments: Words) -> list[str]:
    """In doubt a word after an option is a file too."""
    return [word for option, word in _options_apart(arguments) if not option.endswith("=") or _is_file_option(option)]


def _after_pattern(program: str, arguments: Words) -> list[str]:
    operands, files, has_pattern = [], [], False
    for option, word in _options_apart(arguments):
        if _is_file_option(option):
            files.append(word)
            has_pattern = True
        elif program not in ("jq", "yq") and re.fullmatch(_INLINE_PATTERN, option.removesuffix("=")):
            has_pattern = True
        elif not option.endswith("=") and not re.fullmatch(_PATTERN_FIRST[program], option):
            operands.append(word)
    has_pattern = has_pattern or any(re.match(r"-[a-zA-Z]*?[ef].", word) for word in arguments)
    operands = operands if has_pattern else operands[1:]
    searches_here = program == "rg" or any(re.fullmatch(r"-[a-zA-Z]*[rR]\w*|--recursive", word) for word in arguments)
    return [*files, *(operands or (["."] if searches_here else []))]


def _only_prints(arguments: Words) -> bool:
    """As in Claude Code, any other use of `sed` counts as an edit."""
    options = [word for word in arguments if word.startswith("-")]
    if not options or not all(re.fullmatch(r"-[Erze]*n[Erze]*|-[Erze]+|--quiet|--silent", word) for word in options):
        return False
    script = next((word for word in arguments if not word.startswith("-")), "")
    return bool(re.fullmatch(r"(?:(?:[\d$,+~]|/[^/]*/)*p;?\s*)+", script))


def _copied(arguments: Words) -> Files:
    """As in Claude Code, a file that may not be edited may not be a source either."""
    operands = _operands(arguments)
    folders = [word for option, word in _options_apart(arguments) if option.startswith(("-t", "--target-directory"))]
    target = folders[:1] or operands[-1:]
    sources = [name for name in operands if [name] != target]
    inside = [os.path.join(folder, os.path.basename(name.rstrip("/"))) for folder in target for name in sources]
    return Files(sources, [*operands, *inside])


def _searched(arguments: Words) -> list[str]:
    words = [word for word in arguments if not re.fullmatch(r"-[HLPEXdfsx]+|-O\d|--", word)]
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."]
    compared = (word for option, word in _options_apart(arguments) if re.match(r"-[ac]?newer|-samefile", option))
    return [*starts, *compared]


def _shown_by_git(arguments: Words) -> list[str]:
    folder = ""
    while arguments and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            folder = os.path.join(folder, *arguments[1:2])
        arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
    command, rest = arguments[:1], arguments[1:]
    if command == ("grep",):
        names = _after_pattern("grep", rest)
    else:
        names = _operands(rest) if command in (("diff",), ("show",), ("blame",)) else []
    return [os.path.join(folder, name.rpartition(":")[2]) for name in names if not re.match(r":[(!^]", name)]
