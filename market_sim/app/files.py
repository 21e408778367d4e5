"""Files in and out: the upload with the matching of its columns, and the downloads."""

import base64
from dataclasses import replace
from functools import partial
from typing import Any

import solara

from market_sim.app import exports
from market_sim.app.download import Download
from market_sim.app.fields import Setting, ValueBox
from market_sim.app.session import Session
from market_sim.app.settings.choices import DATA
from market_sim.app.settings.own_data import DRAWN, MOST_BYTES, ROLES, TABLE, OwnData, UploadedFile
from market_sim.app.widgets import Box, Button, Card, Choice, Table, Text, Upload
from market_sim.app.wording import LABELS
from market_sim.app.work import explain
from market_sim.results.words import counted

_NONE = "(none)"
_ROWS_SHOWN = 3


@solara.component
def Files(session: Session) -> None:
    draft = session.draft.value

    def receive(file: dict[str, Any]) -> None:
        content = None if file["content"] is None else base64.b64decode(file["content"])
        try:
            data = OwnData.guessed(UploadedFile(file["name"], content))
        except Exception as error:
            session.draft.set(replace(session.draft.peek(), file_problem=f"Not applied. {explain(error)}"))
            return
        session.change(DATA, data)
        session.matching.set(True)

    setup = draft.setup
    with Box("files"):
        Upload(
            label="Upload your arms",
            most_bytes=MOST_BYTES,
            hint="A table of arms, or a log of their rewards: CSV, xlsx or Parquet.",
            problem=draft.file_problem or draft.problem(DATA),
            event_file=receive,
        )
        if setup.data:
            with Box("using"):
                Text(f"Using {setup.data.file.name}")
                Button("Columns", lambda: session.matching.set(True))
        hint = "The whole run's tables, as CSV files in a zip."
        Download(session, "Tables", "tables.zip", partial(exports.run_tables, setup), hint).key("tables")
        hint = "These settings, as a TOML file for market-sim run."
        Download(session, "Scenario", "scenario.toml", partial(exports.scenario_toml, setup), hint).key("scenario")


@solara.component
def Matching(session: Session) -> None:
    """The columns of the file uploaded in this `session`, for the user to match. `MarketApp` has it above the views."""
    draft = session.draft.value
    data: OwnData | None = draft.shown(DATA, draft.setup.data)
    if data is None or not (session.matching.value or draft.problem(DATA)):
        Box("")
        return
    sheet, change = data.file.sheet, partial(session.change, DATA)
    with Box("matching"), Card(f"Your file: {data.file.name}", f"It has {counted(len(sheet.cells), 'row')}, starting:"):
        Table(sheet.headings, [list(map(str, row)) for row in sheet.cells.head(_ROWS_SHOWN).to_numpy(object)])
        with Box("roles"):
            Choice(
                label="Each row is",
                value=data.row_is,
                groups=[("", list(ROLES))],
                event_choose=lambda row_is: change(OwnData.guessed(data.file, row_is)),
            )
            for role, label in data.roles.items():
                Choice(
                    label=label,
                    value=data.columns.get(role, _NONE),
                    groups=[("", _offered(data, role))],
                    event_choose=lambda heading, role=role: change(
                        data.matched(role, None if heading == _NONE else heading)
                    ),
                ).key(role)
            if "gold" not in data.columns:
                hint = "The lowest and the highest reward that is possible, such as “1 to 5”."
                ValueBox(LABELS["arms.scale"], data.scale, lambda ends: change(replace(data, scale=ends)), hint=hint)
            if draft.setup.data is data and data.has_costs and draft.setup.scenario.has_auction:
                Setting(session, "max_cost", draft.setup.scenario.max_cost, "Most paid for a job")
        Text(draft.problem(DATA), "problem")
        with Box("actions"):
            Button("Done", lambda: session.matching.set(False), primary=True, disabled=bool(draft.problem(DATA)))
            Button("Remove the file", lambda: change(None))


def _offered(data: OwnData, role: str) -> list[str]:
    """A column that bears a role's own name is always read, so that role cannot go without."""
    sheet = data.file.sheet
    without = [] if role in data.columns and sheet.has(role) and data.row_is == TABLE else [_NONE]
    return [*without, *sheet.headings, *([DRAWN] if role == "cost" and not sheet.has(role) else [])]
