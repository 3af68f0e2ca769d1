"""A person's own checkout, through the `git` program, so that their settings and signing key apply."""

import os

from piplug.errors import PiplugError
from piplug.git.program import environment
from piplug.util import processes, text


class Checkout:
    """Paths are relative to `folder`, which may lie anywhere in the checkout."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def _run(self, *arguments: str) -> processes.Output:
        # Without optional locks, `git status` writes nothing.
        command = ["git", "--no-optional-locks", "--literal-pathspecs", *arguments]
        # Signing may ask for a passphrase at the terminal.
        git = processes.start(command, self.folder, environment(), keep_terminal=True)
        return processes.finish(git, seconds=300, limit=1 << 20)

    def _output(self, *arguments: str) -> str:
        answer = self._run(*arguments)
        if answer.code != 0:
            reason = text.shorten(answer.stderr.decode(errors="replace"), 400) or "it was stopped"
            raise PiplugError("bad-repository", f"`git {arguments[0]}` failed: {reason}", "Mend that, and try again")
        return os.fsdecode(answer.stdout)

    def top(self) -> str:
        return self._output("rev-parse", "--show-toplevel").removesuffix("\n")

    def object_id(self, revision: str) -> str | None:
        answer = self._run("rev-parse", "--quiet", "--verify", revision)
        return answer.stdout.decode().strip() if answer.code == 0 else None

    def uncommitted(self, *paths: str) -> list[str]:
        """The changed and untracked files among `paths`, from the top of the checkout."""
        status = self._output("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *paths)
        return [line[3:] for line in status.split("\0") if line]

    def tags(self) -> list[str]:
        return self._output("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").splitlines()

    def create_tag(self, name: str, commit: str, message: str) -> None:
        self._output("tag", "--annotate", f"--message={message}", "--", name, commit)
