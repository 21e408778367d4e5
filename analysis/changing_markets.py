# %% [markdown]
# # Every auction, in every kind of market
#
# Each auction that a platform could adopt is audited, with its default options, and the arms then best-respond. The
# markets are small, and the same arms meet each kind of change.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

import market_sim as ms

AUCTIONS = [
    name for name, rule in ms.Mechanism.registry.items() if rule.shipped and not (rule.oracle or rule.scheduler)
]
BASE = ms.Scenario(arms={"count": 8}, winners=2, budget=600, markets=2)
KINDS = {
    "steady": {},
    "blocked": {"arms.delay": [3, 6], "winners": 1},
    "turnover": {"arms.joins": [1, 150], "arms.leaves": [300, 1500]},
    "absences": {"arms.presence": 0.7},
    "capacity": {"arms.capacity": 250, "rounds": 1000},
    "floor": {"min_quality": 0.4, "rounds": 1000},
    "shirking": {"arms.shirking": {"quality": 0.5, "cost": 0.25}},
    "drifting": {"world": {"name": "drifting", "every": 250}},
    "recharging": {"world": {"name": "recharging", "rest": 3}},
    "coverage": {"world": {"name": "coverage", "tasks": 6, "per_arm": 3}},
}
MARKS = {"yes": "", "NO": " ✗", "unclear": " ?"}


def study(auctions: list[str], kinds: dict[str, dict], base: ms.Scenario) -> pd.DataFrame:
    """A row for each kind of market and auction. Rewards are relative to honest aucb's in that kind of market."""
    parts = []
    for kind, changes in kinds.items():
        scenario = base.replace(changes, mechanisms=auctions)
        verdicts = ms.audit(scenario).verdicts
        asked = verdicts[verdicts["property"].isin(["run_truthful", "effort_pays"])].groupby("mechanism")["holds"]
        truthful = asked.apply(lambda holds: holds.all(skipna=False)).astype("boolean")
        summary = ms.equilibrium(scenario, max_passes=3).summary.groupby("mechanism").mean(numeric_only=True)
        scale = summary.loc["aucb", "reward_truthful"]
        columns = {
            "truthful": truthful.map({True: "yes", False: "NO"}).fillna("unclear"),
            "honest": summary["reward_truthful"] / scale,
            "kept": summary["reward_equilibrium"] / scale,
            "converged": summary["converged"],
            "filled": ms.run(scenario).runs.groupby("mechanism")["filled"].mean(),
        }
        parts.append(pd.DataFrame(columns).loc[auctions].reset_index().assign(kind=kind))
    return pd.concat(parts, ignore_index=True)


def show(found: pd.DataFrame) -> pd.DataFrame:
    """Draw the figure, and return the table."""
    thin = (found["filled"] < 0.9).map({True: " †", False: ""})
    found = found.assign(cell=found["kept"].map("{:.2f}".format) + found["truthful"].map(MARKS) + thin)
    kept, cells = (found.pivot_table(own, "mechanism", "kind", "first", sort=False) for own in ("kept", "cell"))
    _, ax = plt.subplots(figsize=(12, 5.2), layout="constrained")
    bar = {"label": "reward at equilibrium / honest aucb's"}
    sns.heatmap(kept, annot=cells, fmt="", cmap="Blues", linewidths=1, cbar_kws=bar, ax=ax)
    key = "✗ a lie or shirking pays     ? unclear     † fills under 90% of the places"
    ax.set(title="The reward that each auction keeps once arms may lie", xlabel=key, ylabel="auction")
    Path("out").mkdir(exist_ok=True)
    plt.savefig("out/changing_markets.png", dpi=130)
    return cells


# %%
if __name__ == "__main__":
    found = study(AUCTIONS, KINDS, BASE)
    print(show(found).to_string())
    print(f"Searches that converged: {found['converged'].mean():.0%}. The others count with their last bids.")
    found.to_csv("out/changing_markets.csv", index=False)
