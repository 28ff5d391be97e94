"""Sending spans to LangSmith in the background, so that a run never waits, and an exit only while uploads succeed."""

import atexit
import functools
import itertools
import json
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from langsmith import Client
from langsmith._internal._serde import dumps_json
from langsmith.schemas import TracerSession
from langsmith.utils import LangSmithNotFoundError
from urllib3.util import Retry

from clew.config.packs import Tracing
from clew.config.secrets import without_login
from clew.views.tracing.destination import Destination, Masker, cause_of
from clew.views.tracing.spans import Span

Action = Callable[[], object]

_PATIENCE = 2.5
"""Seconds with no answer from the server, after which an exit waits no longer."""
_BATCH, _BATCH_BYTES = 1000, 20 * 2**20
_BACKLOG = 50_000
_THREAD_NAME = "clew-langsmith"

_log = logging.getLogger("clew")
_outboxes: dict[tuple[object, ...], "Outbox"] = {}
# The SDK logs every failed try. An outbox says once that something is wrong.
logging.getLogger("langsmith.client").addFilter(lambda record: record.threadName != _THREAD_NAME)


class Outbox(Client):
    """A LangSmith client that masks each span, and hands it to the program's own client or sends it from a thread.

    The SDK's own batching is not used where clew has the choice: at exit it waits for as long as a server hangs.
    """

    def __init__(self, destination: Destination, programs: Client | None) -> None:
        super().__init__(
            programs.api_url if programs else destination.url,
            api_key=programs.api_key if programs else destination.key,
            auto_batch_tracing=False,
            omit_traced_runtime_info=True,  # it would send LANGSMITH_* variables along
            retry_config=Retry(2, allowed_methods=None, status_forcelist=(429, 502, 503, 504), backoff_factor=0.1),
            tracing_error_callback=self._warn,
        )
        self.masker, self._destination, self._programs = Masker([self.api_key or ""]), destination, programs
        self.last_link: str | None = None
        self.last_run = ""
        self._project = functools.cache(self._find_project)
        self._spans: dict[Any, dict[str, Any]] = {}
        """What is unsent of each span. An end joins a start that still waits."""
        self._actions: deque[Action] = deque()
        self._progress = threading.Condition()
        self._is_sending = self._has_warned = self._has_given_up = False
        self._last_success = 0.0

    def create_run(self, name: str, inputs: dict[str, Any], run_type: str, **span: Any) -> None:
        self._post({"name": name, "inputs": inputs, "run_type": run_type, **span})

    def update_run(self, run_id: Any, **span: Any) -> None:
        ending = {key: value for key, value in span.items() if value is not None and key != "run_type"}
        self._post({"id": run_id, **ending})

    def add_feedback(self, root: Span, key: str, score: bool, value: str | None = None, comment: str = "") -> None:
        """Queue feedback on a trace. By default it would move the trace to a tier that costs ten times as much."""
        is_private = self._destination.hide_outputs or self._programs  # that client's rules do not cover comments
        send = functools.partial(
            (self._programs or self).create_feedback,
            root.id,
            key,
            score=int(score),
            value=value,
            comment=self.masker(comment) if comment and not is_private else None,
            trace_id=root.trace_id,
            start_time=root.start,
            extend_trace_retention=False,
            stop_after_attempt=3,
        )
        self._if_sampled(root, lambda: send(session_id=self._project(root.project).id))

    def find_link(self, root: Span, run_id: str) -> None:
        """Look up the trace's URL in the background, and keep it in `last_link`."""

        def find() -> None:
            self.last_link = f"{without_login(self._project(root.project).url or '')}/r/{root.id}?poll=true"

        self.last_link, self.last_run, self._has_warned = None, run_id, False
        self._if_sampled(root, find)

    def wait(self, backlog: int = 0) -> bool:
        """Wait until at most so many spans are unsent, or the server is silent. Return whether none has been lost."""
        began = time.monotonic()
        with self._progress:
            while self._is_sending and len(self._spans) >= backlog and not self._has_given_up:
                if (left := max(began, self._last_success) + _PATIENCE - time.monotonic()) <= 0:
                    self._has_given_up = True
                    self._warn(f"it took over {_PATIENCE} s to answer")
                self._progress.wait(left)
        return not self._has_warned

    def _if_sampled(self, root: Span, action: Action) -> None:
        if (self._programs or self)._should_sample(root.trace_id):  # noqa: SLF001
            with self._progress:
                self._actions.append(action)
                self._start()

    def _find_project(self, name: str) -> TracerSession:
        try:
            project: TracerSession = (self._programs or self).read_project(project_name=name)
        except LangSmithNotFoundError:  # its first spans create it, but not at once
            project = (self._programs or self).create_project(name, upsert=True)
        return project

    def _post(self, span: dict[str, Any]) -> None:
        if programs := self._programs:  # at once, so that the program's own `flush` covers it
            span = self._masked(span)
            if "run_type" in span:
                return self._attempt(lambda: programs.create_run(**span))
            return self._attempt(lambda: programs.update_run(span.pop("id"), **span))
        with self._progress:
            if len(self._spans) >= _BACKLOG and span["id"] not in self._spans:
                return self._warn(f"{_BACKLOG:,} spans were waiting")
            self._spans.setdefault(span["id"], {}).update(span)
            return self._start()

    def _masked(self, span: dict[str, Any]) -> dict[str, Any]:
        hidden: dict[str, Any] = {"inputs": {}} if self._destination.hide_inputs else {}
        hidden |= {"outputs": {}, "error": "hidden"} if self._destination.hide_outputs else {}
        given = (key for key in ("inputs", "outputs", "error", "extra") if span.get(key))
        return span | {
            key: hidden[key] if key in hidden else self.masker(json.loads(dumps_json(span[key]))) for key in given
        }

    def _start(self) -> None:
        self._has_given_up = False
        if not self._is_sending:
            self._is_sending = True
            threading.Thread(target=self._send, name=_THREAD_NAME, daemon=True).start()

    def _send(self) -> None:
        while True:
            with self._progress:
                self._progress.notify_all()
                spans = [self._spans.pop(id) for id in [*itertools.islice(self._spans, _BATCH)]]
                if not spans and not self._actions:
                    self._is_sending = False
                    return
            # Actions refer to spans, so they come after them.
            self._attempt(functools.partial(self._upload, spans) if spans else self._actions.popleft())

    def _upload(self, spans: list[dict[str, Any]]) -> None:
        room = ((self.info.batch_ingest_config or {}).get("size_limit_bytes") or _BATCH_BYTES) * 3 // 4
        batches: list[list[dict[str, Any]]] = []
        left = 0
        for span in map(self._masked, spans):
            self._note_progress()  # this work is no silence of the server's
            if (left := left - (size := len(dumps_json(span)) + 1000)) < 0:
                batches.append([])
                left = room - size
            batches[-1].append(span)
        for batch in batches:
            starts = [span for span in batch if "run_type" in span]
            self.multipart_ingest(starts, [span for span in batch if "run_type" not in span])
            self._note_progress()

    def _attempt(self, send: Action) -> None:
        try:
            send()
        except Exception as error:
            self._warn(error)
        else:
            self._note_progress()

    def _note_progress(self) -> None:
        if not self._has_warned:  # once spans are lost, the rest is not worth a long wait
            self._last_success = time.monotonic()

    def _warn(self, cause: Exception | str) -> None:
        if not self._has_warned:
            self._has_warned = True
            message = "The trace of run %s in LangSmith at %s is incomplete: %s. `clew trace %s` sends it again."
            address, why = without_login(self.api_url), cause_of(cause, self.masker)
            _log.warning(message, self.last_run, address, why, self.last_run)


def outbox_for(settings: Tracing, programs: Client | None = None) -> Outbox:
    """Return the outbox for the program's own client, or else for the settings. All runs of the process share it."""
    if isinstance(programs, Outbox):  # the run is within another's tool
        return programs
    destination = Destination.of(settings)
    if (key := (os.getpid(), programs, *destination)) not in _outboxes:
        _outboxes[key] = Outbox(destination, programs)
        atexit.unregister(flush)
        atexit.register(flush)  # last, so that it runs before the client closes its connections
    return _outboxes[key]


def flush() -> list[str]:
    """Wait for what is unsent, and return the link to each destination's latest trace."""
    own = [outbox for (process, *_), outbox in list(_outboxes.items()) if process == os.getpid()]
    for outbox in own:
        outbox.wait()
    return [outbox.last_link for outbox in own if outbox.last_link]
