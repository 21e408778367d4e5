"""What each mechanism earns."""

from market_sim.analyses.run.running import run

__all__ = ["run"]
