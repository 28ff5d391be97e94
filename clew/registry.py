"""What is added to clew as one file: a topology, a check or a provider. The module's name is its name."""

import functools
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Registry:
    package: str
    member: str
    """What each of its modules defines."""
    others: tuple[str, ...] = ()
    """The modules of the package that are no members."""

    @property
    def names(self) -> list[str]:
        """Found without importing any of them."""
        return [name for name in _modules_in(tuple(import_module(self.package).__path__)) if name not in self.others]

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"{self.package}.{name}"), self.member)


@functools.cache
def _modules_in(folders: tuple[str, ...]) -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(folders))


TOPOLOGIES = Registry("clew.topologies", "TOPOLOGY", others=("plan_steps", "topology"))
CHECKS = Registry("clew.checks.builtin", "CHECK")
PROVIDERS = Registry("clew.models.providers", "connect")
