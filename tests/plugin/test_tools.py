"""Which of Claude Code's tools a plugin is recorded to name."""

import json

from kit import Plugin


def recorded(cli, plugin):
    cli.ok("add", plugin.write(cli.cwd / plugin.name), "--yes")
    return json.loads(cli.index.read_text())["plugins"][plugin.name]["inventory"]


def test_tools_are_found_in_components_in_a_skills_pages_and_in_an_agents_list(cli):
    plugin = Plugin("kit").command("go", "Ask with AskUserQuestion, then start the Monitor tool.").skill("deep")
    plugin.file("skills/deep/references/more.md", "Set `run_in_background: true`.".encode("utf-16"))
    plugin.markdown("agents/finder.md", tools="Read, LSP, Grep").file("README.md", "WebFetch")

    assert recorded(cli, plugin)["tools"] == ["AskUserQuestion", "Grep", "LSP", "Monitor", "run_in_background"]


def test_everyday_words_and_longer_names_are_no_tools(cli):
    plugin = Plugin("kit").command("go", "Monitor the Global logs. LSP is a principle. See MyTaskList.")

    assert recorded(cli, plugin)["tools"] == []


def test_paths_effort_memory_and_background_are_recorded(cli):
    plugin = Plugin("kit").markdown("skills/a/SKILL.md", paths="*.py", effort="high")
    inventory = recorded(cli, plugin.markdown("agents/b.md", memory="project", background=True))

    assert inventory["skills"][0]["meta"] == {"paths": "*.py", "effort": "high"}
    assert inventory["agents"][0]["meta"] == {"memory": "project", "background": "true"}
