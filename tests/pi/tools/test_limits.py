"""However its frontmatter is saved or broken, a component keeps its limits, or is left out and named."""

import pytest
from kit import Cli, Plugin
from kit.pi import Pi, call, install

CLEAN = "---\ndescription: For tests\n{limit}\n---\nText.\n"
# Ways to write a file whose limit can still be read.
KEPT = {
    "utf-16": (CLEAN, "utf-16"),
    "utf-16-unmarked": (CLEAN, "utf-16-be"),
    "utf-32": (CLEAN, "utf-32"),
    "bom-crlf": (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
    "blank-first-line": (f"\n \n{CLEAN}", "utf-8"),
    "open-quote": (CLEAN.replace("For tests", '"For tests'), "utf-8"),
    "unindented-example": (CLEAN.replace("For tests", "Use it:\n<example>\nuser: hi\n</example>"), "utf-8"),
    "comment-beside-loose-line": ("---\ndescription: Use when: x\n{limit} # not Bash\n---\nText.\n", "utf-8"),
    "repeated": ("---\n{limit}\n{limit}\n---\nText.\n", "utf-8"),
    "merged": ("---\nbase: &base\n  {limit}\n<<: *base\n---\nText.\n", "utf-8"),
}
MISPLACED = "it is not between two `---` lines at the top of the file"
# Ways that leave it in doubt, and the reason that is given.
LEFT_OUT = {
    "unclosed": ("---\n{limit}\n\nText.\n", MISPLACED),
    "unopened": ("{limit}\n---\nText.\n", MISPLACED),
    "below-a-comment": (f"<!-- Licence -->\n\n{CLEAN}", MISPLACED),
    "in-a-code-block": (f"```markdown\n{CLEAN}```\n", MISPLACED),
    "second-block": (f"---\nname: x\n---\n{CLEAN}", MISPLACED),
    "long": (CLEAN.replace("For tests", "word " * 14000), "its frontmatter is longer than 64 KiB"),
    "contradicted": ("---\n{limit}\n{key}: no\n---\nText.\n", "it is given twice"),
    "swallowed": ('---\ndescription: "a\n{limit}\nmodel: b"\n---\n', "a quote or bracket above it is still open"),
    "no-space": ("---\n{key}:Read\n---\nText.\n", "its frontmatter is not YAML (a line is not `key: value`)"),
    "indented": (
        CLEAN.replace("{limit}", " {limit}"),
        "its frontmatter is not YAML (mapping values are not allowed in this context)",
    ),
}


def both(plugin: Plugin, name: str, template: str, encoding: str = "utf-8") -> Plugin:
    agent = template.format(limit="tools: Read", key="tools")
    skill = template.format(limit="disable-model-invocation: true", key="disable-model-invocation")
    plugin.file(f"agents/{name}.md", agent.encode(encoding))
    return plugin.file(f"skills/{name}/SKILL.md", skill.encode(encoding))


def tools_of(pi: Pi, agent: str) -> list[str]:
    return list(pi.prompt("Go.", call("Agent", subagent_type=f"kit:{agent}", prompt="Look.")).requests[1].tools)


def test_limits_hold_in_pi_however_the_file_was_saved(cli: Cli) -> None:
    plugin = Plugin("kit").skill("open")
    for name, (template, encoding) in KEPT.items():
        both(plugin, name, template, encoding)
    install(cli, plugin)

    with Pi(cli) as pi:
        assert {name: tools_of(pi, name) for name in KEPT} == {name: ["read"] for name in KEPT}
        refusals = {name: pi.tool(call("Skill", skill=f"kit:{name}")) for name in KEPT}
        assert refusals == {name: f"Only the user can invoke `kit:{name}`" for name in KEPT}
        assert "\nText.\n" in pi.prompt("/kit:utf-16").prompt


def test_limits_hold_in_pi_however_they_are_spelt(cli: Cli) -> None:
    agents = {"empty": "tools:", "capital": "Tools: Read", "borrowed": "allowed-tools: Read"}
    agents["barred"] = "tools: Read, Bash, Write\ndisallowed_tools: Bash; Write"
    skills = [f"disable-model-invocation:{value}" for value in (' "true "', " ture", " [true]", "")]
    plugin = Plugin("kit").skill("open")
    for name, limit in agents.items():
        plugin.file(f"agents/{name}.md", CLEAN.format(limit=limit))
    for number, limit in enumerate([*skills, "disable_model_invocation: true"]):
        plugin.file(f"skills/closed{number}/SKILL.md", CLEAN.format(limit=limit))
    install(cli, plugin)

    with Pi(cli) as pi:
        assert [tools_of(pi, name) for name in agents] == [[], ["read"], ["read"], ["read"]]
        system = pi.prompt("Go.").first.system
        assert "kit:open" in system and "kit:closed" not in system


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_component_whose_limit_is_in_doubt_is_left_out_and_named(cli: Cli, name: str) -> None:
    template, reason = LEFT_OUT[name]

    result = cli.json("add", both(Plugin("kit"), "a", template).write(cli.cwd / "kit"))

    assert result["warnings"] == [
        f"kit: skills/a/SKILL.md: it does not load: its `disable-model-invocation` cannot be read, since {reason}",
        f"kit: agents/a.md: it does not load: its `tools` cannot be read, since {reason}",
    ]
    provides = cli.plugin("show", "kit")["provides"]
    assert provides["skills"] == provides["agents"] == []


def test_a_limit_of_the_wrong_shape_leaves_its_component_out(cli: Cli) -> None:
    plugin = Plugin("kit").agent("table", tools={"write": False}).agent("turns", maxTurns="ten")
    plugin.skill("guarded", hooks={"PreToolUse": [{"command": "exit 2"}]})

    result = cli.json("show", plugin.write(cli.cwd / "kit"))

    assert result["warnings"] == [
        (
            'kit: skills/guarded/SKILL.md: `PreToolUse` should be a list of `{"matcher": "…", "hooks": […]}`; '
            "a hook in it does not load"
        ),
        "kit: skills/guarded/SKILL.md: it does not load: a guard in its `hooks` may be lost",
        "kit: agents/table.md: it does not load: its `tools` is not a list of names",
        "kit: agents/turns.md: it does not load: its `maxTurns` is not a whole number above 0",
    ]
    provides = result["plugins"][0]["provides"]
    assert provides["skills"] == provides["agents"] == []


def test_text_that_only_mentions_a_limit_still_loads(cli: Cli) -> None:
    plugin = Plugin("kit").agent("teacher", "Write this:\n\n```\n---\ntools: Read\n---\n```")
    plugin.file("agents/plain.md", "# Plain\n\nTools: whichever you need.\n\n---\n\nMore.\n")
    plugin.agent("nested", metadata={"tools": "Read"})

    result = cli.json("show", plugin.write(cli.cwd / "kit"))

    assert result["warnings"] == []
    assert result["plugins"][0]["provides"]["agents"] == ["kit:nested", "kit:plain", "kit:teacher"]
