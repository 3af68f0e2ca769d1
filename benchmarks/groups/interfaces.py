"""Commands at the terminal, as `/plugin …` in a running pi and through the Python API, each at two sizes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from kit import Marketplace, Tree
from kit.configuration import write_settings
from kit.marketplace import CATALOG

from benchmarks.groups import folders, packages, scale
from benchmarks.groups.pi import start_command
from benchmarks.groups.real_pi import typing, warm_up
from benchmarks.groups.scale import Check, leaves_installed, prints
from benchmarks.inputs import OLD_TAG, TAG, Hosted, git, prose, typical_plugin
from benchmarks.machine import Machine, Run, expect
from benchmarks.scenario import Group, Job, Start
from benchmarks.tools import EMPTY, Tools

GROUP = Group("interfaces", "Each interface, at the usual size and at ten times it", compact=True)
USUAL = scale.USUAL | {"packages": packages.PACKAGES, "logged runs": 200}
CALLER = """
import json, time
start = time.perf_counter()
from piplug import Piplug
result = Piplug().{call}
seconds = time.perf_counter() - start
assert result["ok"], result["error"]
print(json.dumps(result), seconds, sep="\\n")
"""


@dataclass(frozen=True)
class Work:
    """What a command needs and should do. `check` must hold for its text and for its JSON alike."""

    start: Start
    check: Check
    before: Callable[[Machine], object] = lambda machine: None


Sized = Callable[[Tools, int], Work]


def last_line(run: Run) -> float:
    return float(run.stdout.splitlines()[-1])


def jobs(tools: Tools, typed: str, call: str, work: Work) -> list[Job]:
    def prepare(machine: Machine) -> None:
        machine.run(tools.piplug("setup", "--no-claude"))
        work.start.prepare(machine)
        warm_up(tools, machine)

    def before(machine: Machine) -> None:
        # A restored home's files have new change times, so the first to read it would pay for hashing them all.
        machine.run(start_command())
        work.before(machine)

    start = Start(f"{work.start.name}, and pi", prepare)
    terminal = Job("Terminal", start, [tools.piplug(*typed.split())], work.check, before=before)
    # The typist passes on what pi shows as its standard error.
    in_pi = ["sh", "-c", 'exec "$@" 2>&1', "sh", *typing([f"/plugin {typed}"])]
    python = Path(tools.piplug.program).resolve().with_name("python")
    return [
        terminal,
        replace(terminal, label="`/plugin`", commands=[in_pi], seconds=last_line),
        replace(terminal, label="API", commands=[[str(python), "-c", CALLER.format(call=call)]], seconds=last_line),
    ]


def timed(name: str, unit: str, typed: str, call: str, *, network: bool = False) -> Callable[[Sized], None]:
    """A decorator that adds a scenario, given the command as it is typed and as a call of a `Piplug` method."""

    def add(work: Sized) -> None:
        title = f"`{name}`, {USUAL[unit]:,} {unit}"

        @GROUP.scenario("interfaces-" + "-".join(name.replace("--", "").split()), title, network=network)
        def both_sizes(tools: Tools) -> list[Job]:
            usual, large = (jobs(tools, typed, call, work(tools, times * USUAL[unit])) for times in (1, 10))
            pairs = zip(usual, large, strict=True)
            return [job for one, ten in pairs for job in (one, replace(ten, label=f"{ten.label}, ten times"))]

    return add


def installed(tools: Tools, size: int) -> Start:
    return tools.piplug.installed(tools.inputs.pinned(size))


def holding(name: str, tree: Tree) -> Start:
    return Start(f"a project with {name}", lambda machine: tree.write(machine.project))


EARLIER = f"https://git.test/acme/tool-0000.git@{OLD_TAG}"


@timed(
    "diff --patch",
    "plugins",
    f"diff tool-0000 {EARLIER} --patch",
    f"diff('tool-0000', '{EARLIER}', patch=True)",
    network=True,
)
def diff(tools: Tools, size: int) -> Work:
    earlier_text = prose(f"skills/tool-0000-plan/SKILL.md{OLD_TAG[1:]}", 60)
    return Work(installed(tools, size), prints(f"+{earlier_text[:30]}"))


@timed("trust", "plugins", "trust --yes", "trust(yes=True)")
def trust(tools: Tools, size: int) -> Work:
    def check(machine: Machine, _: Run) -> None:
        [folder] = json.loads(machine.run(tools.piplug("trust", "--dry-run", "--json")).stdout)["folders"]
        expect(folder["status"] == "current", f"the project is {folder['status']}")

    return Work(installed(tools, size), check, folders.configure)


@timed("doctor", "plugins", "doctor --notes", "doctor()")
def doctor(tools: Tools, size: int) -> Work:
    return Work(installed(tools, size), prints("tokens to every prompt"))


@timed("hooks", "plugins", "hooks", "hooks()")
def hooks(tools: Tools, size: int) -> Work:
    def check(_: Machine, run: Run) -> None:
        expect(run.stdout.count("check.sh") == size, "not every plugin's hook is listed")

    return Work(installed(tools, size), check)


@timed("hooks log", "logged runs", "hooks log", "hooks_log()")
def hooks_log(tools: Tools, size: int) -> Work:
    run = {"plugin": "tool", "event": "PreToolUse", "tool": "Write", "outcome": "allowed", "exit": 0, "failure": ""}
    runs = [run | {"command": f"check-{n}.sh", "ms": 3, "time": 1_700_000_000 + n, "session": "1"} for n in range(size)]
    log = Tree().file("hooks.log", "\n".join(map(json.dumps, runs)))
    return Work(EMPTY, prints(f"check-{size - 1}.sh"), lambda machine: log.write(machine.store.parent))


@timed(
    "hooks test",
    "plugins",
    "hooks test tool-0000 PreToolUse --tool Write",
    "hooks_test('tool-0000', 'PreToolUse', tool='Write')",
)
def hooks_test(tools: Tools, size: int) -> Work:
    return Work(installed(tools, size), prints("allowed"))


@timed("init", "plugins", "init draft --with hook", "init('draft', ['hook'])")
def init(tools: Tools, size: int) -> Work:
    def check(machine: Machine, _: Run) -> None:
        expect("PreToolUse" in machine.run(tools.piplug("show", "./draft")).stdout, "the new plugin has no hook")

    return Work(installed(tools, size), check)


@timed("link", "plugins", "link draft --yes", "link('draft', yes=True)")
def link(tools: Tools, size: int) -> Work:
    draft = typical_plugin("draft")
    check = leaves_installed(tools.piplug, [Hosted("draft", "", "", draft)])
    return Work(installed(tools, size), check, lambda machine: draft.write(machine.project / "draft"))


@timed("validate", "plugins", "validate", "validate()")
def validate(tools: Tools, size: int) -> Work:
    plugins = [typical_plugin(f"inside-{number}") for number in range(size)]
    plugins[-1].hook(matcher="Wrtie")  # Only a warning, which shows that the last plugin was read.
    return Work(holding(f"{size} plugins", Marketplace("shop", *plugins)), prints("Wrtie"))


@timed("tag", "tags", "tag", "tag()")
def tag(tools: Tools, size: int) -> Work:
    plugin = tools.inputs.tagged(size)

    def clone(machine: Machine) -> None:
        settings = ("--config=user.name=Benchmarks", "--config=user.email=benchmarks@example.test")
        machine.run(tools.git("clone", *settings, plugin.url, "."))

    def check(machine: Machine, _: Run) -> None:
        tagged = machine.run(tools.git("rev-parse", f"{plugin.name}--{TAG}^{{commit}}")).stdout.strip()
        expect(tagged == plugin.commit, "the tag names another commit")

    return Work(Start(f"a checkout with {size} tags", clone), check)


@timed("marketplace bump", "entries", "marketplace bump", "marketplace_bump()", network=True)
def bump(tools: Tools, size: int) -> Work:
    """The last entry is behind, and the others have nothing new."""
    *others, last = plugins = tools.inputs.typical(size)
    behind = replace(last, commit=git(tools.inputs.host.root / last.repo, "rev-parse", OLD_TAG).decode().strip())
    listed = [{"name": plugin.name, "source": plugin.source} for plugin in (*others, behind)]
    shop = Tree().json(CATALOG, Marketplace("shop").catalog | {"plugins": listed})

    def check(machine: Machine, _: Run) -> None:
        entries = json.loads((machine.project / CATALOG).read_bytes())["plugins"]
        expect([entry["source"] for entry in entries] == [p.source for p in plugins], "not every pin is current")

    return Work(holding(f"{size} pins", shop), check)


@timed("rebuild", "packages", f"rebuild {packages.NAME} --yes", f"rebuild('{packages.NAME}', yes=True)")
def rebuild(tools: Tools, size: int) -> Work:
    """Real npm runs the install script of one package."""
    # Each size has names of its own, since a tarball that is made again has another checksum.
    native, *others = (f"package-{number}-of-{size}" for number in range(size))
    modules = {name: packages.module(name) for name in others}
    modules[native] = packages.module(native, scripts={"install": "echo > built"})
    plugin = packages.locked_plugin(TAG[1:], packages.serve(tools.inputs, modules))

    def prepare(machine: Machine) -> None:
        packages.use_registry(machine, tools.inputs)
        machine.run(tools.piplug("add", str(plugin.write(machine.home / "plugin")), "--yes"))

    def check(machine: Machine, _: Run) -> None:
        root = Path(tools.piplug.listed(machine)[packages.NAME]["path"])
        expect((root / "node_modules" / native / "built").exists(), "the script's file is not in the store")

    return Work(Start(f"a plugin with {size} packages", prepare), check)


@timed("import --project", "plugins", "import --project --yes", "import_installs(project=True, yes=True)", network=True)
def import_project(tools: Tools, size: int) -> Work:
    catalog = tools.inputs.pinned(size)

    def declare(machine: Machine) -> None:
        known = {catalog.name: {"source": {"source": "git", "url": catalog.url}}}
        enabled = dict.fromkeys(catalog.ids, True)
        write_settings(machine.project / ".claude", enabledPlugins=enabled, extraKnownMarketplaces=known)

    return Work(EMPTY, leaves_installed(tools.piplug, catalog.plugins), declare)


@timed("search", "entries", "search tool-0000", "search('tool-0000')")
def search(tools: Tools, size: int) -> Work:
    description = prose("tool-0000", 250)
    return Work(tools.piplug.ready(tools.inputs.long_catalog(size)), prints(description[:20]))
