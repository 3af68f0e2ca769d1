"""Which arguments of a well-known program name the files that it reads or writes."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from piplug.pi.tools.scripts import Words

_READERS = {
    *("base32", "base64", "bat", "cat", "cmp", "column", "comm", "cut", "diff", "expand", "fmt", "fold", "head"),
    *("hexdump", "join", "less", "more", "nl", "numfmt", "od", "paste", "pr", "rev", "sort", "strings", "tac"),
    *("tail", "tsort", "unexpand", "uniq", "xxd"),
}
# These two kinds show nothing of a file's text, so a glob that happens to take in a denied file does no harm.
_MEASURERS = ("cksum", "file", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "wc")
_LISTERS = ("cd", "ls", "stat")
_WRITERS = ("mkdir", "rm", "rmdir", "tee", "touch", "truncate", "unlink")
_GREP_VALUES = r"-[ABCmdD]|--(?:(?:after-|before-)?context|max-count|exclude(?:-dir)?)"
# The programs whose first operand is a pattern or a script, each with its options whose value is no file.
_PATTERN_FIRST = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP_VALUES),
    "rg": rf"{_GREP_VALUES}|-[tTrjM]|--(?:type(?:-not)?|replace|max-depth)",
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), r"-[Fv]"),
    "sed": r"-l",
}
_CHOOSING_OPTION = r"-g|--i?glob|--include"  # which files to search
_INLINE_PATTERN = r"-e|--regexp|--expression"
_FILE_OPTION = r"-f|--(?:file|from-file|to-file|files0-from|exclude-from|ignore-file|target-directory)"
WILDCARD = r"[*?\[]"
UNKNOWN = "$"  # stands for a part of a path that the text does not tell


class Files(NamedTuple):
    read: list[str]
    written: list[str]


def shows_text(program: str) -> bool:
    return program not in (*_LISTERS, *_MEASURERS, "find")


def named_files(program: str, arguments: Words) -> Files:
    """As they are written."""
    if program in (*_READERS, *_MEASURERS, *_LISTERS):
        return Files(operands_of(arguments) or (["."] if program == "ls" else []), [])
    if program in _WRITERS:
        return Files([], operands_of(arguments))
    if program in ("cp", "mv"):
        return _copied(program, arguments)
    if program in ("jq", "yq"):
        return Files(_queried(arguments), [])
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


def operands_of(arguments: Words) -> list[str]:
    """In doubt a word after an option is a file too."""
    return [word for option, word in _options_apart(arguments) if not option.endswith("=") or _is_file_option(option)]


def _after_pattern(program: str, arguments: Words) -> list[str]:
    operands, files, has_pattern = [], [], False
    for option, word in _options_apart(arguments):
        if _is_file_option(option):
            files.append(word)
            has_pattern = True
        elif re.fullmatch(_INLINE_PATTERN, option.removesuffix("=")):
            has_pattern = True
        elif re.fullmatch(_CHOOSING_OPTION, option.removesuffix("=")):
            if not word.startswith("!") and not re.search(WILDCARD, word):
                files.append(word)
        elif program == "sed" and option == "-i" and not word:  # BSD's way to say that no copy is kept
            continue
        elif not option.endswith("=") and not re.fullmatch(_PATTERN_FIRST[program], option):
            operands.append(word)
    has_pattern = has_pattern or any(re.match(r"-[^\WgtT]*?[ef].", word) for word in arguments)
    operands = operands if has_pattern else operands[1:]
    searches_here = program == "rg" or any(re.fullmatch(r"-[a-zA-Z]*[rR]\w*|--recursive", word) for word in arguments)
    if searches_here:  # It goes into folders, so `src/*` asks for no more than `src`.
        operands = [re.sub(r"(^|/)\*$", rf"\1{UNKNOWN}", name) for name in operands] or ["."]
    return [*files, *operands]


def _queried(arguments: Words) -> list[str]:
    """The files of `jq` or `yq`. The first operand is the query, unless that is in a file."""
    operands: list[str] = []
    files, words = [], iter(arguments)
    for word in words:
        if word in ("--arg", "--argjson", "--rawfile", "--slurpfile", "--argfile"):
            _name, value = next(words, ""), next(words, "")
            if word.endswith("file"):
                files.append(value)
        elif word == "--indent":
            next(words, "")
        elif word.startswith("--from-file="):
            files.append(word.partition("=")[2])
        elif not word.startswith("-") and (operands or word not in ("e", "eval", "ea", "eval-all")):
            operands.append(word)
    is_in_file = any(re.fullmatch(r"-[a-z]*f[a-z]*|--from-file.*", word) for word in arguments)
    return [*files, *(operands if is_in_file else operands[1:])]


def _only_prints(arguments: Words) -> bool:
    """As in Claude Code, any other use of `sed` counts as an edit."""
    options = [word for word in arguments if word.startswith("-")]
    if not options or not all(re.fullmatch(r"-[Erze]*n[Erze]*|-[Erze]+|--quiet|--silent", word) for word in options):
        return False
    script = next((word for word in arguments if not word.startswith("-")), "")
    return bool(re.fullmatch(r"(?:(?:[\d$,+~]|/[^/]*/)*p;?\s*)+", script))


def _copied(program: str, arguments: Words) -> Files:
    """As in Claude Code, most options make the sources of `cp` count as edited, since some make a link."""
    operands = operands_of(arguments)
    folders = [word for option, word in _options_apart(arguments) if option.startswith(("-t", "--target-directory"))]
    target = folders[:1] or operands[-1:]
    sources = [name for name in operands if [name] != target]
    inside = [os.path.join(folder, os.path.basename(name.rstrip("/"))) for folder in target for name in sources]
    only_copies = program == "cp" and all(re.fullmatch(r"[^-].*|-[finpv]+", word) for word in arguments)
    return Files(sources, [*(target if only_copies else operands), *inside])


def _searched(arguments: Words) -> list[str]:
    words = [word for word in arguments if not re.fullmatch(r"-[HLPEXdfsx]+|-O\d|--", word)]
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."]
    compared = (word for option, word in _options_apart(arguments) if re.match(r"-[ac]?newer|-samefile", option))
    return [*starts, *compared, *_sought_paths(words)]


def _sought_paths(words: list[str]) -> Iterator[str]:
    """Those after `-path`, unless the search is to leave them out."""
    for at, (option, path) in enumerate(pairwise(words)):
        if re.fullmatch("-i?(?:path|wholename)", option):
            is_negated = at > 0 and words[at - 1] in ("-not", "!")
            if not is_negated and "-prune" not in words[at:]:
                yield path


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
        names = operands_of(rest) if command in (("diff",), ("show",), ("blame",)) else []
    return [os.path.join(folder, name.rpartition(":")[2]) for name in names if not re.match(r":[(!^]", name)]
