import math

from pydantic import Field

from market_sim.core.compile import kernel, step
from market_sim.core.mechanism import Mechanism
from market_sim.core.selection import pull_best
from market_sim.core.steps import Award, Floats, Setting, View


@kernel
def upper_bounds(view: View, exploration: float, bounds: Floats) -> Floats:
    """avg + sqrt(exploration ln t / n) on this round's job type, and infinity for an unpulled arm."""
    confidence = exploration * math.log(view.round)
    for arm in range(len(bounds)):
        pulls = view.job_pulls[arm]
        bound = view.job_rewards[arm] / pulls + math.sqrt(confidence / pulls)
        bounds[arm] = bound if pulls else math.inf
    return bounds


class GreedyUcb(Mechanism):
    """Pulls the available arms with the best upper confidence bounds. From Basu et al., NeurIPS 2019."""

    scheduler = True

    exploration: float = Field(8.0, ge=0, description="c in avg + sqrt(c ln t / n)")

    def start(self, setting: Setting) -> float:
        return self.exploration

    @staticmethod
    @step
    def clear(view: View, exploration: float, award: Award) -> int:
        return pull_best(view, upper_bounds(view, exploration, award.scratch), award, 0.0)
