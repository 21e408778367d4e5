"""The rules, written as plainly as possible and with nothing from the package."""

import math


def critical(index, bids, free, winners, cap):
    ranked = sorted(free, key=lambda arm: -index[arm] / bids[arm])
    price = index[ranked[winners]] / bids[ranked[winners]] if len(ranked) > winners else 0
    return {arm: min(index[arm] / price, cap) if price else cap for arm in ranked[:winners]}


def play(mechanism, observed, bids, delays, winners, cap, budget, rounds):
    """The ledger as sorted (round, arm, payment, reward), with each arm's observations replayed."""
    arms = range(len(bids))
    bids = [min(bid, cap) for bid in bids]
    means = [sum(own) / len(own) for own in observed]
    pulls, totals, free_at = [0] * len(bids), [0.0] * len(bids), [1] * len(bids)
    ledger, spent, frozen = [], 0.0, None
    log = math.log(len(bids) * budget / cap)
    allowance = (cap * len(bids) * log / 2) ** (1 / 3) * budget ** (2 / 3)

    def best(score):
        return sorted(free, key=lambda arm: -score(arm))[:winners]

    def upper_bound(arm, exploration):
        return average[arm] + math.sqrt(exploration * math.log(t) / pulls[arm]) if pulls[arm] else math.inf

    for t in range(1, rounds + 1):
        free = [arm for arm in arms if free_at[arm] <= t]
        average = [totals[arm] / pulls[arm] if pulls[arm] else 0 for arm in arms]
        if mechanism in ("aucb", "ucb-pay-as-bid") and t == 1:
            paid = dict.fromkeys(arms, cap)
        elif mechanism in ("aucb", "ucb-pay-as-bid"):
            index = [average[arm] + math.sqrt((winners + 1) * math.log(t - 1) / pulls[arm]) for arm in arms]
            paid = critical(index, bids, free, winners, cap)
            paid = paid if mechanism == "aucb" else {arm: bids[arm] for arm in paid}
        elif mechanism == "optimal":
            paid = {arm: bids[arm] for arm in best(lambda arm: means[arm] / bids[arm])}
        elif mechanism == "oracle-auction":
            paid = critical(means, bids, free, winners, cap)
        elif mechanism == "separate" and frozen is None and (spent + winners * cap <= allowance or 0 in pulls):
            paid = dict.fromkeys(best(lambda arm: -pulls[arm]), cap)
        elif mechanism == "separate":
            frozen = frozen or [avg + math.sqrt(len(bids) * cap * log / (2 * allowance)) for avg in average]
            paid = critical(frozen, bids, free, winners, cap)
        elif mechanism == "flat-price":
            free = [arm for arm in free if bids[arm] <= cap / 2]
            paid = dict.fromkeys(best(lambda arm: upper_bound(arm, 2)), cap / 2)
        else:
            scores = {
                "greedy": lambda arm: means[arm],
                "greedy-per-delay": lambda arm: means[arm] / delays[arm],
                "greedy-ucb": lambda arm: upper_bound(arm, 8),
            }
            paid = dict.fromkeys(best(scores[mechanism]), 0.0)
        if sum(paid.values()) >= budget - spent:
            break
        spent += sum(paid.values())
        for arm, payment in paid.items():
            reward = observed[arm][pulls[arm] % len(observed[arm])]
            pulls[arm], totals[arm], free_at[arm] = pulls[arm] + 1, totals[arm] + reward, t + delays[arm]
            ledger.append((t, arm, payment, reward))
    return sorted(ledger)
