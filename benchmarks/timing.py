"""Clocks."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def best_of(call: Callable[[], Any], repeats: int = 5, patience: float = 3.0) -> tuple[float, Any]:
    """The shortest wall time of some calls, and the last result. Slow calls are repeated less."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def command(*words: str, **options: Any) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "market_sim", *words]
    return subprocess.run(line, check=True, capture_output=True, text=True, **options)


def words(keys: dict[str, Any]) -> list[str]:
    return [f"--set={key}={value}" for key, value in keys.items()]
