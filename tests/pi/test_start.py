"""What pi's start waits for."""

from pathlib import Path

from kit import Cli, Plugin
from kit.pi import Pi, bash, eventually, install

LISTED = Path(__file__).with_name("start_modules.txt")
# Libraries, and the slower modules of Python's own. Its others differ from one version to the next.
SLOW = {
    *("bs4", "click", "dulwich", "httpx", "jinja2", "pydantic", "pydantic_core", "tree_sitter", "wcmatch", "yaml"),
    *("asyncio", "dataclasses", "datetime", "html", "inspect", "logging", "shutil", "socket", "ssl", "subprocess"),
    "tempfile",
}


def record_imports(cli: Cli) -> tuple[Path, Path]:
    """The files that list the child's imports: those that pi waits for, and those that a timer makes."""
    awaited, idle = cli.root / "modules", cli.root / "idle-modules"
    cli.inject(f"""
        import sys, threading
        class Witness:
            def find_spec(name, *_):
                is_idle = isinstance(threading.current_thread(), threading.Timer)
                with open({str(idle)!r} if is_idle else {str(awaited)!r}, "a") as file:
                    print(name, file=file)
        sys.meta_path.insert(0, Witness)
    """)
    return awaited, idle


def test_a_plain_start_imports_only_the_listed_modules(cli: Cli) -> None:
    """Each costs every start of pi time. Import a new one where it is first needed, or else add it to the list."""
    install(cli, Plugin("kit").skill().command("ship").agent("critic").hook())
    with Pi(cli):  # The first start after an install also checks the files.
        pass

    awaited, _ = record_imports(cli)
    with Pi(cli):
        modules = set(awaited.read_text().split())

    assert {name for name in modules if name.startswith("piplug")} == set(LISTED.read_text().split())
    assert not modules & SLOW


def test_an_idle_rpc_session_imports_the_slow_part_of_its_first_add(cli: Cli) -> None:
    cli.ok("setup")
    awaited, idle = record_imports(cli)

    with Pi(cli) as pi:
        eventually(lambda: idle.exists() and "piplug.plugin.obstacles" in idle.read_text().split())
        pi.prompt(f"/plugin add {Plugin('kit').command('ship').write(cli.root / 'kit')} --yes")
        assert "kit:ship" in pi.commands()

    assert not {"click", "pydantic_core", "yaml", "dulwich"} & set(awaited.read_text().split())


def test_the_menu_needs_no_files(cli: Cli) -> None:
    install(cli, Plugin("kit").command("ship", description="Ships it"))
    with Pi(cli) as pi:
        assert pi.commands()["kit:ship"]["description"] == "Ships it"
    assert not (cli.store.parent / "cache" / "menus").exists()


def test_where_pis_loader_is_out_of_reach_the_menu_goes_as_files(cli: Cli) -> None:
    install(cli, Plugin("kit").command("ship", "Ship it.", description="Ships it", **{"argument-hint": "<port>"}))
    stub = cli.agent / "extensions" / "piplug.js"
    other = "sdk: { ...sdk, DefaultResourceLoader: class {} }"  # as in a program that embeds pi
    stub.write_text(stub.read_text().replace("host = { pi, sdk,", f"host = {{ pi, {other},"))
    with Pi(cli) as pi:
        assert (pi.commands()["kit:ship"]["description"], pi.prompt("/kit:ship").prompt) == ("Ships it", "Ship it.")
        assert len(list((cli.store.parent / "cache" / "menus").glob("*/kit:ship.md"))) == 1
        pi.prompt(f"/plugin add {Plugin('more').command('sail').write(cli.root / 'more')} --yes")
        eventually(lambda: {"kit:ship", "more:sail"} <= pi.commands().keys())


def test_a_child_that_dies_as_the_session_starts_comes_back_with_its_guards(cli: Cli) -> None:
    install(cli, Plugin("mortal").hook("kill -9 $PPID", "SessionStart").hook("echo No. >&2; exit 2"))
    with Pi(cli) as pi:
        assert pi.tool(bash("echo ran")) == "No."
