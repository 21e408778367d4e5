"""Who gains by lying alone."""

from market_sim.analyses.audit.auditing import audit, deviate

__all__ = ["audit", "deviate"]
