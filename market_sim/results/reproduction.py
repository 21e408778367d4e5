"""The result of `reproduce`."""

from collections.abc import Iterator

import pandas as pd

from market_sim.results.base import Tables
from market_sim.results.sections import Section, counted


class Reproduction(Tables):
    """A paper's `claims`, each with a verdict, and the table behind each figure.

    `holds` is missing where an interval lies on both sides of the claim. `scenario` is the first experiment's,
    and `about["scenarios"]` has them all.
    """

    kind = "reproduction"

    claims: pd.DataFrame

    @property
    def verdicts(self) -> pd.Series:
        """Each claim's verdict in a word."""
        return self.claims["holds"].map({True: "yes", False: "NO"}).fillna("undecided")

    def claims_shown(self) -> pd.DataFrame:
        """The claims, as the report and the terminal show them."""
        columns = {"claim": "statement", "the paper": "paper", "ours": "ours"}
        shown = pd.DataFrame({heading: self.claims[name] for heading, name in columns.items()})
        shown.insert(0, "no.", range(1, len(shown) + 1))
        return shown.assign(holds=self.verdicts)

    def findings(self) -> Iterator[Section]:
        tally = self.verdicts.value_counts()
        text = (
            f"{counted(len(self.claims), 'claim')}: {tally.get('yes', 0)} yes, {tally.get('NO', 0)} no, "
            f"{tally.get('undecided', 0)} undecided. Brackets are 95% intervals."
        )
        yield Section(text=text, table=self.claims_shown())
        criteria = (f"{number}. {criterion}" for number, criterion in enumerate(self.claims["criterion"], 1))
        yield Section("What it takes for each claim to hold", "\n".join(criteria))
