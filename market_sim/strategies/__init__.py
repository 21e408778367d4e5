"""The arms' bidding strategies."""

from market_sim.rules import import_all
from market_sim.strategies.base import AdaptiveStrategy, AgentStrategy, ConstantStrategy, Strategy

import_all(__name__)

__all__ = ["AdaptiveStrategy", "AgentStrategy", "ConstantStrategy", "Strategy"]
