"""What the market's agents have in common."""

import itertools
import weakref
from collections.abc import Iterator
from typing import Any

import mesa


class _IdCounters(weakref.WeakKeyDictionary[Any, Iterator[int]]):
    """Mesa 3.3 keeps these in a plain dict, so that no model is ever freed."""

    def __getitem__(self, model: Any) -> Iterator[int]:
        if model not in self:  # a copied model already has agents
            self[model] = itertools.count(max((agent.unique_id for agent in model.agents), default=0) + 1)
        return super().__getitem__(model)


class MarketAgent(mesa.Agent):
    _ids = _IdCounters()
