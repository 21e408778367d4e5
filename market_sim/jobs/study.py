"""A scenario's markets, drawn and checked, with the labels that every table carries."""

import hashlib
import inspect
import json
import secrets
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from market_sim import limits
from market_sim.errors import InputError
from market_sim.jit import is_built_in
from market_sim.jobs.summary import assumptions, describe
from market_sim.mechanisms import Mechanism
from market_sim.population import Population, draw_population
from market_sim.roster import Roster, load_roster
from market_sim.rules import Rule
from market_sim.scenario import Scenario
from market_sim.validation import SettingError


@dataclass(frozen=True)
class Cell:
    """One mechanism in one market, at one point of the sweep."""

    point: int
    scenario: Scenario
    population: Population
    mechanism: Mechanism


class Study:
    def __init__(self, scenario: Scenario, more_rules: Sequence[Rule] = ()) -> None:
        self.scenario, self._more_rules = scenario, more_rules
        self.markets: list[list[Cell]] = []
        self._rosters: dict[str, Roster] = {}
        self._swept: list[dict[str, Any]] = []
        try:
            self._draw()
        except SettingError as error:
            raise InputError(f"{scenario.file}: {error}" if scenario.file else str(error)) from None
        self.cells = [cell for market in self.markets for cell in market]
        # The runs table has a `rounds` of its own: those that were played.
        self._points = pd.DataFrame(self._swept, range(len(self._swept))).rename(columns={"rounds": "max_rounds"})

    def _draw(self) -> None:
        points, rows = [], 0
        for swept, scenario in self.scenario.points():
            key = repr([swept[key] for key in swept if key.startswith(("arms", "job_types", "max_cost"))])
            if key not in self._rosters:
                self._rosters[key] = load_roster(scenario)
            points.append((scenario, self._rosters[key]))
            self._swept.append({key: _label(value) for key, value in swept.items()})
            runs = scenario.markets * scenario.replications * len(scenario.mechanisms)
            rows += runs * len(self._rosters[key].names)
            if rows > limits.MAX_ARM_ROWS:
                raise SettingError("", f"runs × arms is past the limit of {limits.MAX_ARM_ROWS:,}. Split the job")
        for key in self.scenario.sweep:
            if key.removeprefix("arms.") in points[0][1].columns:
                raise SettingError(f"sweep.{key}", "would change nothing, as the data give this column")
        for point, (scenario, roster) in enumerate(points):
            for market in range(scenario.markets):
                population = draw_population(scenario, market, roster)
                for mechanism in scenario.mechanisms:
                    population.check(mechanism)
                self.markets.append([Cell(point, scenario, population, rule) for rule in scenario.mechanisms])

    def labels(self, cells: Sequence[Cell], repeats: Any = 1, **more: Any) -> pd.DataFrame:
        """The columns that say whose rows these are. Cell i has repeats[i] rows."""
        points = self._points.iloc[[cell.point for cell in cells]].reset_index(drop=True)
        if "max_rounds" in points:
            points["rounds"] = points["max_rounds"]
        for name in points.columns[points.dtypes == "object"]:
            points[name] = points[name].astype(str)
        points.insert(0, "mechanism", [cell.mechanism.title for cell in cells])
        points = points.assign(market=[cell.population.market for cell in cells], **more)
        return points.take(np.repeat(np.arange(len(cells)), repeats)).reset_index(drop=True)

    def table(self, parts: Sequence[tuple[Cell, pd.DataFrame]]) -> pd.DataFrame:
        """Stack each cell's columns under its labels. Positions in `arm` become names, with their costs."""
        lengths = [len(columns) for _, columns in parts]
        table = self.labels([cell for cell, _ in parts], lengths)
        for name in parts[0][1]:
            if name == "arm":
                arms = [(cell.population, np.asarray(columns["arm"], int)) for cell, columns in parts]
                table["arm"] = pd.Series([own.names[arm] for own, positions in arms for arm in positions], dtype=str)
                table["cost"] = np.concatenate([own.costs[positions] for own, positions in arms])
            else:
                table[name] = pd.concat([columns[name] for _, columns in parts], ignore_index=True)
        return table

    def about(self, kind: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """What is saved beside the tables."""
        first, roster = self.cells[0], next(iter(self._rosters.values()))
        resolved = self.scenario.to_dict()
        return {
            "scenario": resolved,
            "options": dict(options),
            "swept": list(self._points.columns),
            "market": describe(self.scenario, first.population, counts_replications=kind == "run"),
            "notes": assumptions(first.scenario, roster, first.population),
            "fingerprint": self._fingerprint(json.dumps([kind, resolved, options])),
        }

    @cached_property
    def users_rules(self) -> list[Rule]:
        """One of each kind of mechanism and strategy in use that does not ship with the package."""
        rules = [*self._more_rules, *(cell.mechanism for cell in self.cells)]
        rules += [rule for market in self.markets for rule in market[0].population.strategies]
        return [rule for kind, rule in {type(rule): rule for rule in rules}.items() if not is_built_in(kind)]

    def _fingerprint(self, settings: str) -> str:
        """Differs whenever the results could: by the settings, the data, or a user's code."""
        digest = hashlib.sha256(settings.encode())
        for roster in self._rosters.values():
            digest.update(repr((roster.names, roster.job_types, roster.strategies)).encode())
            for values in [*roster.columns.values(), *([roster.recorded.values] if roster.recorded else [])]:
                digest.update(values.tobytes())
        for rule in self.users_rules:
            digest.update(_source(rule))
        return digest.hexdigest()[:20]


def _source(rule: Rule) -> bytes:
    try:
        return Path(inspect.getfile(sys.modules[rule.__module__])).read_bytes()
    except (KeyError, TypeError, OSError):
        return secrets.token_bytes()  # typed into a notebook: nothing can say that it is unchanged


def _label(value: Any) -> Any:
    return value if isinstance(value, int | float | str | np.number) else str(value)
