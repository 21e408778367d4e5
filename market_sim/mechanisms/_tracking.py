"""An index that follows arms whose quality may change, from their trials alone.

Averages are kept with several memories, and the one that has best foretold the trials is used for every arm. So an
arm cannot wipe out its own past, and its score can only fall by a declined trial, which counts as a reward of 0.
"""

from typing import Any

import numpy as np

import market_sim as ms

_MEMORIES = (1.0, 0.95, 0.85, 0.7, 0.45, 0.15)  # the share of its weight that a trial keeps from one term to the next
_LEAST_TRUST = 0.1


def tracking_state(setting: ms.Setting) -> dict[str, Any]:
    by_arm = {name: np.zeros((len(_MEMORIES), setting.arms)) for name in ("totals", "seen", "offered")}
    errors = {"errors": np.zeros(len(_MEMORIES)), "noise": np.zeros(len(_MEMORIES)), "forecasts": 0}
    return by_arm | errors | {"index": np.zeros(setting.arms)}


@ms.step
def age(state: Any) -> None:
    for memory, kept in enumerate(_MEMORIES):
        for arm in range(len(state.index)):
            state.totals[memory, arm] *= kept
            state.seen[memory, arm] *= kept
            state.offered[memory, arm] *= kept


@ms.step
def note_offer(state: Any, arm: int) -> None:
    for memory in range(len(_MEMORIES)):
        state.offered[memory, arm] += 1


@ms.step
def note_reward(state: Any, arm: int, reward: float) -> None:
    foretold = state.seen[len(_MEMORIES) - 1, arm] > 1e-100
    state.forecasts += foretold
    for memory in range(len(_MEMORIES)):
        seen = state.seen[memory, arm]
        if foretold:
            error = (reward - state.totals[memory, arm] / seen) ** 2
            state.errors[memory] += error
            state.noise[memory] += error / (1 + 1 / max(seen, 1.0))  # the forecast's own noise is taken out
        state.totals[memory, arm] += reward
        state.seen[memory, arm] += 1


@ms.step
def update_index(state: Any, tried: Any, levelling: float) -> None:
    """Shrink the scores of the arms just `tried` by the share of their spread that is noise, and level them."""
    memory = 0
    for other in range(len(_MEMORIES)):
        memory = other if state.errors[other] < state.errors[memory] - 1e-12 else memory
    totals, offered, noise = state.totals[memory], state.offered[memory], state.noise[memory] / max(state.forecasts, 1)
    arms, total, squares, error = 0, 0.0, 0.0, 0.0
    for arm in range(len(tried)):
        if tried[arm]:
            score = totals[arm] / offered[arm]
            arms, total, squares, error = arms + 1, total + score, squares + score**2, error + noise / offered[arm]
    mean = total / max(arms, 1)
    spread = squares / max(arms, 1) - mean**2
    signal = max(spread - error / max(arms, 1), _LEAST_TRUST * spread, 1e-12)
    for arm in range(len(tried)):
        if tried[arm]:
            trust = signal / (signal + noise / offered[arm])
            state.index[arm] = mean + trust * (totals[arm] / offered[arm] - mean) + levelling * mean
