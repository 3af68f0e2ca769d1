"""Rewrites `recording.json`. The script `record` runs this."""

import argparse
import json
import tempfile
from contextlib import closing
from pathlib import Path

from conformance.recording import version_of
from kit import Cli

from headless.machines import claude_machine
from headless.sdk_scripts import SCRIPTS, play

RECORDING = Path(__file__).with_name("recording.json")


def main() -> None:
    parser = argparse.ArgumentParser(prog="record", description="Rewrites recording.json.")
    parser.add_argument("program", type=Path, help="the `claude` program from npm")
    program = parser.parse_args().program.resolve()
    parts = [f'"version": {json.dumps(version_of(program))}']
    for name in SCRIPTS:
        with tempfile.TemporaryDirectory() as folder, closing(claude_machine(Cli(Path(folder)), program)) as machine:
            for level, messages in play(name, machine).items():
                lines = ",\n".join(f"  {json.dumps(message, sort_keys=True)}" for message in messages)
                parts.append(f'"{name} {level}": [\n{lines}\n]')
    RECORDING.write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    main()
