from hypothesis import given, settings
from hypothesis import strategies as st

from piplug.pi.lsp.files import SourceFile
from piplug.plugin.language_servers import language_of

LINES = st.lists(st.text("aé😀\t\x0c\u2028", max_size=6), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(lines=LINES, ending=st.sampled_from(["\n", "\r\n", "\r"]), mark=st.sampled_from(["", "\ufeff"]))
def test_every_column_comes_back_from_the_servers_units(tmp_path_factory, lines, ending, mark):
    path = tmp_path_factory.getbasetemp() / "positions"
    path.write_bytes((mark + ending.join(lines)).encode())

    file = SourceFile(str(path))

    for index, line in enumerate(lines):
        for column in range(1, len(line) + 2):
            offset = file.offset(index, column)
            assert offset == column - 1 + line[: column - 1].count("😀")
            assert file.place(index, offset) == f"{index + 1}:{column}"


def test_an_ending_in_the_same_case_and_then_the_longest_decides_the_language():
    endings = {".c": "c", ".C": "cpp", ".php": "php", ".blade.php": "blade", "go": "go", ".x": 1}
    server = {"config": {"extensionToLanguage": endings}}
    names = ["a.c", "a.C", "A.PHP", "a.blade.php", "a.go", "cargo", "a.x"]

    assert [language_of(server, name) for name in names] == ["c", "cpp", "php", "blade", "go", None, None]
