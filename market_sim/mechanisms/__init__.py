"""The platform's mechanisms, one to a file."""

from market_sim.mechanisms.base import Mechanism
from market_sim.rules import import_all

import_all(__name__)

__all__ = ["Mechanism"]
