from market_sim.core.compile import step
from market_sim.core.selection import pay_bids, top_k
from market_sim.core.steps import Award, Floats, View
from market_sim.mechanisms.oracle_auction import OracleAuction


class Optimal(OracleAuction):
    """Knows the means, hires the best mean / bid, and pays the bids. The AUCB paper's yardstick."""

    @staticmethod
    @step
    def clear(view: View, means: Floats, award: Award) -> int:
        return pay_bids(view, award, top_k(view, means[view.job], award))
