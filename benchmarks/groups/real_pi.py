"""Real plugins inside real pi. Their hooks and servers are off, so none of their code runs."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from kit.pi_model import streamed, write_models
from kit.pi_program import pi_command

from benchmarks.goals import at_most, faster
from benchmarks.groups.pi import OPTIONS, WITH, WITHOUT, start_command
from benchmarks.inputs import Catalog, read_folder
from benchmarks.machine import Command, Machine, Run, expect
from benchmarks.repos import COMMITS, OFFICIAL
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import Piplug, Tools

GROUP = Group("real-pi", "Real plugins inside pi")
RIVAL = "pi-claude-marketplace"
ADDED, ITS_COMMAND = "feature-dev", "feature-dev:feature-dev"  # all Markdown
ANSWER = "Done."
HERE = Path(__file__).parent


def warm_up(tools: Tools, machine: Machine, model: str = "idle") -> None:
    """Give pi a model, and fill its caches of compiled code, as any earlier run has."""
    write_models(machine.agent, f"{tools.inputs.host.url}/{model}")
    machine.env["TMPDIR"] = str(machine.home.parent)
    machine.run(start_command(), start_command())


def typing(lines: list[str], until: str = "", *options: str) -> Command:
    pi = pi_command("--mode", "rpc", *OPTIONS, *options)
    return [sys.executable, str(HERE / "pi_typist.py"), until, json.dumps(lines), *pi]


@GROUP.scenario(
    "real-pi-add",
    "`/plugin add` from a folder, until its command is offered",
    faster(2, RIVAL),
    network=False,
    repeat=2,
)
def add(tools: Tools) -> list[Job]:
    marketplace = read_folder(tools.real.clone(OFFICIAL), COMMITS[OFFICIAL], "")

    def with_piplug(machine: Machine) -> None:
        folder = marketplace.write(machine.home.parent / "marketplace")
        machine.run(tools.piplug("setup", "--yes"), tools.piplug("marketplace", "add", str(folder), "--name", "folder"))
        warm_up(tools, machine)

    def with_rival(machine: Machine) -> None:
        folder = marketplace.write(machine.home.parent / "marketplace")
        machine.agent.mkdir(parents=True)
        (machine.agent / "settings.json").write_text(json.dumps({"packages": list(map(str, tools.rival))}))
        warm_up(tools, machine)
        machine.run(typing([f"/claude:plugin marketplace add {folder}"], "", *reloader))

    def job(label: str, start: Start, command: Command) -> Job:
        # The typist fails unless the command is absent before and offered afterwards.
        return Job(label, start, [command], lambda *_: None, seconds=lambda run: float(run.stdout))

    reloader = ("-e", str(HERE / "pi_reload.js"))
    jobs = [
        job(
            "piplug", Start("pi with a folder", with_piplug), typing([f"/plugin add {ADDED}@folder --yes"], ITS_COMMAND)
        )
    ]
    if tools.rival:
        command = typing(
            [f"/claude:plugin install {ADDED}@claude-plugins-official", "/reload-now"], ITS_COMMAND, *reloader
        )
        jobs.append(job(RIVAL, Start("the rival with a folder", with_rival), command))
    return jobs


def turn_off_code(piplug: Piplug, machine: Machine) -> None:
    parts = []
    for name, record in json.loads((machine.store / "index.json").read_bytes())["plugins"].items():
        inventory = record["inventory"]
        expect(not inventory["extensions"] and not inventory["monitors"], f"{name} has code that cannot be turned off")
        parts += [f"{name}:{server['name']}" for server in (*inventory["mcp_servers"], *inventory["lsp_servers"])]
        if inventory["hooks"]:
            parts.append(f"{name}:hooks")
    if parts:
        machine.run(piplug("disable", *parts))


def homes(tools: Tools, catalog: Catalog) -> tuple[Start, Start]:
    """One with the plugins, and one without piplug. In each, the model answers at once."""
    tools.inputs.host.fail(streamed(ANSWER), "/answering/v1/chat/completions")

    def loaded(machine: Machine) -> None:
        tools.piplug.installed(catalog).prepare(machine)
        machine.run(tools.piplug("setup"))
        turn_off_code(tools.piplug, machine)
        bare(machine)

    def bare(machine: Machine) -> None:
        warm_up(tools, machine, "answering")

    return Start(f"pi with {len(catalog.plugins)} of {catalog.name}", loaded), Start("pi with nothing", bare)


def prompt_jobs(tools: Tools, catalog: Catalog) -> list[Job]:
    """pi's start need not wait for the plugins, but its first prompt does."""

    def job(label: str, start: Start) -> Job:
        def check(_: Machine, run: Run) -> None:
            expect(run.stdout.strip() == ANSWER, "the model's answer is not printed")
            has_skills = b"one of these skills" in tools.inputs.host.log[-1].body
            expect(has_skills == (label == WITH), "the prompt does not fit the plugins")

        return Job(label, start, [pi_command("-p", "Go.", *OPTIONS)], check, read_only=True)

    return list(map(job, (WITH, WITHOUT), homes(tools, catalog)))


def start_jobs(tools: Tools, catalog: Catalog) -> list[Job]:
    def job(label: str, start: Start, expected: set[str]) -> Job:
        def check(_: Machine, run: Run) -> None:
            [menu] = [
                event["data"] for event in map(json.loads, run.stdout.splitlines()) if event["type"] == "response"
            ]
            offered = {command["name"].partition(":")[0] for command in menu["commands"]}
            expect(expected <= offered, f"the menu has nothing of {sorted(expected - offered)[:3]}")

        return Job(label, start, [start_command()], check, read_only=True)

    with_commands = {
        plugin.name
        for plugin in catalog.plugins
        if any(path.startswith("commands/") and path.endswith(".md") for path in plugin.files.entries)
    }
    loaded, bare = homes(tools, catalog)
    return [job(WITH, loaded, with_commands), job(WITHOUT, bare, set())]


def first_twenty(catalog: Catalog) -> Catalog:
    return replace(catalog, plugins=catalog.plugins[:20])


@GROUP.scenario("real-pi-start", "pi's start with 20 plugins", at_most(1.15, WITHOUT), network=False, repeat=4)
def start(tools: Tools) -> list[Job]:
    return start_jobs(tools, first_twenty(tools.real.profiled))


@GROUP.scenario(
    "real-pi-start-held-out", "pi's start with 20, held out", at_most(1.15, WITHOUT), network=False, repeat=4
)
def start_held_out(tools: Tools) -> list[Job]:
    return start_jobs(tools, first_twenty(tools.real.held_out))


@GROUP.scenario("real-pi-start-600", "pi's start with 600 plugins", at_most(1.3, WITHOUT), network=False, repeat=4)
def start_with_many(tools: Tools) -> list[Job]:
    return start_jobs(tools, tools.real.six_hundred)


@GROUP.scenario("real-pi-prompt", "`pi -p` with 20 plugins", network=False, repeat=4)
def prompt(tools: Tools) -> list[Job]:
    return prompt_jobs(tools, first_twenty(tools.real.profiled))


@GROUP.scenario("real-pi-prompt-600", "`pi -p` with 600 plugins", network=False, repeat=4)
def prompt_with_many(tools: Tools) -> list[Job]:
    return prompt_jobs(tools, tools.real.six_hundred)
