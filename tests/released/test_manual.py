"""The examples in the first release's manual run unchanged. `manual/` holds each page's blocks."""

from pathlib import Path

import pytest
from support import follow_examples

PAGES = sorted(Path(__file__).with_name("manual").glob("*.txt"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_released_examples_run(page, tmp_path, monkeypatch):
    assert follow_examples(page, tmp_path, monkeypatch) > 0
