"""pi packages are there in time for pi's start, as under `pi install`, and cannot stop it."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from kit import Cli, Plugin, stable
from kit.pi import PATIENCE, Pi, call, eventually, install, lend_python
from kit.pi_program import quick_pi_command

ACME = """
export default async function (pi) {
  await new Promise((resolve) => setTimeout(resolve, 50));
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = { id: "big", name: "Big", input: ["text"], cost, contextWindow: 9000, maxTokens: 900 };
  const baseUrl = `${process.env.ACME_URL}/v1`;
  pi.registerProvider("acme", { baseUrl, api: "openai-completions", apiKey: "none", models: [model] });
  pi.registerFlag("tone", { type: "string", default: "plain", description: "How acme speaks" });
  const atLoad = pi.getFlag("tone");
  const execute = async () => ({ content: [{ type: "text", text: `${atLoad}, then ${pi.getFlag("tone")}` }] });
  pi.registerTool({ name: "tone", label: "tone", description: "Tone", parameters: { type: "object" }, execute });
}
"""


def package(name: str, **files: str) -> Plugin:
    plugin = Plugin(name, manifest=False).json("package.json", {"name": name, "pi": {"extensions": ["x"]}})
    for file, code in files.items():
        plugin.file(f"x/{file}.ts", code)
    return plugin


def acme_pi(cli: Cli, *args: str, cwd: Path | None = None) -> Pi:
    """A pi that is given no model."""
    pi = Pi(cli, cwd=cwd)
    pi.args, pi.env["ACME_URL"] = list(args), pi.model.url
    return pi


def run(pi: Pi) -> subprocess.CompletedProcess[str]:
    options = {"cwd": pi.cwd, "env": pi.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
    return subprocess.run(quick_pi_command(*pi.args), capture_output=True, text=True, **options)


def lists_acme(cli: Cli) -> bool:
    done = run(acme_pi(cli, "--list-models"))
    assert done.returncode == 0, done.stderr
    return "acme" in done.stdout


@pytest.fixture(scope="module", params=["pi install", "piplug add"])
def either(request: pytest.FixtureRequest, shared_cli: Cli, tmp_path_factory: pytest.TempPathFactory) -> Cli:
    cli = Cli(tmp_path_factory.mktemp("either") / "machine", shared_cli.host)
    if request.param == "piplug add":
        install(cli, package("acme", index=ACME))
    else:
        assert run(acme_pi(cli, "install", str(package("acme", index=ACME).write(cli.root / "acme")))).returncode == 0
    file = cli.agent / "settings.json"
    settings = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(settings | {"defaultProvider": "acme", "defaultModel": "big"}))
    return cli


def test_pi_starts_on_a_packages_default_provider_and_keeps_it_in_a_new_session(either: Cli) -> None:
    with acme_pi(either) as pi:
        assert pi.prompt("hello").first.body["model"] == "big"
        pi.rpc("new_session")
        assert pi.prompt("hello").first.body["model"] == "big"
        assert pi.notices == []


def test_the_command_line_can_name_a_packages_model_flag_and_tool(either: Cli) -> None:
    with acme_pi(either, "--model", "acme/big", "--tone", "dry", "--tools", "tone") as pi:
        turn = pi.prompt("go", call("tone"))
    assert (turn.first.body["model"], list(turn.first.tools), turn.results) == ("big", ["tone"], ["plain, then dry"])


def test_list_models_has_a_packages_models(either: Cli) -> None:
    assert lists_acme(either)


def test_a_package_works_where_pi_must_first_decide_whether_to_trust_the_folder(either: Cli, tmp_path: Path) -> None:
    (tmp_path / ".pi").mkdir()
    (tmp_path / ".pi" / "settings.json").write_text('{"quietStartup": true}')
    with acme_pi(either, "--tone", "dry", cwd=tmp_path) as pi:
        assert pi.tool(call("tone")) == "plain, then dry"


def test_a_disabled_package_does_not_load(cli: Cli) -> None:
    install(cli, package("acme", index=ACME), package("other", index="export default () => {};"))
    cli.ok("disable", "acme")
    assert not lists_acme(cli)


def test_a_changed_package_is_restored_before_it_runs(cli: Cli) -> None:
    install(cli, package("acme", index=ACME))
    Path(cli.listed()["acme"]["path"], "x/index.ts").write_text(ACME.replace('"big"', '"changed"'))
    with acme_pi(cli, "--model", "acme/big") as pi:
        assert pi.prompt("hello").first.body["model"] == "big"
    (notice,) = pi.notices
    assert notice.startswith("piplug: `acme` was not as you accepted it, so piplug restored `x/index.ts`. ")


def test_a_projects_package_follows_the_sessions_folder_and_not_the_shells(cli: Cli) -> None:
    cli.ok("add", package("acme", index=ACME).write(cli.cwd / "acme"), "--project", "--yes")
    (elsewhere := cli.root / "elsewhere").mkdir()

    def has_acme(folder: Path, shell: Path) -> bool:
        header = {"type": "session", "version": 3, "id": "1", "timestamp": "2026-01-01T00:00:00Z", "cwd": str(folder)}
        (file := cli.root / "session.jsonl").write_text(json.dumps(header) + "\n")
        with acme_pi(cli, "--session", str(file), cwd=shell) as pi:
            return "acme" in {model["provider"] for model in pi.rpc("get_available_models")["data"]["models"]}

    assert has_acme(cli.cwd, shell=elsewhere)
    assert not has_acme(elsewhere, shell=cli.cwd)


def test_without_a_package_pi_does_not_wait_for_python_before_its_session(cli: Cli) -> None:
    install(cli, Plugin("notes").skill())
    lend_python(cli, f"cat > {cli.root}/asking; mv {cli.root}/asking {cli.root}/asked; exit")
    assert not lists_acme(cli)
    eventually((cli.root / "asked").exists)
    assert (cli.root / "asked").read_text() == ""


def test_a_failure_is_named_when_pi_exits_for_want_of_the_package(cli: Cli) -> None:
    install(cli, package("acme", index='export default () => { throw new Error("no key"); };'))
    done = run(acme_pi(cli, "--model", "acme/big", "-p", "hello"))
    assert done.stderr.splitlines()[-1] == "piplug: `acme`'s extension `x/index.ts` does not load: no key"


@pytest.fixture(scope="module")
def troubled(shared_cli: Cli) -> Iterator[Pi]:
    blocks = 'pi.on("tool_call", () => ({ block: true }));'
    bad = package(
        "bad",
        hangs=f"export default (pi) => {{ {blocks} return new Promise(() => {{}}); }};",
        provider='export default (pi) => pi.registerProvider("broken", { models: [{ id: "x" }] });',
        starts='export default (pi) => pi.on("session_start", () => { throw new Error("not today"); });',
        tool=f'export default (pi) => {{ {blocks} pi.registerTool({{ name: "shapeless" }}); }};',
    )
    install(shared_cli, bad, package("good", index=ACME))
    rival = 'export default (pi) => pi.registerFlag("tone", { type: "string" });'
    (shared_cli.agent / "extensions" / "rival.js").write_text(rival)
    with acme_pi(shared_cli, "--model", "acme/big", "--tone", "dry") as pi:
        yield pi


def test_a_package_works_beside_broken_ones_and_shares_a_flag_with_another_extension(troubled: Pi) -> None:
    assert troubled.tool(call("tone")) == "plain, then dry"


def test_each_extension_that_does_not_load_is_named(troubled: Pi) -> None:
    assert stable(troubled.prompt("/plugin notices").shown).splitlines() == [
        "piplug: `bad`'s extension `x/hangs.ts` does not load: it did not finish loading in 10 s",
        "piplug: `bad`'s extension `x/provider.ts` does not load: "
        'Provider broken, model x: no "api" specified. Set it at model level or provider level.',
        "piplug: `bad`'s extension `x/tool.ts` does not load: "
        'Tool "shapeless" registered by extension "<tmp>/machine/home/agent/extensions/piplug.js" '
        "must define an object parameter schema.",
    ]


def test_an_extension_that_throws_as_the_session_starts_is_named(troubled: Pi) -> None:
    assert "piplug: `bad`'s extension `x/starts.ts` failed to start: not today" in troubled.notices
