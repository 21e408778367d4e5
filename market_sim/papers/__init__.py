"""The two papers' experiments, and a verdict on each of their claims."""

from market_sim.papers.reproducing import PAPERS, reproduce, write_reproduction

__all__ = ["PAPERS", "reproduce", "write_reproduction"]
