"""The `piplug` command."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # A command is short and makes little garbage, and its threads mostly wait for the network.
    gc.set_threshold(100_000)
    sys.setswitchinterval(0.001)
    try:
        from piplug.cli.console import Terminal
        from piplug.cli.run import run

        code = run(sys.argv[1:], Terminal())
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        code = 141
    except OSError as error:
        code = 1
        with suppress(OSError):
            print(f"error: Cannot write the output: {error.strerror}", file=sys.stderr)
    with suppress(OSError):
        sys.stderr.flush()
    # Everything is closed and synced by now; tearing the interpreter down would only add time.
    os._exit(code)


if __name__ == "__main__":
    main()
