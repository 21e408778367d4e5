"""The door through which every mechanism comes, built in or not."""

import math
from typing import Any, ClassVar, Literal

from market_sim.core.compile import is_step
from market_sim.core.options import SettingError
from market_sim.core.rule import Rule
from market_sim.core.steps import Award, Setting, View
from market_sim.errors import InputError


class Mechanism(Rule, abstract=True):
    """A rule that names each round's winners and their payments.

    Write `clear`, and `learn` if it needs one, as static `@step` functions, and it runs on both engines.
    As ordinary methods they run on the Mesa engine. Keep all that changes in the state.
    """

    kind: ClassVar[str] = "mechanism"
    registry: ClassVar[dict[str, Any]] = {}

    oracle: ClassVar[bool] = False  # sees the means
    scheduler: ClassVar[bool] = False  # ignores bids and pays nothing
    needs_budget: ClassVar[bool] = False
    tries_every_arm: ClassVar[bool] = False  # at max_cost, so the budget must allow it
    luck: ClassVar[Literal["uniform", "normal"]] = "uniform"

    label: str | None = None

    def draws(self, setting: Setting) -> int:
        """How many random numbers `view.luck` should hold in each round."""
        return 0

    def start(self, setting: Setting) -> Any:
        """Return a fresh state. For step functions it is an array, a number, or a named tuple of those."""
        return 0

    def clear(self, view: View, state: Any, award: Award) -> int:
        """Fill `award.winners` and `award.payments`, and return the number of winners."""
        raise InputError(f"Mechanism {self.name!r} needs a clear(view, state, award).")

    def learn(self, view: View, state: Any, award: Award, count: int) -> None:
        """See a round's `award.rewards`. The view's pulls and rewards already include them."""

    def replan(self, view: View, state: Any) -> int | None:
        """Update the state in plain Python, before round 1 and then after each round that it returns."""
        return None

    @property
    def title(self) -> str:
        """What the tables call it."""
        return self.label or self.name

    @classmethod
    def learns(cls) -> bool:
        return cls.learn is not Mechanism.learn

    @classmethod
    def replans(cls) -> bool:
        return cls.replan is not Mechanism.replan

    @classmethod
    def compiles(cls) -> bool:
        return is_step(cls.clear) and (is_step(cls.learn) or not cls.learns())

    def check(self, setting: Setting) -> None:
        """Refuse a setting in which the mechanism cannot run."""
        if self.scheduler:
            if setting.rounds is None:
                raise SettingError(
                    "mechanisms", f"{self.title!r} pays nothing, so no budget can end its run. Set rounds."
                )
            return
        if self.needs_budget and math.isinf(setting.budget):
            raise SettingError("mechanisms", f"{self.title!r} explores with a share of the budget. Set budget.")
        paid, who = (setting.arms, "arms") if self.tries_every_arm else (setting.winners, "winners")
        if setting.budget <= paid * setting.max_cost:
            raise SettingError(
                "budget",
                f"{setting.budget:g} is too small for {self.title!r}, which may pay {paid} {who} "
                f"max_cost = {setting.max_cost:g} each to start. Give more than {paid * setting.max_cost:g}.",
            )
