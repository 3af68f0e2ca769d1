"""Settings that depend on the clone or on git's own build, which only git can resolve."""

import os
from contextlib import ExitStack

from dulwich.config import ConfigFile, StackedConfig

from piplug.git.config import GitConfig, load_config, unreadable
from piplug.util.threads import Memo


class CloneConfigs:
    """The settings that `git clone` would use in `cwd`. Git itself is asked only where the files cannot tell."""

    def __init__(self, cwd: str, cleanup: ExitStack) -> None:
        self._files = load_config()
        self._listed = Memo()
        conditions = [section[-1] for section in self._files.sections() if section[0].lower() == b"includeif"]
        self._by_address = any(condition.startswith(b"hasconfig:") for condition in conditions)
        self._needs_git = bool(conditions or os.environ.get("GIT_CONFIG_PARAMETERS")) or _has_own_system_config()
        self._options = (f"--git-dir={_stand_in_clone(cwd, cleanup)}",) if conditions else ()

    def for_address(self, url: str) -> GitConfig:
        if not self._needs_git:
            return GitConfig(self._files)
        options = (*self._options, "-c", f"remote.origin.url={url}") if self._by_address else self._options
        return self._listed.get(options, lambda: self._ask_git(options))

    def _ask_git(self, options: tuple[str, ...]) -> GitConfig:
        from piplug.git.program import Git

        try:
            listing = Git(options).run("config", "--list", "--null")
        except OSError:
            return GitConfig(self._files)
        if listing is None:
            raise unreadable()
        file = ConfigFile()
        for entry in listing.split(b"\0")[:-1]:
            key, has_value, value = entry.partition(b"\n")
            section, _, name = key.rpartition(b".")
            file.add(tuple(section.split(b".", 1)), name, value if has_value else b"true")
        return GitConfig(StackedConfig([file]), options)


def _has_own_system_config() -> bool:
    """Homebrew's git, like any that is installed outside `/usr`, reads `etc/gitconfig` beside its `bin`."""
    folder = next((folder for folder in os.get_exec_path() if os.path.isfile(f"{folder}/git")), "/usr/bin")
    return folder not in ("/bin", "/usr/bin") and os.path.exists(f"{folder}/../etc/gitconfig")


def _stand_in_clone(cwd: str, cleanup: ExitStack) -> str:
    """An empty repository, spelt as a path through `cwd`.

    Git matches `gitdir:` against a path as it is spelt, so this gets a new clone's settings with nothing written there.
    """
    import tempfile

    folder = cleanup.enter_context(tempfile.TemporaryDirectory())
    for name in ("objects", "refs"):
        os.mkdir(f"{folder}/{name}")
    for name, content in (("HEAD", "ref: refs/heads/main\n"), ("config", "[core]\nbare = true\n")):
        with open(f"{folder}/{name}", "w") as file:
            file.write(content)
    cwd = os.path.realpath(cwd)
    return cwd + "/.." * cwd.count("/") + folder
