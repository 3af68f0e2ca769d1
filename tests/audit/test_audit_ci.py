"""The GitHub Action and the pre-commit hook."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from pathlib import Path

import yaml
from auditing import REPOSITORY, ROOT, program, shop
from kit import Cli, GitHost, Marketplace, Plugin, Repo, Tree
from kit.cli import PIPLUG

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())


def run_action(cli: Cli, **given: str) -> subprocess.CompletedProcess[bytes]:
    runner = Tree().link("piplug/bin/piplug", PIPLUG).write(cli.root / "runner")
    inputs = {f"${{{{ inputs.{name} }}}}": row["default"] for name, row in ACTION["inputs"].items()}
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


def test_actionlint_accepts_the_example_workflow_with_the_action(tmp_path: Path) -> None:
    workflow = (REPOSITORY / "docs/audit-workflow.yml").read_text().replace("OWNER/piplug@COMMIT", "./")
    repo = Repo(tmp_path / "repo")
    files = Tree().file("action.yml", (REPOSITORY / "action.yml").read_text())
    files.file(".github/workflows/audit.yml", workflow).write(repo.path)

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
