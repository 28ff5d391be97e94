"""clew eval: run and grade a suite of tasks, as one batch."""

from argparse import ArgumentParser
from pathlib import Path

from clew.cli.batch_output import batch_progress, check_outputs, output_report
from clew.cli.options import Arguments, add_outputs, add_repeatable, positive
from clew.cli.reporting import EXIT_CODES, command_line, say
from clew.cli.terminal import print_error, reserved_stdout
from clew.config import load
from clew.errors import ClewError, ConfigError
from clew.evals import matrix, planning
from clew.evals.batch import Batch, Cell, Plan, Record
from clew.evals.batch_files import BatchStore
from clew.evals.suite import Suite, load_suite
from clew.evals.trial import check_models, run_here
from clew.evals.worker import allowed_in_trial, run_on_workers
from clew.inputs import new_id
from clew.ledger.store import open_postgres
from clew.models.choose import choose
from clew.models.faults import ModelFault
from clew.threads import wait_for

REPEATS, CONCURRENCY = 10, 4

_Opened = tuple[Batch, Plan, Suite]


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `clew eval`."""
    parser.add_argument("suite", metavar="SUITE", nargs="?", help="a suite's file, or the name of a bundled one")
    each = "; repeat it for a cell each"
    add_repeatable(parser, "--model", "NAME", dest="models", help=f"a model{each}")
    add_repeatable(parser, "--topology", "NAME", dest="topologies", help=f"a topology{each}")
    add_repeatable(parser, "--set", "KEY=VALUE", help="any setting, for all cells")
    add_repeatable(parser, "--vary", "KEY=VALUE,VALUE", help="any setting, with a cell for each value")
    parser.add_argument("--cells", metavar="FILE", help="a TOML file with a table of settings for each cell")
    parser.add_argument("--twice", action="store_true", help="run each cell twice, to measure the noise")
    add_repeatable(parser, "--task", "ID", help="only this task; can be repeated")
    parser.add_argument("--split", choices=("tuning", "holdout"), help="only the tasks with this tag")
    parser.add_argument("--repeats", type=positive, metavar="N", help=f"runs of a task in a cell; {REPEATS} if unset")
    parser.add_argument("--seed", type=positive, metavar="N", help="the seed of the first repeat; 1 if unset")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--concurrency", type=positive, metavar="N", help=f"runs at once; {CONCURRENCY} if unset")
    where.add_argument("--queue", action="store_true", help="have the workers do the runs, with their own config")
    add_repeatable(parser, "--predict", "[CELL=]PERCENT", help="how many runs you expect to be right")
    naming = parser.add_mutually_exclusive_group()
    naming.add_argument("--id", help="an id for the batch")
    naming.add_argument("--resume", metavar="BATCH", help="go on with that batch; with --repeats, extend it")
    add_outputs(parser)


def main(args: Arguments) -> int:
    """Start or resume a batch, do its missing runs, and print its report."""
    if not (args.suite or args.resume):
        raise ConfigError("Name a suite, such as site, or give --resume BATCH.")
    check_outputs(args)
    batch_store = BatchStore(args.config.store)
    batch_id = batch_store.find(args.resume) if args.resume else args.id or new_id()
    config = load.explicit(load.load(args.source, {"store": args.config.store}))
    with reserved_stdout(args.owns_process) as out:
        try:
            with batch_store.own(batch_id):
                batch, plan, suite = (_resume if args.resume else _begin)(args, batch_store, batch_id, config)
                _work(args, batch_store, batch, plan, suite)
        except ModelFault as fault:
            print_error(fault)
            return EXIT_CODES["failed"]
        return output_report(batch, args, out)


def _begin(args: Arguments, batch_store: BatchStore, batch_id: str, config: load.Settings) -> _Opened:
    """Create a batch, and return it with its suite and with a plan that still has its secrets."""
    suite = load_suite(args.suite)
    config = _for_the_queue(config) if args.queue else config
    plan = Plan(
        id=batch_id,
        suite=suite.name,
        source=str(Path(args.suite).absolute()) if Path(args.suite).is_file() else args.suite,
        key_hash=suite.key_hash,
        tasks=planning.tasks_of(suite, args.task, args.split),
        seed=args.seed or 1,
        config=config,
        cells=_cells(args, config),
        queued=args.queue,
    )
    plan.predictions = planning.predictions_of(plan, args.predict)
    if plan.queued:
        for cell in plan.cells:
            allowed_in_trial(cell.settings)
    else:
        _pick_model(plan, suite)
        wait_for(check_models(planning.configs_of(plan, suite)))
    start = planning.new_start(plan, args.repeats or REPEATS, args.concurrency or CONCURRENCY)
    return batch_store.create(planning.without_secrets(plan), start), plan, suite


def _for_the_queue(config: load.Settings) -> load.Settings:
    """Drop every setting but the store, because the workers use their own config."""
    open_postgres(config["store"])
    if unused := [key for key, _ in load.flattened(config) if key != "store"]:
        say(f"The workers have their own config, so these settings are not used: {', '.join(unused)}.", "yellow")
    return {"store": config["store"]}


def _pick_model(plan: Plan, suite: Suite) -> None:
    """Choose a model now if none is named, so that all runs use the same one."""
    if unnamed := [each.model for each in planning.configs_of(plan, suite) if not each.model.name]:
        if any(model.base_url for model in unnamed):
            raise ConfigError("model.base_url is set, so model.name must say which model to use there.")
        name, why = wait_for(choose())
        plan.config = load.merge(plan.config, {"model": name})
        say(f"Using {name}: {why}", "yellow")


def _resume(args: Arguments, batch_store: BatchStore, batch_id: str, config: load.Settings) -> _Opened:
    """Reopen a batch, and return what `_begin` does. The original arguments may be repeated, but not changed."""
    batch = batch_store.open(batch_id)
    if batch.plan.queued and args.concurrency:
        raise ConfigError(f"Batch {batch_id} runs on the workers. Give --concurrency to those.")
    if args.queue and not batch.plan.queued:
        raise ConfigError(f"Batch {batch_id} began without --queue, and the workers may have other settings.")
    config = _for_the_queue(config) if batch.plan.queued else config
    stored, cells = batch.plan, _cells(args, load.merge(batch.plan.config, config))
    plan = planning.resumed_plan(stored, config, None if cells == [Cell(name="default")] else cells)
    if args.suite and Path(args.suite).stem != stored.suite:
        raise ConfigError(f"Batch {batch_id} is of the suite {stored.suite}. For {args.suite}, start a new batch.")
    suite = load_suite(args.suite or stored.source)
    if suite.key_hash != stored.key_hash:
        raise ConfigError(f"The suite {suite.name} has changed since this batch began. Start a new batch.")
    changed = {
        "tasks": (args.task or args.split) and planning.tasks_of(suite, args.task, args.split) != stored.tasks,
        "seed": args.seed not in (None, stored.seed),
        "predictions": args.predict and planning.predictions_of(plan, args.predict) != stored.predictions,
    }
    if what := next(filter(changed.get, changed), None):
        raise ConfigError(f"Batch {batch_id} keeps the {what} that it began with. For others, start a new batch.")
    repeats = args.repeats or batch.repeats
    if repeats < (begun := max((record.seed - stored.seed + 1 for record in batch.records), default=0)):
        raise ConfigError(f"Batch {batch_id} has reached repeat {begun}. --repeats counts those too.")
    if batch.missing or repeats != batch.repeats:
        if not plan.queued:
            wait_for(check_models(planning.configs_of(plan, suite)))
        batch_store.resume(batch, planning.new_start(plan, repeats, args.concurrency or batch.starts[-1].concurrency))
    return batch, plan, suite


def _cells(args: Arguments, config: load.Settings) -> list[Cell]:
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


def _work(args: Arguments, batch_store: BatchStore, batch: Batch, plan: Plan, suite: Suite) -> None:
    def keep(record: Record) -> None:
        batch_store.add(batch, record)
        show(record)

    try:
        with batch_progress(batch, args.show_holdout) as show:
            if plan.queued:
                run_on_workers(batch, plan.config["store"], keep)
            else:
                wait_for(run_here(batch, plan, suite, keep))
    except (ClewError, ModelFault, KeyboardInterrupt) as stop:
        if batch.records or args.resume or isinstance(stop, KeyboardInterrupt):
            say(f"\nThe runs so far are kept. To go on: {command_line(args, 'eval', '--resume', plan.id)}", "yellow")
        else:  # a mistake in the set-up leaves no trace, and does not use the id up
            batch_store.discard(plan.id)
        raise
