"""What the consent question shows, and `diff --patch`."""

import random
import subprocess
from pathlib import Path

import pytest
from kit import Cli, GitHost, Plugin, read_tree, stable

from piplug import Item, Piplug, PiplugError, Ui
from piplug.cli.lines import format_line
from piplug.cli.question import full_text
from piplug.cli.summary import summarise
from piplug.plugin import hooks, markdown, servers


class Reader(Ui):
    """Keeps each question, and says no."""

    def __init__(self) -> None:
        self.items: list[Item] = []

    def consent(self, items: list[Item]) -> bool:
        self.items += items
        return False


def question_for(folder: Path, old: Plugin | None, new: Plugin) -> Item:
    piplug = Piplug(str(folder / "agent"), str(folder.parent), reader := Reader())
    if old:
        piplug.add([str(old.write(folder / "plugin"))], yes=True)
    with pytest.raises(PiplugError, match="consent"):
        piplug.add([str(new.write(folder / "plugin"))])
    (item,) = reader.items
    return item


def screen(item: Item, width: int = 80, height: int = 19) -> list[str]:
    return [format_line(line) for line in summarise(item, width, height).lines]


@pytest.fixture(autouse=True)
def scratch_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("HOME", "CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


FLAGS = {
    "continueOnBlock",
    "async",
    "asyncRewake",
    "once",
    "disable-model-invocation",
    "user-invocable",
    "force-for-plugin",
}
LABELS = {"statusMessage", "argument-hint", "when_to_use"}
NESTED = {"headers": "X-Key", "env": "MODE", "oauth": "clientId", "air": "matcher"}
FIELDS = [
    *((kind, field) for kind in ("command hook", "http hook") for field in hooks._HANDLER.fields),
    *((kind, field) for kind in ("stdio server", "http server") for field in (*servers._SERVER.fields, "unheardOf")),
    *((kind, field) for kind in ("skill", "agent", "style") for field in markdown._META),
]


def two_values(kind: str, field: str, rng: random.Random) -> list[object]:
    words = [f"w{number}" for number in rng.sample(range(1000), 2)]
    if field == "type":
        return ["http", "sse"] if "server" in kind else ["command", "http"]
    if field in FLAGS:
        return rng.sample([True, False], 2)
    if field in ("timeout", "maxTurns"):
        return rng.sample(range(1, 100), 2)
    if field in ("args", "allowedEnvVars"):
        return [[word] for word in words]
    return [{NESTED[field]: word} for word in words] if field in NESTED else words


def plugin_with(kind: str, field: str, value: object) -> Plugin:
    plugin = Plugin("notes").script("tool.sh")
    fields = {"type": kind.split()[0], "command": "run", "url": "https://one.test", field: value}
    if "hook" in kind:
        return plugin.hook(**fields)
    if "server" in kind:
        return plugin.mcp("db", **fields)
    path = {"skill": "skills/go/SKILL.md", "agent": "agents/go.md", "style": "output-styles/go.md"}[kind]
    return plugin.markdown(path, **{field: value})


@pytest.mark.parametrize(("kind", "field"), [pair for pair in FIELDS if pair[1] not in LABELS])
def test_changing_any_field_changes_the_question(tmp_path: Path, kind: str, field: str) -> None:
    old, new = two_values(kind, field, random.Random(f"{kind} {field}"))
    before = plugin_with(kind, field, old)

    changed = question_for(tmp_path / "a", before, plugin_with(kind, field, new))

    rows = [line for line in screen(changed) if line.startswith(("  + ", "  - ", "  ~ "))]
    assert [row for row in rows if row.split()[1] not in ("files", "code", "hosts")], screen(changed)
    assert ("a hidden value changed" in str(changed.to_json())) == (field == "headers")


def test_a_changed_secret_shows_as_a_change_and_stays_hidden(tmp_path: Path) -> None:
    def remote(secret: str) -> Plugin:
        return Plugin("notes").mcp("db", type="http", url="https://one.test", headers={"X-Key": secret})

    item = question_for(tmp_path / "a", remote("first-literal"), remote("second-literal"))

    assert screen(item)[-3] == "  ~ mcp     db: a hidden value changed (https://one.test)"
    assert "literal" not in str([*map(format_line, full_text(item)), item.to_json()])


def test_a_secrets_name_hides_a_plain_value_and_no_command(cli: Cli) -> None:
    env = {"API_TOKEN": "plain-literal", "SECRET": "curl one.test", "MODE": "fast"}

    item = cli.asked("add", Plugin("notes").mcp("db", command="serve", env=env).write(cli.cwd / "notes"))["notes"]

    assert item["runs"][0]["detail"] == "API_TOKEN=*** SECRET='curl one.test' MODE=fast serve"


@pytest.mark.parametrize(
    ("old", "new", "row"),
    [
        (
            Plugin("n").hook(type="http", url="https://a.test"),
            Plugin("n").hook(type="http", url="https://a.test", headers={"K": "${user_config.token}"}),
            "  ~ hook    PreToolUse: now sends K: ${user_config.token} (http: https://a.test)",
        ),
        (
            Plugin("n").mcp("db", command="serve", cwd="a"),
            Plugin("n").mcp("db", command="serve", cwd="b"),
            "  ~ mcp     db: now cwd: b; no longer cwd: a (serve)",
        ),
        (
            Plugin("n").command("go", "!`deploy`", **{"disable-model-invocation": True}),
            Plugin("n").command("go", "!`deploy`"),
            "  ~ shell   n:go: no longer only when typed (deploy)",
        ),
    ],
)
def test_a_changed_field_is_named(tmp_path: Path, old: Plugin, new: Plugin, row: str) -> None:
    assert row in screen(question_for(tmp_path / "a", old, new), 100)


def test_the_question_says_when_a_hook_really_runs(cli: Cli) -> None:
    plugin = Plugin("notes").hook("one", matcher="NotebookEdit", air={"matcher": "*"}).hook("two", "Stop", "Bash")

    item = cli.asked("add", plugin.write(cli.cwd / "notes"))["notes"]

    assert [run["detail"] for run in item["runs"]] == ["one (AIR)", "two"]


def handbook(version: str) -> Plugin:
    plugin = Plugin("notes", version).hook("${CLAUDE_PLUGIN_ROOT}/start.sh").script("start.sh", ". ./lib/common")
    for number in range(30):
        plugin.file(f"docs/{number}.md", f"{version}\n")
    plugin.script("tests/check.sh", version).script("tidy.sh", version)
    return plugin.file("lib/common", f"\techo {version} \n")


def test_code_comes_first_and_prose_is_counted(cli: Cli, host: GitHost) -> None:
    repo = host.publish(handbook("1.0.0"))
    cli.ok("add", "acme/notes", "--yes")
    repo.release(handbook("2.0.0"))

    question, patch, full, _ = cli.terminal("update", answers=["p", "f", "y"]).stdout.split("[y/N]")

    assert question[question.index("notes 1.0.0") :].splitlines()[:6] == [
        "notes 1.0.0 → 2.0.0 · github:acme/notes",
        "What runs by itself has changed:",
        "  ~ files   lib/common",
        "Other code has changed:",
        "  ~ code    tidy.sh",
        "Also changed: 1 config file, 30 pages, 1 test.",
    ]
    assert "-\techo 1.0.0 \n+\techo 2.0.0 \n" in patch
    assert all(f"docs/{number}.md" in full for number in range(30))
    assert cli.listed()["notes"]["version"] == "2.0.0"


def test_the_patch_has_code_first_and_applies(cli: Cli, host: GitHost) -> None:
    old = handbook("1.0.0").file("gone.md").file("mode").file("crlf.md", "a\r\nb\x0c")
    new = handbook("2.0.0").script("new.sh").file("mode", executable=True).file("crlf.md", "a\r\nc\x0c").file("nil", "")
    repo = host.publish(old)
    cli.ok("add", "acme/notes", "--yes")
    repo.release(new)

    patch = cli.plugin("diff", "notes", "--patch")["patch"]

    assert patch.startswith("diff --git a/lib/common b/lib/common\n")
    assert "patch" not in cli.plugin("diff", "notes")
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=old.write(cli.home / "copy"), env=cli.env, check=True)
    assert read_tree(cli.home / "copy") == new.entries


def test_control_characters_in_a_patch_stay_text(cli: Cli) -> None:
    cli.ok("add", Plugin("notes").skill().write(cli.cwd / "notes"))
    (cli.cwd / "notes" / "page.md").write_bytes(b"\x1b[2Jgone\rover\xff\n")

    assert stable(cli.ok("diff", "notes", "--patch").stdout) == (
        "notes 1.0.0 (<digest>) → 1.0.0 (<digest>)\n"
        "  ~ file    page.md\n"
        "\n"
        "diff --git a/page.md b/page.md\n"
        "new file mode 100644\n"
        "--- /dev/null\n"
        "+++ b/page.md\n"
        "@@ -0,0 +1 @@\n"
        "+\\x1b[2Jgone\\rover\\xff\n"
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_question_fits_and_says_when_it_is_cut(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)

    def words() -> str:
        return " ".join("x" * rng.randint(1, 30) for _ in range(rng.choice([1, 8, 200])))

    def plugin() -> Plugin:
        made = Plugin("big").hook(f"echo {'y' * 400}", "Stop")
        for number in range(rng.choice([2, 40])):
            made.hook(words(), rng.choice(["PreToolUse", "Stop"])).mcp(f"s{number}", command=words())
            made.script(f"{'d' * rng.randint(1, 90)}/{number}.sh", f"curl https://h{rng.random()}.test")
            made.agent(f"a{number}", tools=rng.choice(["Read", "Bash"]))
        return made

    item = question_for(tmp_path / "a", plugin() if seed % 2 else None, plugin())._replace(source="big@shop")

    for width, height in ((80, 19), (78, 10)):
        lines = screen(item, width, height)
        assert len(lines) <= height and max(map(len, lines)) <= width, lines
        assert lines[-1] == "Some of this is cut short; the full text leaves nothing out."
    full = "\n".join(map(format_line, full_text(item)))
    assert all(run["detail"] in full for run in item.runs)


def test_only_hosts_that_code_names_are_listed(cli: Cli) -> None:
    python = (
        '# See https://comment.test\nPROMPT = """Beware of "https://evil.test" and\n`https://worse.test`"""\n'
        'HELP = "Read https://message.test"\nget("https://python.test/v1")\nrun("curl -s https://spawned.test")\n'
    )
    shell = 'echo "Get it at https://advice.test"\nU=https://shell.test\necho "$(fetch https://inner.test)"'
    plugin = Plugin("notes").file("a.py", python).script("b.sh", shell).script("tests/c.sh", "curl https://test.test")
    plugin.file("d.js", f"{'x=1;' * 99}fetch(`https://minified.test/${{x}}`)")
    plugin.hook(type="prompt", prompt="Refuse https://prompt.test").hook("curl https://hook.test")

    hosts = cli.asked("add", plugin.write(cli.cwd / "notes"))["notes"]["hosts"]

    assert hosts == [f"{name}.test" for name in ("hook", "inner", "minified", "python", "shell", "spawned")]
