"""Which charts each kind of result gets."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from market_sim import plots
from market_sim.errors import InputError
from market_sim.report.page import Chart, write_page
from market_sim.results import Audit, Collusion, Comparison, Outcome, Results, Schedules, Tables, Tournament

_LONGEST_SCENARIO_SHOWN = 20_000


def write_report(result: Tables, folder: str | Path) -> Path:
    """Write a result's `report.html` and its `figures/` into a folder, and return the page's path."""
    if result.kind not in _REPORTS:
        raise InputError("A reproduction's report is written by market_sim.papers.write_reproduction.")
    title, charts = _REPORTS[result.kind]
    scenario = tomli_w.dumps(result.about["scenario"])
    shown = scenario if len(scenario) < _LONGEST_SCENARIO_SHOWN else ""
    return write_page(Path(folder), title, [*result.sections(), *charts(result)], shown)


def _first_setting(result: Tables, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    setting, rows = next(result.by_setting(table), ("", table))
    return f" At {setting}." * bool(setting), rows


def _chart(result: Tables, table: pd.DataFrame, plot: Callable[..., Any], caption: str) -> Iterator[Chart]:
    where, rows = _first_setting(result, table)
    if len(rows):
        yield Chart(plot.__name__.replace("_", "-"), caption + where, partial(plot, rows))


def _each_mechanism(result: Tables, table: pd.DataFrame, plot: Callable[..., Any], caption: str) -> Iterator[Chart]:
    where, rows = _first_setting(result, table)
    for number, (mechanism, own) in enumerate(rows.groupby("mechanism", sort=False)):
        safe = mechanism if re.fullmatch(r"[a-z][a-z0-9.-]{0,60}", mechanism) else number
        yield Chart(f"{plot.__name__.replace('_', '-')}-{safe}", f"{mechanism}: {caption}{where}", partial(plot, own))


def _first_market(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["market"] == 0]


def _run_charts(results: Results) -> Iterator[Chart]:
    for number, key in enumerate(results.swept):
        others = [other for other in results.swept if other != key]
        rows = results.runs[(results.runs[others] == results.runs[others].iloc[0]).all(axis=1)]
        caption = f"Reward against {key}" + ", at the first value of the other swept keys" * bool(others) + "."
        yield Chart(f"sweep-{number}", caption, partial(plots.curves, rows, key, "reward"))
    yield from _chart(results, results.runs, plots.by_mechanism, "Mean reward, with 95% intervals if there are any.")
    where, history = _first_setting(results, results.history)
    yield Chart("regret", f"Regret as the run goes on.{where}", partial(plots.curves, history))


def _audit_charts(audit: Audit) -> Iterator[Chart]:
    yield from _chart(audit, audit.gains, plots.gains_by_arm, "What each arm gains from its best constant lie.")
    yield from _each_mechanism(
        audit,
        _first_market(audit.deviations),
        plots.payoff_against_bid,
        "payoff over the whole run against the bid, for the arms that gain most. Honesty is best where the "
        "circle is a curve's highest point.",
    )
    yield from _each_mechanism(
        audit,
        _first_market(audit.rounds),
        plots.round_payoff_against_bid,
        "payoff in the last round against the bid, with everything else held fixed.",
    )
    caption = "What honest arms are paid for a pull: the mean, and the range. None should be under the line."
    yield from _chart(audit, audit.payments, plots.payment_against_cost, caption)


_REWARDS = "The platform's reward with truthful bids, and once the arms have best-responded."


def _equilibrium_charts(outcome: Outcome) -> Iterator[Chart]:
    yield from _chart(outcome, outcome.summary, plots.truthful_against_equilibrium, _REWARDS)
    caption = "The platform's reward as arms change their bids. A lone dot means that no arm changed."
    yield from _chart(outcome, outcome.path, plots.equilibrium_path, caption)
    yield from _chart(outcome, outcome.bids, plots.equilibrium_bids, "The final bids.")


def _comparison_charts(comparison: Comparison) -> Iterator[Chart]:
    yield from _chart(comparison, comparison.equilibria, plots.truthful_against_equilibrium, _REWARDS)


def _tournament_charts(played: Tournament) -> Iterator[Chart]:
    caption = "a strategy spreads where its solid line is above the dashed line of the same colour."
    yield from _each_mechanism(played, played.payoffs, plots.strategy_payoffs, caption)
    yield from _each_mechanism(played, played.dynamics, plots.imitation, "where imitation leads from an even mix.")


def _collusion_charts(found: Collusion) -> Iterator[Chart]:
    yield from _chart(found, found.rings, plots.ring_gains, "What each ring gains over bidding its costs.")


def _schedule_charts(schedules: Schedules) -> Iterator[Chart]:
    where, cycles = _first_setting(schedules, schedules.opening(60))
    arms = list(cycles.sort_values("delay", kind="stable")["arm"].unique())
    for row in _first_setting(schedules, _first_market(schedules.summary))[1].itertuples():
        cycle = cycles[cycles["schedule"] == row.schedule]
        repeats = range(-1, 60 // row.length + 1)
        pulls = pd.concat(cycle.assign(round=cycle["round"] + turn * row.length) for turn in repeats)
        if len(pulls):
            draw = partial(plots.schedule_chart, pulls, arms=arms)
            yield Chart(f"schedule-{row.schedule}", f"The {row.schedule} schedule.{where}", draw)


_REPORTS: dict[str, tuple[str, Callable[[Any], Iterator[Chart]]]] = {
    "run": ("How the mechanisms compare", _run_charts),
    "audit": ("Who gains by lying", _audit_charts),
    "equilibrium": ("When every arm best-responds", _equilibrium_charts),
    "compare": ("Which mechanism to adopt", _comparison_charts),
    "tournament": ("A tournament of strategies", _tournament_charts),
    "collusion": ("What a ring gains", _collusion_charts),
    "schedule": ("The best schedule found", _schedule_charts),
}
