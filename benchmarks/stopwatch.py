"""Runs a batch of commands, read as JSON on stdin, and reports its wall time and peak memory.

This is a small process of its own for two reasons: a child's peak memory starts from its parent's, and the
harness's interpreter is busy serving the requests being timed.
"""

import json
import os
import signal
import sys
import time


def run(commands: list[list[str]], at_once: int, logs: str, time_limit: int) -> dict[str, object]:
    running: dict[int, int] = {}
    exit_codes = [0] * len(commands)
    peak = 0
    late = False

    def stop_all(signal_number: int, frame: object) -> None:
        nonlocal late
        late = True
        for pid in running:
            os.killpg(pid, signal.SIGKILL)

    def reap() -> None:
        nonlocal peak
        pid, status, usage = os.wait4(-1, 0)
        exit_codes[running.pop(pid)] = os.waitstatus_to_exitcode(status)
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))

    signal.signal(signal.SIGALRM, stop_all)
    signal.signal(signal.SIGINT, stop_all)
    signal.alarm(time_limit)
    start = time.perf_counter()
    for index, command in enumerate(commands):
        if len(running) == at_once:
            reap()
        if late:
            break
        files = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)] + [
            (os.POSIX_SPAWN_OPEN, descriptor, f"{logs}/{index}.{name}", os.O_WRONLY | os.O_CREAT, 0o600)
            for descriptor, name in ((1, "out"), (2, "err"))
        ]
        running[os.posix_spawnp(command[0], command, os.environ, file_actions=files, setsid=True)] = index
    while running:
        reap()
    return {"seconds": time.perf_counter() - start, "peak_bytes": peak, "exit_codes": exit_codes, "late": late}


if __name__ == "__main__":
    json.dump(run(**json.load(sys.stdin)), sys.stdout)
