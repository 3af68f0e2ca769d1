"""What a hook is told of the session besides its event: common fields of its input, and variables."""

import os
from typing import NamedTuple, TypedDict

from piplug.pi.session import PiSession

# pi's thinking levels that Claude Code does not have.
_EFFORTS = {"off": "low", "minimal": "low"}


def effort_of(thinking: str) -> str:
    """Claude Code's word for one of pi's thinking levels."""
    return _EFFORTS.get(thinking, thinking)


class ModelFacts(TypedDict, total=False):
    """What `js/bridge.mjs` tells of the session's model."""

    id: str
    provider: str
    contextWindow: int
    thinking: str


class Surroundings(NamedTuple):
    session: PiSession
    model: ModelFacts
    prompt_id: str | None

    @property
    def _effort(self) -> str:
        return effort_of(self.model.get("thinking", "off"))

    def fields(self) -> dict[str, object]:
        fields: dict[str, object] = {"cwd": self.session.cwd, "permission_mode": "default"}
        if self.prompt_id:
            fields["prompt_id"] = self.prompt_id
        if "id" in self.model:
            fields["model"] = self.model["id"]
            fields["effort"] = {"level": self._effort}
            fields["context_window"] = {"context_window_size": self.model.get("contextWindow")}
        return fields

    def variables(self) -> dict[str, str]:
        variables = {
            "CLAUDECODE": "1",
            "CLAUDE_CODE_ENTRYPOINT": "cli" if self.session.mode == "tui" else "sdk-cli",
            "CLAUDE_CODE_SESSION_ATTENDED": "1" if self.session.has_ui else "0",
            "CLAUDE_EFFORT": self._effort,
            "CLAUDE_PID": str(os.getppid()),
        }
        if "provider" in self.model:  # As in pi's bash tool, so that a hook's `claude -p` keeps the session's model.
            variables |= {"PI_PROVIDER": self.model["provider"], "PI_MODEL": self.model["id"]}
        return variables
