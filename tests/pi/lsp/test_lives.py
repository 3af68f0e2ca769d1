"""How a server starts, fails and ends."""

import json
import os
import signal
from pathlib import Path

import pytest
from kit import Plugin
from kit.lsp import diagnostics, lsp, stdio_plugin, toy_plugin, write
from kit.pi import Pi, bash, call, eventually, install

LABEL = "`toy`'s language server `toy`"


def logged(folder, method):
    log = folder / "toy.log"
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [entry for entry in map(json.loads, lines) if entry.get("method") == method]


def status(pid):
    """The fields after a process's name: its state, its parent and so on. One that is gone reads as a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z"]


def all_end(pids):
    eventually(lambda: all(status(pid)[0] == "Z" for pid in pids))


def started(pi):
    """The server's processes, once it answers."""
    pi.prompt("Go.", write("a.toy", "fine\n"), lsp("hover", "a.toy", 1, 1))
    return logged(pi.cwd, "start")[-1]["pids"]


def later(pi):
    found = []
    eventually(lambda: found.extend(diagnostics(pi.tool(bash("true")))) or found)
    return found


def test_pygls_loads_with_the_first_matching_file_and_a_read_starts_no_server(cli):
    install(cli, toy_plugin(), Plugin("spy").hook("echo $PPID > child", "PostToolUse"))
    with Pi(cli) as pi:
        turn = pi.prompt("Go.", write("a.txt", "bad\n"))
        child = int((cli.cwd / "child").read_text())

        assert turn.first.tools["LSP"].endswith("It takes these files: .toy")
        assert not (cli.cwd / "toy.log").exists()
        assert "_asyncio" not in Path(f"/proc/{child}/maps").read_text()  # pygls loads it

        (cli.cwd / "a.toy").touch()
        pi.tool(call("read", path="a.toy"))

        eventually(lambda: "_asyncio" in Path(f"/proc/{child}/maps").read_text())
        assert not (cli.cwd / "toy.log").exists()


def test_a_server_that_is_turned_off_leaves_no_tool_and_no_process(cli):
    install(cli, toy_plugin())
    with Pi(cli) as pi:
        pids = started(pi)

        pi.prompt("/plugin disable toy:toy")
        turn = pi.prompt("Go.", write("a.toy", "bad\n"))

        all_end(pids)
        assert "LSP" not in turn.first.tools
        assert diagnostics(*turn.results) == []
        assert len(logged(cli.cwd, "start")) == 1


def test_the_fields_of_an_entry_reach_the_server(cli):
    plugin = toy_plugin(
        env={"TOY_HOME": "${CLAUDE_PLUGIN_ROOT}/home", "TOY_SUFFIX": " to ${user_config.key}"},
        initializationOptions={"project": "${CLAUDE_PROJECT_DIR}"},
        settings={"toy": {"level": 3}},
        workspaceFolder="src",
        transport="socket",
        maxRestarts="many",
    )
    key = {"type": "string", "title": "Key", "description": "d", "sensitive": True}
    install(cli, plugin.fields(userConfig={"key": key}))
    cli.ok("config", "toy", "key=open-sesame-42")
    (folder := cli.cwd / "src").mkdir()
    with Pi(cli) as pi:
        found = diagnostics(pi.tool(write("src/a.toy", "bad\n"))) or later(pi)

    (start,), (initialize,) = logged(folder, "start"), logged(folder, "initialize")
    assert found == ["src/a.toy:1:1: error: `bad` is bad to [sensitive option]"]
    assert start["env"]["TOY_HOME"] == f"{start['env']['CLAUDE_PLUGIN_ROOT']}/home"
    assert initialize["params"]["rootUri"] == folder.as_uri()
    assert initialize["params"]["initializationOptions"] == {"project": str(cli.cwd)}
    assert logged(folder, "workspace/didChangeConfiguration")[0]["params"] == {"settings": {"toy": {"level": 3}}}
    assert logged(folder, None)[0]["result"] == [3, {"toy": {"level": 3}}]
    assert logged(folder, "textDocument/didOpen")[0]["params"]["textDocument"]["languageId"] == "toy"
    assert logged(folder, "textDocument/didSave") and logged(folder, "shutdown") and logged(folder, "exit")
    assert pi.notices == [f"piplug: In {LABEL}, `maxRestarts` should be a number, 0 or more, so it is left out"]


def test_an_entry_can_keep_diagnostics_from_the_model_and_limit_a_request(cli):
    install(cli, toy_plugin(diagnostics=False, requestTimeout=200))
    with Pi(cli) as pi:
        turn = pi.prompt("Go.", write("a.toy", "bad\n"), lsp("findReferences", "a.toy", 1, 1))

    assert diagnostics(*turn.results) == []
    assert turn.results[1] == f"{LABEL} gave no result: it did not answer in 0.2 s"


def test_a_missing_server_is_named_once_and_the_next_one_serves(cli):
    missing = stdio_plugin("pyright", "pyright-langserver", {".py": "python", ".toy": "toy"})
    install(cli, missing, toy_plugin())
    problem = (
        "`pyright`'s language server `pyright` does not start: `pyright-langserver` is missing. "
        "`npm install -g pyright` installs it"
    )
    with Pi(cli) as pi:
        turn = pi.prompt("Go.", write("a.py", "x\n"), write("a.py", "y\n"), lsp("hover", "a.py", 1, 1))

        assert turn.results[2] == problem
        assert (diagnostics(pi.tool(write("a.toy", "bad\n"))) or later(pi)) == ["a.toy:1:1: error: `bad` is bad"]
        assert pi.notices == [f"piplug: {problem}"]


@pytest.mark.parametrize("manner", ["held", "late"])
def test_a_slow_server_lets_the_edit_go_and_reports_with_a_later_result(cli, manner):
    install(cli, toy_plugin(manner))
    with Pi(cli) as pi:
        assert diagnostics(*pi.prompt("Go.", write("a.toy", "bad one\n"), write("a.toy", "bad two\n")).results) == []

        (cli.cwd / "go").touch()

        assert later(pi) == ["a.toy:1:1: error: `bad two` is bad"]


def test_a_server_that_has_stopped_reading_does_not_block_a_large_write(cli):
    install(cli, toy_plugin("deaf", diagnostics=False, shutdownTimeout=1, requestTimeout=1))
    with Pi(cli) as pi:
        pi.tool(write("a.toy", "x\n"))
        eventually(lambda: logged(cli.cwd, "initialize"))

        results = pi.prompt("Go.", write("a.toy", "x" * 300_000), write("a.toy", "y" * 300_000)).results

    assert [result.split()[0] for result in results] == ["Successfully"] * 2
    all_end(logged(cli.cwd, "start")[0]["pids"])


def test_a_server_that_does_not_start_in_time_is_ended(cli):
    install(cli, toy_plugin("held", startupTimeout=500))
    problem = f"{LABEL} did not start: it did not answer in 0.5 s. `/plugin disable toy:toy` turns it off"
    with Pi(cli) as pi:
        turn = pi.prompt("Go.", write("a.toy", "bad\n"), lsp("hover", "a.toy", 1, 1), write("a.toy", "bad bad\n"))

        assert (turn.results[1], turn.notices) == (problem, [f"piplug: {problem}"])
        (start,) = logged(cli.cwd, "start")
        all_end(start["pids"])


@pytest.mark.parametrize(
    ("fields", "starts", "then"),
    [
        ({"maxRestarts": 1}, 2, "It starts again when a file needs it"),
        ({"restartOnCrash": False}, 1, "`/reload` starts it again"),
    ],
)
def test_a_crashing_server_is_named_once_and_restarted_as_its_entry_says(cli, fields, starts, then):
    install(cli, toy_plugin(**fields))
    with Pi(cli) as pi:
        pi.tool(write("a.toy", "crash\n"))
        eventually(lambda: pi.tool(lsp("hover", "a.toy", 1, 1)).endswith("`/reload` starts it again"))
        pi.tool(write("a.toy", "fine\n"))

    assert len(logged(cli.cwd, "start")) == starts
    assert pi.notices == [f"piplug: {LABEL} exited with status 1: toy: that was too much. {then}"]


@pytest.mark.parametrize("ending", ["quit", "pi is killed", "its child is killed"])
def test_no_server_outlives_pi(cli, ending):
    install(cli, toy_plugin("stubborn", shutdownTimeout=50))
    with Pi(cli) as pi:
        pids = started(pi)
        assert [status(pid)[0] != "Z" for pid in pids] == [True, True]
        if ending != "quit":
            os.kill(pi.process.pid if ending == "pi is killed" else int(status(pids[0])[1]), signal.SIGKILL)
            all_end(pids)

    all_end(pids)


def test_a_server_whose_command_would_show_a_secret_or_that_takes_no_files_adds_no_tool(cli):
    key = {"type": "string", "title": "Key", "description": "d", "sensitive": True}
    exposing = toy_plugin("${user_config.key}").fields(userConfig={"key": key})
    install(cli, exposing, toy_plugin(name="idle", extensionToLanguage=[".toy"]))
    with Pi(cli) as pi:
        turn = pi.prompt("Go.", write("a.toy", "bad\n"))

    assert "LSP" not in turn.first.tools
    assert not (cli.cwd / "toy.log").exists()
    assert "sensitive option in arguments or an address (`toy`)" in cli.ok("show", "toy").stdout
    assert "LSP server (`toy`): it names no file ending" in cli.ok("show", "idle").stdout
