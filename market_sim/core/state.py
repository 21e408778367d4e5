"""All that changes in a run, in one value."""

from typing import Any, NamedTuple

from market_sim.core.accounts import Accounts, open_accounts
from market_sim.core.arrays import Record, new_record, sharing
from market_sim.core.bidders import Bidders, enlist, new_bidders
from market_sim.core.clock import CLOCK
from market_sim.core.hooks import compiled_type
from market_sim.core.mechanism import Mechanism
from market_sim.core.platform import PlatformState, open_platform
from market_sim.core.population import Population
from market_sim.core.production import Production, new_production
from market_sim.core.records import Records, ledger_buffer, new_records
from market_sim.core.rule import Rule
from market_sim.core.supply import Supply, new_supply


@sharing()
class State(NamedTuple):
    clock: Record
    supply: Supply
    production: Production
    bidders: Bidders
    platform: PlatformState
    accounts: Accounts
    records: Records


def first_state(population: Population, mechanism: Mechanism, ledger: bool) -> State:
    clock, setting = new_record(CLOCK), population.setting(mechanism)
    clock["bids_due"] = True
    shirked_cost = float(population.shirking.cost) if population.shirking else 1.0
    return State(
        clock,
        new_supply(population),
        new_production(population),
        enlist(new_bidders(population.costs), population.deviations, population, 0),
        open_platform(mechanism, setting, population.min_quality),
        open_accounts(setting),
        new_records(population.rounds, not mechanism.scheduler, shirked_cost, ledger_buffer(len(population), ledger)),
    )


def rule_types(state: State) -> tuple[Any, ...]:
    """Two states for which this is equal can be played by the same compiled code."""
    platform, production = state.platform, state.production
    return (
        compiled_type(platform.mechanism, platform.state),
        None if production.world is None else compiled_type(production.world, production.state),
        *(compiled_type(group.strategy, group.memories) for group in state.bidders.groups),
    )


def rules_of(state: State) -> list[Rule]:
    """The rules whose hooks are called in each round."""
    world = [] if state.production.world is None else [state.production.world]
    return [state.platform.mechanism, *world, *(group.strategy for group in state.bidders.groups)]
