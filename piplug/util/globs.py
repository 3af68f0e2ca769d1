"""The one dialect of path globs: `*` stays within a name, `**` spans any number of names, and both match dot files."""


def matches_glob(path: str, *patterns: str) -> bool:
    from wcmatch import glob

    return glob.globmatch(path, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)
