"""An index that follows arms whose quality may change, from their trials alone.

Averages are kept with several memories, and the one that has best foretold the trials is used for every arm. So an
arm cannot wipe out its own past. A declined trial is a reward of 0 throughout, so a poor arm cannot hide behind one.
"""

from typing import Any

import numpy as np

import market_sim as ms

_MEMORIES = (1.0, 0.95, 0.85, 0.7, 0.45, 0.15)  # the share of its weight that a trial keeps from one term to the next
_LEAST_TRUST = 0.1


def tracking_state(setting: ms.Setting) -> dict[str, Any]:
    by_arm = {name: np.zeros((len(_MEMORIES), setting.arms)) for name in ("totals", "trials")}
    errors = {"errors": np.zeros(len(_MEMORIES)), "noise": np.zeros(len(_MEMORIES)), "forecasts": 0}
    return by_arm | errors | {"index": np.zeros(setting.arms)}


@ms.step
def age(state: Any) -> None:
    for memory, kept in enumerate(_MEMORIES):
        for arm in range(len(state.index)):
            state.totals[memory, arm] *= kept
            state.trials[memory, arm] *= kept


@ms.step
def note_trial(state: Any, arm: int, reward: float) -> None:
    foretold = state.trials[len(_MEMORIES) - 1, arm] > 1e-100
    state.forecasts += foretold
    for memory in range(len(_MEMORIES)):
        trials = state.trials[memory, arm]
        if foretold:
            error = (reward - state.totals[memory, arm] / trials) ** 2
            state.errors[memory] += error
            state.noise[memory] += error / (1 + 1 / max(trials, 1.0))  # the forecast's own noise is taken out
        state.totals[memory, arm] += reward
        state.trials[memory, arm] += 1


@ms.step
def update_index(state: Any, tried: Any, levelling: float) -> None:
    """Shrink the scores of the arms just `tried` by the share of their spread that is noise, and level them."""
    memory = 0
    for other in range(len(_MEMORIES)):
        memory = other if state.errors[other] < state.errors[memory] - 1e-12 else memory
    totals, trials, noise = state.totals[memory], state.trials[memory], state.noise[memory] / max(state.forecasts, 1)
    arms, total, squares, error = 0, 0.0, 0.0, 0.0
    for arm in range(len(tried)):
        if tried[arm]:
            score = totals[arm] / trials[arm]
            arms, total, squares, error = arms + 1, total + score, squares + score**2, error + noise / trials[arm]
    mean = total / max(arms, 1)
    spread = squares / max(arms, 1) - mean**2
    signal = max(spread - error / max(arms, 1), _LEAST_TRUST * spread, 1e-12)
    for arm in range(len(tried)):
        if tried[arm]:
            trust = signal / (signal + noise / trials[arm])
            state.index[arm] = mean + trust * (totals[arm] / trials[arm] - mean) + levelling * mean
