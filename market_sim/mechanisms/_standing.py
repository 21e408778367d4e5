"""An auction on a frozen index, whose award stands for as long as the same arms make the same bids."""

from typing import Any

import numpy as np

import market_sim as ms
from market_sim.mechanisms._trials import auction


def standing_state(setting: ms.Setting) -> dict[str, Any]:
    award = {"winners": np.zeros(setting.arms, np.uint32), "payments": np.zeros(setting.arms), "count": 0}
    return {"bids_can_stand": bool(setting.delays.max() == 1), "last_bids": np.zeros(setting.arms), **award}


@ms.step
def standing_auction(view: ms.View, state: Any, award: ms.Award) -> int:
    changed = state.awaits_newcomers or not state.bids_can_stand
    for arm in range(len(view.bids) * state.bids_can_stand):
        bid = view.bids[arm] * view.available[arm]
        changed |= bid != state.last_bids[arm]
        state.last_bids[arm] = bid
    if changed:
        state.count = auction(view, state, award)
        for place in range(int(state.count) * state.bids_can_stand):
            state.winners[place], state.payments[place] = award.winners[place], award.payments[place]
    else:
        for place in range(int(state.count)):
            award.winners[place], award.payments[place] = state.winners[place], state.payments[place]
    return int(state.count)
