"""Trials: runs that are graded. JSON data goes in and comes out, so that they can be done on another machine."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing, closing, nullcontext
from datetime import UTC, datetime
from typing import Any, Self, get_args

from pydantic import BaseModel

from clew import events
from clew.config import load
from clew.config.masking import mask
from clew.config.secrets import secrets_of
from clew.config.settings import Config, ModelConfig, Role
from clew.errors import ClewError, StoreError
from clew.evals.batch import Batch, Cell, Graded, Plan, Record
from clew.evals.suite import Case, Suite
from clew.graph.request import CodeParts
from clew.graph.runner import Runner
from clew.ledger.store import is_postgres, open_postgres
from clew.models.choose import connect
from clew.models.retry import require_working
from clew.plain import jsonable
from clew.result import Result
from clew.threads import in_thread


class Trial(BaseModel):
    """The request for one run: which task of which suite, with which seed and settings."""

    suite: str
    """The suite's name."""
    key_hash: str
    task: str
    seed: int
    config: dict[str, Any] = {}
    """The settings that the suite's own override."""
    settings: dict[str, Any] = {}
    """The settings that override the suite's."""

    @classmethod
    def of(cls, plan: Plan, cell: Cell, task: str, seed: int) -> Self:
        """Return the trial for one run of a plan."""
        own = plan.cell(cell.name).settings  # a stored cell lacks its secrets
        return cls(suite=plan.suite, key_hash=plan.key_hash, task=task, seed=seed, config=plan.config, settings=own)


async def run_here(batch: Batch, plan: Plan, suite: Suite, keep: Callable[[Record], None]) -> None:
    """Do the batch's missing runs, and pass each record to `keep`. `plan` is the batch's plan with its secrets."""
    waiting = iter(batch.missing.values())

    async def work() -> None:
        for cell, task, seed in waiting:
            keep(Record(cell=cell.name, **dict(await run_trial(Trial.of(plan, cell, task, seed), suite))))

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(batch.starts[-1].concurrency):
                workers.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def run_trial(trial: Trial, suite: Suite) -> Graded:
    """Run and grade a trial. A crash is graded like any result, but a broken set-up raises ClewError or ModelFault."""
    graded = Graded(task=trial.task, seed=trial.seed)
    config = load.load(load.merge(trial.config, trial.settings))
    try:
        with suite.case(trial.task, trial.seed) as case:
            config = load.load(load.merge(trial.config, case.settings, trial.settings))
            await _run_and_grade(case, config, graded)
    except ClewError:
        raise
    except Exception as error:
        _crashed(graded, "The run", error)
    if graded.status == "failed":  # the failure only counts against the agent if the model still answers
        await check_models([config], suspect=True)
    return Graded.model_validate(mask(jsonable(graded), secrets_of(config)) | {"ended": datetime.now(UTC)})


async def check_models(configs: Iterable[Config], suspect: bool = False) -> None:
    """Raise a ModelFault if a model cannot be used, since that failure would say nothing about the agent."""
    checked: list[ModelConfig] = []
    for settings in (config.model_for(role) for config in configs for role in get_args(Role)):
        if settings not in checked:
            checked.append(settings)
            async with aclosing(connect(settings)) as model:
                await require_working(model, suspect)


async def _run_and_grade(case: Case, config: Config, graded: Graded) -> None:
    graded.question, graded.key = case.task, case.key
    result = await _run(case.task, config, graded)
    graded.status, graded.answer, graded.usage = result.status, result.answer, result.usage
    if result.status not in ("answered", "flagged"):  # what it found so far is no answer, whatever is in it
        graded.why = result.answer.partition("\n\n")[0]
        return
    try:
        grade = await in_thread(lambda: case.grade(result))
    except Exception as error:
        _crashed(graded, "The grader", error)
        return
    graded.fits_key, graded.parts = grade.right, grade.parts
    graded.why = " ".join(["It fits the key." if grade.right else grade.why, *map(str, result.problems)])


async def _run(task: str, config: Config, graded: Graded) -> Result:
    is_on_record = False

    def follow(event: events.Event) -> None:
        """Note the run's id and usage as it goes, so that a run which crashes still has them."""
        nonlocal is_on_record
        graded.run_id = event.run_id
        is_on_record |= isinstance(event, events.Finished)
        if isinstance(event, events.ModelReplied):
            graded.usage = event.usage

    store = open_postgres(config.store) if is_postgres(config.store) else None
    # Left to the garbage collector, connections would pile up to the server's limit.
    with closing(store.shared) if store else nullcontext():
        result = await Runner(config, CodeParts(listeners=[follow]), store).start(task)
    if result.status == "failed" and not is_on_record:  # the store failed, which says nothing about the agent
        raise StoreError(result.reason)
    return result


def _crashed(graded: Graded, what: str, error: Exception) -> None:
    graded.status, graded.why = "crashed", f"{what} crashed: {type(error).__name__}: {error}"
