"""Running a mechanism for real, on real bids."""

from market_sim.deployment.platform import Platform

__all__ = ["Platform"]
