"""Sending spans to LangSmith in the background, so that a run never waits and the process's exit waits only briefly."""

import atexit
import functools
import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from langsmith import Client, RunTree
from langsmith.schemas import TracerSession
from langsmith.utils import LangSmithNotFoundError
from urllib3.util import Retry

from clew.config.secrets import without_login
from clew.config.tracing import Tracing
from clew.views.tracing.destination import Destination, Masker, cause_of

Span = dict[str, Any]
Action = Callable[[], object]

_FLUSH_SECONDS = 2.5
_BATCH = 40
_BACKLOG = 20_000
_ACTION_THREADS = 5
_THREAD_NAME = "clew-langsmith"

_log = logging.getLogger("clew")
_outboxes: dict[tuple[object, ...], "Outbox"] = {}
# The SDK logs every failed try. An outbox says once that something is wrong.
logging.getLogger("langsmith.client").addFilter(lambda record: record.threadName != _THREAD_NAME)


class Outbox(Client):
    """A LangSmith client that sends from daemon threads.

    The SDK's own batching uses a thread pool that Python waits for at exit, for as long as a server hangs.
    """

    def __init__(self, destination: Destination) -> None:
        self.masker = Masker()
        super().__init__(
            destination.url,
            api_key=destination.key,
            auto_batch_tracing=False,
            anonymizer=self.masker,
            hide_inputs=destination.hide_inputs,
            hide_outputs=destination.hide_outputs,
            omit_traced_runtime_info=True,  # it would send LANGSMITH_* variables along
            retry_config=Retry(2, allowed_methods=None, status_forcelist=(429, 502, 503, 504), backoff_factor=0.1),
            tracing_error_callback=self._warn,
        )
        self.hides_outputs = destination.hide_outputs
        self.last_link: str | None = None
        self.masker.learn([self.api_key or ""])
        self._projects: dict[str, TracerSession] = {}
        self._looking_up = threading.Lock()
        self._waiting: queue.SimpleQueue[tuple[str, Span] | Action] = queue.SimpleQueue()
        self._actions: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self._progress = threading.Condition()
        self._unsent = 0
        self._warned = self._given_up = False
        for work in (self._send_spans, *[self._run_actions] * _ACTION_THREADS):
            threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()

    def create_run(self, name: str, inputs: dict[str, Any], run_type: str, **span: Any) -> None:
        self._post(("create", {"name": name, "inputs": inputs, "run_type": run_type, **span}))

    def update_run(self, run_id: Any, **span: Any) -> None:
        if self.hides_outputs and span.get("error"):
            span["error"] = "hidden"  # the SDK hides only the outputs, though an error quotes as much
        self._post(("update", {"id": run_id, **{key: value for key, value in span.items() if value is not None}}))

    def add_feedback(
        self, root: RunTree, key: str, score: bool, *, value: str | None = None, comment: str = ""
    ) -> None:
        """Queue feedback on a trace."""

        def send() -> None:
            self.create_feedback(
                root.id,
                key,
                score=int(score),
                value=value,
                comment=self.masker(comment) if comment and not self.hides_outputs else None,
                trace_id=root.trace_id,
                session_id=self._project_of(root).id,
                start_time=root.start_time,
                stop_after_attempt=3,
            )

        self._post(send)

    def find_link(self, root: RunTree) -> None:
        """Look up the trace's URL in the background, and keep it in `last_link`."""

        def find() -> None:
            self.last_link = f"{without_login(self._project_of(root).url or '')}/r/{root.id}?poll=true"

        self.last_link = None
        if self.tracing_sample_rate in (None, 1):  # else the trace may not be one of those that are sent
            self._post(find)

    def wait(self, deadline: float) -> None:
        """Wait until everything is sent, or warn and give up at the deadline."""
        with self._progress:
            if self._given_up or self._progress.wait_for(lambda: not self._unsent, deadline - time.monotonic()):
                return
            self._given_up = True
        self._warn(f"it took over {_FLUSH_SECONDS} s to answer")

    def _project_of(self, root: RunTree) -> TracerSession:
        name = root.session_name or "default"
        with self._looking_up:
            if name not in self._projects:
                try:
                    self._projects[name] = self.read_project(project_name=name)
                except LangSmithNotFoundError:  # its first spans create it, but not at once
                    self._projects[name] = self.create_project(name, upsert=True)
            return self._projects[name]

    def _post(self, item: tuple[str, Span] | Action) -> None:
        with self._progress:
            if self._unsent >= _BACKLOG:
                self._warn(f"{_BACKLOG:,} spans are waiting")
                return
            self._unsent += 1
            self._given_up = False
        self._waiting.put(item)

    def _send_spans(self) -> None:
        while True:
            items = [self._waiting.get()]
            while len(items) < _BATCH and not self._waiting.empty():
                items.append(self._waiting.get())
            spans = [item for item in items if isinstance(item, tuple)]
            created, updated = ([span for how, span in spans if how == wanted] for wanted in ("create", "update"))
            self._attempt(functools.partial(self.multipart_ingest, created, updated), len(spans))
            for action in filter(callable, items):  # after the spans, since actions refer to them
                self._actions.put(action)

    def _run_actions(self) -> None:
        while True:
            self._attempt(self._actions.get(), 1)

    def _attempt(self, send: Action, items: int) -> None:
        try:
            send()
        except Exception as error:
            self._warn(error)
        with self._progress:
            self._unsent -= items
            self._progress.notify_all()

    def _warn(self, cause: Exception | str) -> None:
        if not self._warned:
            self._warned = True
            why = cause_of(cause, self.masker)
            _log.warning("Traces may be missing from LangSmith at %s: %s.", without_login(self.api_url), why)


def outbox_for(settings: Tracing) -> Outbox:
    """Return the outbox for the settings' destination. All runs of the process share it."""
    destination = Destination.of(settings)
    if (key := (os.getpid(), *destination)) not in _outboxes:
        _outboxes[key] = Outbox(destination)
        atexit.unregister(flush)
        atexit.register(flush)  # last, so that it runs before the client closes its connections
    return _outboxes[key]


def flush() -> list[str]:
    """Wait briefly for what is unsent, and return the link to each destination's latest trace."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    own = [outbox for (process, *_), outbox in list(_outboxes.items()) if process == os.getpid()]
    for outbox in own:
        outbox.wait(deadline)
    return [outbox.last_link for outbox in own if outbox.last_link]
