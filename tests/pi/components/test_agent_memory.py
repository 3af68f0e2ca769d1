"""What an agent keeps between its runs, in real pi."""

import re
from pathlib import Path

import pytest
from kit import Plugin
from kit.pi import Pi, call, install


@pytest.fixture(scope="module")
def pi(shared_cli):
    plugin = Plugin("team").agent("plain").agent("scribe", memory="project").agent("roamer", memory="user")
    install(shared_cli, plugin.agent("reader", memory="local", tools="Grep"))
    with Pi(shared_cli) as pi:
        yield pi


def run(pi, agent, *script):
    """The agent's last request."""
    return pi.prompt("go", call("Agent", subagent_type=agent, prompt="Work."), *script).requests[-2]


def index_of(pi, agent):
    return Path(re.search(r"Your memory is the folder (.+?), which", run(pi, agent).system)[1], "MEMORY.md")


def test_an_agent_finds_what_it_wrote_in_an_earlier_run(pi):
    run(pi, "scribe", call("write", path=str(index_of(pi, "scribe")), content="Tests need -n0."))
    assert "<memory>\nTests need -n0.\n</memory>" in run(pi, "scribe").system


def test_only_user_memory_is_shared_between_projects(pi):
    (other := pi.cli.root / "other").mkdir()
    with Pi(pi.cli, cwd=other) as there:
        assert [index_of(there, name) == index_of(pi, name) for name in ("roamer", "scribe")] == [True, False]


def test_an_agent_without_memory_is_told_of_none(pi):
    assert "MEMORY.md" not in run(pi, "plain").system


def test_an_agent_that_may_not_write_writes_only_its_memory(pi):
    index = index_of(pi, "reader")
    last = run(pi, "reader", call("write", path=str(index), content="Noted."), call("write", path="a", content="x"))
    assert last.said("tool")[1] == f"This agent has `write` only for its memory, in {index.parent}"
    assert index.read_text() == "Noted." and not (pi.cwd / "a").exists()


def test_long_notes_saved_on_windows_are_cut_at_200_lines(pi):
    index_of(pi, "roamer").write_text("".join(f"{n}\r\n" for n in range(300)), encoding="utf-8-sig", newline="")
    shown = "\n".join(map(str, range(200)))
    assert f"<memory>\n{shown}\n[MEMORY.md goes on; shorten it]\n</memory>" in run(pi, "roamer").system


def test_a_link_brings_no_other_file_into_the_prompt(pi):
    (secret := pi.cwd / ".env").write_text("hunter2")
    (index := index_of(pi, "scribe")).unlink(missing_ok=True)
    index.symlink_to(secret)
    system = run(pi, "scribe").system
    index.unlink()
    assert "hunter2" not in system
