"""The arms' bidding strategies."""

from market_sim.core.rule import import_all
from market_sim.core.strategy import AdaptiveStrategy, AgentStrategy, ConstantStrategy, Strategy

import_all(__name__)

__all__ = ["AdaptiveStrategy", "AgentStrategy", "ConstantStrategy", "Strategy"]
