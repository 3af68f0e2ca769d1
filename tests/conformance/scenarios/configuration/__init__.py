"""Scenarios about a person's own configuration. Each module here names its scenarios in `SCENARIOS`."""

import importlib
import pkgutil

from conformance.session import Scenario


def scenarios() -> dict[str, Scenario]:
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {name: scenario for module in modules for name, scenario in module.SCENARIOS.items()}
