"""A batch in LangSmith: its cases as a dataset, and each cell as an experiment on it.

Every id follows from the batch, so a second upload adds what is missing and doubles nothing.
"""

import contextlib
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

from langsmith import Client
from langsmith.utils import LangSmithConflictError, LangSmithError, LangSmithNotFoundError
from urllib3.util import Retry

from clew.config.secrets import secrets_of, without_login
from clew.config.settings import Config
from clew.errors import ClewError
from clew.evals.batch import Record
from clew.evals.report import Report
from clew.views.tracing.destination import Destination, Masker, cause_of
from clew.views.tracing.spans import OLDEST


class UploadError(ClewError):
    """LangSmith could not be reached, or refused."""


def upload(report: Report, config: Config) -> list[str]:
    """Send the runs that the report lists to LangSmith, and return the link to each experiment."""
    if not report.runs:
        hint = " Holdout runs are only sent with --show-holdout." * bool(report.hidden_runs)
        raise UploadError(f"Batch {report.id} has no runs to upload.{hint}")
    masker = Masker(secrets_of(config))
    try:
        uploader = _Uploader(report, Destination.of(config.langsmith), masker)
        dataset_id = uploader.dataset()
        return [uploader.experiment(cell, dataset_id) for cell in dict.fromkeys(run.cell for run in report.runs)]
    except (LangSmithError, OSError, ValueError) as error:
        raise UploadError(f"The upload to LangSmith failed: {cause_of(error, masker)}.") from error


class _Uploader:
    def __init__(self, report: Report, destination: Destination, masker: Masker) -> None:
        self._report, self._destination, self._masker = report, destination, masker
        self._client = Client(
            destination.url,
            api_key=destination.key,
            auto_batch_tracing=False,  # so that a failure is raised, and not only logged
            omit_traced_runtime_info=True,
            tracing_sampling_rate=1,
            retry_config=Retry(2, allowed_methods=None, status_forcelist=(429, 502, 503, 504), backoff_factor=0.5),
        )

    def dataset(self) -> uuid.UUID:
        """Create or extend the dataset of the key hash. Batches share it, so that LangSmith can compare them."""
        client, name = self._client, f"clew {self._report.suite} {self._report.key_hash}"
        try:
            dataset_id: uuid.UUID = client.read_dataset(dataset_name=name).id
        except LangSmithNotFoundError:
            dataset_id = client.create_dataset(name).id
        # A run that crashed early may not know its question, so one that does comes last and wins.
        runs = {_example_id(dataset_id, run): run for run in sorted(self._report.runs, key=lambda run: run.question)}
        present = {example.id for example in client.list_examples(dataset_id=dataset_id)}
        examples = [
            {
                "id": example_id,
                "inputs": self._inputs(run),
                "reference_outputs": self._outputs(key=run.key),
                "metadata": {"task": run.task, "seed": run.seed},
            }
            for example_id, run in runs.items()
            if example_id not in present
        ]
        if examples:
            client.create_examples(dataset_id=dataset_id, examples=examples)
        return dataset_id

    def experiment(self, cell: str, dataset_id: uuid.UUID) -> str:
        report, first, code = self._report, self._report.sittings[0], self._report.origins[0]
        name = f"clew {report.id} {cell} {first.began:%Y-%m-%d %H:%M:%S}"  # another store may have a batch of this id
        metadata = {"batch": report.id, "cell": cell, "revision_id": code.commit, "clew_version": code.version}
        try:
            project = self._client.read_project(project_name=name)
        except LangSmithNotFoundError:
            project = self._client.create_project(name, reference_dataset_id=dataset_id, metadata=metadata)
        for run in report.runs:
            if run.cell == cell:
                self._send(run, project.id, _example_id(dataset_id, run))
        return without_login(project.url or name)

    def _send(self, run: Record, project_id: uuid.UUID, example_id: uuid.UUID) -> None:
        span_id = uuid.uuid5(project_id, str(example_id))
        took, now = timedelta(seconds=run.usage.seconds), datetime.now(UTC)
        ended = run.ended if (now - run.ended + took).total_seconds() < OLDEST else now
        began = ended - min(took, timedelta(seconds=OLDEST))
        metadata = {"clew_run_id": run.run_id, "ended": run.ended, "outcome": run.outcome, "usage": dict(run.usage)}
        with contextlib.suppress(LangSmithConflictError):
            self._client.create_run(
                "clew",
                self._inputs(run),
                "chain",
                id=span_id,
                trace_id=span_id,
                dotted_order=f"{began:%Y%m%dT%H%M%S%fZ}{span_id}",
                session_id=project_id,
                reference_example_id=example_id,
                start_time=began,
                end_time=ended,
                outputs=self._outputs(answer=run.answer, why=run.why),
                extra={"metadata": metadata},
            )
        scores = {key: float(run.outcome == key) for key in ("right", "silently_wrong")} | {"parts": run.share_of_parts}
        for key, score in scores.items():
            with contextlib.suppress(LangSmithConflictError):
                self._client.create_feedback(
                    span_id,
                    key,
                    score=score,
                    feedback_id=uuid.uuid5(span_id, key),
                    trace_id=span_id,
                    session_id=project_id,
                    start_time=began,
                    extend_trace_retention=False,
                    stop_after_attempt=5,
                )

    def _inputs(self, run: Record) -> Any:
        return {} if self._destination.hide_inputs else self._masker({"task": run.question})

    def _outputs(self, **outputs: Any) -> Any:
        return {} if self._destination.hide_outputs else self._masker(outputs)


def _example_id(dataset_id: uuid.UUID, run: Record) -> uuid.UUID:
    return uuid.uuid5(dataset_id, f"{run.task} {run.seed}")
