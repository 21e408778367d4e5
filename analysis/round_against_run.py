# %% [markdown]
# # Truthful in the round, against truthful over the run
#
# AUCB's Theorem 2 holds history fixed. But a bid changes who is pulled, and so what the platform believes in later
# rounds. `separate` explores without reading bids and then stops learning, so a bid has no such reach there.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns

import market_sim as ms

scenario = ms.Scenario(mechanisms=["aucb", "separate"], budget=1e4)
audit = ms.audit(scenario)
answers = audit.verdicts["holds"].map({True: "yes", False: "NO"}).fillna("unclear")
verdicts = audit.verdicts.assign(answer=answers).pivot(index="mechanism", columns="property", values="answer")
print(verdicts[["round_truthful", "run_truthful"]].to_string())

# %% [markdown]
# Follow the arm that gains most under AUCB.

# %%
liar = audit.gains.query("mechanism == 'aucb'").nlargest(1, "gain").iloc[0]
probes = audit.rounds[audit.rounds["arm"] == liar["arm"]]
honest = probes.query("bid == cost").set_index(["mechanism", "round"])["payoff"].rename("honest_payoff")
in_round = probes.join(honest, on=["mechanism", "round"]).eval("gain = payoff - honest_payoff")
over_run = ms.deviate(scenario, liar["arm"], np.append(np.linspace(0.6 * liar["cost"], 1, 25), liar["cost"]))

best = in_round.groupby("mechanism")["gain"].max().to_frame("in one round")
best["over the run, by one bid"] = over_run.groupby(["mechanism", "bid"])["gain"].mean().groupby("mechanism").max()
best["by any lie"] = audit.gains[audit.gains["arm"] == liar["arm"]].set_index("mechanism")["gain"]
print(f"\nThe most that {liar['arm']}, whose cost is {liar['cost']:.3f}, gains:")
print(best.round(3).to_string())
print(f"Its best lie under aucb is to {liar['plan']}.")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), sharex=True, layout="constrained")
palette = ms.plots.colours(verdicts.index)
sns.scatterplot(in_round, x="bid", y="gain", hue="mechanism", style="mechanism", palette=palette, alpha=0.6, ax=left)
sns.lineplot(over_run, x="bid", y="gain", hue="mechanism", palette=palette, seed=0, ax=right)
left.set(title="In one round: a dot for each sampled round and bid", ylabel="gain over bidding the cost")
right.set(title="Over the run, by one bid, with 95% intervals", ylabel="gain over bidding the cost")
for ax in (left, right):
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.axvline(liar["cost"], color="grey", linestyle=":", label="its cost")
    ax.legend()
sns.despine()
Path("out").mkdir(exist_ok=True)
plt.savefig("out/round_against_run.png", dpi=130)
