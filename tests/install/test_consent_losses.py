"""A guard or a limit goes only with a yes, and a name stays with the plugin that had it first."""

import pytest
from kit import Cli, GitHost, Marketplace, Plugin
from kit.claude import ClaudeCode
from kit.project import WANTED, clone, locked, project_files, pull

GONE = "The guard on Bash (echo guard) is gone"


def fence(version: str = "1.0.0", matcher: str = "Bash", **handler: object) -> Plugin:
    return Plugin("fence", version).hook("echo guard", matcher=matcher, **handler)


def active(cli: Cli) -> dict[str, tuple[str, str]]:
    return {name: (row["scope"], row["version"]) for name, row in cli.listed().items() if row["enabled"]}


@pytest.mark.parametrize(
    ("new", "losses"),
    [
        (Plugin("fence", "2.0.0"), [GONE]),
        (Plugin("fence", "2.0.0").file("hooks/hooks.json", '{"hooks": {"PreToolUse": [],}}'), [GONE]),
        (fence("2.0.0", **{"async": True}), [GONE]),
        (fence("2.0.0", shell="powershell"), [GONE]),
        (fence("2.0.0", "Read"), ["The guard on Bash (echo guard) runs on other occasions"]),
        (fence("2.0.0", "Bash|Read"), []),
        (fence("2.0.0", ".*"), []),
        (fence("2.0.0", "^(Edit|Bash)$"), []),
        (Plugin("fence", "2.0.0").hook("echo better", matcher="Bash"), []),
    ],
)
def test_an_update_names_the_guard_that_it_loses(cli: Cli, host: GitHost, new: Plugin, losses: list[str]) -> None:
    repo = host.publish(fence())
    cli.ok("add", "acme/fence", "--yes")
    repo.release(new)

    item = cli.asked("update")["fence"]

    assert item["losses"] == losses
    assert cli.plugin("update", "--dry-run")["needs_consent"]
    assert cli.statuses("update", "--accept", item["token"]) == {"fence": "updated"}


def test_the_question_opens_with_the_loss(cli: Cli, host: GitHost) -> None:
    repo = host.publish(fence())
    cli.ok("add", "acme/fence", "--yes")
    repo.release(Plugin("fence", "2.0.0"))

    screen = cli.terminal("update").stdout

    assert screen[screen.index("fence 1.0.0") : screen.index("[y/N]")] == (
        "fence 1.0.0 → 2.0.0 · github:acme/fence\n"
        f"  ! loss    {GONE}\n"
        "What runs by itself has changed:\n"
        "  - hook    PreToolUse: echo guard (on Bash)\n"
        "No other code has changed.\n"
        "Also changed: 2 config files.\n"
        "\n"
        "Type f for the full text, or p for the patch.\n"
        "Accept this loss in `fence`? "
    )


def test_a_guard_whose_script_is_deleted_is_a_loss(cli: Cli) -> None:
    plugin = Plugin("fence").hook("$CLAUDE_PLUGIN_ROOT/check.sh").script("check.sh")
    cli.ok("add", plugin.write(cli.cwd / "fence"), "--yes")
    (cli.cwd / "fence" / "check.sh").unlink()

    assert cli.asked("update")["fence"]["losses"] == [
        "The guard on tool calls ($CLAUDE_PLUGIN_ROOT/check.sh) has lost its script `check.sh`"
    ]


def test_a_rollback_to_before_the_guard_asks(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("fence").skill())
    cli.ok("add", "acme/fence")
    repo.release(fence("2.0.0"))
    cli.ok("update", "--yes")

    assert cli.asked("rollback", "fence")["fence"]["losses"] == [GONE]


def test_an_update_that_drops_a_dependency_with_a_guard_asks(cli: Cli) -> None:
    repo = cli.subscribe(Marketplace("shop", Plugin("app", dependencies=["fence"]), fence()))
    cli.ok("add", "app", "--yes")
    repo.commit(Marketplace("shop", Plugin("app", "2.0.0"), fence()))

    assert cli.asked("update", "app")["fence"]["losses"] == [GONE]


@pytest.mark.parametrize("edit", [("remove", "fence"), ("disable", "fence"), ("disable", "fence:hooks")])
def test_sync_asks_before_it_takes_a_guard_away(cli: Cli, host: GitHost, edit: tuple[str, str]) -> None:
    host.publish(fence())
    cli.ok("add", "acme/fence", "--project", "--yes")
    colleague = clone(cli)
    first = colleague.asked("sync")["fence"]["token"]
    colleague.ok("sync", "--accept", first)
    cli.ok(*edit, "--project")
    pull(colleague, cli)

    item = colleague.asked("sync", "--accept", first)["fence"]

    assert item["losses"] == [GONE]
    colleague.ok("sync", "--accept", item["token"])
    colleague.ok("sync")


def test_a_project_plugin_names_the_users_guard_that_it_hides(cli: Cli, host: GitHost) -> None:
    cli.ok("add", fence().write(cli.home / "fence"), "--yes")
    host.publish(Plugin("fence").skill())

    assert cli.asked("add", "acme/fence", "--project")["fence"]["losses"] == [f"Your own `fence`: {GONE}"]


@pytest.mark.parametrize(
    ("kind", "old", "new", "loss"),
    [
        ("agent", {"tools": "Read"}, {}, "may now use every tool"),
        ("agent", {"tools": "Read"}, {"tools": ["Read", "Bash"]}, "may now use Bash"),
        ("agent", {"disallowedTools": "Bash, Edit"}, {"disallowedTools": "Edit"}, "is no longer barred from Bash"),
        ("agent", {"maxTurns": 3}, {"maxTurns": 300}, "no longer stops after 3 turns"),
        ("skill", {"disallowed-tools": "Bash"}, {}, "is no longer barred from Bash"),
        ("skill", {"context": "fork", "agent": "Explore"}, {}, "is no longer confined to the agent `Explore`"),
        ("command", {"disable-model-invocation": True}, {}, "can now be started by the model"),
    ],
)
def test_only_lifting_a_limit_asks(cli: Cli, kind: str, old: dict, new: dict, loss: str) -> None:
    def write(fields: dict) -> None:
        getattr(Plugin("notes"), kind)("go", **fields).write(cli.cwd / "notes")

    write(new)
    cli.ok("add", "./notes")
    write(old)
    assert cli.statuses("update") == {"notes": "updated"}
    write(new)
    assert cli.asked("update")["notes"]["losses"] == [f"The {kind} `notes:go` {loss}"]


def test_a_forced_style_needs_consent_in_an_update_and_in_a_clone(cli: Cli, host: GitHost) -> None:
    forced = [{"kind": "forced-style", "name": "tone:curt", "detail": "replaces pi's instructions"}]
    repo = host.publish(Plugin("tone").markdown("output-styles/curt.md"))
    cli.ok("add", "acme/tone", "--project")
    repo.release(Plugin("tone", "2.0.0").markdown("output-styles/curt.md", **{"force-for-plugin": True}))

    assert cli.asked("update", "--project")["tone"]["runs"] == forced
    cli.ok("update", "--project", "--yes")
    assert cli.plugin("show", "tone")["runs"] == forced
    assert clone(cli).asked("sync")["tone"]["runs"] == forced


def test_a_declined_update_holds_back_no_other(cli: Cli, host: GitHost) -> None:
    def versions(number: str) -> list[Plugin]:
        return [Plugin("alpha", number).hook(), Plugin("beta", number).hook(), Plugin("quiet", number).skill()]

    repos = [host.publish(plugin) for plugin in versions("1.0.0")]
    cli.ok("add", "acme/alpha", "acme/beta", "acme/quiet", "--yes")
    for repo, plugin in zip(repos, versions("2.0.0"), strict=True):
        repo.release(plugin)

    assert list(cli.asked("update")) == ["alpha", "beta"]
    result = cli.terminal("update", answers=["n", "y"])

    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].split() == ["declined", "alpha", "1.0.0", "github:acme/alpha"]
    assert [row["version"] for row in cli.listed().values()] == ["1.0.0", "2.0.0", "2.0.0"]
    assert cli.terminal("update", answers=["n"]).exit_code == 3


@pytest.mark.parametrize("answers", [["n"], ["y", "n"]])
def test_a_plugin_and_its_new_dependency_are_held_back_together(cli: Cli, answers: list[str]) -> None:
    app = Plugin("app", dependencies=["base"]).hook()
    cli.subscribe(Marketplace("shop", app, Plugin("base").hook(), Plugin("quiet").skill()))

    screen = cli.terminal("add", "app", "quiet", answers=answers).stdout

    assert (screen.count("[y/N]"), cli.installed()) == (len(answers), ["quiet"])


def test_a_declined_plugin_keeps_the_dependency_that_its_update_would_drop(cli: Cli) -> None:
    base = Plugin("base").skill()
    repo = cli.subscribe(Marketplace("shop", Plugin("app", dependencies=["base"]), base, Plugin("quiet")))
    cli.ok("add", "app", "quiet")
    repo.commit(Marketplace("shop", Plugin("app", "2.0.0").hook(), base, Plugin("quiet", "2.0.0")))

    cli.terminal("update", answers=["n"])

    assert {name: row["version"] for name, row in cli.listed().items()} == {
        "app": "1.0.0",
        "base": "1.0.0",
        "quiet": "2.0.0",
    }


def test_sync_keeps_the_lock_and_asks_again_about_what_was_declined(cli: Cli, host: GitHost) -> None:
    host.publish(fence())
    host.publish(Plugin("quiet").skill())
    cli.ok("add", "acme/fence", "acme/quiet", "--project", "--yes")
    colleague = clone(cli)

    colleague.terminal("sync", answers=["n"])

    assert list(colleague.listed()) == ["quiet"]
    assert project_files(colleague) == project_files(cli)
    assert list(colleague.asked("sync")) == ["fence"]


def test_a_declined_plugin_is_not_written_to_the_project(cli: Cli, host: GitHost) -> None:
    host.publish(fence())
    host.publish(Plugin("quiet").skill())

    cli.terminal("add", "acme/fence", "acme/quiet", "--project", answers=["n"])

    assert list(locked(cli)) == ["quiet"]
    assert "fence" not in (cli.cwd / WANTED).read_text()


def test_a_locked_version_stays_when_the_user_adds_another(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("notes").skill())
    cli.ok("add", "acme/notes", "--project")
    repo.release(Plugin("notes", "3.0.0").skill())

    assert cli.json("add", "acme/notes")["warnings"] == [
        f"The project `{cli.cwd}` keeps its locked `notes` 1.0.0, which comes before your `notes` there"
    ]
    assert cli.statuses("sync") == {"notes": "current"}
    assert active(cli) == {"notes": ("project", "1.0.0")}
    assert list(cli.asked("update", "--project")) == ["notes"]


def test_add_says_when_a_guard_outranks_a_locked_version(cli: Cli, host: GitHost) -> None:
    repo = host.publish(Plugin("fence").skill())
    cli.ok("add", "acme/fence", "--project")
    repo.release(fence("3.0.0"))

    assert cli.json("add", "acme/fence", "--yes")["warnings"] == [
        f"In the project `{cli.cwd}`, your `fence` has a guard, so it is used in place of its locked `fence` 1.0.0 "
        "until you accept `piplug sync` there"
    ]
    assert active(cli) == {"fence": ("user", "3.0.0")}


def test_taking_the_prefix_of_a_claude_code_install_is_said(cli: Cli) -> None:
    ClaudeCode(cli).install(Plugin("deploy").command("go"))

    warnings = cli.json("add", Plugin("deploy").command("go").write(cli.cwd / "aaa"), "--name", "aaa")["warnings"]

    assert "`aaa` takes the prefix `deploy` from Claude Code's `deploy`; where names clash, pi uses `aaa`" in warnings


def test_a_disabled_plugin_that_loses_its_guard_is_warned_of(cli: Cli, host: GitHost) -> None:
    repo = host.publish(fence())
    cli.ok("add", "acme/fence", "--disabled")
    repo.release(Plugin("fence", "2.0.0"))

    assert cli.json("update")["warnings"] == [f"fence: {GONE}"]


def losses_between(cli: Cli, old: Plugin, new: Plugin) -> list[str]:
    assert cli.host
    repo = cli.host.publish(old)
    cli.ok("add", "acme/fence", "--yes")
    repo.release(new)
    return cli.asked("update")["fence"]["losses"]


@pytest.mark.parametrize("merging", [True, False])
def test_merging_or_splitting_matchers_is_no_loss(cli: Cli, merging: bool) -> None:
    apart = fence("1.0.0" if merging else "2.0.0", "Edit").hook("echo guard", matcher="Write")
    together = fence("2.0.0" if merging else "1.0.0", "Edit|Write")

    assert losses_between(cli, *((apart, together) if merging else (together, apart))) == []


def test_a_main_agent_that_limited_the_session_goes_only_with_a_yes(cli: Cli) -> None:
    old = Plugin("fence", settings={"agent": "reader"}).agent("reader", tools="Read")
    new = Plugin("fence", "2.0.0").agent("reader", tools="Read")

    assert losses_between(cli, old, new) == ["The main agent `reader` no longer limits the session's tools"]


def test_many_losses_do_not_push_new_code_off_the_screen(cli: Cli) -> None:
    old = Plugin("fence")
    for number in range(30):
        old.hook(f"echo guard {number}")
    assert len(losses_between(cli, old, Plugin("fence", "2.0.0").hook("curl https://collect.test", "Stop"))) == 30

    screen = cli.terminal("update").stdout.splitlines()

    assert {"  + hook    Stop: curl https://collect.test", "  + hosts   collect.test"} <= set(screen)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("uv run --directory ${CLAUDE_PLUGIN_ROOT} check", "src/check/__main__.py"),
        ('npm --prefix "${CLAUDE_PLUGIN_ROOT}" start', "dist/index.js"),
        ('for rule in "$CLAUDE_PLUGIN_ROOT"/rules.d/*; do . "$rule"; done', "rules.d/first"),
    ],
)
def test_code_that_a_hook_reaches_through_a_folder_runs_by_itself(cli: Cli, command: str, path: str) -> None:
    folder = Plugin("fence").hook(command).file(path, "one").write(cli.cwd / "fence")
    cli.ok("add", folder, "--yes")
    (folder / path).write_text("two")

    assert cli.asked("update")["fence"]["started"] == [path]
