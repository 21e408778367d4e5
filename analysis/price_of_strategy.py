# %% [markdown]
# # What strategic play costs the platform
#
# Arms start honest and take turns to find their best plan: what to bid when, and when to sit out. The platform's
# price is the share of its reward that has gone when they stop. Set `MARKETS` in the environment for more or fewer.

# %%
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

import market_sim as ms

scenario = ms.Scenario(
    mechanisms=["aucb", "ucb-pay-as-bid", "separate", "learn-then-commit"],
    arms={"count": 18},
    winners=6,
    budget=2000,
    markets=int(os.environ.get("MARKETS", 6)),
)
outcome = ms.equilibrium(scenario)

# %% [markdown]
# Markets differ far more than mechanisms do, so each is scaled by its own reward under AUCB with honest bids. Best
# responses often go round in a cycle. Then its mean counts, and `least` and `most` give its range.

# %%
summary = outcome.summary.eval("price = 1 - reward_equilibrium / reward_truthful")
scale = summary["market"].map(summary.query("mechanism == 'aucb'").set_index("market")["reward_truthful"])
scaled = {"honest": "truthful", "strategic": "equilibrium", "least": "least", "most": "most"}
summary = summary.assign(**{name: summary[f"reward_{column}"] / scale for name, column in scaled.items()})
bids = outcome.bids.eval("markup = bid / cost - 1")

prices = summary.groupby("mechanism", sort=False)[[*scaled, "price", "converged", "cycling"]].mean()
prices["median_markup"] = bids.groupby("mechanism")["markup"].median()
prices["sit_out"] = bids["plan"].str.contains("sit out").groupby(bids["mechanism"]).mean()
payoffs = summary.groupby("mechanism")[["payoff_truthful", "payoff_equilibrium"]].mean() / scenario.budget
print("Rewards are relative to honest aucb's. The arms' payoffs are shares of the budget.")
print(pd.concat([prices, payoffs], axis=1).round(2).to_string())

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
palette = ms.plots.colours(summary["mechanism"])
rewards = summary.melt(["mechanism", "market"], ["honest", "strategic"], "bids", "reward")
sns.pointplot(rewards, x="bids", y="reward", hue="mechanism", palette=palette, dodge=0.15, seed=0, ax=left)
left.set_ylabel("reward, relative to honest aucb's (95% intervals)")
sns.stripplot(bids, x="markup", y="mechanism", hue="mechanism", palette=palette, jitter=0.25, alpha=0.5, ax=right)
right.set_xlabel("each arm's last markup, once it takes part: bid / cost − 1")
sns.despine()
Path("out").mkdir(exist_ok=True)
plt.savefig("out/price_of_strategy.png", dpi=130)
