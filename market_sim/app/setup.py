"""The market on screen: one population, one mechanism and its baseline, checked so that they can run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from market_sim.core.population import Population
from market_sim.errors import InputError
from market_sim.execution.engines import Engine
from market_sim.mechanisms import Mechanism
from market_sim.scenario import Scenario, ScenarioLike, as_scenario
from market_sim.scenario.arm_table import ArmTable, load_arm_table
from market_sim.scenario.drawing import draw_population

MOST_ARMS = 2000  # every frame describes each arm


@dataclass(frozen=True, eq=False)
class Setup:
    scenario: Scenario  # its mechanisms are the one on screen and the baseline
    arm_table: ArmTable
    population: Population

    @classmethod
    def checked(cls, scenario: Scenario) -> Self:
        arm_table = load_arm_table(scenario)
        if len(arm_table.names) > MOST_ARMS:
            raise InputError(
                f"The app shows at most {MOST_ARMS:,} arms. For {len(arm_table.names):,}, use market-sim run."
            )
        population = draw_population(scenario, 0, arm_table)
        for mechanism in scenario.mechanisms:
            population.check(mechanism)
        return cls(scenario, arm_table, population)

    @classmethod
    def opening(cls, given: ScenarioLike) -> Self:
        """A scenario's first run, beside one baseline."""
        _, scenario = next(as_scenario(given).points())
        first, *others = scenario.mechanisms
        # Defaults that depend on other keys are fixed, so that one control does not move another.
        fixed = {"winners": scenario.winners, "budget": scenario.budget}
        return cls.checked(scenario.replace(fixed, mechanisms=with_baseline(first, others), markets=1, replications=1))

    @property
    def mechanism(self) -> Mechanism:
        return self.scenario.mechanisms[0]

    @property
    def baseline(self) -> Mechanism:
        return self.scenario.mechanisms[1]

    @property
    def has_servers(self) -> bool:
        return self.mechanism.scheduler or self.population.blocking

    @property
    def by_spending(self) -> bool:
        """Whether only money ends the run, so that mechanisms are compared at equal spending."""
        return self.population.rounds is None

    def engine_for(self, *mechanisms: Mechanism) -> Engine:
        """The fastest engine that can run them here. Both give the same numbers."""
        rules = [*mechanisms, *self.population.strategies]
        return "compiled" if all(rule.compiles() for rule in rules) else "mesa"


def with_baseline(mechanism: Mechanism, others: Iterable[Mechanism]) -> list[Mechanism]:
    """A scheduler goes beside greedy. An auction goes beside the first other auction, or else the yardstick."""
    wanted = ["greedy", *others, "greedy-per-delay"] if mechanism.scheduler else [*others, "optimal", "oracle-auction"]
    alike = (other for other in map(Mechanism.build, wanted) if other.scheduler == mechanism.scheduler)
    return [mechanism, next(other for other in alike if other.title != mechanism.title)]
