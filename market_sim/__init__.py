"""Markets in which a platform learns whom to hire, while those it hires may lie about their costs."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from market_sim._api import *  # noqa: F403

# Imported on first use: Mesa, Numba and seaborn each take about a second.
_EXPORTS = {
    "agents": "ArmAgent PlatformAgent ServerAgent",
    "errors": "Cancelled InputError",
    "experiment": "run",
    "incentives": "audit collude compare deviate equilibrium tournament",
    "jit": "step",
    "mechanisms": "Mechanism",
    "model": "MarketModel",
    "plugins": "load_plugin",
    "ranking": "first_losing_score pay_bids pull_all pull_at_random pull_best top_k",
    "report": "write_report",
    "results": "Audit Collusion Comparison Outcome Results Tournament load",
    "scenario": "Scenario",
    "scheduling": "Plan best_schedule",
    "steps": "Award Setting View average fits",
    "strategies": "AdaptiveStrategy ConstantStrategy",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted([*_HOMES, "plots", "scheduling"])


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
