"""The scenarios whose ledgers commit 60e55df fixed. `ledgers.json` holds what that commit gave."""

import hashlib

import numpy as np

MECHANISMS = [
    *("aucb", "epsilon-first", "flat-price", "learn-then-commit", "optimal", "oracle-auction", "random", "separate"),
    *("thompson-auction", "ucb-pay-as-bid", "greedy", "greedy-per-delay", "greedy-ucb", "planned", "planned-ucb"),
]
STRATEGIES = [
    *({"name": name, "share": 1 / 8} for name in ("truthful", "shading", "inflating", "win-raise", "markup-bandit")),
    {"name": "fixed", "bid": 0.4, "share": 1 / 8},
]
_OBSERVED = {"arm": [f"w{row % 8}" for row in range(90)], "reward": [row * row % 11 / 10 for row in range(90)]}
_TYPES = {"job_types": {"short": 3, "long": 1}}
MARKETS = {
    "plain": {"arms": {"count": 8}},
    "blocked": {"arms": {"count": 8, "delay": [1, 4], "rewards": "bernoulli"}},
    "geometric": {"arms": {"count": 8, "delay": [1, 4], "delay_distribution": "geometric"}, **_TYPES},
    "poisson": {"arms": {"count": 8, "delay": [1, 4], "delay_distribution": "poisson", "rewards": "bernoulli"}}
    | _TYPES,
    "uniform": {"arms": {"count": 8, "delay": [1, 3], "delay_distribution": "uniform"}},
    "resampled": {"arms": {"observations": {"file": _OBSERVED}}},
    "replayed": {"arms": {"observations": {"file": _OBSERVED, "order": "replay"}, "delay": [1, 2]}},
}


def scenarios(mechanism):
    for name, keys in MARKETS.items():
        if not (mechanism.startswith("planned") and "delay_distribution" in keys["arms"]):
            terms = {"seed": 5, "winners": 3, "budget": 1000, "rounds": 700, "strategies": STRATEGIES}
            yield name, {"mechanisms": mechanism, **terms, **keys}
    if not mechanism.startswith("planned"):
        yield "paper", {"mechanisms": mechanism, "seed": 3, "budget": 2e4, "rounds": 3000}


def digest(results):
    """Every bit of the ledger, and the run's totals."""
    ledger, bits = results.ledger, hashlib.sha256()
    for column in ("round", "cost", "bid", "payment", "reward", "delay"):
        bits.update(np.ascontiguousarray(ledger[column], float).tobytes())
    for column in ledger.columns.intersection(["arm", "job_type"]).sort_values():
        bits.update(",".join(ledger[column]).encode())
    totals = results.runs.loc[0, ["rounds", "pulls", "reward", "expected_reward", "paid", "total_cost", "regret"]]
    return [bits.hexdigest()[:16], *map(float, totals)]
