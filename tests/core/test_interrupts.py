"""Ctrl-C may arrive at any moment of a call to compiled code, and must not crash the process."""

import sys
from pathlib import Path

import numpy as np
import pytest
from support import small

import market_sim as ms
from market_sim.core.jit import compile
from market_sim.core.jit.generators import addresses_of
from market_sim.core.randomness.distributions import fill_normal


def python_run_by_compiled_calls(work):
    """Python runs a signal's handler only within Python code, and Numba's wrappers do not all check for its error."""
    found = set()

    def note(frame, event, _):
        caller = frame.f_back
        is_from_a_call = caller and (caller.f_code.co_filename, caller.f_code.co_name) == (compile.__file__, "call")
        if event == "call" and is_from_a_call and caller.f_locals["entry"]:
            found.add((Path(frame.f_code.co_filename).name, frame.f_code.co_name))

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return found


def test_a_run_s_compiled_calls_run_no_python_unchecked(engine):
    checked = {("rule.py", "_packed")}  # by `attribute_to_unbox`
    scenario = small(arms={"delay": [1, 3], "delay_distribution": "geometric"})
    assert python_run_by_compiled_calls(lambda: ms.run(scenario, engine, jobs=1)) <= checked


def test_a_call_that_runs_python_is_noticed():
    @compile.for_python
    @compile.kernel(allocates=True)
    def draw(rng):
        return rng.random()

    assert ("__init__.py", "cast") in python_run_by_compiled_calls(lambda: draw(np.random.default_rng(0)))


@pytest.mark.parametrize("bits", [np.random.SFC64, np.random.PCG64])
def test_a_generator_handed_over_by_address_draws_as_numpy_does(bits):
    lent, plain = np.random.Generator(bits(1)), np.random.Generator(bits(1))
    drawn = np.empty(1000)
    fill_normal(addresses_of(lent), drawn)
    assert drawn.tolist() == plain.standard_normal(1000).tolist()
    assert lent.random() == plain.random()
