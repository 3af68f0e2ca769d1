"""Language servers for tests: the real pyright and typescript-language-server, and a toy that fails on demand."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from kit.cli import Cli
from kit.pi_model import Call, call
from kit.pi_program import fetched
from kit.plugin import Plugin

TOY = Path(__file__).with_name("toy_language_server.py")
HEADING = "\n[New diagnostics from a language server]\n"


def lend_real_servers(cli: Cli) -> None:
    """Put both on the machine's `PATH`. They come from npm: pyright's wheel would fetch Node when it runs."""
    pyright = fetched("pyright-1.1.414", "pyright@1.1.414")
    typescript = fetched("typescript-6.0.3", "typescript@6.0.3", "typescript-language-server@6.1.0")
    cli.bin.mkdir(parents=True, exist_ok=True)
    for modules, program in ((pyright, "pyright-langserver"), (typescript, "typescript-language-server")):
        (cli.bin / program).symlink_to(modules / ".bin" / program)


def stdio_plugin(name: str, command: str, endings: dict[str, str]) -> Plugin:
    return Plugin(name, lspServers={name: {"command": command, "args": ["--stdio"], "extensionToLanguage": endings}})


def toy_plugin(*manners: str, name: str = "toy", **fields: Any) -> Plugin:
    """Its server, `toy`, takes `.toy` files. `toy_language_server.py` lists the manners."""
    server = {"command": sys.executable, "args": ["-I", str(TOY), *manners], "extensionToLanguage": {".toy": "toy"}}
    return Plugin(name).json(".lsp.json", {"toy": server | fields})


def write(path: str, content: str) -> Call:
    return call("write", path=path, content=content)


def edit(path: str, old: str, new: str) -> Call:
    return call("edit", path=path, edits=[{"oldText": old, "newText": new}])


def lsp(operation: str, path: str, line: int | None = None, character: int | None = None, **more: Any) -> Call:
    position = {} if line is None else {"line": line, "character": character}
    return call("LSP", operation=operation, filePath=path, **position, **more)


def diagnostics(*results: str) -> list[str]:
    """The lines that language servers have added to these tool results."""
    return [line for result in results for line in result.partition(HEADING)[2].splitlines()]
