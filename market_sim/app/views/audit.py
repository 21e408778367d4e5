"""The Audit view: `ms.audit` of the market on screen."""

import solara

from market_sim.analyses.audit import audit
from market_sim.app.charts.lies import MOST_GAINERS, gains
from market_sim.app.download import Download
from market_sim.app.exports import zipped
from market_sim.app.session import Session
from market_sim.app.setup import Setup
from market_sim.app.views.shared import NoAuction
from market_sim.app.widgets import Box, Button, Card, Chart, Fact, Facts, Text
from market_sim.app.work import Work
from market_sim.results import Audit
from market_sim.results.audit import QUESTIONS
from market_sim.results.sections import as_html


def _audit(setup: Setup, work: Work) -> Audit:
    alone = setup.portable().replace(mechanisms=[setup.mechanism])
    return audit(alone, progress=work.report, cancel=work.cancelled)


def finished_audit(session: Session) -> Audit | None:
    work = session.watch("audit")
    return work.result if work and not work.running and not work.cancelled.is_set() else None


@solara.component
def AuditView(session: Session) -> None:
    setup, work = session.draft.value.setup, session.watch("audit")
    if setup.mechanism.scheduler:
        NoAuction(session)
        return
    note = "It reruns this market many times, with one arm lying at a time, and checks what the mechanism promises."
    result = finished_audit(session)
    with Box("cards"):
        with Card(f"Audit {setup.mechanism.title} in this market", note, wide=True), Box("actions"):
            if work and work.running:
                Button("Cancel", lambda: session.cancel("audit"))
                Facts(Fact("Auditing", f"{work.progress:.0%}", f"{work.seconds:.0f} s so far", work.progress))
            else:
                Button("Run the audit", lambda: session.start("audit", lambda own: _audit(setup, own)), primary=True)
                if result:
                    Download(session, "Audit tables (CSV)", "audit.zip", lambda: zipped(result))
                elif work:
                    Text(work.problem or "Cancelled.", "problem" if work.problem else "note")
        if result:
            _Findings(result)


@solara.component
def _Findings(result: Audit) -> None:
    with Box("cards wide"):
        for verdict in result.verdicts.itertuples():
            with Box("panel finding"):
                Text(QUESTIONS[verdict.property], "", "h2")
                Text("Yes, as tested" if verdict.holds else "No", "verdict good" if verdict.holds else "verdict bad")
                Text(verdict.evidence)
        note = "What each arm gains by its best constant bid, scored on luck that the search never saw."
        if len(result.gains) > MOST_GAINERS:
            note += f" The top {MOST_GAINERS} are shown."
        with Card("Who gains", note, wide=True):
            if result.gains["gain"].any():
                Chart(gains(result.gains))
            else:
                Text("Nobody: no bid tried beat the cost.", "")
            _, *details = result.findings()  # the first holds the verdicts
            solara.HTML(unsafe_innerHTML=as_html(details), classes=["details"])  # as_html escapes every name
