"""A batch of evaluation runs: its plan, each start or resume of it, and every graded run.

The JSON of these classes is the stored format. A field may be added with a default. Any other change needs a new
`FORMAT`, and a way to read the old ones.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import product
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from clew.config.load import flattened
from clew.errors import ConfigError
from clew.result import Status, Usage
from clew.views.timeline.words import counted

FORMAT = 1

Split = Literal["tuning", "holdout"]
Outcome = Literal["right", "silently_wrong", "flagged", "stopped", "failed"]

_OUTCOMES: dict[str, Outcome] = {"flagged": "flagged", "stopped": "stopped", "waiting": "stopped"}


class Cell(BaseModel):
    """One combination of settings, under which a batch runs every task."""

    name: str
    settings: dict[str, Any] = {}
    """The cell's own settings, which override the suite's."""
    twin_of: str | None = None
    """The cell that this one repeats, to measure the noise."""


class Plan(BaseModel):
    """The suite, tasks and cells of a batch. They are fixed when it begins."""

    kind: Literal["plan"] = "plan"
    format: int = FORMAT
    id: str
    suite: str
    source: str
    """A bundled suite's name, or the whole path of a file."""
    key_hash: str
    tasks: dict[str, Split]
    seed: int
    """The seed of the first repeat. Each further repeat takes the next number."""
    config: dict[str, Any]
    """The settings of the config file and the environment. The suite's settings override them."""
    cells: list[Cell]
    predictions: dict[str, float] = {}
    """For a cell's name, the share of its runs that was expected to be right."""
    queued: bool = False
    """Whether the workers do the runs. If so, `config` is empty, and each run says what its worker had."""

    def cell(self, name: str) -> Cell:
        """Return the cell with this name, or with this number, counted from 1."""
        known = {str(number): cell for number, cell in enumerate(self.cells, 1)} | {c.name: c for c in self.cells}
        if name not in known:
            cells = "; ".join(f"{number} {cell.name}" for number, cell in enumerate(self.cells, 1))
            raise ConfigError(f"There is no cell {name!r}. Give the number or the name of one of: {cells}.")
        return known[name]


class BatchStart(BaseModel):
    """The record of one start or resume of a batch."""

    kind: Literal["sitting"] = "sitting"
    began: datetime
    repeats: int
    concurrency: int
    """How many runs are done at once, or 0 if the workers do them."""
    version: str
    commit: str | None
    """The output of `git describe --always --dirty`. It is None outside a repository, or if the workers do the runs."""


class WorkerSetup(BaseModel):
    """The version, commit and config with which a worker did a run."""

    version: str
    commit: str | None
    config: dict[str, Any]


class Graded(BaseModel):
    """One run of a task, with its grade."""

    task: str
    seed: int
    run_id: str | None = None
    """The run's id, or None if the trial crashed before there was a run."""
    status: Status | Literal["crashed"] = "crashed"
    question: str = ""
    key: Any = None
    answer: str = ""
    fits_key: bool = False
    parts: dict[str, bool] = {}
    why: str = ""
    usage: Usage = Usage()
    ended: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Outcome:
        """How the run counts. A flagged answer is never right, even if it fits the key: it came with a warning."""
        if self.status == "answered":
            return "right" if self.fits_key else "silently_wrong"
        return _OUTCOMES.get(self.status, "failed")

    @property
    def share_of_parts(self) -> float:
        """The share of the key's parts that the answer has right."""
        return sum(self.parts.values()) / len(self.parts) if self.parts else float(self.fits_key)


class Record(Graded):
    """A graded run as a batch stores it, with its cell and any worker that did it."""

    kind: Literal["run"] = "run"
    cell: str
    worker: WorkerSetup | None = None


@dataclass
class Batch:
    """A batch's plan, with its starts and its graded runs so far."""

    plan: Plan
    starts: list[BatchStart] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    is_running: bool = False

    @property
    def repeats(self) -> int:
        """The number of runs of each task in each cell. A resume may change it."""
        return self.starts[-1].repeats

    @property
    def planned(self) -> int:
        """The number of runs that the finished batch will have."""
        return self.repeats * len(self.plan.cells) * len(self.plan.tasks)

    @property
    def missing(self) -> dict[int, tuple[Cell, str, int]]:
        """The cell, task and seed of each run that is still to do, by its index among all planned runs.

        Runs are ordered by repeat, so that an unfinished batch is balanced, and within a repeat by cell, so that a
        local server can reuse the prefix of its prompts.
        """
        done = {(record.cell, record.task, record.seed) for record in self.records}
        seeds = range(self.plan.seed, self.plan.seed + self.repeats)
        runs = enumerate(product(seeds, self.plan.cells, self.plan.tasks))
        return {index: (cell, task, seed) for index, (seed, cell, task) in runs if (cell.name, task, seed) not in done}

    @property
    def workers(self) -> list[WorkerSetup]:
        """The distinct set-ups of the workers that did the runs."""
        return list({each.model_dump_json(): each for record in self.records if (each := record.worker)}.values())

    @property
    def config(self) -> dict[str, Any]:
        """The settings that the suite's settings override. If the workers did the runs, they are the first worker's."""
        return next((record.worker.config for record in self.records if record.worker), self.plan.config)

    @property
    def status(self) -> Literal["finished", "running", "interrupted"]:
        """Whether the batch has all its runs, and if not, whether a process is working on it."""
        return "finished" if not self.missing else "running" if self.is_running else "interrupted"

    @property
    def commits(self) -> list[str]:
        """The distinct commits that the batch was run from."""
        commits = [*(start.commit for start in self.starts), *(worker.commit for worker in self.workers)]
        return list(dict.fromkeys(filter(None, commits)))

    @property
    def code_warnings(self) -> list[str]:
        """The reasons why the batch may not be repeatable."""
        name, warnings = f"Batch {self.plan.id}", []
        if any(commit.endswith("-dirty") for commit in self.commits):
            warnings.append(f"{name} has runs from a dirty tree, so its commit does not say which code ran.")
        if len(self.commits) > 1:
            warnings.append(f"{name} has runs from several commits: {', '.join(self.commits)}.")
        if any(worker.commit is None for worker in self.workers):
            warnings.append(f"{name} has runs from a worker outside a git repository, so their commit is not known.")
        each = [dict(flattened(worker.config)) | {"clew's version": worker.version} for worker in self.workers]
        if differing := {key for one, other in product(each, each) for key in one if other.get(key) != one[key]}:
            warnings.append(f"{name} has runs from workers that differ in {', '.join(sorted(differing))}.")
        return warnings

    @property
    def warnings(self) -> list[str]:
        """All warnings for a report: about the code, missing runs and crashed runs."""
        name, warnings = f"Batch {self.plan.id}", self.code_warnings
        if self.missing:
            warnings.append(f"{name} is {self.status}: it has {len(self.records):,} of its {self.planned:,} runs.")
        if crashed := sum(record.status == "crashed" for record in self.records):
            warnings.append(f"{name} has {counted(crashed, 'run')} that crashed, or whose grader did: see Failed.")
        return warnings

    def by_task(self, cell: str, split: Split | None = None) -> dict[str, list[Record]]:
        """Return a cell's runs, grouped by task. Tasks without runs are left out."""
        runs: dict[str, list[Record]] = {task: [] for task, its in self.plan.tasks.items() if split in (None, its)}
        for record in sorted(self.records, key=lambda record: record.seed):
            if record.cell == cell and record.task in runs:
                runs[record.task].append(record)
        return {task: found for task, found in runs.items() if found}

    def shows(self, task: str, show_holdout: bool) -> bool:
        """Return whether to list a task's runs. A holdout's right runs are hidden too, as they reveal the others."""
        return show_holdout or self.plan.tasks[task] != "holdout"
