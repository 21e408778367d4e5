"""The platform's mechanisms, one to a file."""

from market_sim.core.mechanism import Mechanism
from market_sim.core.rule import import_all

import_all(__name__)

__all__ = ["Mechanism"]
