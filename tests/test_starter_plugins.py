"""The starter marketplace, and the guardrails hook run as a process. The commands here are only text given to it."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

STARTER = Path(__file__).parent.parent / "marketplaces" / "starter"
GUARDRAILS = STARTER / "plugins" / "guardrails"
HOME = "/home/dev"
PROJECT = "/home/dev/code/app"

BLOCKED = {
    "the whole file system": [
        "rm -rf /",
        "rm -r -f /*",
        "/bin/rm --recursive --force --no-preserve-root //",
        "\\rm / -Rf",
        "sudo -u root env A=1 nice -n 5 timeout 10 rm -rf /",
        "bash -lc 'sudo sh -c \"rm -rf /\"'",
        "eval 'rm -rf /'",
        "make && rm -rf / || true",
        "ls # list\nrm -rf \\\n  /",
        'echo "$(rm -rf /)"',
        "echo `rm -rf /`",
        "diff <(rm -rf /) x",
        "echo 'rm -rf /' |\n  sudo bash",
        "echo / | xargs rm -rf",
        "bash <<'END'\nrm -rf /\nEND",
        "cat <<END | sh\nrm -rf /\nEND",
        "cat <<END\n$(rm -rf /)\nEND",
        "cat <<'END'\nit's text\nEND\nrm -rf /",
        "echo $((1 << 2))\nrm -rf /",
        "if true; then rm -rf / 2>/dev/null; fi",
        "case $1 in a) rm -rf /;; esac",
        'dir=""; rm -rf "$dir"/*',
        "cd / && rm -rf *",
        "find / -type f -delete",
    ],
    "the home folder": [
        "rm -rf ~",
        'rm -rf "$HOME"',
        "rm -rf ${HOME}/*",
        "cd; rm -rf .",
        "d=~; rm -rf $d",
        "rm -r /home",
    ],
    "the project": [
        "rm -rf .",
        "rm -rf ./*",
        "rm -rf ..",
        "rm -rf build ../app/",
        "rm -rf .git",
        'rm -rf "$(pwd)"',
        "(cd build); rm -rf *",
        "find . -mindepth 1 -exec rm -rf {} +",
    ],
    "system folder": ["rm -rf /etc", "sudo rm -rf /usr/lib/", "rm -rf /var/*"],
    "personal folder": ["rm -rf ~/.ssh"],
    "owner or mode": ["chmod -R 777 /", "sudo chown -R dev /usr"],
    "force-pushes": [
        "git push --force origin main",
        "git push origin master -uf",
        "git push origin +HEAD:refs/heads/main",
        "git -C ../other push --force-with-lease origin main",
        "git switch main && git push -f",
    ],
    "on the remote": ["git push origin :main", "git push --delete origin main", "git push --mirror"],
    "uncommitted work": ["git reset --hard", "git -c a=b reset HEAD~1 --hard", "git checkout -- .", "git restore ."],
    "untracked files": ["git clean -fdx", "git clean --force -d .", "git clean -fdx -e .env"],
    "every stash": ["git stash clear"],
    "overwrites the disk": [
        "mkfs.ext4 /dev/sda1",
        "sudo dd if=/dev/zero of=/dev/nvme0n1 bs=1M",
        "cat image.iso >/dev/sdb",
        "wipefs -a /dev/vda",
    ],
    "fork bomb": [":(){ :|:& };:", "bomb() {\n  bomb | bomb &\n}\nbomb"],
    "whole database": [
        'psql -c "DROP DATABASE app"',
        "mysql --execute='select 1; drop database app'",
        "echo 'DROP SCHEMA public CASCADE' | psql app",
        "psql <<SQL\n-- don't keep it\nDROP DATABASE app;\nSQL",
        "docker compose exec db psql -c 'DROP DATABASE app'",
        "mongosh --eval 'db.dropDatabase()'",
        "dropdb app",
        "redis-cli FLUSHALL",
    ],
    "scheduled job": ["crontab -r"],
}

ALLOWED = [
    "",
    "rm -rf build node_modules ./dist/* *.egg-info",
    "rm -rf /tmp/scratch ~/.cache/pip /var/lib/apt/lists/* .git/rebase-merge",
    "rm -f *",
    "rm -rf '~' '$HOME' \"*\" ''",
    'rm -rf "$out" "$out"/* "$(mktemp -d)"',
    "cd build && rm -rf *",
    "(cd build && rm -rf ./*)",
    'cd "$out" && rm -rf *',
    "env -C build sh -c 'rm -rf *'",
    'HOME=$(mktemp -d); rm -rf "$HOME"',
    'd=.; for d in a b; do rm -rf "$d"; done',
    "find . -name '*.pyc' -delete",
    "find build -delete",
    "find . -type d -empty -delete",
    "chmod -R u+w .",
    'echo "rm -rf /"',
    "echo rm -rf / > notes.txt",
    "echo '$(rm -rf /)' \"\\$(rm -rf /)\"",
    "ls # ; rm -rf /",
    "args=(rm -rf /)",
    "grep -r 'git reset --hard' docs | head",
    'git commit -m "Stop running rm -rf / and git push --force origin main"',
    "git commit -m \"$(cat <<'END'\nDon't run this :)\n\nrm -rf /\n`git reset --hard`\nEND\n)\"",
    "cat > notes.md <<END\nrm -rf /\nDROP DATABASE app;\n:(){ :|:& };:\nEND",
    "cat <<-'END'\n\t$(rm -rf /)\n\tEND",
    "bash log.sh <<< 'rm -rf /'",
    "echo ':(){ :|:& };:'",
    "up() { tr a-z A-Z; }; up | up",
    "git push origin main",
    "git push --force-with-lease origin feature/main",
    "git push -f origin main:preview",
    "git push --force --dry-run origin main",
    "git reset --soft HEAD~1",
    "git clean -ndx",
    "git clean -fdx build",
    "git restore --staged .",
    "git checkout -- src/app.py",
    'git checkout "$branch"',
    'cd "$repo" && git checkout main',
    "dd if=/dev/sda of=backup.img 2>/dev/null",
    "dd if=/dev/zero of=/dev/null count=1",
    "mkfs.ext4 disk.img",
    "wipefs /dev/sda",
    "psql -c \"select * from log where query = '; DROP DATABASE app'\"",
    "redis-cli get drop",
    "command -v dropdb",
    "echo 'unclosed \" $( ` ${",
    "echo $( ( <",
]


def run_hook(stdin: str, plugin: Path = GUARDRAILS) -> subprocess.CompletedProcess[str]:
    [group] = json.loads((plugin / "hooks" / "hooks.json").read_text())["hooks"]["PreToolUse"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    env = {"PATH": path, "HOME": HOME, "CLAUDE_PROJECT_DIR": PROJECT, "CLAUDE_PLUGIN_ROOT": str(plugin)}
    hook = ["sh", "-c", group["hooks"][0]["command"]]
    return subprocess.run(hook, input=stdin, env=env, capture_output=True, text=True, timeout=30)


def bash_call(command: str, cwd: str | Path = PROJECT) -> str:
    return json.dumps({"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(cwd)})


@pytest.mark.parametrize(("command", "reason"), [(text, why) for why, texts in BLOCKED.items() for text in texts])
def test_blocks_with_a_reason_and_a_safer_way(command: str, reason: str) -> None:
    result = run_hook(bash_call(command))
    assert result.returncode == 2
    assert reason in result.stderr.splitlines()[0]
    assert "\nSafer: " in result.stderr


@pytest.mark.parametrize("command", ALLOWED)
def test_allows_in_silence(command: str) -> None:
    result = run_hook(bash_call(command))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(("branch", "status"), [("main", 2), ("feature", 0)])
@pytest.mark.parametrize("cwd", ["repo/src", "linked"])
def test_a_bare_force_push_is_judged_by_the_current_branch(tmp_path: Path, cwd: str, branch: str, status: int) -> None:
    for folder in ("repo/.git", "repo/src", "linked"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "repo/.git/HEAD").write_text(f"ref: refs/heads/{branch}\n")
    (tmp_path / "linked/.git").write_text("gitdir: ../repo/.git\n")
    assert run_hook(bash_call("git push --force", tmp_path / cwd)).returncode == status


def test_other_tools_pass() -> None:
    assert run_hook(json.dumps({"tool_name": "Write", "tool_input": {"command": "rm -rf /"}})).returncode == 0


@pytest.mark.parametrize("stdin", ["", "[]", '{"tool_name": "Bash"}', bash_call("echo " + "$(" * 2000)], ids=range(4))
def test_an_unreadable_call_is_reported_without_blocking(stdin: str) -> None:
    result = run_hook(stdin)
    assert result.returncode == 1
    assert result.stderr.startswith("guardrails could not check")


def test_runs_from_a_path_with_spaces_and_writes_nothing_there(tmp_path: Path) -> None:
    plugin = Path(shutil.copytree(GUARDRAILS, tmp_path / "my plugins", ignore=shutil.ignore_patterns("__pycache__")))
    before = set(plugin.rglob("*"))
    assert run_hook(bash_call("git reset --hard"), plugin).stderr == (
        "guardrails blocked this command: `git reset --hard` throws away uncommitted work for good.\n"
        "Safer: `git stash -u` sets it aside, and `git reset --keep COMMIT` moves the branch without "
        "losing it.\n"
        "If it is really what the user wants, ask them to run it themselves. Do not reword it to get it "
        "through.\n"
    )
    assert set(plugin.rglob("*")) == before


def test_the_hook_is_python_3_9_syntax() -> None:
    for file in GUARDRAILS.rglob("*.py"):
        ast.parse(file.read_text(), feature_version=(3, 9))


def test_the_catalog_agrees_with_the_manifests() -> None:
    entries = json.loads((STARTER / ".claude-plugin/marketplace.json").read_text())["plugins"]
    assert {STARTER / entry["source"] for entry in entries} == set((STARTER / "plugins").iterdir())
    for entry in entries:
        package = STARTER / entry["source"] / "package.json"
        file = package if package.exists() else package.with_name(".claude-plugin") / "plugin.json"
        manifest = json.loads(file.read_text())
        assert (manifest["name"], manifest["description"]) == (entry["name"], entry["description"])


@pytest.mark.parametrize("name", ["git-workflow", "second-look"])
def test_the_markdown_plugins_run_nothing(name: str) -> None:
    for file in (STARTER / "plugins" / name).rglob("*"):
        if file.is_file() and file.name != "plugin.json":
            assert file.suffix == ".md" and not file.stat().st_mode & 0o111
            _, frontmatter, body = file.read_text().split("---\n", 2)
            fields = yaml.safe_load(frontmatter)
            assert fields["description"] and "hooks" not in fields
            assert "!`" not in body and "```!" not in body
