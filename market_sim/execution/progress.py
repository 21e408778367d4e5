"""How far a job has got: a bar on a terminal, a few lines in a log, or calls to the user's function."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread

from rich import progress as bars
from rich.console import Console

from market_sim.errors import notices

Wanted = bool | Callable[[str, float], None] | None
Show = Callable[[float], None]  # takes the share of a stage that is done

_LONG_JOB_SECONDS = 600
_SECONDS_WORTH_SHOWING = 0.1
_SECONDS_WORTH_A_BAR = 0.5
_SECONDS_TO_FIRST_LINE = 5.0
_MOST_SECONDS_BETWEEN_LINES = 60.0


class Progress:
    """One job's progress, over all its stages. Each notice is given once."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted, self._started = wanted, time.monotonic()
        self._next_line = _SECONDS_TO_FIRST_LINE
        self._warned = self._resumed = False

    def warn_if_long(self, seconds: float) -> None:
        if seconds > _LONG_JOB_SECONDS and not self._warned:
            self._warned = True
            length = f"{seconds / 3600:,.1f} hours" if seconds > 3600 else f"{seconds / 60:.0f} minutes"
            notices.warning(
                f"This job will take roughly {length}. Ctrl-C stops it; with --out (out=) it resumes where it stopped."
            )

    def note_resuming(self, done: int, count: int) -> None:
        if done and not self._resumed:
            self._resumed = True
            notices.info(f"Resuming: {done} of {count} tasks were already done.")

    @contextmanager
    def stage(self, name: str, seconds: float) -> Iterator[Show]:
        """Show a stage that is likely to take `seconds`."""
        wanted = self._wanted
        if callable(wanted):
            yield lambda share: wanted(name, share)
        elif wanted is False or (not wanted and seconds < _SECONDS_WORTH_SHOWING):
            yield lambda share: None
        elif (console := Console(stderr=True)).is_interactive or (wanted and console.is_jupyter):
            columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
            clocks = bars.TaskProgressColumn(), bars.TimeRemainingColumn(), bars.TimeElapsedColumn()
            brief = not wanted and seconds < _SECONDS_WORTH_A_BAR
            with bars.Progress(*columns, *clocks, console=console, transient=True, disable=brief) as bar:
                line = bar.add_task(name, total=1)
                yield lambda share: bar.update(line, completed=share)
        else:
            with self._lines(name) as show:
                yield show

    @contextmanager
    def _lines(self, name: str) -> Iterator[Show]:
        """A thread writes them, so that a log shows life even while one long task runs."""
        latest, ended = [0.0], Event()

        def write() -> None:
            while not ended.wait(self._started + self._next_line - time.monotonic()):
                elapsed = time.monotonic() - self._started
                self._next_line = elapsed + min(elapsed, _MOST_SECONDS_BETWEEN_LINES)
                print(f"[{timedelta(seconds=int(elapsed))}] {name}: {latest[0]:.0%} done", file=sys.stderr, flush=True)

        writer = Thread(target=write, daemon=True)
        writer.start()
        try:
            yield lambda share: latest.__setitem__(0, share)
        finally:
            ended.set()
            writer.join()
