"""Suites of tasks with answer keys, and the case that each task becomes under a seed."""

import hashlib
import logging
import re
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from clew.config.files import read_text
from clew.config.load import PRESETS, Settings, anchored, from_file, merge, validate
from clew.errors import ConfigError
from clew.evals import folders
from clew.evals.format import SuiteFile, TaskTable, filled, read_toml, validated
from clew.evals.grading import choices, parts
from clew.evals.grading.keys import Grade
from clew.plain import jsonable, to_text
from clew.result import Result
from clew.tools.load import module_at

BUNDLED = Path(__file__).parent / "suites"
_GRADING = Path(__file__).parent / "grading"
_TAIL = re.compile(r"\n\n(?:Not run|Open problems):\n- .*", re.S)
_importing = threading.Lock()


class _CannotRunHere(ConfigError):
    """A generator lacks something on this machine."""


@dataclass(frozen=True)
class Case:
    """One task as generated for one seed, with its settings and its answer key."""

    settings: Settings
    table: TaskTable
    _values: Mapping[str, Any]
    _grader: Callable[..., Any] | None

    @property
    def task(self) -> str:
        """The text that the agent is given."""
        return self.table.task

    @property
    def key(self) -> Any:
        """The answer key as JSON data, without its long lists of wrong alternatives."""
        brief = {"parts": {"__all__": {"other_texts", "other_subjects", "other_units"}}}
        return self.table.model_dump(include={"parts", "choice", "grader"}, exclude=brief, exclude_defaults=True)

    def grade(self, result: Result) -> Grade:
        """Grade a result. Only the model's answer counts, not the facts table or the notes that code puts under it."""
        table = self.table
        if result.status not in ("answered", "flagged"):
            names = [*table.parts] or (["pick", "alternatives"] if table.choice else ["answer"])
            return Grade(False, dict.fromkeys(names, False), f"There is no answer: the run is {result.status}.")
        answer = _TAIL.sub("", result.answer)
        if self._grader:
            return self._ask(self._grader, result.model_copy(update={"answer": answer, "facts": []}))
        if result.output is not None:
            answer = to_text(jsonable(result.output))
        if table.choice:
            return Grade.of(choices.faults_of(answer, table.choice))
        return Grade.of(parts.faults_of(answer, table.parts, table.task))

    def _ask(self, grader: Callable[..., Any], result: Result) -> Grade:
        try:
            verdict = grader(result, dict(self._values))
        except Exception as error:
            raise ConfigError(f"The grader {self.table.grader} raised {type(error).__name__}: {error}") from error
        verdicts = verdict if isinstance(verdict, dict) and verdict else {"answer": verdict}
        if not all(isinstance(each, bool) for each in verdicts.values()):
            raise ConfigError(f"The grader {self.table.grader} must return a bool or a dict of them, not {verdict!r}.")
        return Grade.of({str(name): "" if right else "the grader refuses it" for name, right in verdicts.items()})


class _File:
    """One suite file. Its tasks share its settings and its generator."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = validated(SuiteFile, read_toml(path), str(path))

    @property
    def key_files(self) -> list[Path]:
        functions = [self.table.generator, *(task.get("grader") for task in self.table.tasks)]
        names = [*(str(function).rpartition(":")[0] for function in functions if function), *self.table.files]
        return [self.path, *(self.path.parent / name for name in dict.fromkeys(names))]

    def generate(self, folder: Path, seed: int) -> dict[str, Any]:
        if not self.table.generator:
            return {}
        generator, where = self._function(self.table.generator), f"{self.path}: the generator {self.table.generator}"
        try:
            values = generator(folder, Random(f"{seed}"))  # as text, or -1 and 1 would be one seed
        except ConfigError as error:
            raise _CannotRunHere(str(error)) from error
        except Exception as error:
            raise ConfigError(f"{where} raised {type(error).__name__}: {error}") from error
        if not isinstance(values, dict):
            raise ConfigError(f"{where} must return a dict of values, not {type(values).__name__}.")
        return values

    def case(self, index: int, values: Mapping[str, Any]) -> Case:
        task, settings = self.table.tasks[index], self.table.settings
        where = f"{self.path}, task {task.get('id', index + 1)}"
        if self.table.generator:
            task, settings = filled(task, values, where), filled(settings, values, str(self.path))
        table = validated(TaskTable, task, where)
        return Case(self._settings(settings), table, values, self._function(table.grader) if table.grader else None)

    def _settings(self, own: Settings) -> Settings:
        config = self.table.config
        try:
            is_preset = (PRESETS / f"{config}.toml").is_file()
            base = from_file(config if is_preset else self.path.parent / config) if config else {}
            settings = merge(base, anchored(merge(own), self.path.parent))
            validate(settings)
        except ConfigError as error:
            raise ConfigError(f"{self.path}: {error}") from None
        return settings

    def _function(self, reference: str) -> Callable[..., Any]:
        file, _, name = reference.rpartition(":")
        if not file:
            raise ConfigError(f"{self.path}: {reference!r} must be written FILE.py:FUNCTION.")
        with _importing:
            function: Callable[..., Any] | None = getattr(module_at(self.path.parent / file), name, None)
        if not callable(function):
            raise ConfigError(f"{self.path}: {file} has no function {name}.")
        return function


class Suite:
    """The tasks of a suite file and of the files that it includes."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.tasks: list[TaskTable] = []
        """Each task as generated for seed 0. Use `case` to get one that can be run."""
        self.left_out: list[str] = []
        """For each file whose tasks cannot run on this machine, why not."""
        self.sample_settings: dict[str, Settings] = {}
        """Each task's settings under seed 0. A generated folder that they name no longer exists."""
        self._places: dict[str, tuple[_File, int]] = {}
        self._files = list(_with_includes(path, ()))
        for file in self._files:
            self._add(file)
        if repeated := [id for id, count in Counter(task.id for task in self.tasks).items() if count > 1]:
            raise ConfigError(f"{path}: two tasks have the id {repeated[0]}. Rename one.")
        if not self.tasks:
            raise ConfigError(" ".join(self.left_out) or f"{path} holds no task. Add a [[tasks]] table.")
        key_files = [each for file in self._files for each in file.key_files]
        self.key_hash = _hash([*key_files, *sorted(_GRADING.glob("*.py"))])

    def _add(self, file: _File) -> None:
        """Add a file's tasks. Each is generated once, so that a mistake shows before any model is paid."""
        try:
            with folders.scratch() as folder:
                values = file.generate(folder, 0) | {"folder": str(folder)}
                cases = [file.case(index, values) for index in range(len(file.table.tasks))]
        except _CannotRunHere as error:
            self.left_out.append(f"The {len(file.table.tasks)} tasks of {file.path.name} are left out. {error}")
            return
        for index, case in enumerate(cases):
            self.tasks.append(case.table)
            self._places[case.table.id], self.sample_settings[case.table.id] = (file, index), case.settings

    @contextmanager
    def case(self, task_id: str, seed: int) -> Iterator[Case]:
        """Generate a task's files and values for a seed, and yield the case."""
        if task_id not in self._places:
            why = " ".join(self.left_out) or f"Its tasks are: {', '.join(self._places)}."
            raise ConfigError(f"{self.name} has no task {task_id}. {why}")
        file, index = self._places[task_id]
        values: dict[str, Any] = {}
        if file.table.generator:
            with folders.scratch() as new:
                values = file.generate(new, seed)
                name = f"{_hash(file.key_files)}-{seed}" + f"-{uuid.uuid4().hex[:8]}" * file.table.fresh_folder
                values["folder"] = str(folders.keep(new, name))
        yield file.case(index, values)


def bundled_suites() -> dict[str, Path]:
    """Return the file of each suite that comes with clew, by name."""
    return {file.parent.name: file for file in sorted(BUNDLED.glob("*/suite.toml"))}


def load_suite(name_or_path: str) -> Suite:
    """Load a suite from a file, or a bundled suite by its name."""
    path, bundled = Path(name_or_path), bundled_suites()
    if path.is_file():
        suite = Suite(path.stem, path.absolute())
    elif name_or_path in bundled:
        suite = Suite(name_or_path, bundled[name_or_path])
    else:
        raise ConfigError(f"{name_or_path} is neither a suite file nor a bundled suite: {', '.join(bundled)}.")
    for reason in suite.left_out:
        logging.getLogger(__name__).warning(reason)
    return suite


def _with_includes(path: Path, above: tuple[Path, ...]) -> Iterator[_File]:
    if path.resolve() in above:
        raise ConfigError(f"{path} includes itself.")
    yield (file := _File(path))
    for name in file.table.include:
        yield from _with_includes(path.parent / name, (*above, path.resolve()))


def _hash(paths: list[Path]) -> str:
    """Hash the files' text, so that neither their location nor their line endings matter."""
    return hashlib.sha256("\0".join(map(read_text, paths)).encode()).hexdigest()[:12]
