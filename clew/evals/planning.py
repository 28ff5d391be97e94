"""Planning a new batch, and restoring a stored plan for a resume."""

from collections.abc import Iterable
from datetime import UTC, datetime

from clew.config import load
from clew.config.load import Settings, flattened
from clew.config.masking import mask
from clew.config.secrets import secrets_of, storable
from clew.config.settings import Config
from clew.errors import ConfigError
from clew.evals.batch import BatchStart, Cell, Plan, Split
from clew.evals.suite import Suite
from clew.ledger.upgrade import upgraded_settings
from clew.version import __version__
from clew.views.tracing.revision import commit


def tasks_of(suite: Suite, ids: list[str], split: Split | None) -> dict[str, Split]:
    """Select the suite's tasks by id and by split, and return the split of each."""
    known: dict[str, Split] = {task.id: task.split for task in suite.tasks}
    if unknown := [id for id in ids if id not in known]:
        raise ConfigError(f"The suite {suite.name} has no task {unknown[0]}. Its tasks are: {', '.join(known)}.")
    chosen = {id: its for id, its in known.items() if id in (ids or known) and split in (None, its)}
    if not chosen:
        raise ConfigError(f"None of {'those' if ids else 'the'} tasks of {suite.name} is tagged {split}.")
    return chosen


def predictions_of(plan: Plan, given: Iterable[str]) -> dict[str, float]:
    """Parse `--predict` into a share for each cell. `70` applies to every cell, and `CELL=70` to one."""
    predictions: dict[str, float] = {}
    for text in given:
        name, _, percent = text.rpartition("=")
        try:
            share = float(percent.removesuffix("%")) / 100
        except ValueError:
            share = -1
        if not 0 <= share <= 1:
            raise ConfigError(f"The prediction {text!r} must be a percentage from 0 to 100, as in 70 or CELL=70.")
        if 0 < share < 0.01 and not percent.endswith("%"):
            raise ConfigError(f"The prediction {text!r} is a percentage. Write {share * 10**4:g}, or else {percent}%.")
        predictions |= {cell.name: share for cell in ([plan.cell(name)] if name else plan.cells)}
    return predictions


def new_start(plan: Plan, repeats: int, concurrency: int) -> BatchStart:
    """Return the record of a start or resume that happens now."""
    at_once, revision = (0, None) if plan.queued else (concurrency, commit())
    now = datetime.now(UTC)
    return BatchStart(began=now, repeats=repeats, concurrency=at_once, version=__version__, commit=revision)


def configs_of(plan: Plan, suite: Suite | None = None) -> list[Config]:
    """Return the config of each cell. Given the suite, which may name a model, return one for each cell and task."""
    layers = [suite.sample_settings.get(task, {}) for task in plan.tasks] if suite else [{}]
    return [load.validate(load.merge(plan.config, layer, cell.settings)) for cell in plan.cells for layer in layers]


def without_secrets(plan: Plan) -> Plan:
    """Return a copy of the plan that is safe to store."""
    secrets = [secret for config in configs_of(plan) for secret in secrets_of(config)]
    cells = [cell.model_copy(update={"settings": mask(storable(cell.settings), secrets)}) for cell in plan.cells]
    return plan.model_copy(update={"config": mask(storable(plan.config), secrets), "cells": cells})


def resumed_plan(stored: Plan, config: Settings, cells: list[Cell] | None) -> Plan:
    """Return the stored plan with the secrets and the store that are given now. Any other change is an error."""
    its_cells = [cell.model_copy(update={"settings": upgraded_settings(cell.settings)}) for cell in stored.cells]
    stored = stored.model_copy(update={"config": upgraded_settings(stored.config), "cells": its_cells})
    plan = stored.model_copy(update={"config": load.merge(stored.config, config), "cells": cells or stored.cells})
    now = without_secrets(plan)
    changed = [key for key, _ in flattened(load.changes(stored.config, now.config))]
    if now.cells != stored.cells:
        changed.append("its cells")
    if changed:
        raise ConfigError(
            f"Batch {stored.id} keeps the settings that it began with, and this would change {', '.join(changed)}. "
            "Give the same settings or none, or start a new batch."
        )
    return plan
