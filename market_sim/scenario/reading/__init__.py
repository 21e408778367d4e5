"""One reader for every table that a user brings: CSV in its many forms, Parquet, xlsx or a DataFrame."""

from market_sim.scenario.reading.files import read_text
from market_sim.scenario.reading.sheet import Sheet, fold, listed
from market_sim.scenario.reading.sources import flat_frame, read_sheet

__all__ = ["Sheet", "flat_frame", "fold", "listed", "read_sheet", "read_text"]
