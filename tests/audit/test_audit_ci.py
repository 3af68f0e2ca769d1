"""The GitHub Action, the example workflows and the pre-commit hook."""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml
from auditing import REPOSITORY, ROOT, pinned, program, shop
from kit import Cli, GitHost, Marketplace, Plugin, Proxy, Repo, Tree
from kit.cli import PIPLUG
from kit.server import basic

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
WORKFLOW = yaml.safe_load((REPOSITORY / "docs/audit-workflow.yml").read_text())
BUMP_WORKFLOW = (REPOSITORY / "docs/bump-workflow.yml").read_text()


def run_action(cli: Cli, **given: str) -> subprocess.CompletedProcess[bytes]:
    runner = Tree().link("piplug/bin/piplug", PIPLUG).write(cli.root / "runner")
    inputs = {f"${{{{ inputs.{name} }}}}": row["default"] for name, row in ACTION["inputs"].items()}
    inputs |= {f"${{{{ github.event.pull_request.{side}.sha }}}}": "" for side in ("base", "head")}
    step = ACTION["runs"]["steps"][-1]
    variables = {name: inputs[value] for name, value in step["env"].items()} | {
        **given,
        "RUNNER_TEMP": str(runner),
        "GITHUB_OUTPUT": f"{runner}/output",
        "GITHUB_STEP_SUMMARY": f"{runner}/summary",
    }

    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], cwd=cli.cwd, env=cli.env | variables, capture_output=True
    )


def test_actionlint_accepts_the_example_workflows_with_the_action(tmp_path: Path) -> None:
    workflow = (REPOSITORY / "docs/audit-workflow.yml").read_text().replace("OWNER/piplug@COMMIT", "./")
    repo = Repo(tmp_path / "repo")
    files = Tree().file("action.yml", (REPOSITORY / "action.yml").read_text())
    files.file(".github/workflows/audit.yml", workflow).write(repo.path)
    Tree().file(".github/workflows/bump.yml", BUMP_WORKFLOW).write(repo.path)

    linted = subprocess.run([program("actionlint")], cwd=repo.path, capture_output=True, text=True)

    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_action_fetches_the_base_and_reports_on_a_failing_change(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Marketplace("shop", Plugin("same")))
    base = repo.head
    repo.commit(Marketplace("shop", Plugin("same"), Plugin("alpha").hook(f'"{ROOT}/absent"')))
    subprocess.run(["git", "clone", "--quiet", "--depth=1", repo.url, cli.cwd], env=cli.env, check=True)
    runner = cli.root / "runner"

    done = run_action(cli, BASE=base)

    assert done.returncode == 1
    assert f"1 unchanged since {base[:7]}; 1 error" in (runner / "summary").read_text()
    outputs = dict(line.split("=", 1) for line in (runner / "output").read_text().splitlines())
    assert {row["value"] for row in ACTION["outputs"].values()} == {
        f"${{{{ steps.audit.outputs.{name} }}}}" for name, path in outputs.items() if Path(path).stat().st_size
    }


def merge(repo: Repo, content: Marketplace, first: str, second: str) -> str:
    """Make `main` a merge of two commits."""
    tree = f"{repo.commit(content)}^{{tree}}"
    repo.branch("main", repo.git("commit-tree", "-m", f"Merge\n\nparent {first}", "-p", first, "-p", second, tree))
    return repo.head


def moved_base(cli: Cli, host: GitHost) -> dict[str, str]:
    """Checks out a merge, as GitHub does. The request adds `mine`; the branch has since gained a broken plugin."""
    broken = Plugin("theirs").hook(f'"{ROOT}/absent"')
    repo = host.publish(Marketplace("shop", Plugin("same")))
    base = repo.head
    head = repo.commit(Marketplace("shop", Plugin("same"), Plugin("mine")))
    repo.branch("main", base)
    moved = repo.commit(Marketplace("shop", Plugin("same"), broken))
    merge(repo, Marketplace("shop", Plugin("same"), broken, Plugin("mine")), moved, head)
    subprocess.run(["git", "clone", "--quiet", "--depth=1", repo.url, cli.cwd], env=cli.env, check=True)
    return {"BASE": base, "REQUEST_BASE": base, "REQUEST_HEAD": head}


def changed(cli: Cli) -> list[str]:
    (report,) = (cli.root / "runner").glob("piplug-audit.*/audit.json")
    return sorted(change["name"] for change in json.loads(report.read_text())["changes"])


def test_a_request_is_not_blamed_for_what_its_base_gained_since(cli: Cli, host: GitHost) -> None:
    assert run_action(cli, **moved_base(cli, host)).returncode == 0
    assert changed(cli) == ["mine"]


def test_a_base_that_the_workflow_chose_is_kept(cli: Cli, host: GitHost) -> None:
    assert run_action(cli, **moved_base(cli, host) | {"REQUEST_BASE": "0" * 40}).returncode == 1
    assert changed(cli) == ["mine", "theirs"]


def test_a_merge_that_is_the_requests_own_head_cannot_choose_the_base(cli: Cli, host: GitHost) -> None:
    event = moved_base(cli, host)
    own = subprocess.run(["git", "rev-parse", "HEAD"], cwd=cli.cwd, capture_output=True, text=True, check=True)

    assert run_action(cli, **event | {"REQUEST_HEAD": own.stdout.strip()}).returncode == 1
    assert changed(cli) == ["mine", "theirs"]


def test_the_actions_token_reads_a_private_entry(cli: Cli, tmp_path: Path, serve: Callable, authority) -> None:
    github = serve(GitHost(tmp_path / "github", tls=authority.context, authorization=basic("x-access-token:dummy")))
    private = github.publish(Plugin("private"))
    Marketplace("shop").entry("private", pinned("private", private.head)).write(cli.cwd)
    (cli.home / ".gitconfig").unlink()
    cli.env |= serve(Proxy({"github.com": github})).env | {"SSL_CERT_FILE": str(authority.file)}

    assert run_action(cli, BASE="").returncode == 1
    assert run_action(cli, BASE="", PLUGINS_TOKEN="dummy").returncode == 0


def test_the_example_workflow_has_what_a_private_repository_needs() -> None:
    jobs = WORKFLOW["jobs"]
    steps = [step for job in jobs.values() for step in job["steps"]]

    assert jobs["everything"]["permissions"] == {"actions": "read", "contents": "read", "security-events": "write"}
    assert [step["with"]["token"] for step in steps if step.get("id") == "audit"] == 2 * [
        "${{ secrets.PLUGINS_TOKEN }}"
    ]


def test_no_step_uses_an_action_that_needs_node_20() -> None:
    first_on_node_24 = {
        "actions/cache": 5,
        "actions/checkout": 5,
        "actions/setup-python": 6,
        "actions/upload-artifact": 6,
        "github/codeql-action/upload-sarif": 4,
    }
    steps = [step for job in (ACTION["runs"], *WORKFLOW["jobs"].values()) for step in job["steps"]]
    used = [step["uses"].split("@v") for step in steps if "@v" in step.get("uses", "")]

    assert {name for name, _ in used} == set(first_on_node_24)
    assert [name for name, major in used if int(major) < first_on_node_24[name]] == []


def test_the_action_refuses_a_folder_that_poses_as_a_repository(cli: Cli) -> None:
    repo = Repo(cli.root / "decoy")
    base = repo.commit(Marketplace("shop"))
    repo.git("clone", "--quiet", "--bare", ".", str(cli.cwd / "market"))
    Marketplace("shop").entry("alpha", "./absent").write(cli.root / "real")
    shutil.copytree(cli.root / "real", cli.cwd / "market", dirs_exist_ok=True)

    done = run_action(cli, BASE=base, TARGET="market")

    assert done.returncode == 128
    assert b"bare repository" in done.stderr


def test_the_pre_commit_hook_audits_the_working_files(cli: Cli) -> None:
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    _, *arguments = [*shlex.split(hook["entry"]), *hook["args"]]
    shop(cli, Plugin("alpha").file("run").hook(f'"{ROOT}/run"'))
    assert cli.run(*arguments).exit_code == 1

    (cli.cwd / "plugins/alpha/run").chmod(0o755)

    assert cli.run(*arguments).exit_code == 0


def run_bump_workflow(cli: Cli, origin: Repo) -> list[int]:
    """The exit codes of the step that bumps, and of the one that proposes."""
    subprocess.run(["git", "clone", "--quiet", origin.path, cli.cwd], env=cli.env, check=True)
    (cli.bin / "piplug").symlink_to(PIPLUG)
    cli.stub("gh")
    env = cli.env | {"RUNNER_TEMP": str(cli.home), "GITHUB_STEP_SUMMARY": str(cli.home / "summary")}
    return [
        subprocess.run(["bash", "-e", "-c", step["run"]], cwd=cli.cwd, env=env, capture_output=True).returncode
        for step in yaml.safe_load(BUMP_WORKFLOW)["jobs"]["bump"]["steps"][-2:]
    ]


@pytest.mark.parametrize(("command", "codes"), [(None, [0, 0]), ('"${CLAUDE_PLUGIN_ROOT}/absent"', [0, 1])])
def test_with_nothing_to_propose_the_bump_workflow_fails_if_an_entry_is_held_back(
    cli: Cli, host: GitHost, command: str | None, codes: list[int]
) -> None:
    notes = host.publish(Plugin("notes").skill())
    origin = host.publish(Marketplace("shop").entry("notes", pinned("notes", notes.head)))
    if command:
        notes.release(Plugin("notes", "1.1.0").hook(command))

    assert (run_bump_workflow(cli, origin), cli.calls("gh")) == (codes, [])


def test_the_bump_workflow_proposes_what_moved_though_a_source_is_dead(cli: Cli, host: GitHost) -> None:
    notes = host.publish(Plugin("notes").skill())
    market = Marketplace("shop").entry("notes", pinned("notes", notes.head)).entry("gone", pinned("gone", "1" * 40))
    origin = host.publish(market)
    latest = notes.release(Plugin("notes", "1.1.0").skill())

    assert run_bump_workflow(cli, origin) == [1, 0]
    assert latest in origin.git("show", "piplug-bump:.claude-plugin/marketplace.json")
    assert (
        cli.calls("gh")[-1] == f"pr create --head piplug-bump --title Bump plugin pins --body-file {cli.home}/bump.md"
    )
    assert (cli.home / "summary").read_text().startswith("## Pins of `shop`\n\n1 moved, 1 failed\n")
