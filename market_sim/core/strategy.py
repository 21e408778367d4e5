"""The door through which every strategy comes, built in or not."""

from typing import Any, ClassVar

from market_sim.core.compile import is_step
from market_sim.core.rule import Rule
from market_sim.errors import InputError


class Strategy(Rule, abstract=True):
    """How an arm bids. It knows its own cost and its own history, and nothing else."""

    kind: ClassVar[str] = "strategy"
    registry: ClassVar[dict[str, Any]] = {}

    uses_luck: ClassVar[bool] = False


class ConstantStrategy(Strategy, abstract=True):
    """One bid for the whole run."""

    def bid(self, cost: float) -> float:
        raise InputError(f"Strategy {self.name!r} needs a bid(self, cost).")


class Truthful(ConstantStrategy):
    """Bids its cost."""

    def bid(self, cost: float) -> float:
        return cost


TRUTHFUL = Truthful()


class AdaptiveStrategy(Strategy, abstract=True):
    """A bid that changes with the arm's history.

    Write `bid` and `learn` as static `@step` functions, and it runs on both engines.
    As ordinary methods they run on the Mesa engine.
    """

    def start(self, cost: float, max_cost: float) -> Any:
        """Return one arm's fresh memory. For step functions it is a list of floats."""
        return [cost]

    def bid(self, memory: Any, round: int, luck: float) -> float:
        """Bid, in a round in which the arm is available. With `uses_luck`, luck is uniform in [0, 1)."""
        raise InputError(f"Strategy {self.name!r} needs a bid(memory, round, luck).")

    def learn(self, memory: Any, won: bool, payment: float, reward: float) -> None:
        """See what came of that bid."""

    @classmethod
    def learns(cls) -> bool:
        return cls.learn is not AdaptiveStrategy.learn

    @classmethod
    def compiles(cls) -> bool:
        return is_step(cls.bid) and (is_step(cls.learn) or not cls.learns())


class AgentStrategy(Strategy, abstract=True):
    """Stands in a scenario for a user's `ArmAgent` subclass."""

    agent_class: ClassVar[type]

    def __init_subclass__(cls, name: str = "", agent_class: type | None = None, **options: Any) -> None:
        if agent_class is not None:
            cls.name, cls.agent_class = name, agent_class
        super().__init_subclass__(abstract=agent_class is None, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """The class is made on the fly, so it travels as its agent class."""
        return Strategy.build, ({"name": self.agent_class, **self.options()},)

    @classmethod
    def compiles(cls) -> bool:
        return False
