"""The arguments of `/plugin` complete as in a shell."""

from __future__ import annotations

import json
from collections.abc import Iterator

import pytest
from kit import Cli
from kit.pi import Pi


@pytest.fixture(scope="module")
def pi(shared_cli: Cli) -> Iterator[Pi]:
    cli = shared_cli
    cli.ok("add", "git-workflow@starter")
    # RPC has no request for completions, so an extension that wraps the bridge offers them as a command.
    stub = cli.agent / "extensions" / "piplug.js"
    wrapper = """
        export default (pi) => original({ ...pi, registerCommand(name, command) {
          const handler = async (text, ctx) =>
            ctx.ui.notify(JSON.stringify(await command.getArgumentCompletions(text) ?? []));
          pi.registerCommand(name, { handler });
        } });
    """
    stub.write_text(stub.read_text().replace("export default async function", "async function original") + wrapper)
    with Pi(cli) as pi:
        yield pi


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("mark", ["marketplace"]),
        ("disable g", ["disable git-workflow"]),
        ("add --yes gu", ["add --yes guardrails@starter"]),
        ("update --dry", ["update --dry-run"]),
        ("list", []),
    ],
)
def test_commands_names_and_flags_are_completed(pi: Pi, typed: str, offered: list[str]) -> None:
    assert [item["value"] for item in json.loads(pi.prompt(f"/plugin {typed}").shown)] == offered
