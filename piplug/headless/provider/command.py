"""`/claude` in pi."""

from piplug.errors import PiplugError
from piplug.headless.provider.pool import Pool
from piplug.headless.provider.program import find_program
from piplug.util import text


def run(typed: str, pool: Pool, models: list[str], cwd: str) -> str:
    match typed.split():
        case [] | ["status"]:
            lines = _status(pool, cwd)
        case ["models"]:
            lines = [f"claude/{model}" for model in models]
        case ["clear"]:
            lines = [f"Closed {text.count(pool.clear(), 'process', 'processes')}"]
        case _:
            raise PiplugError("usage", f"`/claude` has no `{typed.strip()}`", "Use `status`, `models` or `clear`")
    return "\n".join(map(text.visible, lines))


def _status(pool: Pool, cwd: str) -> list[str]:
    find_program.cache_clear()  # Claude Code updates itself.
    program = find_program(cwd)
    processes = [
        f"Process {one.process.pid}: {one.setup.model}, {text.count(one.answers, 'answer')}" for one in pool.running()
    ]
    about = [f"Claude Code {program.version}: {program.path}", f"Login: {program.login()}"]
    return about + (processes or ["No process is running"])
