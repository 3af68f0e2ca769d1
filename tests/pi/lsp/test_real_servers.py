"""pyright and typescript-language-server, declared as the official plugins declare them."""

import pytest
from kit import Plugin
from kit.lsp import diagnostics, edit, lend_real_servers, lsp, stdio_plugin, write
from kit.pi import Pi, bash, eventually, install
from kit.plugin import Tree

SHAPES = """\
class Shape:
    def area(self) -> int:
        return double(1)


def double(number: int) -> int:
    \"\"\"Twice the number.\"\"\"
    return number * 2
"""
FILES = {
    "shapes.py": SHAPES,
    "use.py": 'from shapes import double\n\nlabel = "é😀😀"; size = double(2)\n',
    "saved é #1.py": '\ufefffrom shapes import Shape\r\n\x0c\r\nname = "😀"; shape = Shape()\r\n',
    "private.py": 'TOKEN = "hunter2"\n\n\ndef unlock() -> str:\n    return TOKEN.upper()\n',
    "public.py": "from private import TOKEN, unlock\n\nprint(TOKEN, unlock())\n",
    "tsconfig.json": '{"compilerOptions": {"strict": true}}',
    "pets.ts": "export interface Pet {\n  name: string;\n}\nexport class Cat implements Pet {\n  name = 'Tom';\n}\n",
    "home.ts": "import { Cat } from './pets';\nexport const face = '😀', cat = new Cat();\n",
}


@pytest.fixture(scope="module")
def pi(shared_cli):
    lend_real_servers(shared_cli)
    guard = Plugin("guard").hook("! grep -q private.py || { echo private >&2; exit 2; }", matcher="Read")
    pyright = stdio_plugin("pyright", "pyright-langserver", {".py": "python", ".pyi": "python"})
    install(shared_cli, pyright, stdio_plugin("typescript", "typescript-language-server", {".ts": "typescript"}), guard)
    tree = Tree()
    for path, content in FILES.items():
        tree.file(path, content.encode())
    tree.write(shared_cli.cwd)
    with Pi(shared_cli) as pi:
        yield pi


def reported(pi, change):
    """On a busy machine they come late, with a later result."""
    found = diagnostics(pi.tool(change))
    eventually(lambda: found or found.extend(diagnostics(pi.tool(bash("sleep 0.1")))))
    return found


def answer(pi, *question, **more):
    return pi.tool(lsp(*question, **more)).partition("\n[New diagnostics")[0].splitlines()


def test_pyright_reports_the_type_error_of_an_edit(pi):
    pi.tool(write("typed.py", 'face = "😀"; count: int = 1\n'))

    assert reported(pi, edit("typed.py", "= 1", '= "one"')) == [
        'typed.py:1:26: error: Type "Literal[\'one\']" is not assignable to declared type "int" '
        '"Literal[\'one\']" is not assignable to "int" [reportAssignmentType]'
    ]


def test_typescript_reports_the_type_error_of_an_edit(pi):
    pi.tool(write("typed.ts", "export const face = '😀', count: number = 1;\n"))

    assert reported(pi, edit("typed.ts", "= 1", "= 'one'")) == [
        "typed.ts:1:26: error: Type 'string' is not assignable to type 'number'. [2322]"
    ]


def test_an_edit_that_breaks_another_open_file_names_that_file(pi):
    pi.tool(write("giver.py", "gift = 1\n"))
    pi.tool(write("taker.py", "from giver import gift\n"))

    assert reported(pi, edit("giver.py", "gift", "present")) == [
        'taker.py:1:19: error: "gift" is unknown import symbol [reportAttributeAccessIssue]'
    ]


def test_the_server_learns_of_a_module_that_a_command_makes(pi):
    assert "could not be resolved" in reported(pi, write("early.py", "from made import thing\n"))[0]

    pi.tool(bash("echo 'thing = 1' > made.py"))

    found = ["1 definition in 1 file:", "made.py:1:1: thing = 1"]
    eventually(lambda: answer(pi, "goToDefinition", "early.py", 1, 18) == found)


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        (
            ("goToDefinition", "use.py", 3, 23),
            ["1 definition in 1 file:", "shapes.py:6:5: def double(number: int) -> int:"],
        ),
        (("goToDefinition", "saved é #1.py", 3, 21), ["1 definition in 1 file:", "shapes.py:1:7: class Shape:"]),
        (
            ("goToDefinition", "home.ts", 2, 36),
            ["1 definition in 1 file:", "pets.ts:4:14: export class Cat implements Pet {"],
        ),
        (("goToDefinition", "shapes.py", 4, 1), ["No definitions found."]),
        (
            ("goToImplementation", "pets.ts", 1, 18),
            ["1 implementation in 1 file:", "pets.ts:4:14: export class Cat implements Pet {"],
        ),
        (
            ("hover", "use.py", 3, 23),
            ["```python", "(function) def double(number: int) -> int", "```", "---", "Twice the number."],
        ),
        (("prepareCallHierarchy", "use.py", 3, 23), ["1 function in 1 file:", "shapes.py:6:5: function double"]),
        (("outgoingCalls", "shapes.py", 2, 9), ["1 outgoing call in 1 file:", "shapes.py:6:5: function double"]),
        (
            ("documentSymbol", "shapes.py"),
            [
                "4 symbols in 1 file:",
                "shapes.py:1:7: class Shape",
                "shapes.py:2:9: method area (in Shape)",
                "shapes.py:6:5: function double",
                "shapes.py:6:12: variable number (in double)",
            ],
        ),
    ],
)
def test_an_operation_is_answered(pi, question, lines):
    assert answer(pi, *question) == lines


def test_references_count_columns_in_characters(pi):
    assert sorted(answer(pi, "findReferences", "shapes.py", 6, 5)) == [
        "4 references in 2 files:",
        "shapes.py:3:16: return double(1)",
        "shapes.py:6:5: def double(number: int) -> int:",
        "use.py:1:20: from shapes import double",
        'use.py:3:23: label = "é😀😀"; size = double(2)',
    ]


def test_incoming_calls_name_the_caller_and_the_place_of_the_call(pi):
    assert "shapes.py:3:16: in function area" in answer(pi, "incomingCalls", "shapes.py", 6, 5)


def test_workspace_symbols_are_found_by_name(pi):
    assert answer(pi, "workspaceSymbol", "use.py", query="double") == [
        "1 symbol in 1 file:",
        "shapes.py:6:5: function double",
    ]


def test_a_guard_on_read_covers_the_file_that_is_asked_about(pi):
    assert pi.tool(lsp("documentSymbol", "private.py")) == "Cannot read `private.py`: private"


def test_a_guard_on_read_covers_the_files_in_an_answer(pi):
    assert answer(pi, "goToDefinition", "public.py", 3, 7) == [
        "No definitions found.",
        "[Left out: 1 in files that may not or cannot be read]",
    ]


def test_a_guard_on_read_covers_what_a_hover_would_quote(pi):
    assert pi.tool(lsp("hover", "public.py", 3, 7)) == (
        "`pyright`'s language server `pyright` gave no result: the symbol is defined in a file that may not be read"
    )


def test_a_guard_on_read_covers_what_a_guarded_function_calls(pi):
    assert answer(pi, "outgoingCalls", "public.py", 3, 14) == ["No outgoing calls found."]
