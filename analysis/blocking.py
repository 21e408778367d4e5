# %% [markdown]
# # Blocking and incentives
#
# A server that wins now cannot win for a while, and prices move as its rivals come and go. So its bid also picks the
# rounds in which it is free, and a bid on either side of its cost can move it to better-paid ones. This audits every
# auction on the same servers, with no delays, short ones and longer ones.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import seaborn as sns

import market_sim as ms

AUCTIONS = [
    *("oracle-auction", "separate", "learn-then-commit", "epsilon-first", "thompson-auction", "aucb"),
    *("ucb-pay-as-bid", "optimal", "flat-price", "random"),
]

scenario = ms.Scenario(
    mechanisms=AUCTIONS,
    arms={"count": 12},
    winners=2,
    budget=1000,
    markets=3,
    sweep={"arms.delay": [1, [1, 3], [3, 6]]},
)
audit = ms.audit(scenario)

# %% [markdown]
# Which of the four properties do delays change?

# %%
verdicts = audit.verdicts.pivot_table("holds", ["property", "mechanism"], "arms.delay", "all", sort=False)
changed = verdicts[verdicts.nunique(axis=1) > 1]
print("The verdicts that depend on the delays:")
print(changed.to_string())

# %% [markdown]
# How many servers gain, and how much? A gain counts only if its lower bound is above 0.

# %%
gains = audit.gains.assign(gain=audit.gains["gain"].where(audit.gains["profitable"], 0))
liars = gains.pivot_table("profitable", "mechanism", "arms.delay", "sum", sort=False)
largest = gains.pivot_table("gain", "mechanism", "arms.delay", "max", sort=False)
servers = len(gains[["market", "arm"]].drop_duplicates())
print(f"\nServers that gain by lying, of {servers} (and the largest gain):")
print((liars.astype(str) + largest.map(" ({:.1f})".format)).to_string())
lies = gains[gains["profitable"] & gains["mechanism"].isin(liars.index[liars["1"] == 0])]
upward = (lies["best_bid"] > lies["cost"]).sum()
print(f"\nWhere only delays make lying pay, {upward} of {len(lies)} profitable bids are above the cost.")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), sharey=True, layout="constrained")
sns.heatmap(liars, annot=True, cmap="Blues", vmin=0, vmax=servers, cbar=False, ax=left)
sns.heatmap(largest, annot=True, fmt=".1f", cmap="Blues", vmin=0, cbar=False, ax=right)
left.set(title=f"Servers that gain by lying, of {servers} (99%, joint)", xlabel="delays")
right.set(title=f"The largest gain, from a budget of {scenario.budget:,.0f}", xlabel="delays", ylabel="")
Path("out").mkdir(exist_ok=True)
plt.savefig("out/blocking.png", dpi=130)
