"""Finding the topologies, checks and providers. Each is one module, and has that module's name."""

import functools
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Registry:
    """The modules of one package, from each of which one object is loaded by the module's name."""

    package: str
    member: str
    """The name of the object that each of the modules defines."""
    others: tuple[str, ...] = ()
    """The package's helper modules, which define no such object."""

    @functools.cached_property
    def names(self) -> list[str]:
        """The names of the modules, which are found without importing any of them."""
        modules = pkgutil.iter_modules(import_module(self.package).__path__)
        return sorted(module.name for module in modules if module.name not in self.others)

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"{self.package}.{name}"), self.member)


TOPOLOGIES = Registry("clew.topologies", "TOPOLOGY", others=("plan_steps",))
CHECKS = Registry("clew.checks.builtin", "check")
PROVIDERS = Registry("clew.models.providers", "connect")
