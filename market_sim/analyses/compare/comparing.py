"""`compare`: which mechanism to adopt."""

from typing import Unpack

from market_sim.analyses.audit.auditing import audit_tables
from market_sim.analyses.equilibrium import MAX_PASSES, equilibrium_tables
from market_sim.execution import Job, JobOptions
from market_sim.execution.engines import Engine
from market_sim.execution.job import at_least
from market_sim.results import Comparison
from market_sim.scenario import ScenarioLike


def compare(
    scenario: ScenarioLike = None,
    engine: Engine = "auto",
    jobs: int | None = None,
    *,
    effort: int = 1,
    max_passes: int = MAX_PASSES,
    **options: Unpack[JobOptions],
) -> Comparison:
    """Each auction's reward with truthful bids and at equilibrium, beside the audit's four verdicts."""
    settings = {"effort": at_least(1, effort=effort), "max_passes": at_least(1, max_passes=max_passes)}
    with Job(Comparison, scenario, settings, engine, jobs, **options) as job:
        equilibria = equilibrium_tables(job, effort, max_passes)["summary"]
        verdicts = audit_tables(job, effort, None, timed=False)["verdicts"]
        keys = ["mechanism", *job.about["swept"]]
        means = dict.fromkeys(("reward_truthful", "reward_equilibrium", "exploitability"), "mean")
        summary = equilibria.groupby(keys, sort=False).agg({**means, "converged": "all"})
        holds = verdicts.pivot(index=keys, columns="property", values="holds")[verdicts["property"].unique()]
        summary = summary.join(holds).reset_index()
        oracles = [mechanism.title for mechanism in job.grid.scenario.mechanisms if mechanism.oracle]
        summary["oracle"] = summary["mechanism"].isin(oracles)
        return job.deliver(Comparison({"summary": summary, "equilibria": equilibria, "verdicts": verdicts}, job.about))
