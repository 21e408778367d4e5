"""A real platform, fed a simulated run, gives that run's ledger, whatever befalls it."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from support import AUCTIONS, FOUR_ARMS, market

import market_sim as ms

TERMS = {"winners": 2, "budget": 90, "max_cost": 1, "seed": 4}
BIDS = dict(zip(FOUR_ARMS["arm"], FOUR_ARMS["cost"], strict=True))
COLUMNS = ["round", "arm", "bid", "payment", "reward"]


def simulated(mechanism, table=FOUR_ARMS, **keys):
    scenario = market(table, mechanisms=[mechanism], arms={"rewards": "bernoulli"}, **TERMS, **keys)
    return ms.run(scenario, ledger=True).ledger[COLUMNS].values.tolist()


def feed(platform, pulls, calls=10**6):
    rewards = {(round, arm): reward for round, arm, _, _, reward in pulls}
    for _ in range(calls):
        if platform.pending:
            platform.report({arm: rewards[platform.round + 1, arm] for arm in platform.pending})
        elif platform.hire(BIDS) is None:
            return True
    return False


def opened(path, mechanism="aucb", **keys):
    return ms.Platform(mechanism, list(BIDS), journal=path, **TERMS | keys)


@pytest.mark.parametrize("mechanism", [name for name in AUCTIONS if not ms.Mechanism.registry[name].oracle])
def test_it_gives_the_simulated_ledger_with_blocking_and_a_floor(mechanism):
    table, keys = FOUR_ARMS | {"delay": [2, 1, 3, 1]}, {"min_quality": 0.7, "rounds": 80}
    if mechanism == "coverage-auction":
        keys["world"] = {"name": "coverage", "table": {"arm": list("aabcd"), "task": list("xyyzx")}}
    pulls = simulated(mechanism, table, **keys)
    platform = ms.Platform(mechanism, table, **TERMS, **keys)
    assert feed(platform, pulls)
    assert platform.ledger.values.tolist() == pulls
    assert platform.spent == pytest.approx(sum(pull[3] for pull in pulls))


def test_a_journal_cut_at_any_byte_loses_only_the_call_that_never_returned(tmp_path):
    pulls = simulated("thompson-auction")
    with opened(tmp_path / "whole.jsonl", "thompson-auction") as platform:
        feed(platform, pulls)
    whole = (tmp_path / "whole.jsonl").read_bytes()
    first_line = whole.index(b"\n")
    for cut in [0, 9, first_line, len(whole) - 1, len(whole), *random.Random(1).sample(range(len(whole)), 12)]:
        (tmp_path / "cut.jsonl").write_bytes(whole[:cut])
        with opened(tmp_path / "cut.jsonl", "thompson-auction") as platform:
            assert platform.round >= (whole[:cut].count(b"\n") - 2) // 2
            feed(platform, pulls)
        assert platform.ledger.values.tolist() == pulls
        assert (tmp_path / "cut.jsonl").read_bytes() == whole


FEEDER = """
import json, sys, time
from deployment.test_platform import feed, opened
pulls, platform = json.load(open("pulls.json")), opened("journal.jsonl", budget=600)
print(platform.round, flush=True)
while not feed(platform, pulls, 1):
    print(platform.round, flush=True)
"""


def test_real_kills_lose_no_reported_round(tmp_path):
    scenario = market(FOUR_ARMS, arms={"rewards": "bernoulli"}, **TERMS | {"budget": 600})
    pulls, luck = ms.run(scenario, ledger=True).ledger[COLUMNS].values.tolist(), random.Random(2)
    (tmp_path / "pulls.json").write_text(json.dumps(pulls))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    for _ in range(2):
        command = [sys.executable, "-c", FEEDER]
        with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as feeder:
            reported = [feeder.stdout.readline() for _ in range(luck.randrange(20, 60))]
            with pytest.raises(ms.InputError, match="open in another platform"):
                opened(tmp_path / "journal.jsonl", budget=600)
            time.sleep(luck.random() / 100)
            feeder.send_signal(signal.SIGKILL)
            reported += feeder.stdout.read().split()
        with opened(tmp_path / "journal.jsonl", budget=600) as platform:
            assert 0 <= platform.round - int(reported[-1]) <= 1
    with opened(tmp_path / "journal.jsonl", budget=600) as platform:
        feed(platform, pulls)
    assert platform.ledger.values.tolist() == pulls


@pytest.mark.parametrize(
    ("hired", "call", "message"),
    [
        (False, lambda platform: platform.report({"a": 1}), "Call hire first"),
        (False, lambda platform: platform.report({}), "Call hire first"),
        (False, lambda platform: platform.hire({"e": 1}), "no arm 'e'"),
        (False, lambda platform: platform.hire(BIDS, absent=["e"]), "no arm 'e'"),
        (False, lambda platform: platform.hire(BIDS, job_type="x"), "no job_types"),
        (False, lambda platform: platform.hire([0.1]), "Give a dict"),
        *[(False, lambda own, bid=bid: own.hire({"a": bid}), "finite positive") for bid in (0, float("nan"), "1")],
        (True, lambda platform: platform.hire(BIDS), "Call report first"),
        (True, lambda platform: platform.end(), "Call report first"),
        (True, lambda platform: platform.report({"a": 1}), "'b' was hired, but has no reward"),
        (True, lambda platform: platform.report({"a": 1, "b": 1, "c": 1}), "'c' was not hired"),
        *[(True, lambda own, bad=bad: own.report({"a": 1, "b": bad}), "0 to 1") for bad in (5, float("nan"), None)],
    ],
)
def test_a_bad_call_changes_nothing(tmp_path, hired, call, message):
    with opened(tmp_path / "journal.jsonl") as platform:
        if hired:
            platform.hire({"a": 0.2, "b": 0.3, "c": None})
        before = (tmp_path / "journal.jsonl").read_bytes(), platform.pending, platform.round
        with pytest.raises(ms.InputError, match=message):
            call(platform)
        assert ((tmp_path / "journal.jsonl").read_bytes(), platform.pending, platform.round) == before
        assert platform.report({"a": 1, "b": True}) if hired else platform.hire(BIDS)


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    pulls = simulated("aucb")
    with opened(tmp_path / "journal.jsonl") as platform:
        feed(platform, pulls, 5)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fail)
            with pytest.raises(OSError, match="No space"):
                feed(platform, pulls, 1)
        feed(platform, pulls)
    with opened(tmp_path / "journal.jsonl") as platform:
        assert platform.ledger.values.tolist() == pulls


@pytest.mark.parametrize(
    ("spoil", "keys", "message"),
    [
        (lambda text: text, {"budget": 91}, "budget was 90.0, and is now 91.0"),
        (lambda text: text, {"mechanism": "separate"}, "other settings: mechanism"),
        (lambda text: "my notes", {}, "not a platform's journal"),
        (lambda text: text.replace('journal": 1', 'journal": 2'), {}, "format 2"),
        (lambda text: text.replace('"rewards"', "rewards", 1), {}, "line 3: the journal is damaged"),
        (lambda text: text.replace('"payments": {"a": 1.0', '"payments": {"a": 0.9', 1), {}, "line 2: .*no longer"),
        (lambda text: text + text.splitlines(True)[-1], {}, "line 6: this call is out of order"),
    ],
)
def test_another_journal_is_refused_and_left_alone(tmp_path, spoil, keys, message):
    path = tmp_path / "journal.jsonl"
    with opened(path) as platform:
        feed(platform, simulated("aucb"), 4)
    path.write_text(text := spoil(path.read_text()))
    for _ in range(2):  # the first try leaves no lock
        with pytest.raises(ms.InputError, match=message):
            opened(path, **keys)
    assert path.read_text() == text


def test_a_round_that_hires_nobody_may_be_reported_or_not(tmp_path):
    with opened(tmp_path / "journal.jsonl") as platform:
        assert (platform.hire({}), platform.report({}), platform.hire({}), platform.hire({})) == ({}, {}, {}, {})
    with pytest.raises(ms.InputError, match="closed"):
        platform.hire(BIDS)
    with opened(tmp_path / "journal.jsonl") as platform:
        assert platform.round == 3


def test_an_absent_arm_has_not_declined_its_trial():
    hires = [ms.Platform("separate", [1, 2, 3], **TERMS).hire({2: 0.5, 3: 0.5}, absent=absent) for absent in ([], [1])]
    assert hires == [{2: 1}, {2: 1, 3: 1}]


def test_payments_on_results_and_lump_sums(tmp_path):
    class Bonus(ms.Mechanism):
        def clear(self, view, state, award):
            return ms.pull_all(view, award, 0.5)

        def pay(self, view, state, award, count):
            award.payments[:count] += award.rewards[:count]

        def finish(self, view, state, payments):
            payments[:] = view.pulls

    with opened(tmp_path / "journal.jsonl", Bonus) as platform:
        assert (platform.hire({"b": 0.1}), platform.report({"b": 0.25})) == ({"b": 0.5}, {"b": 0.75})
        assert platform.end() == {"b": 1}
    with opened(tmp_path / "journal.jsonl", Bonus) as platform:
        assert (platform.hire(BIDS), platform.lump_sums, platform.spent) == (None, {"b": 1}, 1.75)


@pytest.mark.parametrize(
    ("mechanism", "keys", "message"),
    [
        ("optimal", {}, "needs the true means"),
        ("greedy-ucb", {"rounds": 5}, "pays nothing"),
        ("aucb", {"budget": None}, "no default for budget"),
        ("aucb", {"markets": 2}, "takes no 'markets'"),
    ],
)
def test_what_cannot_run_for_real_is_refused(tmp_path, mechanism, keys, message):
    with pytest.raises(ms.InputError, match=message):
        opened(tmp_path / "journal.jsonl", mechanism, **keys)
    assert not any(tmp_path.iterdir())
