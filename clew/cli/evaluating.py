"""clew eval."""

import sys
from argparse import Namespace
from pathlib import Path

from clew.cli.batch_progress import BatchProgress
from clew.cli.batches import check_outputs, present
from clew.cli.grammar.evals import CONCURRENCY, REPEATS
from clew.cli.options import config_of
from clew.cli.reporting import EXIT_CODES, command_line, say
from clew.cli.terminal import printable, reserved_stdout
from clew.config import load
from clew.config.load import flattened
from clew.errors import ClewError, ConfigError
from clew.evals import matrix, run_plan
from clew.evals.batch import Batch, Cell, Plan, Record
from clew.evals.batch_files import Shelf
from clew.evals.run_batch import run_all
from clew.evals.run_health import check_models
from clew.evals.run_one import suite_with_key
from clew.evals.run_spread import check_cells, spread_all
from clew.evals.suite import Suite, load_suite
from clew.inputs import new_id
from clew.models.choose import choose
from clew.models.faults import ModelFault
from clew.store import open_postgres
from clew.threads import wait_for


def evaluate(args: Namespace) -> int:
    if not (args.suite or args.resume):
        raise ConfigError("Name a suite, such as site, or give --resume BATCH.")
    check_outputs(args)
    store = config_of(args).store
    shelf = Shelf(store)
    batch_id = shelf.find(args.resume) if args.resume else args.id or new_id()
    config = load.explicit(load.load(args.config, {"store": store}))
    with reserved_stdout(args.owns_process) as out:
        try:
            with shelf.own(batch_id):
                batch, plan, suite = (_resume if args.resume else _begin)(args, shelf, batch_id, config)
                _work(args, shelf, batch, plan, suite)
        except ModelFault as fault:
            print(f"clew: {printable(str(fault))}", file=sys.stderr)
            return EXIT_CODES["failed"]
        return present(batch, args, out)


def _begin(args: Namespace, shelf: Shelf, batch_id: str, config: load.Settings) -> tuple[Batch, Plan, Suite]:
    """The batch as it is stored, its plan with the secrets that running it needs, and its suite."""
    suite = load_suite(args.suite)
    config = _for_the_queue(config) if args.queue else config
    plan = Plan(
        id=batch_id,
        suite=suite.name,
        source=_source(args.suite),
        key_hash=suite.key_hash,
        tasks=run_plan.tasks_of(suite, args.task, args.split),
        seed=args.seed or 1,
        config=config,
        cells=_cells(args, config),
        queued=args.queue,
    )
    plan.predictions = run_plan.predictions_of(plan, args.predict)
    if plan.queued:
        check_cells(plan.cells)
    else:
        _pick_model(plan, suite)
        wait_for(check_models(run_plan.configs_of(plan, suite)))
    sitting = run_plan.sitting(plan, args.repeats or REPEATS, args.concurrency or CONCURRENCY)
    return shelf.create(run_plan.without_secrets(plan), sitting), plan, suite


def _for_the_queue(config: load.Settings) -> load.Settings:
    """Only the store, as for a submitted run."""
    open_postgres(config["store"])
    if unused := [key for key, _ in flattened(config) if key != "store"]:
        say(f"The workers have their own config, so these settings are not used: {', '.join(unused)}.", "yellow")
    return {"store": config["store"]}


def _pick_model(plan: Plan, suite: Suite) -> None:
    """Once, so that all runs have the same."""
    if unnamed := [each.model for each in run_plan.configs_of(plan, suite) if not each.model.name]:
        if any(model.base_url for model in unnamed):
            raise ConfigError("model.base_url is set, so model.name must say which model to use there.")
        name, why = wait_for(choose())
        plan.config = load.merge(plan.config, {"model": name})
        say(f"Using {name}: {why}", "yellow")


def _resume(args: Namespace, shelf: Shelf, batch_id: str, config: load.Settings) -> tuple[Batch, Plan, Suite]:
    """The command that began the batch may be given again, or none of it."""
    batch = shelf.open(batch_id)
    if batch.plan.queued and args.concurrency:
        raise ConfigError(f"Batch {batch_id} runs on the workers. Give --concurrency to those.")
    if args.queue and not batch.plan.queued:
        raise ConfigError(f"Batch {batch_id} began without --queue, and the workers may have other settings.")
    config = _for_the_queue(config) if batch.plan.queued else config
    stored, cells = batch.plan, _cells(args, load.merge(batch.plan.config, config))
    plan = run_plan.taken_up(stored, config, None if cells == [Cell(name="default")] else cells)
    if args.suite and Path(args.suite).stem != stored.suite:
        raise ConfigError(f"Batch {batch_id} is of the suite {stored.suite}. For {args.suite}, start a new batch.")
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
        if not plan.queued:
            wait_for(check_models(run_plan.configs_of(plan, suite)))
        shelf.mend(batch_id)
        shelf.add(batch, run_plan.sitting(plan, repeats, args.concurrency or batch.sittings[-1].concurrency))
    return batch, plan, suite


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


def _work(args: Namespace, shelf: Shelf, batch: Batch, plan: Plan, suite: Suite) -> None:
    progress = BatchProgress(batch, args.show_holdout)

    def keep(record: Record) -> None:
        shelf.add(batch, record)
        progress.show(record)

    try:
        with progress:
            if plan.queued:
                spread_all(batch, plan.config["store"], keep)
            else:
                wait_for(run_all(plan, suite, batch.missing.values(), batch.sittings[-1].concurrency, keep))
    except (ClewError, ModelFault, KeyboardInterrupt) as stop:
        if batch.records or args.resume or isinstance(stop, KeyboardInterrupt):
            say(f"\nThe runs so far are kept. To go on: {command_line(args, 'eval', '--resume', plan.id)}", "yellow")
        else:  # a mistake in the set-up leaves no trace, and does not use the id up
            shelf.discard(plan.id)
        raise
