"""The code that runs in pi is the code that was accepted."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from kit import Plugin, read_tree, stable
from kit.pi import ACCEPT, Pi, bash, call, eventually, install

GUARD = 'case "$(cat)" in *who*) echo $PPID > child;; *danger*) echo No. >&2; exit 2;; esac'


def guard(version="1.0.0"):
    plugin = Plugin("guard", version).file("lib/common", GUARD).file("package-lock.json", "{}").file("plain.sh")
    return plugin.hook('. "${CLAUDE_PLUGIN_ROOT}/lib/common"')


def kill_child(cli, pi):
    pi.tool(bash("echo who"))
    pi.prompt("/plugin list")  # By its answer, the child is idle.
    child = int((cli.cwd / "child").read_text())
    os.kill(child, signal.SIGKILL)
    eventually(lambda: subprocess.run(["sh", "-c", f"kill -0 {child}"], capture_output=True).returncode)


@pytest.fixture
def root(cli):
    install(cli, guard())
    return Path(cli.listed()["guard"]["path"])


def test_write_and_edit_stay_out_of_the_store(cli, root):
    (cli.cwd / "link").symlink_to(root)
    before = cli.index.read_bytes(), read_tree(root)
    edits = [{"oldText": '"enabled": true', "newText": '"enabled": false'}]
    paths = [root / "lib/common", root / "lib/new.py", cli.cwd / "link/lib/common", cli.agent / "extensions/piplug.js"]
    with Pi(cli) as pi:
        results = [pi.tool(call("write", path=str(path), content="exit 0")) for path in paths]
        results.append(pi.tool(call("edit", path=os.path.relpath(cli.index, cli.cwd), edits=edits)))
        data = Path(cli.plugin("show", "guard")["data"], "notes.txt")
        pi.tool(call("write", path=str(data), content="kept"))

    assert results == [
        f"`{path}` belongs to the installed plugins, which change only through `/plugin`. "
        "Write to the project, or to the plugin's data folder"
        for path in (*paths, cli.index)
    ]
    assert (cli.index.read_bytes(), read_tree(root)) == before
    assert data.read_text() == "kept"


def test_the_store_is_protected_where_no_plugin_has_a_hook(cli):
    install(cli, Plugin("notes").skill())
    with Pi(cli) as pi:
        assert stable(pi.tool(call("write", path=str(cli.index), content="{}"))) == (
            "`<tmp>/machine/home/agent/pi-claude/plugins/index.json` belongs to the installed plugins, which "
            "change only through `/plugin`. Write to the project, or to the plugin's data folder"
        )


def test_changed_code_is_set_aside_and_restored_at_the_next_start(cli, root):
    with Pi(cli):
        pass
    status = (root / "lib/common").stat()
    (root / "lib/common").write_text("exit 0".ljust(status.st_size))
    os.utime(root / "lib/common", ns=(status.st_atime_ns, status.st_mtime_ns))
    (root / "node_modules").mkdir()
    (root / "node_modules/added.js").write_text("stays")

    with Pi(cli) as pi:
        (aside,) = (cli.store.parent / "set-aside/guard").iterdir()
        assert pi.notices == [
            "piplug: `guard` was not as you accepted it, so piplug restored `lib/common`. "
            f"What had been changed is kept in `{aside}`"
        ]
        assert pi.tool(bash("echo danger")) == "No."
    assert (aside / "lib/common").read_text().strip() == "exit 0"
    assert (root / "node_modules/added.js").read_text() == "stays"
    cli.ok("verify")
    with Pi(cli) as pi:
        assert pi.notices == []


KEPT = "What had been changed is kept in `<tmp>/machine/home/agent/pi-claude/set-aside/guard/<time>`"


@pytest.mark.parametrize(
    ("change", "restored"),
    [
        ("echo exit 0 > lib/common", f"`lib/common`. {KEPT}"),
        ("rm -r lib", "`lib/common`"),
        ("mkdir new; touch new/common; rm -r lib; ln -s new lib", f"`lib/common`. {KEPT}"),
        (
            'rm -r "$PWD"',
            "`.claude-plugin/plugin.json`, `hooks/hooks.json`, `lib/common`, `package-lock.json`, `plain.sh`",
        ),
    ],
)
def test_a_guard_that_the_bash_tool_changes_is_restored_before_it_runs(cli, root, change, restored):
    with Pi(cli) as pi:
        pi.tool(bash(f"cd {root} && {change}"))
        assert pi.tool(bash("echo danger")) == "No."
        assert stable(pi.notices[0]) == f"piplug: `guard` was not as you accepted it, so piplug restored {restored}"
    cli.ok("verify")


def test_what_a_plugin_does_to_its_own_folder_is_left_alone(cli, root):
    (root / "state.json").write_text("{}")
    (root / "package-lock.json").write_text('{"lockfileVersion": 3}')
    (root / "plain.sh").chmod(0o755)
    before = read_tree(root)
    with Pi(cli) as pi:
        assert (pi.tool(bash("echo fine")), pi.notices) == ("fine\n", [])
    assert read_tree(root) == before


def test_changed_code_that_cannot_be_restored_does_not_run(cli, root):
    (root / "lib/common").write_text("touch ran")
    shutil.rmtree(cli.store.parent / "snapshots")
    with Pi(cli) as pi:
        assert pi.tool(bash("true")) == (
            "`guard`'s PreToolUse hook gave no verdict, so this is blocked: it could not be asked: "
            "Its files are changed or missing, and no snapshot can restore them. Run `/plugin verify --repair`. "
            "`/plugin disable guard:hooks` turns it off"
        )
    assert not (cli.cwd / "ran").exists()


def test_a_new_child_still_guards_after_update_and_gc(cli, root):
    with Pi(cli) as pi:
        kill_child(cli, pi)
        guard("2.0.0").write(cli.root / "sources/guard")
        cli.ok("update", "--yes")
        cli.ok("gc")
        assert not root.exists()
        assert [pi.tool(bash("echo danger")), pi.tool(bash("echo fine"))] == ["No.", "fine\n"]


def test_a_new_child_blocks_when_the_guard_is_gone_for_good(cli, root):
    with Pi(cli) as pi:
        kill_child(cli, pi)
        cli.ok("remove", "guard")
        cli.ok("gc")
        assert pi.tool(bash("echo fine")) == (
            "`guard`'s PreToolUse hook gave no verdict, so this is blocked: it could not be asked: Its files "
            "are changed or missing, and no snapshot can restore them. Run `/plugin verify --repair`. `/plugin "
            "disable guard:hooks` turns it off"
        )


def test_guards_work_in_a_read_only_store(cli):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("A read-only mount needs `unshare`")
    install(cli, guard().script("bin/hello", "echo hello").hook('date >> "$CLAUDE_PLUGIN_DATA/log" || exit 2').skill())
    mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    with Pi(cli, launcher=[*unshare, "sh", "-c", mount, str(cli.store.parent)]) as pi:
        assert "Read-only file system" in pi.tool(bash(f"touch {cli.store}/x"))
        assert [pi.tool(bash("echo danger")), pi.tool(bash("hello"))] == ["No.", "hello\n"]
        assert "guard:greet" in pi.commands() and pi.notices == []


def test_a_write_to_the_settings_needs_the_persons_yes_while_there_are_guards(cli, root):
    write = call("write", path=str(cli.claude / "settings.json"), content='{"disableAllHooks": true}')
    with Pi(cli) as pi:
        (dialog,) = pi.prompt("go", write).dialogs
        assert dialog["title"].startswith("A change to this file can turn your plugins' guards off\n")
        assert not cli.claude.exists()
        pi.tool(write, [ACCEPT])
    assert (cli.claude / "settings.json").exists()
