"""Small markets, and ways to run the command."""

import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

import market_sim as ms
from market_sim.cli import app
from market_sim.strategies import Strategy

FOUR_ARMS = {"arm": list("abcd"), "mean": [0.6, 0.9, 0.7, 0.4], "cost": [0.2, 0.35, 0.5, 0.9]}
MECHANISMS = sorted(name for name, rule in ms.Mechanism.registry.items() if rule.shipped)
AUCTIONS = [name for name in MECHANISMS if not ms.Mechanism.registry[name].scheduler]
STRATEGIES = sorted(name for name, rule in Strategy.registry.items() if rule.shipped)
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = [sys.executable, "-m", "market_sim"]


def market(table, **keys):
    """A scenario of exactly these arms, whose rewards have no noise unless the table says so."""
    return ms.Scenario(**{"max_cost": 1.0, "arms": {"table": table, **keys.pop("arms", {})}, **keys})


def four_arms(*mechanisms, **keys):
    return market(FOUR_ARMS, **{"mechanisms": mechanisms or "aucb", "winners": 2, "budget": 1000, **keys})


def small(*mechanisms, **keys):
    arms = {"count": 8, **keys.pop("arms", {})}
    return ms.Scenario(**{"mechanisms": mechanisms or "aucb", "winners": 3, "budget": 600, "arms": arms, **keys})


def verdicts(audit, mechanism=None):
    rows = audit.verdicts if mechanism is None else audit.verdicts[audit.verdicts.mechanism == mechanism]
    return dict(zip(rows["property"], rows["holds"], strict=True))


def assert_same_tables(first, second):
    assert first.tables.keys() == second.tables.keys()
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True, obj=name)


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def in_new_process(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=240, **options)


def follow_examples(page, folder, monkeypatch, commands=True):
    """Try a page's blocks in order, as a reader would. Returns how many ran."""
    monkeypatch.chdir(folder)
    reader, ran = types.ModuleType(f"reader_of_{page.stem}"), 0
    monkeypatch.setitem(sys.modules, reader.__name__, reader)
    for language, file, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), vars(reader))
            ran += 1
        elif language == "sh" and commands:
            for line in re.findall(r"^market-sim (.*)", text, re.MULTILINE):
                result = invoke(*shlex.split(line, comments=True))
                assert result.exit_code == 0, result.stderr
                ran += 1
    return ran
