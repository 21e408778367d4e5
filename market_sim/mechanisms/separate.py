import math
from typing import Any

import market_sim as ms
from market_sim.mechanisms._standing import standing_auction, standing_state
from market_sim.mechanisms._trials import commit, someone_is_untried, trial_fits, trial_state, try_least_tried


class Separate(ms.Mechanism):
    """Explores evenly with a set part of the budget, then freezes its index and auctions on it.

    The "exploration-separate" baseline of Gao et al., INFOCOM 2021.
    """

    needs_budget = True
    tries_every_arm = True

    def start(self, setting: ms.Setting) -> dict[str, Any]:
        # Counted in pulls at max_cost, so that the unit of money changes nothing.
        pulls = setting.budget / setting.max_cost
        spread = setting.arms * math.log(setting.arms * pulls) / 2
        exploring_pulls = spread ** (1 / 3) * pulls ** (2 / 3)
        bonus = math.sqrt(spread / exploring_pulls)
        own = {"allowance": exploring_pulls * setting.max_cost, "lift": bonus}
        return trial_state(setting) | standing_state(setting) | own

    @ms.step
    def clear(self, view: ms.View, state: Any, award: ms.Award) -> int:
        if not state.committed:
            if trial_fits(view, state, state.allowance) or someone_is_untried(view, state):
                return try_least_tried(view, state, award)
            commit(view, state)
        return standing_auction(view, state, award)
