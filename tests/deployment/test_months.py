"""Months of random calls, under every auction that can be adopted, beside an operator's own notes.

The operator knows only what the calls returned. A twin platform gets the same calls, but is never restarted and never
has two threads. Set MONTHS to play more of them.
"""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from deployment.operating import ADOPTABLE, Bonus, CopingBonus, facts

import market_sim as ms

ARMS = ["ann", "bo", "cy", "dee", "eli"]
CALLS = 300  # about ten a day


def random_terms(rng, mechanism):
    table = {"arm": ARMS}
    if rng.random() < 0.3:
        table["delay"] = [rng.randint(1, 3) for _ in ARMS]
    if rng.random() < 0.3:
        table["capacity"] = [rng.randint(3, 40) for _ in ARMS]
    terms = {"mechanism": mechanism, "arms": table, "winners": rng.randint(1, 3), "max_cost": 1}
    terms |= {"budget": rng.choice([8, 30, 200]), "rounds": rng.choice([None, None, 90]), "seed": rng.randrange(99)}
    if rng.random() < 0.3:
        terms["min_quality"] = 0.6
    if rng.random() < 0.3:
        terms["job_types"] = {"audio": 1, "text": 2}
    if mechanism == "coverage-auction":
        terms["world"] = {"name": "coverage", "table": {"arm": ARMS, "task": list("xyzxy")}}
    return terms


class Operator:
    def __init__(self, rng, terms, path, threads):
        self.rng = rng
        self.terms = terms
        self.path = path
        self.threads = threads
        self.platform = ms.Platform(**terms, journal=path)
        self.twin = ms.Platform(**terms)
        self.means = {arm: rng.random() for arm in ARMS}
        self.budget = terms["budget"]
        self.rounds = 0
        self.open_jobs = {}  # by arm: the round, the bid and the offer
        self.paid = []

    def call(self, name, *arguments, **keys):
        returned = getattr(self.platform, name)(*arguments, **keys)
        assert getattr(self.twin, name)(*arguments, **keys) == returned
        return returned

    def hire(self):
        if self.open_jobs and not self.platform.mechanism.asynchronous:
            return
        rng = self.rng
        asks = [round(rng.uniform(0.05, 1), 2) for _ in range(9)] + [None, 40]
        bids = {arm: rng.choice(asks) for arm in self.means if rng.random() < 0.9}
        job_type = rng.choice(["audio", "text"]) if "job_types" in self.terms else None
        size = self.path.stat().st_size
        hired = self.call("hire", bids, job_type=job_type)
        self.rounds += hired is not None and self.path.stat().st_size > size
        for arm, offer in (hired or {}).items():
            assert arm not in self.open_jobs
            assert bids[arm] <= offer <= 1
            self.open_jobs[arm] = self.rounds, bids[arm], offer

    def some_jobs(self):
        if self.terms["mechanism"] is Bonus:  # it pays by whole rounds
            return list(self.open_jobs)
        return self.rng.sample(list(self.open_jobs), self.rng.randint(0, len(self.open_jobs)))

    def some_rewards(self):
        rng = self.rng
        return {arm: None if rng.random() < 0.15 else float(rng.random() < self.means[arm]) for arm in self.some_jobs()}

    def note(self, rewards, payments):
        assert payments.keys() == rewards.keys()
        for arm, payment in payments.items():
            round, bid, offer = self.open_jobs.pop(arm)
            assert payment >= offer
            self.paid.append([round, arm, bid, payment, -1 if rewards[arm] is None else rewards[arm]])

    def report(self):
        rewards = self.some_rewards()
        self.note(rewards, self.call("report", rewards))

    def report_from_two_threads(self):
        if rewards := self.some_rewards():
            tries = [self.threads.submit(self.platform.report, rewards) for _ in range(2)]
            (payments,) = [attempt.result() for attempt in tries if not attempt.exception()]
            assert payments == self.twin.report(rewards)
            self.note(rewards, payments)

    def cancel(self):
        if self.open_jobs:
            arm = self.rng.choice(list(self.open_jobs))
            self.call("cancel", arm)
            del self.open_jobs[arm]

    def add_arm(self):
        if self.rounds != self.terms["rounds"]:
            arm = f"newcomer {len(self.means)}"
            tasks = ["x", arm] if "world" in self.terms else None
            self.call("add_arm", arm, tasks=tasks, **self.rng.choice([{}, {"delay": 2}, {"capacity": 5}]))
            self.means[arm] = self.rng.random()

    def add_budget(self):
        if self.rounds != self.terms["rounds"]:
            amount = self.rng.choice([0.1, 5, 30])
            self.call("add_budget", amount)
            self.budget += amount

    def restart(self):
        self.platform.close()
        self.platform = ms.Platform(**self.terms, journal=self.path)
        self.check_in_full()

    def check_money(self):
        platform = self.platform
        assert platform.pending == {arm: offer for arm, (_, _, offer) in self.open_jobs.items()}
        paid = sum(payment for _, _, _, payment, _ in self.paid) + sum(platform.lump_sums.values())
        assert platform.spent == pytest.approx(paid)
        assert paid + sum(platform.pending.values()) <= self.budget + 1e-9
        assert platform.spent <= platform.budget

    def check_in_full(self):
        assert self.platform.ledger.fillna(-1).values.tolist() == self.paid
        assert facts(self.platform) == facts(self.twin) == facts(ms.load(self.path))
        table = self.terms["arms"]
        jobs = Counter(arm for _, arm, *_ in self.paid)
        for arm, capacity in zip(ARMS, table.get("capacity", []), strict=False):
            assert jobs[arm] <= capacity
        for arm, delay in zip(ARMS, table.get("delay", []), strict=False):
            rounds = [round for round, hired, *_ in self.paid if hired == arm]
            assert all(later - earlier >= delay for earlier, later in zip(rounds, rounds[1:], strict=False))  # noqa: RUF007


WEIGHTS = {
    Operator.hire: 40,
    Operator.report: 35,
    Operator.report_from_two_threads: 10,
    Operator.cancel: 8,
    Operator.add_arm: 1,
    Operator.add_budget: 2,
    Operator.restart: 1,
}


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", [*ADOPTABLE, Bonus, CopingBonus])
def test_each_payment_is_in_the_ledger_once_and_the_budget_holds(mechanism, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no process dies here
    payments = 0
    for month in range(int(os.environ.get("MONTHS", 3))):
        rng = random.Random(f"{mechanism} {month}")
        with ThreadPoolExecutor(2) as threads:
            operator = Operator(rng, random_terms(rng, mechanism), tmp_path / f"{month}.jsonl", threads)
            for action in rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=CALLS):
                action(operator)
                operator.check_money()
        operator.call("end")
        operator.restart()
        while operator.open_jobs:
            operator.report()
        operator.restart()
        operator.check_money()
        operator.platform.close()
        payments += len(operator.paid)
        assert mechanism in (Bonus, CopingBonus) or not operator.platform.shortfalls
    assert payments > 60
    assert "starts afresh" not in caplog.text  # which a replay that differed would say
