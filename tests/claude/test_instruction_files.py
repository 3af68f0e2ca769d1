"""Reading instruction files, and listing what a project takes from outside itself."""

import os
import random

import pytest
from kit import Tree

from piplug.claude.instruction_text import covers, imports_in, mentions_in, patterns_in, without_comments
from piplug.claude.instructions import Reader, outside_imports

RULE = '---\npaths:\n  - "src/**"\n---\nCafé\n<!-- a note -->\n\n@other.md\n'


def read(folder, warnings=None):
    return Reader(lambda _: True, (warnings if warnings is not None else []).append).folder(str(folder), "project")


def test_imports_and_links_that_lead_outside_are_listed_with_what_they_import(tmp_path):
    outside = Tree().file("a.md", "@b.md").file("b.md").file("linked.md").file("rules/r.md").file("local.md")
    outside.file("in-code.md").write(tmp_path / "project-other")
    project = (
        Tree()
        .file("CLAUDE.md", "@inside.md `@../project-other/in-code.md` @../project-other/missing.md")
        .file("inside.md", "@../project-other/a.md @link.md")
        .link("link.md", "../project-other/linked.md")
        .link(".claude/rules/shared", "../../../project-other/rules")
        .file("CLAUDE.local.md", f"@{tmp_path}/project-other/local.md")
        .write(tmp_path / "project")
    )

    def listed(scope):
        return [os.path.relpath(path, tmp_path / "project-other") for path in outside_imports(str(project), scope)]

    assert listed("project") == ["a.md", "b.md", "linked.md", "rules/r.md"]
    assert listed("local") == ["local.md"]


def test_loops_pipes_and_pictures_are_passed_over(tmp_path):
    project = Tree().file("CLAUDE.md", "@pipe @picture @CLAUDE.md @loop.md @/dev/null @a\0b").link("loop.md", "loop.md")
    project.file(".claude/CLAUDE.md", "@../pipe @../picture @../loop.md @CLAUDE.md @" + "x" * 5000)
    project.file("picture", b"\x89PNG\r\n\x1a\n\0\0").link(".claude/rules/again", ".").file(".claude/rules/a.md")
    os.mkfifo(project.write(tmp_path) / "pipe")

    assert [os.path.relpath(file.path, tmp_path) for file in read(tmp_path)] == [
        ".claude/CLAUDE.md",
        ".claude/rules/a.md",
    ]


@pytest.mark.parametrize(
    "saved",
    [RULE.encode("utf-8-sig"), RULE.encode("utf-16"), RULE.replace("\n", "\r\n").encode(), f"\n{RULE}".encode()],
)
def test_a_rule_reads_the_same_however_it_was_saved(tmp_path, saved):
    Tree().file(".claude/rules/a.md", saved).file(".claude/rules/other.md").write(tmp_path)

    rule, imported = read(tmp_path)

    assert (rule.patterns, without_comments(rule.body).split()) == (("src",), ["Café", "@other.md"])
    assert imported.parent == rule.path


def test_a_page_that_is_not_text_is_named(tmp_path):
    warnings = []

    assert read(Tree().file("CLAUDE.md", "Text\0").write(tmp_path), warnings) == []
    assert warnings == [f"The instructions in `{tmp_path}/CLAUDE.md` are left out, since the file is not text"]


@pytest.mark.parametrize(("size", "count"), [(1, 1000), (500_000, 9)])
def test_what_is_read_is_bounded(tmp_path, size, count):
    project, warnings = Tree(), []
    for number in range(count + 1):
        project.file(f".claude/rules/{number}.md", "x" * size)

    assert len(read(project.write(tmp_path), warnings)) == count
    assert warnings == ["Only the first 1,000 instruction files, or 4.0 MiB, are read"]


def test_what_is_searched_for_imports_is_bounded(tmp_path):
    project, warnings = Tree(), []
    for name, size in {"a": 200_000, "b": 200_000, "c": 1}.items():
        project.file(f".claude/rules/{name}.md", f"@../../{name}.txt {'x' * size}").file(f"{name}.txt")

    found = [os.path.basename(file.path) for file in read(project.write(tmp_path), warnings)]

    assert found == ["a.md", "a.txt", "b.md", "c.md", "c.txt"]
    assert warnings == [
        f"The imports of `{tmp_path}/.claude/rules/b.md` are left out, "
        "since a folder's files that import may have 256 KiB together"
    ]


def test_braces_multiply_only_so_far():
    assert len(patterns_in("{a,b}" * 60)) == 1000


def test_a_comment_in_code_or_one_that_never_ends_stays():
    text = "```\n<!-- code -->\n```\n\n<!-- open\n\nA rule."

    assert without_comments(text) == text


def test_any_text_can_be_read_and_the_quick_look_misses_no_import():
    rng = random.Random(7)
    pieces = [" @a.md ", "@b.md ", "[@a.md](x)", "\n\n", "```", "**", "<!--", "-->", "- ", "> ", *"\n `[{},!/"]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))

        assert {"a.md", "b.md"} & set(imports_in(text)) <= set(mentions_in(text)), text
        assert without_comments(f"Kept.\n\n{text}").startswith("Kept.\n"), text
        assert not covers((*patterns_in(text), "!x"), "src/x"), text
