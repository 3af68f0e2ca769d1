"""A scenario starts a plugin, holds a conversation, and yields a name and an observed value for each case."""

from functools import partial

from conformance.scenarios import (
    agents,
    answers,
    configuration,
    expansion,
    hooks,
    http_hooks,
    matchers,
    options,
    payload,
    servers,
    shell,
    styles,
)
from conformance.session import Scenario

SCENARIOS: dict[str, Scenario] = {
    "payload": payload.payload,
    **{event: partial(answers.answers, event) for event in answers.EVENTS},
    "shell": shell.shell,
    "matchers": matchers.matchers,
    "expansion": expansion.expansion,
    "agents": agents.agents,
    "agent_default": agents.unasked_background,
    "others": hooks.others,
    "detaching": hooks.detaching,
    "judges": hooks.judges,
    "mcp": servers.stdio,
    "http_servers": servers.http,
    "http_hooks": http_hooks.http_hooks,
    "styles": styles.chosen,
    "forced_style": styles.forced,
    "style_in_settings": styles.in_settings,
    "options": options.options,
    **configuration.scenarios(),
}
