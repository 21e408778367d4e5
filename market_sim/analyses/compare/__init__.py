"""Which mechanism to adopt."""

from market_sim.analyses.compare.comparing import compare

__all__ = ["compare"]
