"""clew eval."""

import sys
from argparse import Namespace
from pathlib import Path

from clew.cli.batch_progress import BatchProgress
from clew.cli.batches import check_outputs, present
from clew.cli.grammar.evals import CONCURRENCY, REPEATS
from clew.cli.options import config_of
from clew.cli.reporting import EXIT_CODES, command_line, say
from clew.cli.terminal import printable, stdout_to_stderr
from clew.config import load
from clew.errors import ClewError, ConfigError
from clew.evals import matrix, run_plan
from clew.evals.batch import Batch, Cell, Plan, Record
from clew.evals.batch_files import Shelf
from clew.evals.run_batch import run_all
from clew.evals.run_health import check_models
from clew.evals.run_one import suite_with_key
from clew.evals.suite import load_suite
from clew.intake import new_id
from clew.models.choose import choose
from clew.models.faults import ModelFault
from clew.threads import wait_for


def evaluate(args: Namespace) -> int:
    if not (args.suite or args.resume):
        raise ConfigError("Name a suite, such as site, or give --resume BATCH.")
    check_outputs(args)
    store = config_of(args).store
    shelf = Shelf(store)
    batch_id = shelf.find(args.resume) if args.resume else args.id or new_id()
    config = load.explicit(load.load(args.config, {"store": store}))
    try:
        with shelf.own(batch_id), stdout_to_stderr():
            batch, plan = (_resume if args.resume else _begin)(args, shelf, batch_id, config)
            _work(args, shelf, batch, plan)
    except ModelFault as fault:
        print(f"clew: {printable(str(fault))}", file=sys.stderr)
        return EXIT_CODES["failed"]
    return present(batch, args)


def _begin(args: Namespace, shelf: Shelf, batch_id: str, config: load.Settings) -> tuple[Batch, Plan]:
    """The batch as it is stored, and its plan with the secrets that running it needs."""
    suite = load_suite(args.suite)
    plan = Plan(
        id=batch_id,
        suite=suite.name,
        source=_source(args.suite),
        key_hash=suite.key_hash,
        tasks=run_plan.tasks_of(suite, args.task, args.split),
        seed=args.seed or 1,
        config=config,
        cells=_cells(args, config),
    )
    plan.predictions = run_plan.predictions_of(plan, args.predict)
    if unnamed := [each.model for each in run_plan.configs_of(plan) if not each.model.name]:
        if any(model.base_url for model in unnamed):
            raise ConfigError("model.base_url is set, so model.name must say which model to use there.")
        name, why = wait_for(choose())  # once, so that all runs have the same
        plan.config = load.merge(config, {"model": name})
        say(f"Using {name}: {why}", "yellow")
    wait_for(check_models(run_plan.configs_of(plan)))
    sitting = run_plan.sitting(args.repeats or REPEATS, args.concurrency or CONCURRENCY)
    return shelf.create(run_plan.without_secrets(plan), sitting), plan


def _resume(args: Namespace, shelf: Shelf, batch_id: str, config: load.Settings) -> tuple[Batch, Plan]:
    """The command that began the batch may be given again, or none of it."""
    batch = shelf.open(batch_id)
    stored, cells = batch.plan, _cells(args, load.merge(batch.plan.config, config))
    plan = run_plan.taken_up(stored, config, None if cells == [Cell(name="default")] else cells)
    plan.source = _source(args.suite) if args.suite else stored.source
    suite = suite_with_key(plan.source, plan.key_hash)
    changed = {
        "tasks": (args.task or args.split) and run_plan.tasks_of(suite, args.task, args.split) != stored.tasks,
        "seed": args.seed not in (None, stored.seed),
        "predictions": args.predict and run_plan.predictions_of(plan, args.predict) != stored.predictions,
    }
    if what := next(filter(changed.get, changed), None):
        raise ConfigError(f"Batch {batch_id} keeps the {what} that it began with. For others, start a new batch.")
    repeats = args.repeats or batch.repeats
    if repeats < (begun := max((record.seed - stored.seed + 1 for record in batch.records), default=0)):
        raise ConfigError(f"Batch {batch_id} has reached repeat {begun}. --repeats counts those too.")
    if batch.missing or repeats != batch.repeats:
        wait_for(check_models(run_plan.configs_of(plan)))
        shelf.mend(batch_id)
        shelf.add(batch, run_plan.sitting(repeats, args.concurrency or batch.sittings[-1].concurrency))
    return batch, plan


def _source(suite: str) -> str:
    """What finds the suite from any working folder."""
    return str(Path(suite).absolute()) if Path(suite).is_file() else suite


def _cells(args: Namespace, config: load.Settings) -> list[Cell]:
    common, axes = load.from_code(load.from_pairs(args.set)), matrix.axes_of(args.vary)
    common.pop("store", None)
    for key, values in (("topology", args.topologies), ("model", args.models)):
        layers = [load.from_code({key: value}) for value in values]
        if len(layers) > 1:
            axes.insert(0, layers)
        else:
            common = load.merge(*layers, common)
    cells = matrix.matrix(config, common, matrix.named_cells(Path(args.cells)) if args.cells else {}, axes)
    return matrix.with_twins(cells) if args.twice else cells


def _work(args: Namespace, shelf: Shelf, batch: Batch, plan: Plan) -> None:
    progress = BatchProgress(batch, args.show_holdout)

    def keep(record: Record) -> None:
        shelf.add(batch, record)
        progress.show(record)

    try:
        with progress:
            wait_for(run_all(plan, batch.missing, batch.sittings[-1].concurrency, keep))
    except (ClewError, ModelFault, KeyboardInterrupt) as stop:
        if batch.records or args.resume or isinstance(stop, KeyboardInterrupt):
            say(f"\nThe runs so far are kept. To go on: {command_line(args, 'eval', '--resume', plan.id)}", "yellow")
        else:  # a mistake in the set-up leaves no trace, and does not use the id up
            shelf.discard(plan.id)
        raise
