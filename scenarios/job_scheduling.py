"""Job scheduling: each job goes to the best free server. Would a plan do better, and what would it look like?

    python scenarios/job_scheduling.py

The servers are in servers.toml, beside this file.
"""

from pathlib import Path

import matplotlib.pyplot as plt

import market_sim as ms

scenario = ms.Scenario.from_file(Path(__file__).with_name("servers.toml"))
schedules = ms.schedule(scenario)
print(schedules)

rates = schedules.summary.set_index("schedule")["rate"]
print(f"\nWith a plan, {rates['best']:.1%} of jobs meet their target, against {rates['greedy']:.1%} without.")

opening = ms.run(scenario.replace(mechanisms=["greedy", "planned"], rounds=36, replications=1), ledger=True)
servers = list(opening.arms["arm"].unique())
_, axes = plt.subplots(2, 1, figsize=(9, 5.5), layout="constrained")
for (mechanism, pulls), ax in zip(opening.tables["ledger"].groupby("mechanism", observed=True), axes, strict=True):
    ms.plots.schedule_chart(pulls, arms=servers, ax=ax).set_title(mechanism)
Path("out").mkdir(exist_ok=True)
plt.savefig("out/job_scheduling.png", dpi=130)
print("Saved out/job_scheduling.png")
