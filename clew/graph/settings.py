"""This module works out the settings with which a stored run continues."""

import itertools
from collections.abc import Mapping
from typing import Any

from clew.config import load
from clew.config.settings import Config
from clew.errors import ConfigError
from clew.ledger.ledger import Ledger


def settings_for(ledger: Ledger, agent: Config, overrides: Mapping[str, Any]) -> Config:
    """Merge the run's stored settings, then those of this agent that no earlier agent had, then the overrides."""
    earlier = load.merge(*(same for same, _ in itertools.groupby(each.agent_settings for each in ledger.openings)))
    own = load.changes(earlier, load.explicit(agent))
    provider = load.validate({"model": ledger.settings.get("model", {})}).model.provider
    if "name" not in own.get("model", {}) and agent.model.provider not in ("", provider):
        own.pop("model", None)  # a flag moved the run to another provider, which must not get this one's key
    by_flag = dict(load.flattened(load.changes(earlier, ledger.settings)))
    kept = load.without(ledger.settings, _removed_from_file(ledger, agent) - by_flag.keys())
    return load.validate(load.merge(kept, own, load.from_code(overrides)))


def _removed_from_file(ledger: Ledger, agent: Config) -> set[str]:
    """Name the keys since removed from the run's own config file. Any other config may be partial, so has none."""
    if (file := agent.file) is None:
        return set()
    return {key for each in ledger.openings if each.config_file == file.path for key in each.file_keys} - {*file.keys}


def with_topology_of(ledger: Ledger, config: Config, asked: Mapping[str, Any]) -> Config:
    """Return `config` with the topology that the run started with. Raise ConfigError if `asked` changes it."""
    before = load.validate(ledger.settings)
    wanted = load.validate(load.merge(ledger.settings, load.from_code(asked)))
    if any(wanted.topologies(of_workers) != before.topologies(of_workers) for of_workers in (False, True)):
        raise ConfigError(f"Run {ledger.run_id} keeps the topology that it started with. To change it, fork the run.")
    routes = {
        "topology": before.topology,
        "planner": {"enabled": before.planner.enabled},
        "critic": {"enabled": before.critic.enabled},
        "workers": {"topology": before.workers.topology},
    }
    return load.validate(load.merge(load.explicit(config), load.changes(config.model_dump(), routes)))
