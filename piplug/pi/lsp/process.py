"""A server's process, which cannot outlive this one."""

import os
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

from piplug.pi.channel import Refused, background
from piplug.pi.lsp.settings import Settings
from piplug.pi.runner import Finished

# How to get the programs that the official plugins start. TypeScript 7 lacks what its server needs.
_INSTALL = {
    "csharp-ls": "dotnet tool install --global csharp-ls",
    "gopls": "go install golang.org/x/tools/gopls@latest",
    "intelephense": "npm install -g intelephense",
    "pyright-langserver": "npm install -g pyright",
    "ruby-lsp": "gem install ruby-lsp",
    "rust-analyzer": "rustup component add rust-analyzer",
    "typescript-language-server": "npm install -g typescript-language-server typescript@6",
}
_KEPT_STDERR = 4096
_EXIT_SECONDS = 0.2


def how_to_get(program: str, plugin_root: str) -> str | None:
    if program in _INSTALL:
        return f"`{_INSTALL[program]}` installs it"
    if os.path.isfile(readme := os.path.join(plugin_root, "README.md")):
        return f"`{readme}` may say how to install it"
    return None


class ServerProcess:
    """It shares a process group with a shell, which kills the group when its input ends.

    Only this process holds that pipe, so the kernel closes it however this process ends.
    """

    def __init__(self, settings: Settings) -> None:
        """Raises `FileNotFoundError` if the program is missing, and `Refused` if it cannot start otherwise."""
        if not os.path.isdir(settings.folder):
            raise Refused(f"its `workspaceFolder`, `{settings.folder}`, is no folder")
        watch = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]
        self._watcher = Popen(watch, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, cwd="/", env={}, process_group=0)
        try:
            self._process = Popen(
                settings.command,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=settings.folder,
                env=settings.env,
                process_group=self._watcher.pid,
            )
        except (OSError, ValueError) as error:
            self._watcher.communicate()
            if isinstance(error, FileNotFoundError):
                raise
            raise Refused(f"`{settings.command[0]}` cannot be run: {getattr(error, 'strerror', error)}") from error
        assert self._process.stdin and self._process.stdout
        self.input, self.output = self._process.stdin, self._process.stdout
        self._stderr = b""
        self._listening = background(self._keep_stderr)
        background(self._clean_up)

    def _keep_stderr(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            while chunk := os.read(stream.fileno(), _KEPT_STDERR):
                self._stderr = (self._stderr + chunk)[-_KEPT_STDERR:]

    def _clean_up(self) -> None:
        """What a dead server leaves running would keep its output open, and so hide its end."""
        self._process.wait()
        self._kill_group()

    def _kill_group(self) -> None:
        assert self._watcher.stdin
        self._watcher.stdin.close()
        self._watcher.wait()

    def end(self, grace_seconds: float = _EXIT_SECONDS) -> None:
        with suppress(TimeoutExpired):
            self._process.wait(grace_seconds)
        self._kill_group()
        self._process.kill()  # in case it has left the group
        self._process.wait()

    def ending(self) -> str:
        """How it ended, once it has."""
        return Finished(self._process.returncode, "", "", False).ending(0)

    def last_words(self) -> str:
        self._listening.join(_EXIT_SECONDS)
        return self._stderr.decode(errors="replace").strip().rpartition("\n")[2].strip()
