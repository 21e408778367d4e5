"""The Audit view: `ms.audit` of the market on screen."""

import pandas as pd
import solara

from market_sim.analyses.audit import audit, likely_audit_seconds
from market_sim.app.charts.lies import GAINS_HEIGHT, MOST_GAINERS, gains
from market_sim.app.download import Download
from market_sim.app.exports import zipped
from market_sim.app.session import Session
from market_sim.app.settings.setup import Setup
from market_sim.app.views.shared import NoAuction
from market_sim.app.widgets import Box, Button, Card, Chart, Fact, Facts, Table, Text
from market_sim.app.wording import duration
from market_sim.app.work import Work
from market_sim.results import Audit
from market_sim.results.audit import QUESTIONS, answers

_HARDER = 4  # times the effort of the last audit
_VERDICTS = {"yes": ("Yes, as tested", "good"), "NO": ("No", "bad"), "unclear": ("Unclear", "unclear")}
_GAINS = {"yes": "no", "NO": "yes, proved", "unclear": "unclear"}  # by whether honesty holds


def _audit(setup: Setup, effort: int, work: Work) -> Audit:
    alone = setup.portable().replace(mechanisms=[setup.mechanism])
    return audit(alone, effort=effort, announce=work.notices.append, progress=work.report, cancel=work.cancelled)


def _progress(session: Session) -> tuple[Audit | None, int]:
    """The hardest audit that has finished, which stands while a harder one is tried, and the effort of the next."""
    finished, effort = None, 1
    while (work := session.watch(f"audit {effort}")) and work.has_result:
        finished, effort = work.result, effort * _HARDER
    return finished, effort


def finished_audit(session: Session) -> Audit | None:
    return _progress(session)[0]


@solara.component
def AuditView(session: Session) -> None:
    """Whether honesty pays under the `session`'s mechanism, for every arm: `AuditView(session)`."""
    setup, (result, effort) = session.draft.value.setup, _progress(session)
    if setup.mechanism.scheduler:
        NoAuction(session)
        return
    name = f"audit {effort}"
    work, takes = session.watch(name), duration(likely_audit_seconds(setup.population, setup.mechanism, effort))
    running = bool(work and work.running)
    note = "It reruns this market many times, with one arm lying at a time. Each answer is yes, no or unclear."
    with Box("cards"):
        with Card(f"Audit {setup.mechanism.title} in this market", note, wide=True), Box("actions"):
            Button(
                "Try harder" if result else "Run the audit",
                lambda: session.start(name, lambda own: _audit(setup, effort, own)),
                primary=result is None or bool(result.verdicts["holds"].isna().any()),
                disabled=running,
            )
            if work and running:
                Button("Cancel", lambda: session.cancel(name))
                so_far = f"{work.seconds:.0f} s so far. It should take {takes}."
                Facts(Fact("This step", work.stage or "starting", so_far, work.progress))
            else:
                if result:
                    Download(session, "Audit tables", "audit.zip", lambda: zipped(result), "CSV files in a zip.")
                Text(f"{f'With {_HARDER} times the work, it' if result else 'It'} should take {takes}.")
                if work:
                    Text(work.problem or "Cancelled.", "problem" if work.problem else "note")
        if work and running:
            for notice in work.notices:
                Text(notice, "verdict bad wide")
        if result:
            _Findings(result)


@solara.component
def _Findings(result: Audit) -> None:
    with Box("cards wide"):
        for verdict, answer in zip(result.verdicts.itertuples(), answers(result.verdicts["holds"]), strict=True):
            words, look = _VERDICTS[answer]
            with Box("panel finding"):
                Text(QUESTIONS[verdict.property], "", "h2")
                Text(words, f"verdict {look}")
                Text(verdict.evidence)
        lies = result.gains[result.gains["lie"] != "none"].sort_values("gain", ascending=False)
        note = "What each arm gains by its best lie, alone, scored on luck that the search never saw."
        if len(lies) > MOST_GAINERS:
            note += f" The chart has the top {MOST_GAINERS}."
        with Card("Who gains", note, wide=True):
            if lies.empty:
                Text("No lie that was tried showed a gain.", "")
            else:
                Chart(gains(lies), GAINS_HEIGHT)
                _LiesTable(lies)


def _LiesTable(lies: pd.DataFrame) -> None:
    columns = {
        "Arm": lies["arm"],
        "Cost": lies["cost"],
        "Best lie": lies["plan"],
        "Gains?": answers(lies["holds"]).map(_GAINS),
        "Honest payoff": lies["truthful_payoff"],
        "Gain": lies["gain"],
        "At least": lies["gain_low"],
        "Change in the platform's reward": lies["reward_change"],
    }
    Table(list(columns), zip(*(column.tolist() for column in columns.values()), strict=True))
