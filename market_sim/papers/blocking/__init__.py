"""Basu et al., *Blocking Bandits*."""

from market_sim.papers.blocking import approximation, examples, exploration, hardness, lock_in, regret
from market_sim.papers.paper import Paper

PAPER: Paper = Paper(
    "Blocking Bandits, reproduced",
    "Basu, Sen, Sanghavi and Shakkottai, Blocking Bandits, NeurIPS 2019, as the authors' slides give it. "
    "K counts the arms, as it does there.",
    (examples, hardness, approximation, regret, exploration, lock_in),
    (
        "The learning experiments share one draw of 20 Bernoulli arms: the worst mean is 0, and the gaps are uniform "
        "from 0.01 to 0.05. Short delays are drawn from 1 to 10, and long ones from 11 to 20. Intervals are over runs.",
        "Regret is against greedy, unless it is called α-regret, and is never clipped at 0.",
        "The slides define K*_ε by a share 1 − 1/ε, which is negative for any ε below 1. It is 1 − ε here, with "
        "ε = 0.1.",
        "The slides' bonus has 8 ln t in the algorithm and 2 ln t later. Verdicts use 8; the regret figures show both.",
        "Runs can check the pinwheel reduction, but not the hardness that follows from it.",
    ),
)
