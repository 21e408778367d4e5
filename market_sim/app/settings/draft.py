"""The settings in force, and the changes to them that were refused."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from market_sim.app.settings.choices import DATA, Choices, setup_from
from market_sim.app.settings.own_data import OwnData
from market_sim.app.settings.setup import Setup
from market_sim.app.work import explain
from market_sim.mechanisms import Mechanism
from market_sim.scenario import ScenarioLike, as_scenario

_OF_THE_ARMS_BEFORE = ("arms.count", "winners", "max_cost")  # another file's arms need their own


class Refusal(NamedTuple):
    value: Any
    problem: str


@dataclass(frozen=True, eq=False)
class Draft:
    preset: str
    opening: Setup  # the preset's, before any change
    setup: Setup
    listed: Mapping[str, Mechanism]  # the preset's own entries, which keep their labels and options
    choices: Choices = field(default_factory=dict)
    refused: Mapping[str, Refusal] = field(default_factory=dict)  # by control
    preset_problem: str = ""  # why the last preset that was asked for is not this one
    file_problem: str = ""  # why the last upload could not be read at all

    @classmethod
    def of(cls, preset: str, scenario: ScenarioLike) -> Self:
        scenario = as_scenario(scenario)
        setup = Setup.opening(scenario)
        return cls(preset, setup, setup, {mechanism.title: mechanism for mechanism in scenario.mechanisms})

    @property
    def is_changed(self) -> bool:
        return self.setup.settings != self.opening.settings

    def changed(self, control: str, value: Any) -> Self:
        """Apply a change, and any refused one that it makes possible, as fewer winners do for fewer arms."""
        calm = replace(self, preset_problem="", file_problem="")
        waiting = {control: value} | {key: old.value for key, old in self.refused.items() if key != control}
        if control == DATA and _is_other_file(value, self.shown(DATA, self.setup.data)):
            waiting = {key: value for key, value in waiting.items() if key not in _OF_THE_ARMS_BEFORE}
        if len(waiting) > 1:
            with suppress(Exception):  # each is tried alone below, and its problem is shown
                return replace(calm._with(waiting), refused={})
        draft, refused = calm, {}
        for key, one in waiting.items():
            try:
                draft = draft._with({key: one})
            except Exception as error:
                refused[key] = Refusal(one, explain(error))
        return replace(draft, refused=refused)

    def _with(self, changes: Choices) -> Self:
        choices = dict(self.choices)
        if DATA in changes and _is_other_file(changes[DATA], self.setup.data):
            choices = {key: value for key, value in choices.items() if key not in _OF_THE_ARMS_BEFORE}
        choices |= changes
        setup = setup_from(self.opening.scenario, choices, self.listed)
        return replace(self, choices=choices, setup=setup)

    def shown(self, control: str, value: Any) -> Any:
        """A control keeps showing what was refused, so that it can be mended."""
        return self.refused[control].value if control in self.refused else value

    def problem(self, control: str) -> str:
        return f"Not applied. {self.refused[control].problem}" if control in self.refused else ""


def _is_other_file(new: OwnData | None, old: OwnData | None) -> bool:
    return (new and new.file) is not (old and old.file)
