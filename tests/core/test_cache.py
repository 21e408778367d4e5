"""Compiled code is kept on disk, never runs stale, and stops nothing when it cannot be kept."""

import collections
import os
import shutil
import stat
import subprocess
import sys
import traceback
import types
from pathlib import Path

import numba
import numpy as np
import pytest

import market_sim as ms
from market_sim.core.jit import cache
from market_sim.core.jit.digest import Unsure, digest, function_parts
from market_sim.scheduling import cycles


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache.folder.cache_clear()
    cache._say_nothing_is_kept.cache_clear()
    yield cache.folder()
    cache.folder.cache_clear()


@pytest.fixture
def define(monkeypatch):
    """Runs a module's text afresh, as a new process would, and returns its `total`."""

    def run(source, **values):
        module = types.ModuleType("users_module")
        vars(module).update(ms=ms, np=np, numba=numba, **values)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(source, vars(module))
        return module.total

    return run


def was_loaded(step):
    return bool(step.stats.cache_hits) and not step.stats.cache_misses


def module_with(**values):
    module = types.ModuleType("helpers")
    vars(module).update(values)
    return module


SCALED = "@ms.step\ndef total(x): return x * RATE"
READERS = {
    "a global": (SCALED, lambda rate: {"RATE": rate}),
    "an array": ("@ms.step\ndef total(x): return x * RATES[1]", lambda rate: {"RATES": np.array([0, rate])}),
    "a tuple": ("@ms.step\ndef total(x): return x * RATES[1]", lambda rate: {"RATES": (0, rate)}),
    "a module's module": (
        "@ms.step\ndef total(x): return x * helpers.inner.RATE",
        lambda rate: {"helpers": module_with(inner=module_with(RATE=rate))},
    ),
    "a step that it calls": (
        "@ms.step\ndef rate(): return RATE\n@ms.step\ndef total(x): return x * rate()",
        lambda rate: {"RATE": rate},
    ),
    "a closure": (
        "def make(rate): return ms.step(lambda x: x * rate)\ntotal = make(RATE)",
        lambda rate: {"RATE": rate},
    ),
    "a default": (
        "@ms.step\ndef inner(x, rate=RATE): return x * rate\n@ms.step\ndef total(x): return inner(x)",
        lambda rate: {"RATE": rate},
    ),
    "an inner function": (
        "@ms.step\ndef total(x):\n def inner(): return RATE\n return x * inner()",
        lambda rate: {"RATE": rate},
    ),
}


@pytest.mark.parametrize(("source", "values"), READERS.values(), ids=READERS)
def test_a_step_compiles_once_and_again_when_what_it_reads_changes(folder, define, source, values):
    assert define(source, **values(2))(10) == 20
    again = define(source, **values(2))
    assert again(10) == 20
    assert was_loaded(again)
    assert define(source, **values(3))(10) == 30


@pytest.mark.parametrize("check", ["assert x > 0", "if x <= 0: raise ValueError('not positive')"])
def test_an_error_names_the_line_on_which_it_now_stands(folder, define, check):
    source = f"@ms.step\ndef total(x):\n {check}\n return x"
    for lines_above in (0, 5):
        with pytest.raises((AssertionError, ValueError)) as caught:
            define("\n" * lines_above + source)(0)
        assert traceback.extract_tb(caught.tb)[-1].lineno == lines_above + 3


def test_a_step_that_raises_nothing_may_move(folder, define):
    assert define(SCALED, RATE=2)(10) == 20
    moved = define("# a new comment\n" + SCALED, RATE=2)
    assert moved(10) == 20
    assert was_loaded(moved)


def test_an_error_of_the_core_names_this_copy_of_the_package(folder, tmp_path):
    """Or the line would be taken for a user's, as it is not in the package."""
    copy = shutil.copytree(Path(ms.__file__).parent, tmp_path / "copy" / "market_sim")
    script = """
import collections, numpy as np
from market_sim.core.rules.view import average
average(collections.namedtuple("View", "pulls rewards")(np.zeros(1), np.zeros(1)), 7)
"""
    for package in (copy, Path(ms.__file__).parent):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script], cwd=package.parent, env=settings, capture_output=True)
        assert f'File "{package / "core" / "rules" / "view.py"}"' in done.stderr.decode()


def test_steps_may_call_each_other(folder, define):
    source = """
@ms.step
def total(x): return 0 if x == 0 else 1 + rest(x - 1)
@ms.step
def rest(x): return 0 if x == 0 else 10 + total(x - 1)
@ms.step
def outer(x): return total(x)
"""
    assert define(source).py_func.__globals__["outer"](5) == 23
    assert define(source)(5) == 23


def test_a_step_that_calls_itself_is_noticed_without_exhausting_the_stack(define):
    """At the limit of recursion, the finalizers that the garbage collector runs would fail."""
    total = define("@ms.step\ndef total(x): return 0 if x == 0 else 1 + total(x - 1)")
    with pytest.raises(Unsure):
        digest(total)
    assert total(3) == 3


UNSURE = {
    "a function that Numba alone compiles": "rate = numba.njit(lambda: RATE)",
    "a function that Numba is told of": "@numba.extending.register_jitable\ndef rate(): return RATE",
    "a module under another name": "@ms.step\ndef rate():\n other = helpers\n return other.RATE",
}


@pytest.mark.parametrize("helper", UNSURE.values(), ids=UNSURE)
def test_nothing_is_kept_where_the_digest_is_unsure(folder, define, helper):
    source = f"{helper}\n@ms.step\ndef total(x): return x * rate()"
    for rate in (2, 3):
        assert define(source, RATE=rate, helpers=module_with(RATE=rate))(10) == 10 * rate
    assert list(folder.glob("*.nbc")) == []


def test_code_that_holds_an_earlier_value_is_not_kept_for_a_later_one(folder, define):
    source, values = READERS["a step that it calls"]
    total = define(source, **values(2))
    scope = total.py_func.__globals__
    assert numba.njit(total.py_func)(10) == 20
    scope["RATE"] = 3
    assert total(10) == 20  # Numba's own doing
    assert define(source, **values(3))(10) == 30


def test_the_order_of_a_named_tuple_s_fields_counts():
    one, other = (collections.namedtuple("Pair", fields)(1.0, 2.0) for fields in ("a b", "b a"))
    assert digest(numba.typeof(one)) != digest(numba.typeof(other))
    with pytest.raises(Unsure):
        digest(object())


def test_the_solvers_are_known_by_the_values_that_they_read(monkeypatch):
    before = digest(function_parts(cycles.first_pulls.py_func))
    monkeypatch.setattr(cycles, "NEVER", 7)
    assert digest(function_parts(cycles.first_pulls.py_func)) != before


@pytest.mark.parametrize("damage", ["emptied", "cut short", "swapped"])
def test_a_file_that_is_not_the_right_code_is_a_miss(folder, define, damage):
    total = define(SCALED, RATE=2)
    assert (total(3), total(0.25)) == (6, 0.5)
    one, other = folder.glob("*.nbc")
    contents = {one: other.read_bytes(), other: one.read_bytes()}
    for path, others in contents.items():
        path.write_bytes({"emptied": b"", "cut short": path.read_bytes()[:-9], "swapped": others}[damage])
    total = define(SCALED, RATE=2)
    assert (total(3), total(0.25)) == (6, 0.5)
    assert not total.stats.cache_hits
    mended = define(SCALED, RATE=2)
    mended(3)
    assert was_loaded(mended)


def test_the_folder_is_private_and_one_that_others_can_write_is_not_used(folder, define, caplog):
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    cache.folder.cache_clear()
    assert define(SCALED, RATE=2)(10) == 20
    assert list(folder.iterdir()) == []
    assert caplog.text.count("Set NUMBA_CACHE_DIR") == 1


def test_the_least_recently_used_code_makes_room(folder, define, monkeypatch):
    define(SCALED, RATE=1)(1)
    [first] = folder.glob("*.nbc")
    monkeypatch.setattr(cache, "MAX_BYTES", 2.5 * first.stat().st_size)
    for rate in (2, 1, 3):
        define(SCALED, RATE=rate)(1)
    assert len(list(folder.glob("*.nbc"))) == 2
    assert first.exists()


def python(script, cache_folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_folder)}
    command = [sys.executable, "-c", f"import market_sim as ms\n{script}"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment)


SUMS = "import numpy as np\n@ms.step\ndef total(values): return values.sum()\n"


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_it_goes_on_when_the_disk_is_full(tmp_path):
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))\n"
    output, errors = python(full + SUMS + "print(total(np.arange(4)))", tmp_path).communicate()
    assert output == "6\n"
    assert errors.count("Set NUMBA_CACHE_DIR") == 1
    assert [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size] == []


@pytest.mark.slow
def test_first_starts_at_the_same_time_compile_each_function_once(tmp_path):
    script = SUMS + "print(total(np.array([1, 2, 3], {})), len(total.stats.cache_misses))"
    kinds = ["int", "float", "float"]
    started = [python(script.format(kind), tmp_path) for kind in kinds]
    outputs = [process.communicate()[0] for process in started]
    assert sorted(outputs) == ["6 1\n", "6.0 0\n", "6.0 1\n"]


PLUGIN = """
import numpy as np
from numba.core import event

class Mine(ms.Mechanism):
    def start(self, setting):
        return {"wins": np.zeros(setting.arms)}

    @ms.step
    def price(self):
        return PRICE

    @ms.step
    def clear(self, view, state, award):
        return ms.pull_best(view, -view.bids, award, self.price())

with event.install_recorder("numba:compile") as compiled:
    paid = ms.run({"mechanisms": Mine, "rounds": 10, "winners": 2}, jobs=1).runs.paid[0]
print(paid, bool(compiled.buffer))
"""


@pytest.mark.slow
def test_a_plug_in_compiles_in_its_first_process_alone():
    price = 0.5 + int.from_bytes(os.urandom(4)) / 2**34  # one that no earlier test run has compiled

    def run(price):
        command = [sys.executable, "-c", f"import market_sim as ms\nPRICE = {price}\n{PLUGIN}"]
        paid, compiled = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        assert float(paid) == pytest.approx(20 * price, rel=1e-14)
        return compiled

    assert [run(price), run(price), run(price / 2)] == ["True", "False", "True"]
