"""The walk in docs/authors.md, as its reader types it."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from kit import Cli, Marketplace
from kit.pi import Pi, bash

PAGE = (Path(__file__).parent.parent / "docs/authors.md").read_text()
REFUSAL = "Do not skip the checks with --no-verify; fix what they report."


def follow(cli: Cli, block: str) -> str:
    """Types each line at a terminal, and says yes to a question. Returns what piplug printed."""
    screen = ""
    for program, *arguments in map(shlex.split, block.splitlines()):
        if program == "cd":
            cli.cwd /= arguments[0]
        elif program == "piplug":
            result = cli.terminal(*arguments, answers=["y"] if arguments[0] in ("link", "add") else [])
            assert result.exit_code == 0, result.output
            screen += result.output
        else:
            subprocess.run([program, *arguments], cwd=cli.cwd, env=cli.env, check=True, capture_output=True)
    return screen


def test_the_page_leads_from_init_to_an_install_on_another_machine(cli: Cli) -> None:
    start, test, release, install = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    cli.git_config("user", name="Tester", email="tester@example.test")
    cli.git_config(f'url "{cli.host.root}/"', pushInsteadOf="https://github.com/")
    cli.host.repo("acme/careful").git("config", "receive.denyCurrentBranch", "updateInstead")

    follow(cli, start)
    assert REFUSAL in follow(cli, test)
    assert "0 errors, 0 warnings, 0 notes" in follow(cli, release)
    follow(other := cli.another(), install)
    with Pi(other) as pi:
        assert pi.tool(bash("echo --no-verify")) == REFUSAL

    assert cli.another("direct").plugin("add", "acme/careful", "--yes")["ref"] == "careful--v0.1.0"
    (entry,) = map(json.loads, re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))
    (subscriber := cli.another("subscriber")).subscribe(Marketplace("shop").entry(**entry))
    assert subscriber.plugin("add", "careful@shop", "--yes")["ref"] == "careful--v0.1.0"
