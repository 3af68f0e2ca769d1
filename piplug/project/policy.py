"""Reading the user's `policy.toml` and a project's `[policy]`."""

from __future__ import annotations

import os

from piplug.project.root import PROJECT_FILE
from piplug.project.state import project_path
from piplug.resolve.policy import Policy
from piplug.util.documents import read_file


def parse_policy(data: bytes, path: str) -> Policy:
    """`path` is a project's file or the user's; `./` patterns start from its folder."""
    from piplug.project.schema import parse_policy_file, parse_project_file

    root, name = os.path.split(path)
    policy = Policy(
        path, **(parse_project_file(data)["policy"] if name == PROJECT_FILE else parse_policy_file(data, path))
    )
    allowed = policy.allowed_sources and [
        os.path.normpath(os.path.join(root, rule)) if rule.startswith("./") else rule for rule in policy.allowed_sources
    ]
    return policy._replace(allowed_sources=allowed)


def load_policies(user_file: str, project: str | None) -> list[Policy]:
    policies = [parse_policy(read_file(user_file), user_file)] if os.path.lexists(user_file) else []
    if project and os.path.lexists(file := os.path.join(project, PROJECT_FILE)):
        policies.append(parse_policy(read_file(project_path(os.path.realpath(project), PROJECT_FILE)), file))
    return policies
