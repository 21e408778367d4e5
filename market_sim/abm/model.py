"""The Mesa engine."""

import secrets
import struct
from functools import partial
from typing import Any, Self

import mesa
import numpy as np
import pandas as pd

from market_sim.abm.agents import ArmAgent, PlatformAgent, ServerAgent
from market_sim.core.books import Books, LedgerSink
from market_sim.core.compile import direct
from market_sim.core.draws import Draws
from market_sim.core.market import COUNTS, LEDGER_ROW, NEEDS_SERVICE, NEVER, RUNNING, TOTALS, open_round, settle
from market_sim.core.population import Population
from market_sim.core.steps import Floats
from market_sim.core.stopping import stop_if_asked
from market_sim.core.streams import Stream, generator
from market_sim.errors import InputError
from market_sim.mechanisms import Mechanism
from market_sim.results.ledger import name_pulls
from market_sim.scenario.drawing import draw_population
from market_sim.scenario.schema import Arms, Scenario, ScenarioLike, as_scenario
from market_sim.strategies import AgentStrategy, Strategy

_open_round, _settle = direct(open_round), direct(settle)


class MarketModel(mesa.Model):
    """One run of one market. One step is one round.

    Flat keywords change the scenario: its own keys (`winners=5`), those of its arms (`count=10`), the
    mechanism's options (`epsilon=0.5`), and a strategy's share (`inflating=0.25`). `rng` is the seed; with
    no scenario and no seed, one is chosen at random, as in any Mesa model. `arm_class` is an `ArmAgent`
    subclass for the arms that have no other strategy. `collect=False` leaves the `datacollector` empty.
    """

    settings: Scenario

    def __init__(
        self,
        scenario: ScenarioLike = None,
        *,
        mechanism: Any = None,
        rng: int | np.random.Generator | None = None,
        market: int = 0,
        replication: int = 0,
        arm_class: type[ArmAgent] | None = None,
        ledger: bool = False,
        collect: bool = True,
        **keys: Any,
    ) -> None:
        if type(scenario).__module__.startswith("mesa."):  # SolaraViz hands back Mesa 3.5's own empty scenario
            scenario = None
        seed = keys.pop("seed", None) if rng is None else rng
        if isinstance(seed, np.random.Generator):
            seed = int(seed.integers(2**32))
        if seed is not None or scenario is None:
            keys["seed"] = secrets.randbits(32) if seed is None else seed
        self.settings = _with_flat_keys(as_scenario(scenario), mechanism, arm_class, keys)
        population, chosen = draw_population(self.settings, market), self.settings.mechanisms[0]
        population.check(chosen)
        self._ledger_chunks: list[Any] | None = [np.empty(0, LEDGER_ROW)] if ledger else None
        sink = self._ledger_chunks.append if self._ledger_chunks else None
        self._open(population, chosen, Draws(population, replication), sink, collect)

    @classmethod
    def for_run(
        cls, population: Population, mechanism: Mechanism, luck: Draws, ledger: LedgerSink | None = None
    ) -> Self:
        """The model for one run of a job, whose market is already drawn."""
        model = cls.__new__(cls)
        model._open(population, mechanism, luck, ledger, collect=False)
        return model

    def _open(
        self, population: Population, mechanism: Mechanism, luck: Draws, sink: LedgerSink | None, collect: bool
    ) -> None:
        seeds = generator(population.seed, Stream.AGENTS, population.market, luck.replication)
        super().__init__(rng=int(seeds.integers(2**63)))
        self.books = Books(population, mechanism, luck, sink)
        self.max_cost = population.max_cost
        self.learners: dict[int, ArmAgent] = {}  # arms sign up here to be told each round's outcome
        self.arms = [_agent_class(population, arm)(self, arm) for arm in range(len(population))]
        self.platform = PlatformAgent(self, self.books.desk)
        self._bids, self._pins = np.zeros(len(population)), dict[int, float]()
        self._collect, self._collected = collect, dict[str, float]()
        self.datacollector = mesa.DataCollector({name: partial(_report, name) for name in TOTALS})

    def step(self) -> None:
        if self.running:
            self._play_round()
        if self._collect:
            self._collected = self.totals
            self.datacollector.collect(self)

    def _play_round(self) -> None:
        books, platform = self.books, self.platform
        _open_round(books.market)
        culprit = platform.receive(self._gather_bids())
        if culprit >= 0:
            books.refuse_bid(culprit, float(self._bids[culprit]))
        count = platform.clear()
        status = _settle(books.market, books.desk.award, count)
        if status <= NEEDS_SERVICE:
            platform.learn(count)
            if self.learners:
                self._teach(count)
        else:
            platform.withdraw()
        if status != RUNNING or books.board.now["round"] == books.next_stop:
            books.attend(status)
            self.running = books.running

    def _gather_bids(self) -> Floats:
        if self.books.market.blocking:
            available = self.books.board.available.tolist()
            bids = [arm.bid() if free else 0.0 for arm, free in zip(self.arms, available, strict=True)]
        else:
            bids = [arm.bid() for arm in self.arms]
        for arm, bid in self._pins.items():
            bids[arm] = bid
        try:
            struct.pack_into(f"{len(bids)}d", self._bids.data, 0, *bids)  # a third of NumPy's time
        except struct.error:
            culprit = next(arm for arm, bid in enumerate(bids) if not isinstance(bid, int | float | np.number))
            self.books.refuse_bid(culprit, bids[culprit])
        return self._bids

    def _teach(self, count: int) -> None:
        award, available = self.books.desk.award, self.books.board.available.tolist()
        outcomes = zip(award.payments.tolist(), award.rewards.tolist(), strict=True)
        won = dict(zip(award.winners[:count].tolist(), outcomes, strict=False))
        for arm in self.learners.values():
            if available[arm.position]:
                arm.learn(arm.position in won, *won.get(arm.position, (0.0, 0.0)))

    def advance(self, until: int = NEVER) -> None:
        """Step until so many rounds are done, or the run ends."""
        while self.running and self.books.round < until:
            stop_if_asked()
            self.step()
        self.books.flush()

    def pin(self, arm: int, bid: float) -> None:
        """From now on the arm at this position makes this bid, whatever its strategy."""
        self._pins[arm] = bid

    @property
    def round(self) -> int:
        """The rounds played so far. While the arms bid, it is the round that they bid in."""
        return self.books.round

    @property
    def totals(self) -> dict[str, float]:
        """The running totals, as the datacollector records them."""
        totals = dict(zip(TOTALS, self.books.totals().tolist(), strict=True))
        return totals | {name: int(totals[name]) for name in COUNTS}

    @property
    def ledger(self) -> pd.DataFrame:
        """One row for each pull so far."""
        if self._ledger_chunks is None:
            raise InputError("This model keeps no ledger. Build it with ledger=True.")
        self.books.flush()
        rows, population = np.concatenate(self._ledger_chunks), self.books.population
        arms, costs = np.array(population.names, object)[rows["arm"]], self.books.market.costs[rows["arm"]]
        return pd.DataFrame(name_pulls(rows, arms, costs, population.job_types))


def _report(name: str, model: MarketModel) -> float:
    return model._collected.get(name, 0)


def _agent_class(population: Population, arm: int) -> type:
    strategy = population.strategy(arm)
    if isinstance(strategy, AgentStrategy):
        return strategy.agent_class
    return ServerAgent if population.blocking and population.delays[:, arm].max() > 1 else ArmAgent


def _with_flat_keys(scenario: Scenario, mechanism: Any, arm_class: Any, keys: dict[str, Any]) -> Scenario:
    titled = {listed.title: listed for listed in scenario.mechanisms}
    mechanism = titled.get(mechanism, mechanism) if isinstance(mechanism, str) else mechanism
    chosen = Mechanism.build(mechanism or scenario.mechanisms[0])
    changes: dict[str, Any] = {"mechanisms": [chosen], "sweep": {}}
    if mechanism is None or chosen in scenario.mechanisms:
        changes["winners"] = scenario.winners
    strategies: list[Any] = list(scenario.strategies)
    for key, value in keys.items():
        if key == "arms" and isinstance(value, int | np.integer):
            changes["arms.count"] = value
        elif key in Arms.known_keys():
            changes[f"arms.{key}"] = value
        elif key in chosen.known_keys():
            changes[f"mechanisms.0.{key}"] = value
        elif key.replace("_", "-") in Strategy.registry:
            strategies.append({"name": key.replace("_", "-"), "share": value})
        else:
            changes[key] = value
    if arm_class is not None:
        strategies.append({"name": arm_class})
    return scenario.replace({"strategies": strategies, **changes})
