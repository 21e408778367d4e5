"""Runs tasks here, on threads, on processes, or on any `concurrent.futures` executor."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from threading import Event
from typing import Any

import cloudpickle

from market_sim.core.stopping import stop_if_asked, stop_signals

Arrays = dict[str, Any]  # NumPy arrays by name: what a task returns, and all that is kept to resume from

_WORTH_THREADS = 0.02  # seconds of work
_WORTH_PROCESSES = 6.0
_SHORTEST_RUN_FOR_THREADS = 1e-3
_MOST_IN_FLIGHT = 1024


@dataclass(frozen=True)
class Task:
    call: Callable[[], Arrays]
    seconds: float  # a rough guess
    runs: int = 1


def finish(
    tasks: dict[int, Task], jobs: int, executor: Executor | None, in_python: bool, users_modules: set[str]
) -> Iterator[tuple[int, Arrays]]:
    """Yield each task's number and result as it ends. Closing the iterator stops the rest."""
    seconds = sum(task.seconds for task in tasks.values())
    # Threads help only while the compiled loop, which frees the interpreter, has most of the work.
    in_python |= seconds < _SHORTEST_RUN_FOR_THREADS * sum(task.runs for task in tasks.values())
    jobs = min(jobs, len(tasks))
    if executor is not None:
        yield from _gather(executor, tasks, lambda task: _packed(task, users_modules))
    elif jobs <= 1 or seconds < (_WORTH_PROCESSES if in_python else _WORTH_THREADS):
        for number, task in tasks.items():
            stop_if_asked()
            yield number, task.call()
    elif in_python:
        with _processes(jobs) as pool:
            yield from _gather(pool, tasks, lambda task: _packed(task, users_modules))
    else:
        with threads(jobs) as (pool, stoppable):
            yield from _gather(pool, tasks, lambda task: stoppable(task.call))


Call = Sequence[Any]  # a function and its arguments


@contextmanager
def threads(count: int) -> Iterator[tuple[Executor, Callable[..., Call]]]:
    """A pool, and a wrapper that makes a call stop when the pool is left."""
    left = Event()

    def stoppable(*call: Any) -> Call:
        context = copy_context()
        context.run(stop_signals.set, (*stop_signals.get(), left))
        return context.run, *call

    pool = ThreadPoolExecutor(count)
    try:
        yield pool, stoppable
    finally:
        left.set()
        pool.shutdown(wait=False, cancel_futures=True)  # a thread that is compiling can't be hurried


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    from loky import ProcessPoolExecutor  # unlike the standard one, it needs no __main__ guard in scripts

    pool = ProcessPoolExecutor(count, initializer=_ignore_interrupts)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _gather(pool: Executor, tasks: dict[int, Task], as_call: Callable[[Task], Call]) -> Iterator[tuple[int, Arrays]]:
    waiting, pending = list(reversed(tasks)), dict[Future[Arrays], int]()
    try:
        while waiting or pending:
            while waiting and len(pending) < _MOST_IN_FLIGHT:
                number = waiting.pop()
                pending[pool.submit(*as_call(tasks[number]))] = number
            for future in wait(pending, timeout=0.2, return_when=FIRST_COMPLETED).done:
                yield pending.pop(future), future.result()
            stop_if_asked()
    finally:
        if not type(pool).__module__.startswith("loky"):  # its pool is about to be killed, and fails its own
            for future in pending:
                future.cancel()


def _packed(task: Task, users_modules: set[str]) -> Call:
    """A task with its data and the user's code inside, so that a worker needs no shared disk."""
    for name in users_modules & sys.modules.keys() - {"__main__"}:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    return _unpack_and_call, cloudpickle.dumps(task.call)


def _unpack_and_call(packed: bytes) -> Arrays:
    return pickle.loads(packed)()
