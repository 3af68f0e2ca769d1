"""Which of pi's models a caller's `--model` means."""

import os
import re
from collections.abc import Mapping
from typing import TypedDict

from piplug.errors import PiplugError
from piplug.headless.output import warn
from piplug.headless.pi_process import PiProcess
from piplug.pi.models import fitting_model
from piplug.util import text

_CLAUDE_NAME = r"(?:claude-.*?)?(opus|sonnet|haiku)(?:plan|-.*)?|claude-.*"


class Model(TypedDict):
    provider: str
    id: str
    name: str
    contextWindow: int
    maxTokens: int
    cost: Mapping[str, object]


class Models:
    def __init__(self, pi: PiProcess, current: Model | None, *, need_prices: bool) -> None:
        self._pi, self._need_prices = pi, need_prices
        self.available: list[Model] = pi.request("get_available_models")["models"]
        if not self.available:
            raise PiplugError("auth", "pi has no model that it can use", "Start pi, and run `/login`")
        # pi tells the commands of its bash tool which model it is using.
        outer = self._named(f"{os.environ.get('PI_PROVIDER')}/{os.environ.get('PI_MODEL')}")
        self.current = current or self.available[0]
        self._default = outer or self.current
        self._is_set = bool(current)

    def choose(self, wanted: str | None) -> None:
        model = self._find(wanted) if wanted and wanted != "default" else self._default
        if self._need_prices and not (model["cost"].get("input") or model["cost"].get("output")):
            message = f"`--max-budget-usd` cannot be kept, since pi has no prices for `{full_name(model)}`"
            raise PiplugError("usage", message, "Give the model a `cost` in pi's `models.json`, or use `--max-turns`")
        if not self._is_set or full_name(model) != full_name(self.current):
            self._pi.request("set_model", provider=model["provider"], modelId=model["id"])
        self.current, self._is_set = model, True

    def with_id(self, model_id: str) -> Model:
        return next((model for model in (self.current, *self.available) if model["id"] == model_id), self.current)

    def _named(self, name: str) -> Model | None:
        return next((model for model in self.available if full_name(model) == name), None)

    def _find(self, wanted: str) -> Model:
        """Only `PROVIDER/ID` moves the conversation to another provider."""
        provider, name = self._default["provider"], wanted.removesuffix("[1m]")
        if model := self._named(f"{provider}/{name}") or self._named(name):
            return model
        ids = [model["id"] for model in self.available if model["provider"] == provider]
        claude = re.fullmatch(_CLAUDE_NAME, name)
        for part in filter(None, (name, claude and claude[1])):
            if model := self._named(f"{provider}/{fitting_model(part, self._default['id'], ids)}"):
                return model
        if not claude:
            hint = f"Use one of {text.listing(map(full_name, self.available))}"
            raise PiplugError("not-found", f"pi's provider `{provider}` has no model `{wanted}`", hint)
        warn(f"piplug-claude: `{provider}` has no `{wanted}`, so `{self._default['id']}` answers")
        return self._default


def full_name(model: Model) -> str:
    return f"{model['provider']}/{model['id']}"
