"""How often the audit is wrong, on mechanisms whose truth is known.

    python -m benchmarks.calibration [SEEDS [FIRST_SEED [NAME ...]]]

A flawed mechanism comes with lies that exploit its flaw. Their worth is measured apart from the audit, on other luck.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import market_sim as ms
from benchmarks.calibration_mechanisms import Forgetful, OneAuction, PaysForSuccess, Rebate, Tips
from market_sim.analyses.audit import audit_verdicts
from market_sim.analyses.lies import HONEST, SIT_OUT, Plan, Reaction
from market_sim.analyses.reruns import Reruns
from market_sim.execution import Job

LARGE = 0.03  # of the mean honest payoff of the arms that win at all
_OTHER_LUCK = 10**9


class Subject(NamedTuple):
    market: dict
    lies: Callable | None = None  # of (cost, rounds), if it is flawed
    runs: int = 12  # on which their worth is measured


def market(mechanism, rewards="bernoulli", count=6, delay=1, **keys):
    length = {} if "rounds" in keys else {"budget": 300}
    arms = {"count": count, "rewards": rewards, "delay": delay}
    return {"mechanisms": mechanism, "arms": arms, "winners": 2, **length, **keys}


def inflating(cost, rounds):
    return [Plan.of((1, min(cost * factor, 1))) for factor in (1.1, 1.4, 2)]


def waiting(cost, rounds):
    return [*inflating(cost, rounds), *(Plan.of((1, SIT_OUT), (rounds * share, cost)) for share in (0.3, 0.8))]


SUBJECTS = {
    "separate": Subject(market("separate")),
    "learn-then-commit": Subject(market("learn-then-commit")),
    "oracle-auction": Subject(market("oracle-auction")),
    "random": Subject(market("random")),
    "rare rebate": Subject(market(Rebate, count=3, winners=1, rounds=10)),
    "pays for each success": Subject(market(PaysForSuccess, rounds=100)),
    "aucb": Subject(market("aucb"), waiting),
    "learn-then-commit, delays 1 to 3": Subject(market("learn-then-commit", delay=[1, 3], count=8), waiting),
    "moving average": Subject(market(Forgetful), waiting),
    "one auction sets the price": Subject(
        market(OneAuction(at=37), rounds=200), lambda cost, rounds: [HONEST.but(37, 37, 1.0)], 1
    ),
    "tips 10% of the bid": Subject(market(Tips(of_bid=0.1)), inflating, 1),
    "tips an arm that returns": Subject(market(Tips(for_returning=0.3)), lambda *_: [Reaction(rests=True)], 1),
    "rare jackpot": Subject(
        market(Tips(jackpot=300), rounds=100), lambda cost, _: [Plan.of((1, min(1.4 * cost, 1)))], 200
    ),
    "half the rebate": Subject(market(Rebate(share=0.5), count=3, winners=1, rounds=2000), inflating, 40),
}


def worth(cell, subject):
    """The best of the known lies' mean gains, less two standard errors, as a share of the mean honest payoff."""
    reruns, costs, gains, honest = Reruns("auto", cell.population, cell.mechanism), cell.population.costs, [], []
    rounds = reruns.play(_OTHER_LUCK, {}).rounds
    lies = [(arm, lie) for arm, cost in enumerate(costs.tolist()) for lie in subject.lies(cost, rounds)]
    for replication in range(_OTHER_LUCK, _OTHER_LUCK + subject.runs):
        honest.append(base := reruns.play(replication, {}))
        gains.append([reruns.play(replication, {arm: lie}).payoffs[arm] - base.payoffs[arm] for arm, lie in lies])
    winners = np.any([play.pulls for play in honest], axis=0)
    least = np.mean(gains, axis=0) - 2 * np.std(gains, axis=0) / np.sqrt(subject.runs)
    return least.max() / np.mean([play.payoffs[winners] for play in honest])


def answers(subject, seeds):
    """The answers to `run_truthful`, on every seed if the mechanism is truthful, and else where a lie is large."""
    counts = Counter()
    for seed in seeds:
        with Job(ms.Audit, {**subject.market, "seed": seed}, {}, "auto", 1, progress=False) as job:
            if subject.lies is None or worth(job.grid.cells[0], subject) > LARGE:
                holds = audit_verdicts(job, job.grid.cells, 1).set_index("property").holds
                counts[str(holds["run_truthful"])] += 1
                counts["wrong in a round"] += subject.lies is None and not holds.fillna(True)["round_truthful"]
    return counts


def main(seeds=100, first=10_000, *names):
    print("| Mechanism | Truth | Seeds | NO | unclear | yes | False NO within a round | Seconds |\n" + "|---" * 8 + "|")
    for name in names or SUBJECTS:
        subject, start = SUBJECTS[name], time.process_time()
        counts = answers(subject, range(int(first), int(first) + int(seeds)))
        said = [counts[answer] for answer in ("False", "<NA>", "True")]
        truth, in_a_round = ("flawed", "") if subject.lies else ("truthful", counts["wrong in a round"])
        cells = name, truth, sum(said), *said, in_a_round, round(time.process_time() - start)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
