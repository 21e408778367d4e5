"""An uploaded arms table, put inside the scenario so that its TOML carries it."""

import tempfile
from pathlib import Path, PurePath

from market_sim.app.edits import Edit
from market_sim.errors import InputError
from market_sim.scenario.arm_table import load_arm_table
from market_sim.scenario.reading import read_sheet
from market_sim.scenario.schema import ARM_COLUMNS, Scenario

MOST_BYTES = 5_000_000
_TEXT_COLUMNS = ("arm", "strategy", "job_type")
_KEPT_KEYS = {"delay", "delay_distribution", "rewards"}


def set_arms_table(name: str, content: bytes | None) -> Edit:
    """The browser sends no content for a file that is too large."""

    def edit(scenario: Scenario) -> Scenario:
        if content is None or len(content) > MOST_BYTES:
            raise InputError(f"{name}: the file is past the app's limit of {MOST_BYTES:,} bytes.")
        with tempfile.TemporaryDirectory() as folder:
            # Only the suffix, which tells the format, is taken from the browser.
            path = Path(folder, "arms" + "".join(filter(str.isprintable, PurePath(name).suffix[:10])))
            path.write_bytes(content)
            try:
                return _with_table(scenario, path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None

    return edit


def _with_table(scenario: Scenario, path: Path) -> Scenario:
    kept = {key: getattr(scenario.arms, key) for key in _KEPT_KEYS & scenario.arms.model_fields_set}
    unnamed = [entry for entry in scenario.strategies if entry.arms is None]
    on_disk = scenario.replace(
        arms={**kept, "table": path}, strategies=unnamed, job_types={}, max_cost=scenario.max_cost
    )
    arm_table = load_arm_table(on_disk)  # read as a file first, so that messages give the file's own rows
    texts = {arm_table.headings.get(column) for column in _TEXT_COLUMNS}
    sheet = read_sheet(path, ARM_COLUMNS, "arms.table")
    columns = {name: sheet.texts(name) if name in texts else sheet.values(name) for name in sheet.headings}
    arms = len(arm_table.names)
    winners = scenario.winners if scenario.winners < arms else max(arms // 3, 1)
    return on_disk.replace({"arms.table": columns, "winners": winners})
