"""Gao et al., *Auction-Based Combinatorial Multi-Armed Bandit Mechanisms with Strategic Arms*."""

from market_sim.papers.aucb import properties, regret, rewards, running_time, strategic
from market_sim.papers.paper import Paper

PAPER: Paper = Paper(
    "The AUCB paper, reproduced",
    "Gao, Huang, Xiao, Wu, Sun and Zhang, Auction-Based Combinatorial Multi-Armed Bandit Mechanisms with Strategic "
    "Arms, INFOCOM 2021, as the authors' slides give it.",
    (rewards, regret, properties, running_time, strategic),
    (
        "Unless an axis or a claim says otherwise, a market has 60 arms, 20 winners a round, a budget of 500,000 and "
        "truthful bids. Means and costs are uniform from 0.1 to 1.",
        "The slides give no formula for the baseline called separate. Its exploring budget here is a public "
        "replication's, so margins over it need not equal the authors'.",
        "0.1-first and 0.5-first are epsilon-first. Their averages keep changing after exploration; the slides can "
        "be read either way.",
        "The slides call σ a variance. Its range fits a standard deviation, and it is used as one.",
        "Intervals are over markets. Every mechanism meets the same markets and the same luck.",
    ),
)
