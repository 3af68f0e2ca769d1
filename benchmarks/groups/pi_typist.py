"""Types lines into a running pi, and prints the seconds until its menu has a command.

Usage: pi_typist.py COMMAND LINES_AS_JSON PI... With an empty COMMAND it only types.
"""

import json
import subprocess
import sys
import time

IDLE_SECONDS = 1  # Nobody types a command in pi's first second.
PATIENCE_SECONDS = 20


def main(wanted: str, lines: list[str], command: list[str]) -> None:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as pi:

        def ask(kind: str, **fields: str) -> dict:
            print(json.dumps({"type": kind, **fields}), file=pi.stdin)
            for line in pi.stdout:
                event = json.loads(line)
                if event["type"] == "response":
                    return event
                print(line, file=sys.stderr)
            sys.exit("pi exited")

        def is_offered() -> bool:
            return any(row["name"] == wanted for row in ask("get_commands")["data"]["commands"])

        if is_offered():
            sys.exit(f"/{wanted} was there from the start")
        time.sleep(IDLE_SECONDS)
        start = time.perf_counter()
        for line in lines:
            ask("prompt", message=line)
        while wanted and not is_offered():
            if time.perf_counter() > start + PATIENCE_SECONDS:
                sys.exit(f"/{wanted} never came")
            time.sleep(0.002)
        print(time.perf_counter() - start)
        pi.stdin.close()
        pi.stdout.read()


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:])
