"""Theorem 1: how AUCB's regret grows with the budget, and where it comes from."""

from collections.abc import Iterator
from functools import partial

from market_sim.analyses.run import run
from market_sim.papers.aucb import figures
from market_sim.papers.aucb.setting import MARKET
from market_sim.papers.claims import SUBLINEAR, Claim, growth_exponent, two_places
from market_sim.papers.experiments import Experiments
from market_sim.papers.paper import Evidence
from market_sim.report import Chart
from market_sim.results.intervals import Estimate
from market_sim.results.words import number, percent

TITLE = "The growth of regret"


def measure(experiments: Experiments) -> Evidence:
    # One decade past the paper's budgets, to give a logarithm room to show.
    budgets = experiments.size([1e4, 1e5, 1e6, 1e7], [1e4, 1e5, 1e6])
    scenario = MARKET.replace(mechanisms=["aucb", "oracle-auction"], markets=experiments.size(30, 4))
    runs = experiments.analyse("regret", run, scenario.replace(sweep={"budget": budgets})).runs
    best_per_money = (runs["expected_reward"] + runs["regret"]) / runs["budget"]
    runs = runs.assign(lost_to_overpayment=best_per_money * (runs["paid"] - runs["total_cost"]))
    return {"regret_growth": runs[["mechanism", "budget", "market", "regret", "lost_to_overpayment"]]}


def judge(tables: Evidence) -> Iterator[Claim]:
    runs = tables["regret_growth"].query("mechanism == 'aucb'")
    exponent = growth_exponent(runs, "budget", "regret", "market")
    before, last = sorted(runs["budget"].unique())[-2:]
    longest = runs[runs["budget"] == last]
    overpaid = Estimate.of(longest["lost_to_overpayment"] / longest["regret"])
    yield Claim(
        "regret_is_logarithmic",
        "Theorem 1: regret grows as the logarithm of the budget",
        "O(N·K³·ln(B + …))",
        f"It grows as B to the power {exponent.text(two_places)}, from B = {number(before)} to {number(last)}. "
        f"Paying winners above their costs accounts for {overpaid.text(percent)} of it.",
        exponent,
        f"The exponent's interval lies below {SUBLINEAR}: a logarithm's is about 0.1 here, and a line's is 1. Regret "
        "is against the paper's optimal, which pays only the bids. The bound has no stated constant, so only its "
        "growth is tested. Overpayment is valued at optimal's reward per unit of money; it can pass 100% of the "
        "regret, as optimal does not quite have the best ratio of reward to cost.",
        exponent.below(SUBLINEAR),
    )


def charts(tables: Evidence) -> Iterator[Chart]:
    yield Chart(
        "regret-growth",
        "Regret against the budget, with 95% bands. oracle-auction knows every mean and makes AUCB's kind of "
        "payment, so none of its regret is the cost of learning.",
        partial(figures.regret_growth, tables["regret_growth"]),
    )
