"""What is left once all the arms best-respond."""

from market_sim.analyses.equilibrium.outcome import equilibrium

__all__ = ["equilibrium"]
