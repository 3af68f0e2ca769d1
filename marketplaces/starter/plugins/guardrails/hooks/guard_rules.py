"""What counts as plainly destructive. A rule that cannot tell what a command would touch lets it through."""

from __future__ import annotations

import os
import re

from guard_syntax import STAR, UNKNOWN

MAIN_BRANCHES = {"main", "master", "trunk"}
PERSONAL_FOLDERS = {".config", ".gnupg", ".ssh", "Desktop", "Documents", "Downloads", "Library", "Pictures"}
SQL_CLIENTS = {"clickhouse-client", "cockroach", "mariadb", "mongo", "mongosh", "mysql", "psql", "sqlcmd"}
DATABASE_TOOLS = SQL_CLIENTS | {"dropdb", "mysqladmin", "redis-cli"}
CONTAINER_TOOLS = {"docker", "docker-compose", "kubectl", "podman"}
DISK_TOOLS = {"blkdiscard", "mke2fs", "mkfs", "mkswap", "shred", "tee"}
# Options of `find` that leave its selection as wide as it was.
FIND_NON_FILTERS = {"-H", "-L", "-P", "-depth", "-maxdepth", "-mindepth", "-print", "-type", "-xdev"}

_SYSTEM_FOLDER = re.compile(
    r"/(Applications|Library|System|Volumes|bin|boot|dev|etc|lib|lib64|media|mnt|opt|private|proc|root|run|sbin|srv"
    r"|sys|tmp|(home|Users)(/[^/]+)?|usr(/(bin|include|lib|lib64|local|sbin|share))?|var(/(lib|log))?)"
)
_DISK = re.compile(r"/dev/((sd|hd|vd|xvd)[a-z]|(nvme|mmcblk|md|dm-|r?disk)\d|(disk|mapper)/).*")
_EVERYTHING_INSIDE = re.compile(f"(^|/)(\\.?{STAR}+|\\{{[.,]*\\}}{STAR})/?$")
_SQL_TEXT = re.compile(r"'[^']*'|--\s[^\n]*")
_DROP = re.compile(r"(^|[;=]|^-[ceQ])\s*drop\s+(database|schema)\b|\.dropDatabase\(", re.IGNORECASE | re.MULTILINE)


class Blocked(Exception):
    def __init__(self, reason: str, safer: str) -> None:
        self.reason = reason
        self.safer = safer


class Place:
    """Where a command runs, as far as the script so far tells."""

    def __init__(self, cwd: str, project: str, home: str) -> None:
        self.project = os.path.normpath(project)
        self.home = os.path.normpath(home)
        self.variables = {"PWD": cwd, "HOME": home, "CLAUDE_PROJECT_DIR": project}
        self.branch: str | None = None  # Set once the script switches branch.

    def copy(self) -> Place:
        other = Place("", self.project, self.home)
        other.variables, other.branch = dict(self.variables), self.branch
        return other

    def resolve(self, path: str) -> str:
        joined = os.path.join(self.variables["PWD"], path)
        return UNKNOWN if UNKNOWN in joined or not path else re.sub("^//", "/", os.path.normpath(joined))

    def change_directory(self, path: str) -> None:
        self.variables["PWD"] = self.resolve(path)


def operands(args: list[str]) -> list[str]:
    end = args.index("--") if "--" in args else len(args)
    return [arg for arg in args[:end] if not arg.startswith("-")] + args[end + 1 :]


def _has(args: list[str], letters: str, *long_options: str) -> bool:
    """Whether one of the short options, alone or in a cluster, or one of the long options is given."""
    for arg in args:
        if arg == "--":
            break
        if arg.partition("=")[0] in long_options or (re.fullmatch(r"-[A-Za-z]+", arg) and set(arg) & set(letters)):
            return True
    return False


def check_program(program: str, args: list[str], stdin: str, place: Place) -> None:
    if program == "rm" and _has(args, "rR", "--recursive"):
        _check_delete(operands(args), place)
    elif program == "find":
        _check_find(args, place)
    elif program in ("chmod", "chown", "chgrp") and _has(args, "R", "--recursive"):
        _check_permissions(operands(args), place)
    elif program == "git":
        _check_git(args, place)
    elif program == "dd":
        for arg in args:
            if arg.startswith("of="):
                check_write(arg.removeprefix("of="), place)
    elif program.partition(".")[0] in DISK_TOOLS or (program == "wipefs" and _has(args, "a", "--all")):
        for target in operands(args):
            check_write(target, place)
    elif program in DATABASE_TOOLS:
        _check_database(program, args, stdin)
    elif program in CONTAINER_TOOLS and "exec" in args:
        for index, arg in enumerate(args):
            if arg in DATABASE_TOOLS:
                _check_database(arg, args[index + 1 :], stdin)
    elif program == "crontab" and _has(args, "r"):
        raise Blocked("it deletes every scheduled job", "save `crontab -l` to a file, edit that, and install it")


def check_write(target: str, place: Place) -> None:
    if _DISK.fullmatch(path := place.resolve(target)):
        raise Blocked(f"it overwrites the disk {path}", "work on an image file, and leave real devices to the user")


def _folder(target: str, place: Place) -> str:
    """The folder that `target` names, or all of whose contents it names."""
    return place.resolve(_EVERYTHING_INSIDE.sub(r"\1.", target))


def _describe_precious(path: str, place: Place) -> str | None:
    if path == "/":
        return "the whole file system"
    for folder, name in ((place.home, "the home folder"), (place.project, "the project")):
        if path == folder:
            return f"{name} ({path})"
        if folder.startswith(path + "/"):
            return f"{path}, which holds {name}"
    if path == os.path.join(place.project, ".git"):
        return "the project's git history"
    if os.path.dirname(path) == place.home and os.path.basename(path) in PERSONAL_FOLDERS:
        return f"the personal folder {path}"
    return f"the system folder {path}" if _SYSTEM_FOLDER.fullmatch(path) else None


def _check_delete(targets: list[str], place: Place) -> None:
    for target in targets:
        if what := _describe_precious(_folder(target, place), place):
            raise Blocked(f"it deletes {what}", "name the files or subfolders that should go, as in `rm -r ./build`")


def _check_find(args: list[str], place: Place) -> None:
    for index, arg in enumerate(args):
        if arg == "-delete" or (arg in ("-exec", "-execdir") and args[index + 1 : index + 2] == ["rm"]):
            selection = args[:index]
            if all(word in FIND_NON_FILTERS for word in selection if word.startswith("-")) and "l" not in selection:
                roots = [word for word in operands(selection) if word not in ("f", "d") and not word.isdigit()]
                _check_delete(roots or ["."], place)


def _check_permissions(targets: list[str], place: Place) -> None:
    for target in targets:
        path = _folder(target, place)
        if path not in (place.home, place.project) and (path == "/" or _SYSTEM_FOLDER.fullmatch(path)):
            raise Blocked(
                f"it changes the owner or mode of everything in {path}", "change only the files that need it, by name"
            )


def _check_git(args: list[str], place: Place) -> None:
    while args and args[0].startswith("-"):
        if args[0] == "-C" and args[1:]:
            place = place.copy()
            place.change_directory(args[1])
        args = args[2:] if args[0] in ("-C", "-c", "--git-dir", "--work-tree") else args[1:]
    if not args or "--help" in args:
        return
    action, args = args[0], args[1:]
    names = operands(args)
    whole_tree = any(name in (".", "./", ":/", STAR, place.project) for name in names)

    if action == "push":
        _check_push(args, place)
    elif action == "reset" and "--hard" in args:
        raise Blocked(
            "`git reset --hard` throws away uncommitted work for good",
            "`git stash -u` sets it aside, and `git reset --keep COMMIT` moves the branch without losing it",
        )
    elif action == "clean" and _has(args, "f", "--force") and not _has(args, "n", "--dry-run"):
        if whole_tree or len(names) <= args.count("-e") + args.count("--exclude"):
            raise Blocked(
                "`git clean` deletes untracked files, which git cannot bring back",
                "list them with `git clean -n`, then name the paths to delete, or use `git stash -u`",
            )
    elif action in ("checkout", "restore") and whole_tree:
        if _has(args, "W", "--worktree") or not _has(args, "Sp", "--staged", "--patch", "--ours", "--theirs"):
            raise Blocked(
                f"`git {action}` of the whole tree throws away uncommitted work for good",
                "restore single files by name, or set everything aside with `git stash`",
            )
    elif action in ("checkout", "switch") and names and "--" not in args:
        place.branch = names[0]
    elif action == "stash" and names == ["clear"]:
        raise Blocked("it deletes every stash", "drop one at a time, after reading it with `git stash show -p`")


def _check_push(args: list[str], place: Place) -> None:
    if _has(args, "n", "--dry-run"):
        return
    forced = _has(args, "f", "--force", "--force-with-lease")
    safer = "push to another branch and open a pull request, or undo a commit with `git revert`"
    if "--mirror" in args or (forced and "--all" in args):
        raise Blocked("it overwrites every branch on the remote", safer)
    for refspec in operands(args)[1:] or ([] if "--tags" in args else ["HEAD"]):
        branch = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
        if branch in ("HEAD", "@"):
            branch = place.branch or _current_branch(place.resolve("."))
        if branch in MAIN_BRANCHES:
            if refspec.startswith(":") or _has(args, "d", "--delete"):
                raise Blocked(f"it deletes the branch {branch} on the remote", safer)
            if forced or refspec.startswith("+"):
                raise Blocked(f"it force-pushes to {branch}, rewriting history that others share", safer)


def _current_branch(folder: str) -> str:
    while os.path.isabs(folder):
        git = os.path.join(folder, ".git")
        if os.path.exists(git):
            if os.path.isfile(git):  # A linked work tree or a submodule.
                git = os.path.join(folder, _first_line(git).removeprefix("gitdir: "))
            return _first_line(os.path.join(git, "HEAD")).removeprefix("ref: refs/heads/")
        folder = "" if folder == os.path.dirname(folder) else os.path.dirname(folder)
    return UNKNOWN


def _first_line(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.readline().strip()
    except OSError:
        return ""


def _check_database(program: str, args: list[str], stdin: str) -> None:
    if program in SQL_CLIENTS:
        drops = any(_DROP.search(_SQL_TEXT.sub("", text)) for text in [*args, stdin])
    elif program == "dropdb":
        drops = bool(operands(args))
    elif program == "mysqladmin":
        drops = "drop" in args
    else:
        drops = any(word.upper() in ("FLUSHALL", "FLUSHDB") for word in args + stdin.split())
    if drops:
        raise Blocked("it drops a whole database", "create a new database under another name, and leave this one be")
