"""One call of an analysis: its workers, its progress, and the folder that lets it resume."""

import logging
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event
from typing import Any, Self, TypedDict, TypeVar, Unpack

import numpy as np
from loky import cpu_count
from rich import progress as bars
from rich.console import Console

from market_sim import __version__
from market_sim.core.rule import Rule
from market_sim.core.run import require_compilable
from market_sim.core.stopping import stop_signals
from market_sim.errors import InputError, suggest
from market_sim.execution.engines import Engine, likely_seconds
from market_sim.execution.grid import Cell, Grid
from market_sim.execution.workers import Arrays, Task, finish
from market_sim.results import Tables
from market_sim.results.files import Format
from market_sim.results.folder import Folder
from market_sim.scenario import ScenarioLike, as_scenario

Result = TypeVar("Result", bound=Tables)
_LONG_JOB_SECONDS = 600
_SECONDS_WORTH_A_BAR = 0.5


class JobOptions(TypedDict, total=False):
    """The keywords that every analysis takes, beside `engine` and `jobs`."""

    executor: Executor | None  # runs the tasks in place of this machine's cores
    scheduler: str | None  # the address of a Dask scheduler, to the same end
    out: str | Path | None  # a folder to save to, and to resume from
    format: Format
    overwrite: bool
    report: Callable[[Any, Path], Any] | None  # writes more files into `out`, as `ms.write_report` does
    progress: bool | Callable[[str, float], None] | None  # by default, a bar if stderr is a terminal
    cancel: Event | None  # once it is set, the analysis raises `Cancelled`


class Job:
    def __init__(
        self,
        kind: type[Tables],
        scenario: ScenarioLike,
        settings: Mapping[str, Any],
        engine: Engine,
        jobs: int | None,
        more_rules: Sequence[Rule] = (),
        **options: Unpack[JobOptions],
    ) -> None:
        for key in options.keys() - JobOptions.__annotations__.keys():
            raise TypeError(f"Unknown keyword {key!r}. {suggest(key, [*JobOptions.__annotations__, *settings])}")
        if engine not in ("auto", "compiled", "mesa"):
            raise InputError(f"engine should be 'auto', 'compiled' or 'mesa', not {engine!r}.")
        if options.get("format", "csv") not in ("parquet", "csv"):
            raise InputError(f"format should be 'parquet' or 'csv', not {options['format']!r}.")
        self.engine, self._options = engine, options
        self.jobs = cpu_count() if jobs is None else at_least(1, jobs=jobs)
        self.grid = Grid(as_scenario(scenario), more_rules)
        if engine == "compiled":
            require_compilable(self.grid.users_rules)
        self.in_python = engine == "mesa" or not all(rule.compiles() for rule in self.grid.users_rules)
        self.about = self.grid.about(kind.kind, settings)
        self.folder: Folder | None = None
        self.executor = options.get("executor")
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        options = self._options
        with ExitStack() as stack:
            if out := options.get("out"):
                self.folder = Folder(out, self.about["fingerprint"], options.get("overwrite", False))
                stack.callback(self.folder.release)
            if address := options.get("scheduler"):
                self.executor = stack.enter_context(_cluster(address))
            if cancel := options.get("cancel"):
                stack.callback(stop_signals.reset, stop_signals.set((*stop_signals.get(), cancel)))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *fault: Any) -> None:
        self._stack.close()

    def seconds(self, cell: Cell) -> float:
        return likely_seconds(self.engine, cell.population, cell.mechanism)

    def kept_file(self, stage: str, number: int, suffix: str) -> Path:
        """Where a task's work is kept until the job ends. The engine decides how runs are grouped."""
        assert self.folder is not None
        return self.folder.work.absolute() / f"{stage}-{self.engine}-{__version__}-{number}.{suffix}"

    def map(self, stage: str, tasks: Sequence[Task]) -> list[Arrays]:
        """Run the tasks that an earlier try did not finish, and return every result in order."""
        done = self._resume(stage, len(tasks))
        left = {number: task for number, task in enumerate(tasks) if number not in done}
        seconds = sum(task.seconds for task in left.values())
        if self.executor is None and left:
            _warn_if_long(seconds / min(self.jobs, len(left)))
        modules = {rule.__module__ for rule in self.grid.users_rules}
        results = finish(left, self.jobs, self.executor, self.in_python, modules)
        with self._progress(stage, seconds) as advance, closing(results):  # type: ignore[type-var]
            for number, arrays in results:
                done[number] = arrays
                if self.folder is not None:
                    draft = self.kept_file(stage, number, "draft")
                    with draft.open("wb") as file:
                        np.savez(file, **arrays)
                    draft.replace(self.kept_file(stage, number, "npz"))
                advance(left[number].seconds)
        return [done[number] for number in range(len(tasks))]

    def _resume(self, stage: str, count: int) -> dict[int, Arrays]:
        done: dict[int, Arrays] = {}
        for number in range(count if self.folder else 0):
            try:
                with np.load(self.kept_file(stage, number, "npz")) as kept:
                    done[number] = dict(kept)
            except (OSError, ValueError, EOFError, zipfile.BadZipFile):
                continue  # not done yet, or cut short by a power failure
        if done:
            logging.getLogger("market_sim").info(f"Resuming: {len(done)} of {count} tasks were already done.")
        return done

    @contextmanager
    def _progress(self, stage: str, total: float) -> Iterator[Callable[[float], None]]:
        wanted = self._options.get("progress")
        if callable(wanted):
            so_far = [0.0]

            def report(seconds: float) -> None:
                so_far[0] += seconds
                wanted(stage, min(so_far[0] / total, 1.0))

            yield report
        elif wanted or (wanted is None and sys.stderr.isatty() and total > _SECONDS_WORTH_A_BAR):
            columns = bars.SpinnerColumn(), *bars.Progress.get_default_columns(), bars.TimeElapsedColumn()
            with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
                line = bar.add_task(stage, total=total)
                yield lambda seconds: bar.advance(line, seconds)
        else:
            yield lambda seconds: None

    def deliver(self, result: Result) -> Result:
        """Save the result, if a folder was given."""
        if self.folder is not None:
            self.folder.clear_stage()
            if report := self._options.get("report"):
                report(result, self.folder.stage("report.html").parent)
            result.publish(self.folder, self._options.get("format", "parquet"))
        return result


def at_least(least: int, **named: Any) -> int:
    """Check one whole-numbered option."""
    [(name, value)] = named.items()
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} should be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _warn_if_long(seconds: float) -> None:
    if seconds > _LONG_JOB_SECONDS:
        length = f"{seconds / 3600:,.1f} hours" if seconds > 3600 else f"{seconds / 60:.0f} minutes"
        logging.getLogger("market_sim").warning(
            f"This job will take roughly {length}. Ctrl-C stops it; with --out (out=) it resumes where it stopped."
        )


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. In the checkout, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("market_sim").warning(f"Waiting for workers to join the scheduler at {address}.")
        yield client.get_executor(pure=False)
