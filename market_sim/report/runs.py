"""The report of `run`, with or without a sweep."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from market_sim import plots
from market_sim.mechanisms import Mechanism
from market_sim.report.charts import at, chart, first_setting, room_for
from market_sim.report.page import Chart, Part
from market_sim.results import Results
from market_sim.results.intervals import Estimate, trial_unit
from market_sim.results.runs import ENOUGH_FILLED
from market_sim.results.sections import ANSWER, Section
from market_sim.results.words import counted, in_a_list, number, title_of

_SETTINGS_NAMED = 4
_WIDE_RANGE = 20  # swept values that span this factor get a logarithmic axis
_ROUNDING = 1e-9


def run_parts(results: Results) -> Iterator[Part]:
    runs = results.runs
    yield Section(text="\n".join(_answer(results)), topic=ANSWER)
    yield from results.sections()
    names = runs["mechanism"].unique()
    has_luck = runs["market"].nunique() > 1 or runs["replication"].nunique() > 1
    intervals = ", with 95% intervals" * has_luck
    paired = f"How much more or less each earns than {names[0]}, paired on the same luck{intervals}"
    for place, key in enumerate(results.swept):
        others = [other for other in results.swept if other != key]
        rows = runs[(runs[others] == runs[others].iloc[0]).all(axis=1)]
        where = ", at the first value of the other swept keys" * bool(others) + "."
        draw = partial(plots.curves, rows, key, "reward")
        yield Chart(f"sweep-{place}", f"Reward against {key}{intervals}{where}", draw, topic=ANSWER)
        if len(names) > 1:
            yield Chart(f"sweep-differences-{place}", paired + where, partial(_differences, rows, key), topic=ANSWER)
    topic = "" if results.swept else ANSWER
    yield from chart(
        results, runs, plots.by_mechanism, f"Mean reward{intervals}.", size=room_for(len(names)), topic=topic
    )
    if len(names) > 1 and has_luck and not results.swept:
        yield from chart(results, runs, plots.differences, f"{paired}.", size=room_for(len(names) - 1))
    setting, history = first_setting(results, results.history)
    if history["regret"].notna().any():
        caption = f"Regret as the run goes on{intervals}. A line that levels off has stopped losing.{at(setting)}"
        yield Chart("regret", caption, partial(plots.curves, history))


def _differences(runs: pd.DataFrame, key: str, ax: Axes) -> None:
    plots.differences(runs, key, relative=bool((runs["reward"] > 0).all()), ax=ax)
    values = runs[key]
    if pd.api.types.is_numeric_dtype(values) and 0 < _WIDE_RANGE * values.min() <= values.max():
        formatter = ax.xaxis.get_major_formatter()
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter=formatter, minor_locator=NullLocator())


def _answer(results: Results) -> Iterator[str]:
    runs = results.runs
    entries = results.about["scenario"]["mechanisms"]
    rules = {title_of(entry): Mechanism.registry.get(entry["name"]) for entry in entries}
    oracles = [title for title, rule in rules.items() if rule and rule.oracle]
    rivals = runs[~runs["mechanism"].isin(oracles)] if len(oracles) < len(rules) else runs
    settings, leaders = defaultdict(list), set()
    for setting, rows in results.by_setting(rivals):
        rewards = _best_first(rows)
        settings[_who_leads(rewards)].append(setting)
        leaders.add(rewards.columns[0])
    if not results.swept:
        yield _how_much(rewards) if len(rewards.columns) == 1 else f"{_who_leads(rewards)}. {_how_much(rewards)}"
    elif len(rewards.columns) == 1:
        means = [rows["reward"].mean() for _, rows in results.by_setting(rivals)]
        yield f"Over the sweep, {rewards.columns[0]} earns from {number(min(means))} to {number(max(means))}."
    else:
        yield from (f"{verdict}, at {_listed(own, len(settings) == 1)}." for verdict, own in settings.items())
    if len(rivals) < len(runs):
        yield f"That leaves out {in_a_list(oracles)}: a rule that knows how good every arm is serves as a yardstick."
    if "filled" in runs:
        filled = results.comparison.groupby("mechanism")["filled"].min()
        if short := sorted(name for name in leaders if filled[name] < ENOUGH_FILLED):
            yield f"But {in_a_list(short)} left many places empty, and so needed more rounds."
    if runs["paid"].any():
        yield "The arms bid as the scenario tells them to. To allow for their best lies, use compare."


def _best_first(runs: pd.DataFrame) -> pd.DataFrame:
    """A column of rewards for each mechanism, and a row for each independent trial."""
    rewards = runs.pivot_table("reward", trial_unit(runs), "mechanism", sort=False)
    return rewards[rewards.mean().sort_values(ascending=False, kind="stable").index]


def _who_leads(rewards: pd.DataFrame) -> str:
    best, *others = rewards.columns
    allowance = _ROUNDING * abs(rewards[best].mean())
    leads = {other: rewards[best] - rewards[other] for other in others}
    if tied := [other for other, lead in leads.items() if lead.abs().max() <= allowance]:
        best = in_a_list([best, *tied])
    if close := [other for other, lead in leads.items() if other not in tied and Estimate.of(lead).low <= 0]:
        return f"It is too close to call between {in_a_list(sorted([rewards.columns[0], *tied, *close]))}"
    return f"{best} {'tie for' if tied else 'earns'} the most" + " in this one run" * (len(rewards) == 1)


def _how_much(rewards: pd.DataFrame) -> str:
    best, *others = rewards.columns
    mean = rewards[best].mean()
    if not others or (second := rewards[others[0]].mean()) <= 0 or mean - second <= _ROUNDING * mean:
        return f"The reward of {best} is {number(mean)}."
    lead, low, high = (gap / second for gap in Estimate.of(rewards[best] - rewards[others[0]]))
    sure = f" (95% interval: {low:z.1%} to {high:z.1%})" * (len(rewards) > 1)
    return f"The reward of {best} is {number(mean)}, which is {lead:.1%} more than that of {others[0]}{sure}."


def _listed(settings: list[str], is_all: bool) -> str:
    if is_all and len(settings) > 1:
        return f"all {len(settings):,} settings"
    more = len(settings) - _SETTINGS_NAMED
    return "; ".join(settings[:_SETTINGS_NAMED]) + f"; and {counted(more, 'other setting')}" * (more > 0)
