"""The manual's examples run, in order, as a reader would try them."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest
from support import MECHANISMS, STRATEGIES, invoke

import market_sim as ms
from market_sim import limits
from market_sim.scenario import Arms

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These pages' commands are long jobs or servers, which have tests of their own.
COMMANDS_RUN_ELSEWHERE = {"app.md", "papers.md", "examples.md", "schedules.md"}


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader = types.ModuleType(f"reader_of_{page.stem}")
    monkeypatch.setitem(sys.modules, reader.__name__, reader)
    for language, file, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(text)
        elif language == "python" and page.name != "app.md":
            exec(compile(text, page.name, "exec"), vars(reader))
        elif language == "sh" and page.name not in COMMANDS_RUN_ELSEWHERE:
            for line in re.findall(r"^market-sim (.*)", text, re.MULTILINE):
                result = invoke(*shlex.split(line, comments=True))
                assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("mechanisms.md", [f"`{name}`" for name in MECHANISMS + STRATEGIES]),
        ("scenario.md", [*ms.Scenario.known_keys(), *Arms.known_keys()]),
        ("tables.md", [name for name in ms.plots.__all__ if name != "colours"]),
        ("limits.md", [f"{limit:,}" for limit in (limits.MAX_ARMS, limits.MAX_ROUNDS, limits.MAX_RUNS)]),
    ],
)
def test_the_reference_is_complete(page, words):
    text = (ROOT / "docs" / page).read_text()
    assert [word for word in words if word not in text] == []
