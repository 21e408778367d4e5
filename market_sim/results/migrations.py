"""Results of older formats, brought up to this one. No saved cell changes, and nothing is claimed that they lack."""

import json
from typing import Any

import pandas as pd

from market_sim.results.words import number

_FEW_RUNS = (
    "An older release saved this. It judged each lie on a few runs, and could not answer “unclear”: "
    "it missed lies, and could wrongly convict a mechanism that draws luck. Run it again before you cite it."
)


def migrated(kind: str, version: int, tables: dict[str, Any], about: dict[str, Any]) -> tuple[Any, Any]:
    """The `tables` and the `about` of a result that was saved in format `version`."""
    if version > 1 or kind not in ("audit", "collusion", "compare"):
        return tables, about
    about = about | {"measured_in_format": 1, "notes": [*about["notes"], _FEW_RUNS]}
    if kind == "collusion":
        return tables | {"rings": _unclear_unless_proved(tables["rings"])}, about
    tables = tables | {"verdicts": tables["verdicts"].astype({"holds": "boolean"})}
    return tables | (_audit_tables(tables, about) if kind == "audit" else {}), about


def _unclear_unless_proved(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    return table.assign(holds=(~table["profitable"]).astype("boolean").where(table["profitable"]), **columns)


def _audit_tables(tables: dict[str, Any], about: dict[str, Any]) -> dict[str, pd.DataFrame]:
    gains, timed = tables["gains"], tables["timed"]
    constant = {
        "constant_gain": gains["gain"],
        "lie": "constant",
        "plan": [f"bid {number(bid)} throughout" for bid in gains["best_bid"]],
        "strategy": [json.dumps({"name": "fixed", "bid": bid}) for bid in gains["best_bid"]],
    }
    halves: dict[str, Any] = {"lie": "timed", "plan": [], "strategy": []}
    for pattern, switch, bid in timed[["pattern", "switch_round", "bid"]].itertuples(index=False):
        bids = ("cost", bid) if pattern == "honest-then-inflate" else (bid, "cost")
        first, then = ("its cost" if own == "cost" else number(bid) for own in bids)
        halves["plan"].append(f"bid {first} until round {switch:,}, then bid {then}")
        halves["strategy"].append(json.dumps({"name": "timed", "bids": [[1, bids[0]], [switch + 1, bids[1]]]}))
    columns = dict.fromkeys(("replication", "round"), int) | dict.fromkeys(("bid", "payoff", "truthful_payoff"), float)
    labels = gains.loc[[], ["mechanism", *about["swept"], "market", "arm", "cost"]]
    traces = labels.assign(**{name: pd.Series(dtype=kind) for name, kind in (columns | {"plan": str}).items()})
    return {
        "gains": _unclear_unless_proved(gains, **constant),
        "timed": _unclear_unless_proved(timed, **halves),
        "traces": traces,
    }
