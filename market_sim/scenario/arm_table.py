"""What a scenario's tables say about the arms, checked and joined. What they leave out is drawn later."""

from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import pandas as pd

from market_sim import limits
from market_sim.core.options import SettingError
from market_sim.core.rewards import Observed
from market_sim.core.steps import Floats, Ints
from market_sim.errors import InputError
from market_sim.scenario.reading import Sheet, read_sheet
from market_sim.scenario.schema import ARM_COLUMNS, Observations, Scenario
from market_sim.strategies import Strategy

_FEW_OBSERVATIONS = 30


@dataclass
class ArmTable:
    names: list[str]
    job_types: list[str] = field(default_factory=list)
    columns: dict[str, Floats] = field(default_factory=dict)  # each [job type, arm]
    strategies: dict[int, Strategy] = field(default_factory=dict)
    recorded: Observed | None = None
    notes: list[str] = field(default_factory=list)


def load_arm_table(scenario: Scenario) -> ArmTable:
    arms = scenario.arms
    if arms.table is not None:
        arm_table = _read_arms(scenario)
    else:
        arm_table = ArmTable([f"a{position}" for position in range(arms.count or 0)], list(scenario.job_types))
    if arms.observations is not None:
        _join_observations(arm_table, arms.observations)
    if len(arm_table.names) > limits.MAX_ARMS:
        raise SettingError("arms", f"{len(arm_table.names):,} arms are past the limit of {limits.MAX_ARMS:,}")
    if len(arm_table.names) * len(arm_table.job_types) > limits.MAX_ARM_JOB_PAIRS:
        raise SettingError("job_types", f"arms × job types is past the limit of {limits.MAX_ARM_JOB_PAIRS:,}")
    return arm_table


def _read_arms(scenario: Scenario) -> ArmTable:
    arms = scenario.arms
    heading = {column: arms.columns.get(column, column) for column in ARM_COLUMNS}
    sheet = read_sheet(arms.table, heading.values(), "arms.table")
    for column in arms.columns:
        sheet.texts(heading[column])
    present = {column for column in ARM_COLUMNS if sheet.has(heading[column])}
    unread = sheet.other_headings(heading.values())
    _require_columns(scenario, sheet, present)
    for name in unread:
        for column in get_close_matches(name.lower(), heading.keys() - present, n=1, cutoff=0.85):
            raise InputError(f"{sheet.place}: is column {name!r} the {column!r}? Rename it either way.")

    numbered = pd.Series([f"a{row}" for row in range(len(sheet.cells))])
    arm_of_row, names = pd.factorize(sheet.names(heading["arm"]) if "arm" in present else numbered)
    job_of_row, job_types = np.zeros_like(arm_of_row), []
    if "job_type" in present:
        job_of_row, listed = pd.factorize(sheet.names(heading["job_type"]))
        job_types = listed.tolist()
    arm_table = ArmTable(names.tolist(), job_types or list(scenario.job_types))
    rows = _place_rows(scenario, sheet, arm_of_row, job_of_row, arm_table.names, job_types)

    for column in ("mean", "sd", "cost", "delay"):
        if column in present:
            values = sheet.numbers(heading[column])
            sheet.require(*_valid(scenario, column, values, heading[column]))
            if column == "cost":
                same = values == values[rows[0]][arm_of_row]
                sheet.require(same, heading[column], "differs from this arm's cost for another job type.")
            arm_table.columns[column] = np.broadcast_to(values[rows], (len(arm_table.job_types) or 1, len(names)))
            if getattr(arms, column) is not None:
                arm_table.notes.append(f"The table's {column} column is used in place of arms.{column}.")
    arm_table.strategies = _read_strategies(sheet, {key: heading[key] for key in present}, rows[0])
    if unread:
        arm_table.notes.append(f"Columns not read: {', '.join(unread)}.")
    return arm_table


def _require_columns(scenario: Scenario, sheet: Sheet, present: set[str]) -> None:
    arms = scenario.arms
    needed = {
        "arm": arms.observations is not None or "job_type" in present,
        "mean": arms.observations is None and arms.mean is None,
        "cost": scenario.has_auction and arms.cost is None,
    }
    for column in needed:
        if needed[column] and column not in present:
            remedy = "" if column == "arm" else f", or give arms.{column} a range to draw from"
            raise InputError(
                f"{sheet.place}: there is no column {column!r}. It has: {sheet.headings}. "
                f'Name it with arms.columns = {{ {column} = "..." }}{remedy}.'
            )
    if "cost" in present and scenario.has_auction and "max_cost" not in scenario.model_fields_set:
        raise SettingError("max_cost", f"must be given, as {sheet.place} gives costs. It is the most paid for a pull")


def _place_rows(
    scenario: Scenario, sheet: Sheet, arms: Ints, jobs: Ints, names: list[str], job_types: list[str]
) -> Ints:
    """The row of each [job type, arm]."""
    pairs = pd.Series(jobs * len(names) + arms)
    if pairs.duplicated().any():
        again = int(pairs.duplicated().argmax())
        first = sheet.cells.index[int((pairs == pairs[again]).argmax())]
        sheet.refuse(again, f"duplicate arm {names[arms[again]]!r}, already in row {first}. Keep one.")
    if len(job_types) > limits.MAX_JOB_TYPES:
        raise InputError(f"{sheet.place}: more job types than the limit of {limits.MAX_JOB_TYPES}.")
    if job_types and scenario.job_types and set(job_types) != set(scenario.job_types):
        raise SettingError("job_types", f"should give a share to each of the table's: {', '.join(job_types)}")
    rows = np.full((len(job_types) or 1, len(names)), -1)
    rows[jobs, arms] = np.arange(len(arms))
    for job, arm in np.argwhere(rows < 0)[:1]:
        raise InputError(f"{sheet.place}: arm {names[arm]!r} has no row for job type {job_types[job]!r}.")
    return rows


def _valid(scenario: Scenario, column: str, values: Floats, heading: str) -> tuple[object, str, str]:
    if column == "cost":
        cap = scenario.max_cost if scenario.has_auction else np.inf
        return (values > 0) & (values <= cap), heading, f"is outside (0, max_cost] = (0, {cap:g}]."
    if column == "delay":
        whole = scenario.arms.whole_delays
        good = (values >= 1) & (values <= limits.MAX_DELAY) & ((values % 1 == 0) | (not whole))
        return good, heading, f"is not a {'whole ' * whole}number from 1 to {limits.MAX_DELAY:,}."
    return (values >= 0) & (values <= 1), heading, "is outside [0, 1]. Rescale the rewards to that range."


def _read_strategies(sheet: Sheet, heading: dict[str, str], rows: Ints) -> dict[int, Strategy]:
    given = {key: sheet.numbers(heading[key], optional=True) for key in ("factor", "bid") if key in heading}
    names = sheet.texts(heading["strategy"]).tolist() if "strategy" in heading else [""] * len(sheet.cells)
    strategies = {}
    for arm, row in enumerate(rows):
        options = {key: values[row] for key, values in given.items() if not np.isnan(values[row])}
        if options and not names[row]:
            key = next(iter(options))
            sheet.refuse(row, f"{key} is given with no strategy. Fill in a strategy column, or remove {key}.")
        try:
            rule = Strategy.named(names[row] or "truthful")
            if rule.name != "truthful":
                strategies[arm] = rule(**{key: options[key] for key in options.keys() & rule.known_keys()})
        except SettingError as error:
            sheet.refuse(row, str(error))
    return strategies


def _join_observations(arm_table: ArmTable, observations: Observations) -> None:
    if arm_table.job_types:
        raise SettingError("arms.observations", "cannot be used with job types. Give means in a table")
    sheet = read_sheet(observations.file, (observations.arm, observations.reward), "arms.observations.file")
    arm_of_row, observed = pd.factorize(sheet.names(observations.arm))
    rewards, (low, high) = sheet.numbers(observations.reward), observations.scale
    problem = f"is outside its scale [{low:g}, {high:g}]. Set arms.observations.scale to the rewards' range."
    sheet.require((rewards >= low) & (rewards <= high), observations.reward, problem)
    rewards = (rewards - low) / (high - low)

    arm_table.names = arm_table.names or observed.tolist()
    chosen = observed.get_indexer(arm_table.names)
    if (chosen < 0).any():
        missing = arm_table.names[int(chosen.argmin())]
        raise InputError(f"{sheet.place}: arm {missing!r} of the arms table has no observation.")
    counts = np.bincount(arm_of_row)
    values, starts = rewards[np.argsort(arm_of_row, kind="stable")], counts.cumsum() - counts
    arm_table.recorded = Observed(values, starts[chosen], counts[chosen], observations.order == "replay")
    if "mean" in arm_table.columns:
        arm_table.notes.append("The observations' means are used in place of the table's.")
    arm_table.columns["mean"] = (np.bincount(arm_of_row, rewards) / counts)[None, chosen]
    if left_out := len(observed) - len(chosen):
        arm_table.notes.append(f"Observed arms left out, as the arms table does not list them: {left_out}.")
    if few := int((counts[chosen] < _FEW_OBSERVATIONS).sum()):
        arm_table.notes.append(f"Arms with few observations (under {_FEW_OBSERVATIONS}): {few}.")
