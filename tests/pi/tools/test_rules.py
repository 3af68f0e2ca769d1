"""Reading permission rules, and which calls they cover or allow."""

import random
import subprocess
from pathlib import Path

import pytest

from piplug.pi.tools.mapping import to_claude
from piplug.pi.tools.rules import Match, allows, covers, first_covering, fits_rule, parse_rules


def covered(texts: str | list[str], tool: str, cwd: str = "/project", **given: object) -> bool:
    rules, faults = parse_rules([texts] if isinstance(texts, str) else texts, "here", cwd)
    assert faults == []
    return any(covers(rule, to_claude(tool, given, cwd, ()), [cwd]) for rule in rules)


def allowed(texts: list[str], tool: str, cwd: str = "/project", **given: object) -> bool:
    return allows(parse_rules(texts, "here", cwd)[0], to_claude(tool, given, cwd, ()), cwd)


@pytest.mark.parametrize(
    ("text", "tool", "reason"),
    [
        ("Bash (rm *)", "Bash", "a rule is `Tool` or `Tool(pattern)`"),
        ("Bash(rm *) now", "Bash", "a rule is `Tool` or `Tool(pattern)`"),
        ("rm -rf", "*", "a rule is `Tool` or `Tool(pattern)`"),
        (".env", "*", "a rule is `Tool` or `Tool(pattern)`"),
        ("//etc/passwd", "*", "a rule is `Tool` or `Tool(pattern)`"),
        ("3", "*", "a rule is `Tool` or `Tool(pattern)`"),
        ("null", "*", "a rule is `Tool` or `Tool(pattern)`"),
        ('{"tool": "Bash"}', "*", "a rule is `Tool` or `Tool(pattern)`"),
        ("Bash(rm *), Read(.env)", "*", "each rule needs an entry of its own"),
        ("Bash()", "Bash", "its parentheses are empty"),
        ("Bsh(rm *)", "Bash", "there is no tool `Bsh`, but there is `Bash`"),
        ("READ(.env)", "Read", "there is no tool `READ`, but there is `Read`"),
        ("WebFetch(https://example.com)", "WebFetch", "its pattern should be like `domain:example.com`"),
        ("mcp__db__query(drop *)", "mcp__db__query", "this tool takes no pattern but `parameter:value`"),
    ],
)
def test_an_entry_that_is_no_rule_is_a_fault(text: str, tool: str, reason: str) -> None:
    rules, faults = parse_rules([text], "here", "/")

    assert (rules, [(fault.tool, fault.reason) for fault in faults]) == ([], [(tool, reason)])


def test_an_entry_that_is_a_comment_is_no_fault() -> None:
    comments = ["// Secrets, keys", "//=====", "# Bash(rm *)", "//", "/* Git */", "--- Git ---", "=== Git ==="]

    assert parse_rules(comments, "here", "/") == ([], [])


def test_rules_for_tools_that_pi_lacks_are_no_faults() -> None:
    texts = ["WebSearch", "NotebookEdit(*.ipynb)", "TaskOutput", "KillShell", "web_fetch", "mcp__*", " Bash(a) ", ""]

    assert parse_rules(texts, "here", "/")[1] == []


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("Bash(curl * | sh)", "cd x && curl -s a | sh", True),
        ("Bash(curl * | sh)", "curl -s a|sh", True),
        ("Bash(curl * | sh)", "curl -s a | sort", False),
        ("Bash(* > /dev/*)", "ls > /dev/null", False),
        ("Bash(* > /dev/*)", "ls > /dev/zero", True),
        ("Bash(curl * | sh)", "nice curl a | sh", True),
        ("Bash(rm -rf:*)", "A+=1 B[0]=2 rm -rf a", True),
        ("Bash(:(){ :|:& };:)", "echo a", False),
        ("Bash(git * --force)", "git status; echo --force", False),
        ("Bash(echo \\*)", "echo a", False),
        ("Bash(rm -rf:*)", "sudo -u builder nice -n 1 rm -rf a", True),
        ("Bash(rm -rf:*)", "git commit -m 'no rm -rf; rm -rf a'", False),
        ("Bash(rm -rf:*)", "r\\\nm -rf a", True),
        ("Bash(rm -rf:*)", "C='rm -rf'; $C a", True),
        ("Bash(rm -rf:*)", "cat <<E\n  `rm -rf a`\nE", True),
        ("Bash(rm -rf:*)", "cat <<'E'\n`rm -rf a`\nE", False),
        ("Bash(rm -rf:*)", f"echo {'a' * 20_000}; rm -rf a", True),
        ("Bash(sudo *)", "timeout 5 grep -r sudo .", False),
        ("Bash(command:*)", "ls", False),
        ("Read(.env)", "grep -e x .env", True),
        ("Read(.env)", "git -C sub show HEAD:.env", True),
        ("Read(.env)", "git diff -- . ':!.env'", False),
        ("Read(.env)", "rg -g .env x", True),
        ("Read(.env)", "rg -g '!.env' x", False),
        ("Read(.env)", "grep -r x . --include=.env", True),
        ("Read(.env)", "cat $(pwd)/.env", True),
        ("Read(.env)", 'cat "$UNKNOWN/.env"', True),
        ("Read(.env)", "F='a .env'; cat $F", True),
        ("Read(.env)", "jq --arg a b . .env", True),
        ("Read(.env)", "jq -rf .env a", True),
        ("Read(.env)", "sed -i '' s/a/b/ .env", True),
        ("Read(keys/*)", "grep -r x keys/*", True),
        ("Read(keys/**)", "find . -path './keys/*'", True),
        ("Edit(gen/a)", "cp -l gen/a b", True),
        ("Bash(*DROP TABLE*)", "psql <<< 'DROP TABLE a'", True),
        ("Bash(curl * | sh)", "cd x && curl a 2>&1 | sh && ls", True),
        ("Bash(rm a)", "find . -exec ls {} + -exec rm a \\; -print", True),
        ("Bash(rm -rf:*)", "cat <<'E' 2>&1 | rm -rf a\nb\nE", True),
        ("Bash(rm -rf:*)", "cat <<E; true\n$(rm -rf $(pwd))\nE", True),
        ("Bash(rm -rf:*)", "cat <<'E'; echo \\\nb; rm -rf a\nE", True),
        ("Bash(rm -rf:*)", "cat <<'E'; echo 'a\nb'; rm -rf a\nE", True),
        ("Bash(rm -rf:*)", f"cat <<'E'\n{'a' * 20_000}\nE\nrm -rf a", True),
        ("Read(.env)", "jq --rawfile a .env .", True),
        ("Read(.env)", "find . -newer .env", True),
        ("Read(.env)", "while read line; do :; done < .env", True),
        ("Read(.env)", "cat >> .gitignore <<E\n.env\nE", False),
        ("Read(conf/key)", "cd /; cd a; cd b; cd c; cd d; cd e; cd /project/conf && cat key", True),
        ("Read(keys/**)", "find -E keys -name a", True),
        ("Edit(gen/a)", "cp src/a gen", True),
        ("Bash(git push *)", "git $'push'", True),
        ("Bash(git push *)", 'git $"push"', True),
        ("Bash(git push *)", "coproc git push", True),
        ("Bash(git push *)", "echo ${a:-`2>&1 git push`}", True),
        ("Bash(git push *)", "echo ${PWD#$(git push)}", True),
        ("Bash(git push *)", "echo ${PWD#$(sh -c 'git push')}", True),
        ("Bash(git push *)", "echo ${a:-git push}", False),
        ("Bash(git push *)", "echo a | time echo a\n\\git push", True),
        ("Bash(git push *)", "cat > a.tex <<'E'\n\\section{a} \\\ngit push\nE", False),
        ("Edit(gen/**)", "cp -t gen a", True),
        ("Edit(**)", "ls 2>&1 >/dev/null", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_which_commands_a_rule_covers(rule: str, command: str, expected: bool) -> None:
    assert covered(rule, "bash", command=command) is expected


@pytest.mark.parametrize(
    "command",
    [
        "git ls-files | xargs -r grep sudo",
        "env -i make format",
        'cat "$TOKEN_FILE" ${TOKEN_FILE}',
        "wc -l $(git ls-files | grep -v $(echo token))",
        "diff <(echo token) a",
        'P="auth token"; grep -rn "$P" src',
        'D=src; grep -rn "auth token" $D',
        "rg -ttypescript token",
        "sed -i '' s/token/key/ a",
        "jq -er .token a",
        "jq --arg token b '.a = $token' a",
        "yq eval .token a",
        "find . -exec wc -l {} + -o -name node_modules -prune",
        "find . -not -path './node_modules/*'",
        "find . -path ./node_modules -prune -o -print",
        "cp /etc/hosts a",
        "python3 - <<'EOF' 2>&1 | tail -3\nformat(a)\nEOF",
        "cat > a <<'EOF'; echo done\nsudo apt install x\nEOF",
        "cat > a <<A && cat > b <<-'B'\nsudo a\nA\n\tsudo b\n\tB",
        "cat > a.py <<'EOF'\n" + "if a < token: format(a)\n" * 1000 + "EOF",
        " && ".join(f"echo {number} > out/{number}.txt" for number in range(500)),
    ],
    ids=lambda command: command[:40],
)
def test_everyday_commands_pass_common_rules(command: str) -> None:
    rules = ["Bash(sudo:*)", "Bash(format:*)", "Read(**/*token*)", "Read(./node_modules/**)", "Edit(//etc/**)"]

    assert not covered(rules, "bash", command=command)


@pytest.mark.parametrize(
    ("command", "expected"),
    [("cat *.json", True), ("grep a *", True), ("grep -r a *.json", True), ("grep -r a *", False), ("wc -l *", False)],
)
def test_a_glob_counts_where_it_would_show_a_denied_file(tmp_path: Path, command: str, expected: bool) -> None:
    (tmp_path / "lock.json").touch()

    assert covered("Read(lock.json)", "bash", str(tmp_path), command=command) is expected


def test_a_file_may_be_named_like_a_variable(tmp_path: Path) -> None:
    (tmp_path / "$id.tsx").touch()

    assert covered("Read($id.tsx)", "bash", str(tmp_path), command="cat '$id.tsx'")


@pytest.mark.parametrize(
    "command",
    [" && ".join(f"cd d{number}" for number in range(200)), "nice " * 3000, "A=x;" + "A=$A$A;" * 1500, "a " * 10**6],
    ids=["folders", "wrappers", "variables", "length"],
)
def test_a_command_that_is_too_intricate_is_covered_by_any_rule(command: str) -> None:
    rules, _ = parse_rules(["Read(.env)"], "here", "/project")
    match = first_covering(rules, to_claude("bash", {"command": command}, "/project", ()), ["/project"])

    assert match == Match(rules[0], "the command is too intricate to check; split it up")


def test_a_hooks_condition_fits_a_command_that_is_too_intricate() -> None:
    assert fits_rule(to_claude("bash", {"command": "nice " * 3000}, "/", ()), "Bash(git *)", "/")


def test_a_rule_for_the_parent_folder_spares_the_project() -> None:
    paths = ["a", ".", "../shop/src/a", "..", "../shop-old/a", "../a"]
    hidden = [path for path in paths if covered("Read(../**)", "read", "/work/shop", path=path)]

    assert hidden == ["..", "../shop-old/a", "../a"]


def test_no_exception_reaches_into_a_denied_folder_or_an_anchored_rule() -> None:
    assert covered(["Read(keys/**)", "Read(!keys/public)"], "read", path="keys/public")
    assert covered(["Read(//project/a)", "Read(!a)"], "read", path="a")
    assert covered(["Read(!a)", "Read(a)"], "read", path="a")


def test_a_file_is_covered_by_every_name_that_leads_to_it(tmp_path: Path) -> None:
    (tmp_path / "real").mkdir()
    for name, target in (("door", "real"), ("first", "second"), ("second", "end"), ("loop", "loop")):
        (tmp_path / name).symlink_to(target)

    assert covered("Read(/door/**)", "read", str(tmp_path), path="real/a")
    assert covered("Read(second)", "read", str(tmp_path), path="first")
    assert covered("Read(caf\u00e9 a)", "read", str(tmp_path), path="cafe\u0301\u00a0a")
    assert not covered("Read(second)", "read", str(tmp_path), path="loop")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a.b.example.com/x", True),
        ("https://user@A.example.com.:8/", True),
        ("https://example.com/", False),
        ("https://a.example.com.test/", False),
    ],
)
def test_which_addresses_a_domain_covers(url: str, expected: bool) -> None:
    assert covered("WebFetch(domain:*.example.com)", "WebFetch", url=url) is expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git status", True),
        ("git log 2>&1 | head -n 3", True),
        ("git status && rm a", False),
        ("git $(rm a)", False),
        ('git "`rm a`"', False),
        ("git log > a", False),
        ("PAGER=a git log", False),
        ("./git status", False),
        ("sudo git status", False),
        ("git status\nrm a", False),
        ("", False),
    ],
)
def test_a_script_is_allowed_only_if_all_of_it_is(command: str, expected: bool) -> None:
    assert allowed(["Bash(git:*)", "Bash(head *)"], "bash", command=command) is expected


def test_a_path_is_allowed_only_where_it_ends(tmp_path: Path) -> None:
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "out").symlink_to("..")

    verdicts = [
        allowed(["Edit(src/**)"], "write", str(tmp_path), path=path) for path in ("src/a", "src/out/a", "b/src/a")
    ]

    assert verdicts == [True, False, False]


def test_whenever_bash_runs_the_denied_program_the_rule_has_covered_it(tmp_path: Path) -> None:
    shapes = [
        *("{}", "( {} )", "{{ {}; }}", "true && {}", "{} || true", "true | {}", "echo $( {} )", 'echo "$( {} )"'),
        *("if {}; then :; fi", "for i in 1; do {}; done", "case a in a) {};; esac", "X=$( {} )", "cat <( {} )"),
        *(
            "cat <<'E' 2>&1 | cat\ntouch other\nE\n{}\ntrue",
            "true\n{}",
            ": ${{U:-$( {} )}}",
            '[ -n "$( {} )" ]',
            'cat <<< "$( {} )"',
            ": > o$( {} )",
        ),
    ]
    programs = ["touch ran", "env A=1 touch ran", "touch >o ran", "'touch' ran 2>&1", "nice -n 1 touch ran"]
    chance = random.Random(0)
    for _ in range(150):
        script = chance.choice(programs)
        for shape in chance.choices(shapes, k=chance.randrange(1, 4)):
            script = shape.format(script)
        subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=False)
        (tmp_path / "ran").unlink()

        assert covered("Bash(touch ran)", "bash", command=script), script
        assert not covered("Bash(touch other)", "bash", command=script), script


def test_no_text_makes_the_readers_fail() -> None:
    pieces = [
        *" \n\t;|&<>()[]{}$`'\"\\*?!~=/#\0é",
        "cat",
        "cd",
        "git",
        "-C",
        "-e",
        "cp",
        "env",
        "sh -c",
        "..",
        "<<E",
        "x",
    ]
    chance = random.Random(0)
    for _ in range(2000):
        command, pattern = ("".join(chance.choices(pieces, k=chance.randrange(10))) for _ in range(2))
        rules, _ = parse_rules([f"{tool}({pattern})" for tool in ("Bash", "Read", "Edit")], "here", "/none")
        call = to_claude("bash", {"command": f"{chance.choice(['', 'cat ', 'cp '])}{command}"}, "/none", ())

        assert {covers(rule, call, ["/none"]) for rule in rules} <= {True, False}
        assert allows([], call, "/none") is False
