"""The choice between the two engines, and what a run costs on each."""

from typing import Literal

from market_sim.core.books import LedgerSink, Run
from market_sim.core.draws import Draws
from market_sim.core.population import Population
from market_sim.core.run import CompiledRun
from market_sim.mechanisms import Mechanism

Engine = Literal["auto", "compiled", "mesa"]


def is_compiled(engine: Engine, population: Population, mechanism: Mechanism) -> bool:
    return engine != "mesa" and all(rule.compiles() for rule in (mechanism, *population.strategies_in_use.values()))


def start_run(
    engine: Engine, population: Population, mechanism: Mechanism, luck: Draws, ledger: LedgerSink | None = None
) -> Run:
    if is_compiled(engine, population, mechanism):
        return CompiledRun(population, mechanism, luck, ledger)
    from market_sim.abm.model import MarketModel  # Mesa takes a second to import

    return MarketModel.for_run(population, mechanism, luck, ledger)


def likely_seconds(engine: Engine, population: Population, mechanism: Mechanism) -> float:
    """A rough time for one run, to share out work and to warn of long jobs."""
    arms, adaptive = len(population), len(population.adaptive)
    if is_compiled(engine, population, mechanism):
        start, round = 1e-4 + 1e-6 * arms, 3e-8 + 3e-9 * arms + 1e-8 * adaptive
    else:
        start, round = 3e-4 + 6e-6 * arms, 7e-6 + 7e-8 * arms + 4e-6 * adaptive
    return start + 0.5 * mechanism.replans() + round * population.likely_rounds(mechanism)
