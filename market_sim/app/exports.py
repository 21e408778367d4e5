"""The files that the page hands out."""

import shutil
import tempfile
from pathlib import Path

from market_sim.analyses.run import run
from market_sim.app.settings.setup import Setup
from market_sim.errors import InputError
from market_sim.results import Tables


def scenario_toml(setup: Setup) -> bytes:
    return setup.portable().to_toml().encode()


def run_tables(setup: Setup) -> bytes:
    """The tables of the whole run, for the mechanism and for its baseline, unless that cannot reach the end."""
    scenario = setup.portable()
    try:
        return zipped(run(scenario, jobs=1, progress=False))
    except InputError:
        return zipped(run(scenario.replace(mechanisms=[setup.mechanism]), jobs=1, progress=False))


def zipped(tables: Tables) -> bytes:
    """A folder of CSV files, as `--out DIR --format csv` writes it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "tables")
        tables.save(folder, "csv")
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
