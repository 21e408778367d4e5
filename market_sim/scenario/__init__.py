"""From a user's keys and files to the arms of a market."""

from market_sim.scenario.schema import Scenario, ScenarioLike, as_scenario

__all__ = ["Scenario", "ScenarioLike", "as_scenario"]
