"""Who gains by lying, alone or together, and what that costs the platform."""

from market_sim.incentives.auditing import audit, deviate
from market_sim.incentives.collusion import collude
from market_sim.incentives.comparing import compare
from market_sim.incentives.equilibria import equilibrium
from market_sim.incentives.tournaments import tournament

__all__ = ["audit", "collude", "compare", "deviate", "equilibrium", "tournament"]
