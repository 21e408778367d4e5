"""The settings in force, and the changes to them that were refused."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, Self

from market_sim.app.edits import Edit
from market_sim.app.setup import Setup
from market_sim.app.work import explain


class Change(NamedTuple):
    edit: Edit
    value: Any  # what the control shows
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Draft:
    setup: Setup
    preset: str | None = None  # None once it has been changed
    table_name: str = ""
    refused: Mapping[str, Change] = field(default_factory=dict)  # by control

    def changed(self, control: str, change: Change) -> Self:
        """Apply a change, and any refused one that it makes possible, as fewer winners do for fewer arms."""
        waiting = {control: change} | {key: old for key, old in self.refused.items() if key != control}
        if len(waiting) > 1:
            with suppress(Exception):  # each is tried alone below, and its problem is shown
                return replace(self._with(waiting), refused={})
        draft, refused = self, {}
        for key, one in waiting.items():
            try:
                draft = draft._with({key: one})
            except Exception as error:
                refused[key] = one._replace(problem=explain(error))
        return replace(draft, refused=refused)

    def _with(self, changes: Mapping[str, Change]) -> Self:
        scenario = reduce(lambda so_far, change: change.edit(so_far), changes.values(), self.setup.scenario)
        table_name = changes["arms.table"].value if "arms.table" in changes else self.table_name
        return replace(self, setup=Setup.checked(scenario), preset=None, table_name=table_name)

    def shown(self, control: str, value: Any) -> Any:
        """A control keeps showing what was refused, so that it can be mended."""
        return self.refused[control].value if control in self.refused else value

    def problem(self, control: str) -> str:
        return f"Not applied. {self.refused[control].problem}" if control in self.refused else ""
