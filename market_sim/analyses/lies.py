"""The ways in which an arm can depart from honesty. Each can be played, put in words, and saved."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from itertools import groupby, pairwise
from typing import Any

from market_sim.results.words import number
from market_sim.strategies import Strategy
from market_sim.strategies.reactive import Reactive
from market_sim.strategies.shirking import Shirking
from market_sim.strategies.timed import Timed

Bid = float | str  # an amount, or one of these two:
COST, SIT_OUT = "cost", "abstain"

_MOST_CHANGES_IN_WORDS = 8


def _doing(bid: Bid) -> str:
    return "sit out" if bid == SIT_OUT else f"bid {'its cost' if isinstance(bid, str) else number(bid)}"


class Lie:
    def strategy(self) -> Strategy:
        raise NotImplementedError

    def words(self) -> str:
        raise NotImplementedError

    def entry(self) -> dict[str, Any]:
        """Plain data for a scenario's `strategies`."""
        strategy = self.strategy()
        return {"name": strategy.name, **strategy.model_dump(mode="json", by_alias=True, exclude_none=True)}

    def stretched(self, factor: float) -> "Lie":
        """The same lie in a run that is so many times as long."""
        return self


@dataclass(frozen=True)
class Plan(Lie):
    """Bids that are settled beforehand: pairs of a round and the bid from then on. Until the first, it is the cost.

    Example:
        Plan.of((1, SIT_OUT), (1561, 0.39)).words()  # "sit out until round 1,560, then bid 0.39"
    """

    changes: tuple[tuple[int, Bid], ...] = ()

    @classmethod
    def of(cls, *changes: tuple[int, Bid]) -> "Plan":
        """In one form for each way to bid. Of two changes in one round, the last stands."""
        kept: list[tuple[int, Bid]] = []
        for first, bid in sorted({max(int(first), 1): bid for first, bid in changes}.items()):
            if bid != (kept[-1][1] if kept else COST):
                kept.append((first, bid if isinstance(bid, str) else float(bid)))
        return cls(tuple(kept))

    @classmethod
    def constant(cls, bid: float, cost: float) -> "Plan":
        return cls.of((1, COST if bid == cost else bid))

    def at(self, round: int) -> Bid:
        return next((bid for first, bid in reversed(self.changes) if first <= round), COST)

    def but(self, first: int, last: int, bid: Bid) -> "Plan":
        """With another bid in these rounds."""
        outside = (change for change in self.changes if not first <= change[0] <= last)
        return Plan.of(*outside, (first, bid), (last + 1, self.at(last + 1)))

    @property
    def is_constant(self) -> bool:
        return all(first == 1 and bid != SIT_OUT for first, bid in self.changes)

    def bid(self, cost: float) -> float:
        """What the arm bids once it takes part: its last bid other than the cost, if it has one."""
        return next((bid for _, bid in reversed(self.changes) if not isinstance(bid, str)), cost)

    def strategy(self) -> Strategy:
        return Timed(bids=self.changes)

    def entry(self) -> dict[str, Any]:
        if self.is_constant:
            return {"name": "fixed", "bid": self.at(1)} if self.changes else {"name": "truthful"}
        return super().entry()

    def stretched(self, factor: float) -> "Plan":
        return Plan.of(*((1 + round((first - 1) * factor), bid) for first, bid in self.changes))

    def words(self) -> str:
        spans = list(self.changes) if self.changes and self.changes[0][0] == 1 else [(1, COST), *self.changes]
        if len(spans) == 1:
            return f"{_doing(spans[0][1])} throughout"
        ended = [(first, following - 1, bid) for (first, bid), (following, _) in pairwise(spans)]
        if len(spans) == 2 and (ended[0][1] > 1 or spans[1][1] != COST):
            until = "in round 1" if ended[0][1] == 1 else f"until round {ended[0][1]:,}"
            return f"{_doing(spans[0][1])} {until}, then {_doing(spans[1][1])}"
        lying = groupby((span for span in ended if span[2] != COST), lambda span: span[2])
        parts = [f"{_doing(bid)} in {' and '.join(_rounds(*span[:2]) for span in own)}" for bid, own in lying]
        parts += [f"{_doing(bid)} from round {first:,}" for first, bid in spans[-1:] if bid != COST]
        if len(parts) > _MOST_CHANGES_IN_WORDS:
            parts[_MOST_CHANGES_IN_WORDS - 1 :] = [f"make {len(parts) - _MOST_CHANGES_IN_WORDS + 1} more changes"]
        return _listed([*parts, *["otherwise bid its cost"] * any(bid == COST for _, bid in spans)])


HONEST = Plan()


def _rounds(first: int, last: int) -> str:
    return f"round {first:,}" if first == last else f"rounds {first:,} to {last:,}"


def _listed(parts: Iterable[str]) -> str:
    *some, last = parts
    return f"{', '.join(some)}, and {last}" if some else last


@dataclass(frozen=True)
class Reaction(Lie):
    """A bid that follows the arm's own last win, loss or payment, as the strategy `reactive` makes."""

    after_win: float = 1.0
    otherwise: float = 1.0
    follows_payment: bool = False
    rests: bool = False

    def strategy(self) -> Strategy:
        return Reactive(**vars(self))

    def words(self) -> str:
        answer = _times(self.after_win, "the payment" if self.follows_payment else "its cost")
        answer = "sit out a round" if self.rests else answer
        return f"{answer} after each win, and otherwise {_times(self.otherwise, 'its cost')}"


def _times(factor: float, amount: str) -> str:
    return f"bid {amount}" if factor == 1 else f"bid {factor:.3g} times {amount}"


@dataclass(frozen=True)
class Shirk(Lie):
    """Honest bids, with full work only up to a round."""

    after: int = 0

    def strategy(self) -> Strategy:
        return Shirking(after=self.after)

    def words(self) -> str:
        return f"work until round {self.after:,}, then shirk" if self.after else "shirk throughout"

    def stretched(self, factor: float) -> "Shirk":
        return replace(self, after=round(self.after * factor))


@dataclass(frozen=True, eq=False)
class Given(Lie):
    """A strategy that the user gave."""

    given: Strategy

    def strategy(self) -> Strategy:
        return self.given

    def words(self) -> str:
        options = ", ".join(f"{name} = {value}" for name, value in self.given.options().items())
        return f"follow the strategy {self.given.name!r}" + f" ({options})" * bool(options)


def encode(lie: Any) -> str:
    """As text, which a task can return. It is for the lies that a search makes."""
    return json.dumps([type(lie).__name__, astuple(lie)])


def decode(text: str) -> Any:
    kind, fields = json.loads(text)
    if kind == "Plan":
        return Plan.of(*fields[0])
    return {"Reaction": Reaction, "Shirk": Shirk}[kind](*fields)
